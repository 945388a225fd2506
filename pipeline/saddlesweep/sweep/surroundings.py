"""Keeps what a user's account and shell hold from breaking a run, or changing its figures."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

_CACHES = ("snakemake", "matplotlib", "saddlesweep")
_SPARE = "saddlesweep-cache-"


def shield_from_surroundings() -> None:
    """Call first in each process that we start from a shell. Its children inherit the effect."""
    # Jupyter and desktops name backends of their own, and we only write files.
    os.environ["MPLBACKEND"] = "agg"
    # Compute nodes often mount the home read-only. Snakemake would then stop, Matplotlib would
    # index the fonts again in each process, and JAX would compile again in each.
    if not all(_is_usable(user_cache_path(name)) for name in _CACHES):
        os.environ["XDG_CACHE_HOME"] = str(_spare_folder())
    config = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    chosen = os.environ.get("MPLCONFIGDIR")
    if not _is_usable(Path(chosen) if chosen else config / "matplotlib"):
        os.environ["MPLCONFIGDIR"] = str(_spare_folder() / "matplotlib")


def _is_usable(folder: Path) -> bool:
    """Whether files can be made in `folder`, which need not exist yet."""
    # A job inherits the login node's spare folder, which on this machine may be someone else's.
    if folder.parent.name.startswith(_SPARE):
        return False
    folder = folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        # Permissions say nothing of a quota, or of what a file server allows.
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b".")
            return True
    except OSError:
        return False


def _spare_folder() -> Path:
    """One for each user, so that later runs find their caches again."""
    folder = Path(tempfile.gettempdir(), f"{_SPARE}{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # Whoever can write to a cache of compiled programs can run code as the user.
    status = folder.lstat()
    if status.st_uid == os.getuid() and not status.st_mode & 0o077:
        return folder
    return Path(tempfile.mkdtemp(prefix=f"{folder.name}-"))
