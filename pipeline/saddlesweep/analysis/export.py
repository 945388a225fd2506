"""Results for people who have other tools: one NetCDF file, or tidy CSV."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from saddlesweep import atomic
from saddlesweep.analysis.csv_files import csv_pieces
from saddlesweep.analysis.guide import MAIN_TABLE, guide
from saddlesweep.analysis.soundness import refuse_unsound
from saddlesweep.analysis.tables import Sweeps, full_tables, main_table
from saddlesweep.datasets.flags import with_typed_flags
from saddlesweep.datasets.stores import RECORD
from saddlesweep.errors import InputError
from saddlesweep.version import version

Results = Mapping[str, xr.Dataset] | xr.Dataset | xr.DataTree | str | Path
_GUIDE = "guide.txt"


def open_sweep(folder: str | Path) -> dict[str, xr.Dataset]:
    """Open a sweep's stores lazily. Refuses a damaged one, and a mix of formulas or of code.

    Any part of these Datasets can be saved anew, whichever version wrote the stores. Only those
    above 256 MB hold Dask arrays.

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


def to_netcdf(sweep: Results, path: str | Path) -> Path:
    """Write one file with a group for each Dataset, which `xarray.open_datatree` opens.

    Args:
        sweep: A study's results folder or a sweep's folder, the tree from `saddlesweep.run`,
            a Dataset, or Datasets by name.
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
    groups = {
        f"{folder}/{name}".lstrip("/"): with_typed_flags(dataset.drop_encoding())
        for folder, datasets in _sweeps(sweep).items()
        for name, dataset in datasets.items()
    }
    path, tree = _new(Path(path)), xr.DataTree.from_dict(groups)
    tree.attrs["comment"] = f"Open with xarray.open_datatree. Groups: {', '.join(groups)}."
    tree.attrs["exported_by"] = version()
    with atomic.replacing(path) as draft:
        # One chunk at a time, so that memory stays small.
        tree.to_netcdf(draft, engine="h5netcdf", compute=False).compute(scheduler="synchronous")
    return path


def to_csv(sweep: Results, folder: str | Path) -> list[Path]:
    """Write tidy tables, with phases and statuses by name.

    `main_table.csv` is the table of `to_table`, and `guide.txt` explains every column. The other
    files hold all of each Dataset: `exact.csv` has a row for each point, variables with further
    dimensions get tables such as `exact_by_d_trial.csv`, and `exact.json` says which code made
    them. A study has these in a folder for each sweep, and a lone Dataset gives only these.

    Args:
        sweep: A study's results folder or a sweep's folder, the tree from `saddlesweep.run`,
            a Dataset, or Datasets by name.
        folder: Where to write.

    Returns:
        The tables written.

    Example:
        >>> import tempfile
        >>> from saddlesweep import linear_gan
        >>> theory = linear_gan.theory(alpha=[10, 100], r=1.5)
        >>> "theory.csv" in [path.name for path in to_csv({"theory": theory}, tempfile.mkdtemp())]
        True
    """
    sweeps, folder = _sweeps(sweep), Path(folder)
    main = None if isinstance(sweep, xr.Dataset) else main_table(sweeps)
    tables, notes = {MAIN_TABLE: main} if main else {}, {}
    for subfolder, datasets in sweeps.items():
        for name, dataset in datasets.items():
            notes[_new(folder / subfolder / f"{name}.json")] = dataset.attrs
            for suffix, table in full_tables(dataset):
                file = Path(subfolder, f"{name}{suffix}.csv").as_posix()
                if tables.setdefault(file, table) is not table:
                    raise InputError(f"two tables would be {file}: give {name} another name")
    paths = [_new(folder / file) for file in tables]
    if main:
        with atomic.replacing(_new(folder / _GUIDE)) as draft:
            draft.write_text(guide(tables), encoding="utf-8")
    for path, table in zip(paths, tables.values(), strict=True):
        with atomic.replacing(path) as draft, draft.open("wb") as stream:
            stream.writelines(csv_pieces(table.header, table.parts))
    for path, attrs in notes.items():
        _write_note(path, attrs)
    return paths


def to_table(results: Results) -> pd.DataFrame:
    """A row for each simulated point and size, with theory, mean, error bar and settings.

    A sweep that has no simulation gives a row for each point of its theory. Means are over the
    solved trials that the Dataset has now, and their errors are those of `total_error`.

    Args:
        results: As for `to_csv`.

    Returns:
        The table, with `theory_<name>`, `<name>_mean` and `<name>_total_error` for each
        observable that is one number at a point.

    Example:
        >>> from saddlesweep import Model
        >>> model = Model(
        ...     parameters={"x": (0, 9)},
        ...     theory=lambda p: {"y": p.x},
        ...     simulate=lambda p, d, rng: {"y": p.x + 1 / d},
        ... )
        >>> table = to_table(model.simulate(x=2, d=[10, 100], trials=2, seed=7))
        >>> table[["x", "d", "theory_y", "y_mean", "seed"]]
             x    d  theory_y  y_mean  seed
        0  2.0   10       2.0    2.10     7
        1  2.0  100       2.0    2.01     7
    """
    if not (table := main_table(_sweeps(results))):
        raise InputError("to_table needs a theory or a simulation, and not only analyses")
    return table.to_frame()


def _write_note(path: Path, attrs: Mapping[str, Any]) -> None:
    unpacked = {name: json.loads(attrs[name]) for name in ("versions", RECORD) if name in attrs}
    note = {**attrs, **unpacked, "exported_by": version()}
    with atomic.replacing(path) as draft:
        draft.write_text(json.dumps(note, indent=2, default=_plain) + "\n")


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _sweeps(results: Results) -> Sweeps:
    if isinstance(results, xr.Dataset):
        return {"": {results.attrs.get("method", "data"): results}}
    if isinstance(results, xr.DataTree):
        sweeps: dict[str, dict[str, xr.Dataset]] = {}
        for path, node in results.subtree_with_keys:
            if node.data_vars:
                folder = path.rpartition("/")[0]
                sweeps.setdefault(folder, {})[node.name or "data"] = node.to_dataset()
        return sweeps
    if isinstance(results, str | Path):
        top = Path(results)
        folders = sorted({store.parent for store in top.glob("[!.]*/*.zarr")})
        is_sweep = any(top.glob("*.zarr")) or (top / ".tiles").exists()
        if is_sweep or not folders:
            return {"": open_sweep(top)}
        return {folder.name: open_sweep(folder) for folder in folders}
    datasets: Any = results if isinstance(results, Mapping) else {}
    if not datasets or not all(isinstance(each, xr.Dataset) for each in datasets.values()):
        raise InputError("give a folder of results, a Dataset, or a dict of Datasets")
    return {"": datasets}


def _new(path: Path) -> Path:
    if path.exists():
        raise InputError(f"{path} exists; delete it, or choose another name")
    return path
