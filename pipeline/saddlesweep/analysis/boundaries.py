"""Phase boundaries, between neighbouring grid points whose phases differ."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.narrowing import narrow, rows_within
from saddlesweep.analysis.solver import Solver
from saddlesweep.datasets.flags import unknown_phases
from saddlesweep.datasets.grids import parameters, require
from saddlesweep.datasets.planes import choose_plane
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table, join, take


def phase_boundaries(
    theory: xr.Dataset, plane: tuple[str, ...] | None = None, loss: Any = None
) -> xr.Dataset:
    """Where the phase changes within `plane`, (alpha, r) by default, to 1e-8.

    Returns points along the dimension `point`, with all their parameters. Each lies on a line of
    the grid, and was sought `along` one parameter, from `phase_below` to `phase_above`. Points with
    one `curve` number follow each other along one boundary. A phase that lies between two grid
    points of one other phase is not seen. `loss` is needed only for a loss of your own.
    """
    require(theory, "phase_boundaries", "phase", swept=plane or ())
    if not sought_along(theory, plane):
        raise InputError("phase_boundaries needs a swept parameter; the Dataset has none")
    return locate_boundaries(theory, Solver.of(theory, loss), plane)


def sought_along(theory: xr.Dataset, plane: tuple[str, ...] | None = None) -> list[str]:
    preferred = ("alpha", "r") if "alpha" in theory.coords else tuple(parameters(theory)[:2])
    return [n for n in plane or choose_plane(theory, preferred) if theory.sizes.get(n, 0) > 1]


def locate_boundaries(
    theory: xr.Dataset, solver: Solver, plane: tuple[str, ...] | None = None
) -> xr.Dataset:
    along, dims = sought_along(theory, plane), solver.request.dims
    phase, unknown = theory.phase.transpose(*dims).values, unknown_phases(theory.phase)
    parts = [_brackets(phase, dims, name, solver, unknown) for name in along]
    brackets = join(parts)
    found = solver.in_chunks(partial(narrow, unknown=unknown), brackets, solves=15)

    found = take(found, np.lexsort([found[name] for name in ("low", "axis", "place")]))
    order, curve = _chain(found, phase.shape, [dims.index(name) for name in along])
    found = take(found, order)
    rows = solver.request.with_followers(rows_within(solver, found, found["middle"]))
    data = {
        "curve": ("point", curve, {"long_name": "number of the boundary that the point lies on"}),
        "along": (
            "point",
            np.array(dims)[found["axis"]],
            {"long_name": "parameter that was varied"},
        ),
    }
    for side in ("below", "above"):
        attrs = theory.phase.attrs | {"long_name": f"phase just {side} the point"}
        data[f"phase_{side}"] = ("point", found[side], attrs)
    names = [parameter.name for parameter in solver.request.model.parameters]
    coords = {name: ("point", rows[name], theory[name].attrs) for name in names}
    return xr.Dataset(data, coords, theory.attrs | {"method": "boundaries", "plane": along})


def _brackets(
    phase: Array, dims: tuple[str, ...], name: str, solver: Solver, unknown: list[int]
) -> Table:
    axis, values = dims.index(name), solver.request.axes[name]
    lower = np.nonzero(np.diff(phase, axis=axis))
    upper = (*lower[:axis], lower[axis] + 1, *lower[axis + 1 :])
    ends = np.sort([values[lower[axis]], values[upper[axis]]], axis=0)
    rising = values[lower[axis]] < values[upper[axis]]
    table = {
        "axis": np.full(rising.size, axis),
        "place": np.ravel_multi_index(lower, phase.shape),
        "low": ends[0],
        "high": ends[1],
        "below": np.where(rising, phase[lower], phase[upper]),
        "above": np.where(rising, phase[upper], phase[lower]),
    }
    known = ~np.isin(table["below"], unknown) & ~np.isin(table["above"], unknown)
    return take(table, known & np.isfinite(table["high"]))


def _chain(points: Table, shape: tuple[int, ...], axes: list[int]) -> tuple[Array, Array]:
    """An order of the points, and their curves: two on a cell, between equal phases, are joined."""
    count = points["place"].size
    neighbours: list[list[int]] = [[] for _ in range(count)]
    for members in _cells(points, shape, axes):
        if len(members) == 2:
            neighbours[members[0]].append(members[1])
            neighbours[members[1]].append(members[0])
    order, curve, seen = [], [], set()
    # Open curves from their ends first; what is left are loops.
    is_inner = np.array([len(each) == 2 for each in neighbours])
    starts = np.lexsort([points["low"], points["place"], is_inner])
    number = -1
    for start in starts.tolist():
        number += start not in seen
        point = None if start in seen else start
        while point is not None:
            seen.add(point)
            order.append(point)
            curve.append(number)
            point = next((other for other in neighbours[point] if other not in seen), None)
    return np.array(order, dtype=int), np.array(curve, dtype=np.int32)


def _cells(points: Table, shape: tuple[int, ...], axes: list[int]) -> Iterator[list[int]]:
    if len(axes) != 2:
        return
    cells = defaultdict(list)
    columns = (points[name].tolist() for name in ("place", "axis", "below", "above"))
    for point, (place, axis, *phases) in enumerate(zip(*columns, strict=True)):
        across = axes[axes[0] == axis]
        stride = int(np.prod(shape[across + 1 :]))
        row = place // stride % shape[across]
        # A cell goes by its lowest corner. An edge lies on the cell before it and on the one after.
        for corner, exists in [(place, row < shape[across] - 1), (place - stride, row > 0)]:
            if exists:
                cells[corner, frozenset(phases)].append(point)
    yield from cells.values()
