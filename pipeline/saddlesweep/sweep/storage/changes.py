"""What has changed since a store was written, from its record and from today's."""

from collections.abc import Iterator, Mapping
from typing import Any

Record = Mapping[str, Any]
_CODE = {"user_code": "your code or data changed", "saddlesweep": "saddlesweep's numbers changed"}


def code_changes(old: Record, new: Record) -> list[str]:
    """In words. Empty if today's code gives the numbers that the old code gave."""
    if "made_from" not in old:
        return ["an earlier saddlesweep made the store"]
    methods = [method for method in new["made_from"] if method in old["made_from"]]
    changes = []
    for part, words in _CODE.items():
        changed = [m for m in methods if old["made_from"][m][part] != new["made_from"][m][part]]
        if changed:
            names = dict.fromkeys(name.partition(" ")[0] for name in changed)
            changes.append(f"{words} for {' and '.join(names)}")
    return changes


def input_changes(old: Record, new: Record) -> Iterator[str]:
    """The settings and the axes that differ, in words."""
    for method, parts in new["made_from"].items():
        if method in old.get("made_from", {}):
            before, after = old["made_from"][method]["settings"], parts["settings"]
            for name in _differing(before, after):
                yield f"{name} changed from {before.get(name)} to {after.get(name)}"
    if axes := _differing(old.get("axes", new["axes"]), new["axes"]):
        yield f"the grid changed in {', '.join(axes)}"


def _differing(before: Record, after: Record) -> list[str]:
    return [name for name in {**after, **before} if before.get(name) != after.get(name)]
