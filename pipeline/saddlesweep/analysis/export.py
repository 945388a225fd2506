"""A sweep for people who have other tools: one NetCDF file, or tidy CSV."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep import atomic
from saddlesweep.analysis.soundness import refuse_unsound
from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.stores import RECORD
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import slices
from saddlesweep.version import version

Sweep = Mapping[str, xr.Dataset] | xr.Dataset | str | Path
_CSV_ROWS = 2**18


def open_sweep(folder: str | Path) -> dict[str, xr.Dataset]:
    """Open a sweep's stores lazily. Refuses a damaged one, and a mix of formulas or of code.

    Args:
        folder: `<results>/<sweep>`.

    Returns:
        The stores of the folder and of its `analysis` folder, by name.

    Example:
        >>> import tempfile
        >>> from saddlesweep import linear_gan
        >>> folder = tempfile.mkdtemp()
        >>> _ = linear_gan.theory(alpha=100, r=1.5).to_zarr(f"{folder}/theory.zarr", zarr_format=2)
        >>> list(open_sweep(folder))
        ['theory']
    """
    from saddlesweep.datasets.unchanged import open_unchanged  # zarr is slow to import

    paths = [*sorted(Path(folder).glob("*.zarr")), *sorted(Path(folder).glob("analysis/*.zarr"))]
    if not paths:
        raise InputError(f"{folder} holds no store; give a sweep's folder, such as results/phases")
    refuse_unsound(Path(folder), paths)
    return {path.stem: open_unchanged(path) for path in paths}


def to_netcdf(sweep: Sweep, path: str | Path) -> Path:
    """Write one file with a group for each Dataset, which `xarray.open_datatree` opens.

    Args:
        sweep: A sweep's folder, a Dataset, or Datasets by name.
        path: The file to write.

    Returns:
        Its path.

    Example:
        >>> import tempfile
        >>> import xarray as xr
        >>> from saddlesweep import linear_gan
        >>> theory = linear_gan.theory(alpha=[10, 100], r=1.5)
        >>> path = to_netcdf({"theory": theory}, f"{tempfile.mkdtemp()}/sweep.nc")
        >>> list(xr.open_datatree(path).children)
        ['theory']
    """
    datasets, path = _datasets(sweep), _new(Path(path))
    tree = xr.DataTree.from_dict({name: data.drop_encoding() for name, data in datasets.items()})
    tree.attrs["comment"] = f"Open with xarray.open_datatree. Groups: {', '.join(datasets)}."
    tree.attrs["exported_by"] = version()
    with atomic.replacing(path) as draft:
        # One chunk at a time, so that memory stays small.
        tree.to_netcdf(draft, engine="h5netcdf", compute=False).compute(scheduler="synchronous")
    return path


def to_csv(sweep: Sweep, folder: str | Path) -> list[Path]:
    """Write tidy tables: a row for each point, with phases and statuses by name.

    Variables with other dimensions get tables of their own, such as `exact_by_d_trial.csv`.
    Beside the tables, `exact.json` has the settings and says which code made them.

    Args:
        sweep: A sweep's folder, a Dataset, or Datasets by name.
        folder: Where to write.

    Returns:
        The files written.

    Example:
        >>> import tempfile
        >>> from saddlesweep import linear_gan
        >>> theory = linear_gan.theory(alpha=[10, 100], r=1.5)
        >>> "theory.csv" in [path.name for path in to_csv({"theory": theory}, tempfile.mkdtemp())]
        True
    """
    datasets = _datasets(sweep)
    notes = {_new(Path(folder, f"{name}.json")): data.attrs for name, data in datasets.items()}
    tables = {
        _new(Path(folder, f"{name}{suffix}.csv")): table
        for name, dataset in datasets.items()
        for suffix, table in _tables(dataset)
    }
    for path, table in tables.items():
        with atomic.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            for number, block in enumerate(_blocks(table)):
                block = block.load(scheduler="synchronous")
                flags = [name for name in block.data_vars if "flag_meanings" in block[name].attrs]
                block = block.assign({name: flag_names(block[name]) for name in flags})
                frame = (
                    (block if block.dims else block.expand_dims("#")).to_dataframe().reset_index()
                )
                frame[[*block.coords, *block.data_vars]].to_csv(
                    file, header=not number, index=False
                )
    for path, attrs in notes.items():
        _write_note(path, attrs)
    return list(tables)


def _write_note(path: Path, attrs: Mapping[str, Any]) -> None:
    unpacked = {name: json.loads(attrs[name]) for name in ("versions", RECORD) if name in attrs}
    note = {**attrs, **unpacked, "exported_by": version()}
    with atomic.replacing(path) as draft:
        draft.write_text(json.dumps(note, indent=2, default=_plain) + "\n")


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _datasets(sweep: Sweep) -> Mapping[str, xr.Dataset]:
    if isinstance(sweep, xr.Dataset):
        return {sweep.attrs.get("method", "data"): sweep}
    return open_sweep(sweep) if isinstance(sweep, str | Path) else sweep


def _new(path: Path) -> Path:
    if path.exists():
        raise InputError(f"{path} exists; delete it, or choose another name")
    return path


def _tables(dataset: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """Variables by their dimensions, each set with the suffix that tells it apart."""
    by_dims = defaultdict(list)
    for name, variable in dataset.data_vars.items():
        by_dims[frozenset(variable.dims)].append(name)
    common = frozenset.intersection(*by_dims)
    for dims, names in by_dims.items():
        own = sorted(map(str, dims - common))
        yield "_".join(["_by", *own]) if own else "", dataset[names]


def _blocks(table: xr.Dataset, skip: int = 0) -> Iterator[xr.Dataset]:
    """Pieces of bounded size. Parameters are cut before labels, which share a chunk."""
    dims = sorted(table.dims, key=lambda dim: "symbol" not in table[dim].attrs)
    rows = math.prod(table.sizes.values())
    if rows <= _CSV_ROWS:
        yield table.transpose(*dims)
        return
    dim, length = dims[skip], table.sizes[dims[skip]]
    for part in slices(length, max(_CSV_ROWS * length // rows, 1)):
        yield from _blocks(table.isel({dim: part}), skip + 1)
