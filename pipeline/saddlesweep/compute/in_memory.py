"""A family's Dataset, computed in this process."""

import warnings

import numpy as np
import xarray as xr
from tqdm import tqdm

from saddlesweep.compute.calling import Failure
from saddlesweep.compute.dataset import assemble
from saddlesweep.compute.failures import describe_failures
from saddlesweep.compute.family import Family
from saddlesweep.compute.pieces import split_by_cost
from saddlesweep.compute.request import Request
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table, take

MAX_POINTS = 2 * 10**7
_MAX_BYTES = 2e10
# The bar moves after each piece. A function that takes many rows at once gains from long pieces.
_PIECE_SECONDS = {True: 5, False: 0.2}
_MAX_PIECES = 1000
# A closed form is not cut up: joining its pieces would take as long as computing them.
_CLOSED_FORM_SECONDS = 1e-5
_SILENT_SECONDS = 2


def compute(family: Family) -> xr.Dataset:
    size = family.size * sum(column.nbytes for column in family.method.blank(1).values())
    if family.size > MAX_POINTS or size > _MAX_BYTES:
        raise InputError(
            f"the grid has {family.size:,} points, or {size / 1e9:.1f} GB; the limits in memory "
            f"are {MAX_POINTS:,} and {_MAX_BYTES / 1e9:.0f} GB. The workflow takes larger grids."
        )
    notes: list[tuple[str, str]] = []
    total, unit = sum(m.size for m in family.members), "trial" if family.method.random else "point"
    name = f"{family.model.name}.{family.method.name}"
    with tqdm(desc=name, total=total, unit=unit, delay=_SILENT_SECONDS, leave=False) as bar:
        columns = family.joined([_columns(member, bar, notes) for member in family.members])
    dataset = assemble(family, columns, _beside(family.theory, notes) if family.theory else None)
    if notes:
        dataset.attrs["failures"] = "\n".join(map("\n".join, notes))
        lines = "\n".join(line for line, _ in notes)
        warnings.warn(f"these failed; `.failures` has their tracebacks:\n{lines}", stacklevel=3)
    return dataset


def _beside(theory: Family, notes: list[tuple[str, str]]) -> Table:
    """A point at which the theory raises must not cost the simulations."""
    rows, failures = theory.rows(), list[Failure]()
    columns = theory.run(rows, failures)
    notes += describe_failures("theory", rows, failures)
    return columns


def _columns(request: Request, bar: tqdm, notes: list[tuple[str, str]]) -> Table:
    method, rows, failures = request.method, request.rows(), list[Failure]()

    def run(places: Array | slice) -> Table:
        # A theory that raises stops the call, as any function would.
        failed: list[Failure] | None = [] if method.random else None
        part = take(rows, places)
        columns = request.run(part, failed)
        if failed:
            indices = np.arange(request.size)[places]
            failures.extend(each._replace(rows=indices[each.rows]) for each in failed)
        bar.update(len(next(iter(part.values()))))
        return columns

    pieces = _pieces(request, rows)
    columns = method.blank(request.size) if pieces else run(slice(None))
    for places in pieces:
        for name, column in run(places).items():
            columns[name][..., places] = column
    notes += describe_failures(method.name, rows, failures)
    return columns


def _pieces(request: Request, rows: Table) -> list[Array]:
    """None if the request is best computed whole."""
    method = request.method
    if not method.size and request.row_seconds() < _CLOSED_FORM_SECONDS:
        return []
    speed, least = 1.0, _PIECE_SECONDS[method.vectorised]
    if request.device != "cpu":
        from saddlesweep.numerics.devices import find_device

        speed = 1 if find_device(request.device).platform == "cpu" else method.gpu_gain
    pieces = split_by_cost(request, rows, speed, lambda total: max(least, total / _MAX_PIECES))
    return [places for places, _ in pieces] if len(pieces) > 1 else []
