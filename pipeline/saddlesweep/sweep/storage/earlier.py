"""The folder `earlier`, which keeps the stores that a run could not make again."""

import filecmp
import itertools
import sys
from pathlib import Path

import numpy as np

from saddlesweep import atomic
from saddlesweep.datasets.stores import attributes, record, write_absent_zeros

EARLIER = "earlier"


def set_aside(store: Path, why: str) -> None:
    """Move a store to `earlier` beside it, and say so. An equal one there is not doubled."""
    attrs = attributes(store)
    if attrs and not record(attrs):
        write_absent_zeros(store)
    key = str(attrs.get("content_key", ""))
    stem = f"{store.stem}-{key}" if key.isalnum() else store.stem
    folder = store.parent / EARLIER
    folder.mkdir(exist_ok=True)
    for number in itertools.count(1):
        kept = folder / (f"{stem}.zarr" if number == 1 else f"{stem}-{number}.zarr")
        if not kept.exists():
            store.rename(kept)
            break
        if _same_files(store, kept):
            discard(store)
            break
    print(f"{store} has moved to {kept}: {why}", file=sys.stderr)


def discard(store: Path) -> None:
    """Remove a store at one stroke, so that a crash cannot leave half of it."""
    with atomic.scratch(store) as bin:
        store.rename(bin)


def added_by_user(store: Path) -> list[str]:
    """The variables, or other files, that the run which wrote a store did not put there."""
    if ours := record(attributes(store)).get("arrays"):
        return sorted({path.name for path in store.glob("[!.]*")} - set(ours))
    return []


def is_repeated_in(old: Path, new: Path, but_for_blanks: bool) -> bool:
    """Whether `new` has every number of `old`, on the same grid. Both must be whole."""
    import zarr

    for name in record(attributes(old))["arrays"]:
        if not (new / name).exists():
            return False
        before, after = (zarr.open_array(path / name, mode="r") for path in (old, new))
        if before.shape != after.shape:
            return False
        # One chunk at a time: the whole may not fit in memory.
        for index in np.ndindex(before.cdata_shape):
            sizes = zip(index, before.chunks, strict=True)
            box = tuple(slice(at * size, (at + 1) * size) for at, size in sizes)
            values = np.asarray(before[box])
            same = equal(values, np.asarray(after[box]))
            if but_for_blanks and values.dtype.kind in "biuf":
                same |= np.isnan(values) if values.dtype.kind == "f" else values == 0
            if not same.all():
                return False
    return True


def equal(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Element by element, with NaN equal to NaN."""
    return (one == other) | ((one != one) & (other != other))


def _same_files(one: Path, other: Path) -> bool:
    names, others = (
        {path.relative_to(top) for path in top.rglob("*") if path.is_file()} for top in (one, other)
    )
    return names == others and all(filecmp.cmp(one / n, other / n, shallow=False) for n in names)
