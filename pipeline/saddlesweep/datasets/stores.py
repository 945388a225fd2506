"""A Dataset on disk: how a run writes a Zarr store, and how to tell that it is still whole."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from saddlesweep.version import version

if TYPE_CHECKING:
    import xarray as xr

# The attribute that holds a run's record of a store, as JSON. See docs/stores.md.
RECORD = "workflow"
# Format 3 warns about string coordinates and consolidated metadata.
_ZARR_FORMAT: Any = 2
# xarray cannot copy a compressed array of format 2 to format 3, its default, unless told how.
SMALL_STORE_BYTES = 2**28
# Nor can it save a slice that cuts through chunks. Up to this size, a variable is one chunk.
_MAX_WHOLE_BYTES = 2**25
_WRITERS = 4

Piece = tuple[str, tuple[slice, ...], np.ndarray]  # a variable, a box of the grid, the values


def write_store(dataset: "xr.Dataset", path: Path, pieces: Iterable[Piece] = ()) -> None:
    """Write a new store. `pieces` fill the variables that are Dask arrays, one box at a time.

    Every chunk is written, also one of zeros: zarr-python 2 reads an absent chunk of integers as
    whatever is in memory, and with a fill value xarray would turn them into floats.
    """
    import zarr

    dataset = dataset.drop_encoding()
    encoding: dict[Any, dict[str, Any]] = {name: {} for name in dataset.variables}
    if dataset.nbytes <= SMALL_STORE_BYTES:
        in_one_chunk = all(x.nbytes <= _MAX_WHOLE_BYTES for x in dataset.variables.values())
        for name, variable in dataset.variables.items():
            encoding[name]["compressors"] = None
            if in_one_chunk:
                encoding[name]["chunks"] = tuple(max(size, 1) for size in variable.shape)
        if in_one_chunk:
            dataset, pieces = _filled(dataset, pieces), ()
    dataset.to_zarr(
        path,
        zarr_format=_ZARR_FORMAT,
        consolidated=False,
        compute=False,
        write_empty_chunks=True,
        encoding=encoding,
    )
    lazy = [name for name, variable in dataset.variables.items() if variable.chunks is not None]
    arrays = {name: _open_array(path / str(name)) for name in lazy}
    _write_pieces(arrays, pieces)
    group = zarr.open_group(path, mode="r+", zarr_format=_ZARR_FORMAT, use_consolidated=False)
    group.attrs[RECORD] = json.dumps({"arrays": sorted(map(str, dataset.variables))})


def _write_pieces(arrays: Mapping[Any, Any], pieces: Iterable[Piece]) -> None:
    """Variables are compressed side by side, while the next box is read."""
    latest: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(_WRITERS) as writers:
        for name, box, values in pieces:
            # Two boxes may share a chunk. Waiting also keeps no more than two in memory.
            if name in latest:
                latest[name].result()
            latest[name] = writers.submit(arrays[name].__setitem__, (..., *box), values)
        for write in latest.values():
            write.result()


def seal(path: Path, record: Mapping[str, Any], content_key: str) -> None:
    """Finish a store that `write_store` began, with the run's record of what it was made from."""
    import zarr

    group = zarr.open_group(path, mode="r+", zarr_format=_ZARR_FORMAT, use_consolidated=False)
    whole = json.loads(str(group.attrs[RECORD])) | dict(record) | {"written_by": version()}
    group.attrs.update({"content_key": content_key, RECORD: json.dumps(whole)})
    zarr.consolidate_metadata(path, zarr_format=_ZARR_FORMAT)


def read_json(path: Path) -> dict[str, Any]:
    """The mapping in a file. Empty if the file is missing, or holds anything else."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def attributes(store: Path) -> dict[str, Any]:
    """From either of the two copies that a store has."""
    consolidated = read_json(store / ".zmetadata").get("metadata", {})
    return read_json(store / ".zattrs") or consolidated.get(".zattrs", {})


def record(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """Empty for a store of version 0.1.0, and for one that no run wrote."""
    try:
        return dict(json.loads(attrs[RECORD]))
    except (KeyError, TypeError, ValueError):
        return {}


def damage(store: Path) -> str | None:
    """Name a file that a run wrote and that is now missing or cut short. It reads no data."""
    for path in _flawed_files(store):
        return f"{path.relative_to(store)} is {'cut short' if path.exists() else 'missing'}"
    return None


def write_absent_zeros(store: Path) -> None:
    """Version 0.1.0 left out the chunks of integers that are all zero. See `write_store`."""
    for path in store.glob("*/.zarray"):
        layout = read_json(path)
        if layout and layout["fill_value"] is None:
            for chunk, index in _chunks(path.parent, layout):
                if not chunk.exists():
                    array = _open_array(path.parent)
                    array.blocks[index] = np.zeros((), array.dtype)


def _filled(dataset: "xr.Dataset", pieces: Iterable[Piece]) -> "xr.Dataset":
    arrays: dict[str, Any] = {}
    for name, box, values in pieces:
        if name not in arrays:
            shape, dtype = dataset[name].shape, dataset[name].dtype
            arrays[name] = np.full(shape, np.nan if dtype.kind == "f" else 0, dtype)
        arrays[name][(..., *box)] = values
    filled = {name: dataset.variables[name].copy(data=array) for name, array in arrays.items()}
    return dataset.assign(filled).compute(scheduler="synchronous")


def _open_array(path: Path) -> Any:
    import zarr

    array = zarr.open_array(path, mode="r+", zarr_format=_ZARR_FORMAT)
    return array.with_config({"write_empty_chunks": True})


def _flawed_files(store: Path) -> Iterator[Path]:
    yield from _unreadable(store / name for name in (".zgroup", ".zattrs", ".zmetadata"))
    for name in record(attributes(store)).get("arrays", ()):
        yield from _unreadable(store / name / file for file in (".zarray", ".zattrs"))
        if layout := read_json(store / name / ".zarray"):
            chunks = (chunk for chunk, _ in _chunks(store / name, layout))
            yield from (chunk for chunk in chunks if not _is_whole(chunk, layout))


def _unreadable(paths: Iterable[Path]) -> Iterator[Path]:
    return (path for path in paths if not read_json(path))


def _chunks(array: Path, layout: Mapping[str, Any]) -> Iterator[tuple[Path, tuple[int, ...]]]:
    """Each chunk's file and index."""
    sizes = zip(layout["shape"], layout["chunks"], strict=True)
    counts = [math.ceil(length / chunk) if length else 0 for length, chunk in sizes]
    for index in itertools.product(*map(range, counts)):
        yield array / (".".join(map(str, index)) or "0"), index


def _is_whole(chunk: Path, layout: Mapping[str, Any]) -> bool:
    try:
        size = chunk.stat().st_size
    except FileNotFoundError:
        return False
    if layout["compressor"]:
        # Blosc's header gives the compressed size in its bytes 12 to 15.
        with chunk.open("rb") as file:
            return size >= 16 and size == int.from_bytes(file.read(16)[12:], "little")
    if layout["filters"]:  # text of varying length
        return size > 0
    return size == math.prod(layout["chunks"]) * np.dtype(layout["dtype"]).itemsize
