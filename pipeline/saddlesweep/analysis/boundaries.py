"""Phase boundaries: where the phase changes on the lines of a grid, joined into curves."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.lines import Reader, Span, finer, is_declared_slow, lines_along, survey
from saddlesweep.analysis.narrowing import find_brackets, narrow, rows_within
from saddlesweep.analysis.solver import Solver
from saddlesweep.analysis.transitions import Kind, LandmarkReader, has_kinds, sides, with_kinds
from saddlesweep.datasets.flags import flag_attrs, with_whole_flags
from saddlesweep.datasets.grids import require
from saddlesweep.datasets.planes import choose_plane
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table, join, take
from saddlesweep.settings import unknown

# A shorter axis is filled up to about this many values, lest a phase hide between two of its own.
_LEAST_VALUES, _LEAST_VALUES_IF_SLOW = 48, 12
_MAX_ADDED_POINTS = 2**20
_SOLVES_TO_NARROW = 15  # a bracket, roughly


def phase_boundaries(
    theory: xr.Dataset, plane: tuple[str, ...] | None = None, model: Any = None, **settings: Any
) -> xr.Dataset:
    """Where the phase changes on the lines of a grid, to 1e-9 of the parameter's value or better.

    Args:
        theory: A model's theory, from Python or from a store.
        plane: The parameters to vary. By default the model's usual two, or else the longest axes.
        model: The model, if it is one of your own.
        **settings: Those of the model's settings that a Dataset cannot hold, such as a function.

    Returns:
        Points along the dimension `point`, with all their parameters. Each lies on a line of the
        grid, and was sought `along` one parameter, from `phase_below` to `phase_above`. Points with
        one `curve` number follow each other along one boundary. For a `FreeEnergy` each has a
        `kind` too: continuous, first_order, edge, spinodal, stability or jump.

    Example:
        >>> import numpy as np
        >>> from saddlesweep import Model, analysis
        >>> theory = lambda p: {"phase": np.where(p.T**2 < 2, "ordered", "free")}
        >>> model = Model(parameters={"T": (0, 9)}, phases=("ordered", "free"), theory=theory)
        >>> analysis.phase_boundaries(model.theory(T=[0, 9]), model=model)["T"].values.round(8)
        array([1.41421356])
    """
    require(theory, "phase_boundaries", "phase", swept=plane or ())
    solver = Solver.of(theory, model, **settings)
    if not sought_along(theory, solver, plane):
        raise InputError("phase_boundaries needs a swept parameter; the Dataset has none")
    return locate_boundaries(theory, solver, plane)


def sought_along(
    theory: xr.Dataset, solver: Solver, plane: tuple[str, ...] | None = None
) -> list[str]:
    """The swept parameters of `plane`, or of the model's usual one."""
    model = solver.request.model
    names = [parameter.name for parameter in model.parameters]
    swept = [name for name in names if theory.sizes.get(name, 0) > 1]
    for name in {*(plane or ())} - {*names}:
        raise InputError(unknown("parameter", name, names), "plane")
    return [n for n in plane or choose_plane(theory, model.plane) if n in swept] or swept[:2]


def locate_boundaries(
    theory: xr.Dataset, solver: Solver, plane: tuple[str, ...] | None = None
) -> xr.Dataset:
    """As `phase_boundaries`, with the solver of the theory's grid."""
    theory = with_whole_flags(theory)
    along, dims = sought_along(theory, solver, plane), solver.request.dims
    by_kind = has_kinds(theory)
    reader = (LandmarkReader if by_kind else Reader).of(theory)
    stored = reader.stored(solver, theory)
    brackets = join([_brackets(solver, reader, name, stored) for name in along])
    found = solver.in_chunks(partial(narrow, reader=reader), brackets, solves=_SOLVES_TO_NARROW)
    if by_kind:
        found = with_kinds(solver, reader, found, along, stored)
    found = _on_the_grid(solver, found if by_kind else take(found, found["located"]))

    found = take(found, np.lexsort([found[name] for name in ("low", "axis", "place")]))
    linked = found | sides(found) if by_kind else found
    order, curve = _chain(linked, solver.request.shape, [dims.index(name) for name in along])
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
    if by_kind:
        data["kind"] = (
            "point",
            found["kind"],
            {"long_name": "kind of boundary"} | flag_attrs(Kind),
        )
    names = [*solver.request.swept, *(p.name for p in solver.request.model.parameters)]
    coords = {name: ("point", rows[name], theory[name].attrs) for name in names if name in theory}
    return xr.Dataset(data, coords, theory.attrs | {"method": "boundaries", "plane": along})


