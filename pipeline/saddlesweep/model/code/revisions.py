"""The revisions of saddlesweep's own numbers, which stand for its code in the results' keys.

A `revisions.json` beside a group of kernels gives each a name, a revision, and the hash of the code
that `make numbers` last found to give that revision's numbers. So a release that moves or rewords
code keeps its keys. Code with another hash has been edited since, and its hash joins the key.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from saddlesweep.model.code.our_code import SOURCES, code_key, source_of
from saddlesweep.model.code.ownership import PACKAGE

FILE = "revisions.json"


def ledgers() -> dict[Path, dict[str, Any]]:
    top = SOURCES / PACKAGE
    paths = sorted([*top.glob(f"*/{FILE}"), *top.glob(f"models/*/{FILE}")])
    return {path: json.loads(path.read_bytes()) for path in paths}


def current_code(entry: dict[str, Any]) -> str:
    return code_key(*_modules(entry))


@cache
def revisions_of(module: str) -> dict[str, str]:
    """By name. A module that no ledger lists goes by its own name and hash."""
    revisions = {}
    for name, entry in _entries().items():
        # The package itself loads its parts on demand, and so can lead to any of them.
        if module == PACKAGE or module in _modules(entry):
            code = current_code(entry)
            edit = "" if code == entry["code"] else f", edited {code}"
            revisions[name] = f"{entry['revision']}{edit}"
    if not revisions and source_of(module):
        revisions[module] = code_key(module)
    return revisions


@cache
def _entries() -> dict[str, Any]:
    return {name: entry for ledger in ledgers().values() for name, entry in ledger.items()}


def _modules(entry: dict[str, Any]) -> list[str]:
    """`files` are patterns within the package."""
    paths = (path for pattern in entry["files"] for path in (SOURCES / PACKAGE).glob(pattern))
    names = (".".join(path.relative_to(SOURCES).with_suffix("").parts) for path in paths)
    return sorted(name.removesuffix(".__init__") for name in names)
