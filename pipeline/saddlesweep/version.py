"""Which saddlesweep this is. The build runs this file too, so it imports no other of ours."""

import re
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

# The third number counts the commits, so nobody has to raise it.
_SERIES = "0.2"
# `git archive` writes the commit here, as .gitattributes tells it to.
_ARCHIVED_COMMIT = "$Format:%H$"
_ROOT = Path(__file__).resolve().parents[2]
_SHIPPED = ("pipeline", "workflow", "Snakefile", "pyproject.toml")


@cache
def version() -> str:
    """The version that is running: that of the checkout as it is now, or of the installed copy.

    Returns:
        Such as `0.2.57+g4b98345c1d2e`, with the commit after the `g`, and then `.edited` if the
        checkout's code differs from it.

    Example:
        >>> version().startswith("0.")
        True
    """
    is_source_tree = (_ROOT / "pipeline/saddlesweep/version.py").exists()
    return version_of_source() if is_source_tree else metadata.version("saddlesweep")


def commit() -> str:
    """The first digits of the commit in `version()`, or `unknown`."""
    found = re.search(r"\+g([0-9a-f]+)", version())
    return found[1] if found else "unknown"


def version_of_source() -> str:
    """The count is 0 where there is no history to count: in an archive, or a shallow clone."""
    try:
        head, is_shallow = _git("rev-parse", "HEAD", "--is-shallow-repository").split()
        count = "0" if is_shallow == "true" else _git("rev-list", "--count", "HEAD").strip()
        edited = ".edited" if _git("status", "--porcelain", "--", *_SHIPPED) else ""
    except (OSError, subprocess.CalledProcessError):
        is_known = _ARCHIVED_COMMIT.isalnum()
        return f"{_SERIES}.0+g{_ARCHIVED_COMMIT[:12]}" if is_known else f"{_SERIES}.0+unknown"
    return f"{_SERIES}.{count}+g{head[:12]}{edited}"


def _git(*arguments: str) -> str:
    # With --git-dir, so that an archive inside another repository does not take on its commit.
    command = ["git", "--no-optional-locks", "--git-dir=.git", *arguments]
    return subprocess.run(command, cwd=_ROOT, capture_output=True, text=True, check=True).stdout
