"""Whether the stores in a sweep's folder are whole, and belong together."""

import itertools
from pathlib import Path
from typing import Any

from saddlesweep.datasets.stores import attributes, damage, read_json, record
from saddlesweep.errors import SaddlesweepError

_CURE = "Run the study again. Meanwhile, xarray.open_zarr opens any one store."


def refuse_unsound(folder: Path, stores: list[Path]) -> None:
    attrs = {path: attributes(path) for path in stores}
    # A user's copy of a store keeps its record, but need not keep its files.
    if any((folder / name).exists() for name in (".tiles", "analysis/.manifest.json")):
        for path in stores:
            has_tiles = any(folder.glob(f".tiles/{path.stem}-*"))
            is_ours = record(attrs[path]) or (has_tiles and not read_json(path / ".zmetadata"))
            if is_ours and (flaw := damage(path)):
                raise SaddlesweepError(f"{path} is damaged: {flaw}. Run the study to mend it.")
    from_runs = [path for path in stores if "content_key" in attrs[path]]
    for one, other in itertools.permutations(from_runs, 2):
        if cause := _mismatch(attrs[one], attrs[other], other.stem):
            raise SaddlesweepError(f"{one} and {other} do not belong together: {cause}. {_CURE}")


def _mismatch(attrs: dict[str, Any], other: dict[str, Any], name_of_other: str) -> str | None:
    mine, theirs = record(attrs).get("made_from", {}), record(other).get("made_from", {})
    if bool(mine) != bool(theirs):
        return "different versions of saddlesweep made them"
    for method in mine.keys() & theirs.keys():
        if mine[method]["user_code"] != theirs[method]["user_code"]:
            return "your code or data changed between them"
        if mine[method]["saddlesweep"] != theirs[method]["saddlesweep"]:
            return "saddlesweep's numbers changed between them"
        if mine[method]["settings"] != theirs[method]["settings"]:
            return "they have different settings"
    source = record(attrs).get("sources", {}).get(name_of_other)
    if source and source != other.get("content_key"):
        return "the first was made from an earlier state of the second"
    return None