def _brackets(solver: Solver, reader: Reader, name: str, stored: Table) -> Table:
    lines, axis = lines_along(solver, name, stored), solver.request.axes[name]
    least = _LEAST_VALUES_IF_SLOW if is_declared_slow(solver) else _LEAST_VALUES
    missing = min(least - axis.size, _MAX_ADDED_POINTS // lines["place"].size)
    scan = finer(axis, Span.of(solver, name), missing)
    search = partial(_brackets_on_scan, reader=reader, name=name, scan=scan)
    if scan.size == axis.size:
        return search(solver, lines)
    return solver.in_chunks(search, lines, solves=scan.size - axis.size)


def _brackets_on_scan(
    solver: Solver, lines: Table, reader: Reader, name: str, scan: Array
) -> Table:
    return find_brackets(solver, reader, name, survey(solver, reader, name, lines, scan), scan)


def _on_the_grid(solver: Solver, points: Table) -> Table:
    """With each point's `middle`, the grid's point before it as its `place`, and how far `past`.

    `past` rises with the index of the axis, whichever way its values run.
    """
    middle = (points["low"] + points["high"]) / 2
    place, past = points["place"].copy(), np.empty_like(middle)
    for axis in np.unique(points["axis"]):
        values, own = solver.request.axes[solver.request.dims[axis]], points["axis"] == axis
        order = np.argsort(values)
        gap = np.searchsorted(values, points["low"][own], "right", order) - 1
        index = np.minimum(order[gap], order[gap + 1])
        place[own] += index * int(np.prod(solver.request.shape[axis + 1 :]))
        past[own] = middle[own] * np.sign(order[gap + 1] - order[gap])
    return points | {"middle": middle, "place": place, "past": past}


def _chain(points: Table, shape: tuple[int, ...], axes: list[int]) -> tuple[Array, Array]:
    """An order of the points, and their curves: those on one cell of the grid are joined."""
    count = points["place"].size
    neighbours: list[list[int]] = [[] for _ in range(count)]
    for one, other in sorted({*_links(points, shape, axes)}):
        neighbours[one].append(other)
        neighbours[other].append(one)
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


def _links(points: Table, shape: tuple[int, ...], axes: list[int]) -> Iterator[tuple[int, int]]:
    """The pairs of points between which a boundary of the same two phases crosses a cell."""
    if len(axes) != 2:
        return
    strides = {axis: int(np.prod(shape[axis + 1 :])) for axis in axes}
    cells = defaultdict(list)
    columns = (points[name].tolist() for name in ("place", "axis", "past", "below", "above"))
    for point, (place, axis, past, *phases) in enumerate(zip(*columns, strict=True)):
        across = axes[axes[0] == axis]
        row = place // strides[across] % shape[across]
        # A cell goes by its lowest corner, and its sides are numbered 0 to 3 on a walk around it.
        # A point lies on the near side of one cell, and on the far side of the cell before.
        near, far = (0, 2) if axis == axes[0] else (3, 1)
        for corner, side, exists in [
            (place, near, row < shape[across] - 1),
            (place - strides[across], far, row > 0),
        ]:
            if exists:
                cells[corner, frozenset(phases)].append((side, past if side < 2 else -past, point))
    for members in cells.values():
        walk = sorted(members)
        pairs = list(zip(walk, walk[1:] + walk[:1], strict=True))
        if len(walk) == 4:
            # Of the two ways to pair them, a thin phase takes the one that crosses the cell.
            ways = [way for way in (pairs[::2], pairs[1::2]) if all(a[0] != b[0] for a, b in way)]
            pairs = ways[0] if len(ways) == 1 else []
        if len(walk) in (2, 4):
            yield from ((min(a[2], b[2]), max(a[2], b[2])) for a, b in pairs)
