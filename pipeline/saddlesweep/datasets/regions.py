"""Which phase to paint where: between grid points, only what the theory vouches for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import unknown_phases
from saddlesweep.datasets.grids import parameters
from saddlesweep.datasets.planes import as_points, is_logarithmic, on_plane
from saddlesweep.numerics.arrays import Array

BLANK = -1  # the code of a region whose phase is not known
# As shares of an axis: how far a grid point alone speaks for its surroundings, and the size of a
# cell that a boundary's line hides.
_REACH, _FINE = 0.02, 0.005
# As a share of an axis: the widest gap that two neighbours in one phase fill without boundaries.
BRIDGED = 0.15

Point = tuple[float, float]


class Region(NamedTuple):
    code: int
    corners: Array  # rows of (x, y), anticlockwise


class _Facts(NamedTuple):
    """What is known between the grid's points."""

    crossings: Array  # rows of (x, y, 0 or 1 for the axis of the search, code below, code above)
    probes: Array  # rows of (x, y, code)
    unknown: list[int]


def boundaries_at(boundaries: xr.Dataset, theory: xr.Dataset) -> xr.Dataset:
    """The points of `boundaries` that have the fixed parameters of `theory`."""
    here = np.ones(boundaries.sizes["point"], dtype=bool)
    for name in parameters(theory):
        if (
            not theory[name].ndim
            and name in boundaries.coords
            and "formula" not in theory[name].attrs
        ):
            here &= boundaries[name].values == theory[name].item()
    return boundaries.isel(point=here)


def boundary_points(boundaries: xr.Dataset, plane: tuple[str, str]) -> list[Array]:
    """They lie at 0 on an axis that only stands in for a second parameter."""
    zeros = np.zeros(boundaries.sizes["point"])
    return [boundaries[name].values if name in boundaries else zeros for name in plane]


def phase_regions(
    theory: xr.Dataset,
    plane: tuple[str, str],
    boundaries: xr.Dataset | None = None,
    simulations: Iterable[xr.Dataset] = (),
) -> list[Region]:
    """Polygons to paint in this order. Their sides are straight on the axes' own scales.

    The Datasets are those of one panel. The simulations hold the theory's phase at their points.
    """
    simulations = list(simulations)
    phase = on_plane(theory.phase, *plane).sortby(list(plane))
    is_log = [is_logarithmic(phase[name].values) for name in plane]

    def scaled(x: Array, y: Array) -> list[Array]:
        return [np.log(v) if log else v * 1.0 for v, log in zip((x, y), is_log, strict=True)]

    axes = scaled(*(phase[name].values for name in plane))
    probes = [np.empty((0, 3))]
    for simulation in simulations:
        if "theory_phase" in simulation:
            x, y, codes = as_points(simulation.theory_phase, plane)
            probes.append(np.column_stack([*scaled(x, y), codes]))
    facts = _Facts(np.empty((0, 5)), np.concatenate(probes), unknown_phases(phase))
    reach = [_reach(axis, facts.probes[:, index]) for index, axis in enumerate(axes)]

    sought = [False, False]
    if boundaries is not None:
        searched = np.atleast_1d(boundaries.attrs["plane"])
        sought = [name in searched and phase.sizes[name] > 1 for name in plane]
        points = boundaries_at(boundaries, theory)
        along = points.along.values
        columns = *scaled(*boundary_points(points, plane)), along == plane[1]
        table = np.column_stack([*columns, points.phase_below.values, points.phase_above.values])
        facts = facts._replace(
            crossings=table[np.isin(along, plane) & (table[:, 3] != table[:, 4])]
        )

    if all(sought):
        regions = _filled(phase.values, axes, facts, np.array(reach))
    elif any(sought):
        across = sought.index(False)
        regions = _strips(phase.values, axes, facts, across, reach)
    else:
        regions = _bridged(phase.values, axes, reach, facts)
    found = list(regions)
    for region in found:
        region.corners[:, is_log] = np.exp(region.corners[:, is_log])
    return found


def _reach(axis: Array, simulated: Array) -> float:
    """For a fixed parameter, the strip must stop short of simulations at other values."""
    if axis.size > 1:
        return _REACH * np.ptp(axis)
    distances = np.abs(simulated - axis[0])
    if distances.any():
        return min(distances[distances > 0].min() / 3, 3 * _REACH * distances.max())
    return 0.1 * (abs(axis[0]) or 1)


def _extents(axis: Array, reach: float) -> tuple[Array, Array]:
    """From where to where each point is painted. Neighbours meet halfway, if that is in `reach`."""
    if axis.size == 1:
        return axis - reach, axis + reach
    padded = np.pad(axis, 1, "reflect", reflect_type="odd")
    middles, meet = (padded[1:] + padded[:-1]) / 2, np.diff(padded) <= 2 * reach
    low = np.where(meet[:-1], middles[:-1], axis - reach / 2)
    return low, np.where(meet[1:], middles[1:], axis + reach / 2)


def _rectangle(code: int, left: float, right: float, bottom: float, top: float) -> Region:
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return Region(int(code), np.array(corners))


def _around_points(
    codes: Array, x: tuple[Array, Array], y: tuple[Array, Array]
) -> Iterator[Region]:
    """A rectangle for each run of points in one phase. Their extents touch."""
    left, right = x
    for row, bottom, top in zip(codes.T, *y, strict=True):
        starts = np.r_[0, np.flatnonzero(row[1:] != row[:-1]) + 1]
        for start, stop in zip(starts, [*starts[1:], row.size], strict=True):
            yield _rectangle(row[start], left[start], right[stop - 1], bottom, top)


def _bridged(
    codes: Array, axes: list[Array], reach: list[float], facts: _Facts
) -> Iterator[Region]:
    """No boundaries were sought. A gap between grid points has a phase if all around it agree."""
    extents = []
    for along, axis in enumerate(axes):
        low, high = _extents(axis, reach[along])
        gaps = np.flatnonzero(low[1:] > high[:-1])
        before, after = (np.moveaxis(codes.take(gaps + side, along), along, -1) for side in (0, 1))
        is_narrow = np.diff(axis)[gaps] <= BRIDGED * np.ptp(axis)
        between = np.moveaxis(np.where((before == after) & is_narrow, before, BLANK), -1, along)
        codes = np.insert(codes.astype(int), gaps + 1, between, along)
        edges = np.sort(np.r_[low, high[gaps], high[-1]])
        is_gap = np.insert(np.zeros(axis.size, bool), gaps + 1, True)
        extents.append((edges, is_gap))
    (x, in_x_gap), (y, in_y_gap) = extents

    probes = facts.probes[~np.isin(facts.probes[:, 2], facts.unknown)]
    i, j = np.searchsorted(x, probes[:, 0]) - 1, np.searchsorted(y, probes[:, 1]) - 1
    on_grid = (i >= 0) & (i < in_x_gap.size) & (j >= 0) & (j < in_y_gap.size)
    i, j, code = i[on_grid], j[on_grid], probes[on_grid, 2]
    contradicts = (in_x_gap[i] | in_y_gap[j]) & (codes[i, j] != code)
    codes[i[contradicts], j[contradicts]] = BLANK
    return _around_points(codes, (x[:-1], x[1:]), (y[:-1], y[1:]))


def _strips(
    codes: Array, axes: list[Array], facts: _Facts, across: int, reach: list[float]
) -> Iterator[Region]:
    """Boundaries were sought along one axis alone, so each line of the grid stands by itself."""
    for index, ends in enumerate(zip(*_extents(axes[across], reach[across]), strict=True)):
        crossings, probes = (
            each[each[:, across] == axes[across][index]] for each in (facts.crossings, facts.probes)
        )
        # The strip is a grid of two equal lines.
        crossings = np.repeat(crossings[crossings[:, 2] != across], 2, axis=0)
        crossings[:, across] = np.resize(ends, len(crossings))
        own_axes = [np.array(ends) if each == across else axes[each] for each in (0, 1)]
        own_codes = codes.take([index, index], axis=across)
        own_reach = np.where(np.arange(2) == across, np.inf, reach)
        yield from _filled(own_codes, own_axes, _Facts(crossings, probes, facts.unknown), own_reach)


def _filled(codes: Array, axes: list[Array], facts: _Facts, reach: Array) -> Iterator[Region]:
    """The whole plane, with each cell that holds a boundary cut along it."""
    x, y = axes
    halfway = (np.clip(_extents(axis, np.inf), axis[0], axis[-1]) for axis in axes)
    yield from _around_points(codes, *map(tuple, halfway))

    def cell_of(point: Array) -> tuple[int, ...]:
        """The index of its lower left corner. It is out of range for a point off the grid."""
        return tuple(
            int(np.searchsorted(axis, at, "right")) - 1 - int(at == axis[-1])
            for axis, at in zip(axes, point, strict=False)
        )

    coarse = np.logical_or.outer(*(np.diff(axis) > _FINE * np.ptp(axis) for axis in axes))
    if not coarse.any():
        return
    corners = codes[:-1, :-1], codes[1:, :-1], codes[1:, 1:], codes[:-1, 1:]
    cells = {*map(tuple, np.argwhere(np.ptp(corners, axis=0) > 0).tolist())}
    on_sides, probes = defaultdict(list), defaultdict(list)
    for crossing in facts.crossings:
        i, j = cell_of(crossing)
        # A side belongs to two cells.
        neighbour = (i - (crossing[0] in x[:-1]), j - (crossing[1] in y[:-1]))
        for cell in {(i, j), neighbour}:
            on_sides[cell].append(crossing)
    for probe in facts.probes[~np.isin(facts.probes[:, 2], facts.unknown)]:
        probes[cell_of(probe)].append(probe)

    for i, j in sorted(cells | on_sides.keys() | probes.keys()):
        if not (0 <= i < x.size - 1 and 0 <= j < y.size - 1 and coarse[i, j]):
            continue
        box = _rectangle(BLANK, x[i], x[i + 1], y[j], y[j + 1])
        own = [int(corner[i, j]) for corner in corners]
        parts = _cut(box.corners, own, on_sides[i, j]) if not {*own} & {*facts.unknown} else []
        if parts and all(_is_painted_rightly(parts, probe) for probe in probes[i, j]):
            yield from parts
            continue
        yield box
        low, high = box.corners[[0, 2]]
        half = np.minimum(reach, high - low) / 2
        for *point, code in [*np.column_stack([box.corners, own]), *probes[i, j]]:
            (left, bottom), (right, top) = np.clip([point - half, point + half], low, high)
            yield _rectangle(code, left, right, bottom, top)


def _is_painted_rightly(parts: list[Region], probe: Array) -> bool:
    return any(_holds(part.corners, probe[:2]) for part in parts if part.code == probe[2])


def _holds(corners: Array, point: Array) -> bool:
    """Seen from inside a polygon its sides turn by 2π, and from outside by 0. Its rim counts."""
    rays = (corners - point) / np.ptp(corners, axis=0).max() @ [1, 1j]
    turns = np.angle(np.roll(rays, -1) * rays.conj())
    is_on_rim = np.abs(rays).min() < 1e-9 or np.abs(turns).max() > np.pi - 1e-9
    return bool(is_on_rim or abs(turns.sum()) > np.pi)


def _cut(corners: Array, codes: list[int], crossings: list[Array]) -> list[Region]:
    """A cell's parts. There are none if the crossings on its sides do not explain its corners."""
    # Walk round the cell. Each arc is the stretch of that walk in one phase.
    arcs: list[tuple[int, list[Point]]] = [(codes[0], [])]
    met = 0
    for side, (corner, code) in enumerate(zip(corners, codes, strict=True)):
        if arcs[-1][0] != code:
            return []
        arcs[-1][1].append(tuple(corner))
        along, backwards = side % 2, side >= 2
        own = [c for c in crossings if c[2] == along and c[1 - along] == corner[1 - along]]
        for x, y, _, below, above in sorted(own, key=lambda c: c[along], reverse=backwards):
            before, after = (above, below) if backwards else (below, above)
            if arcs[-1][0] != before:
                return []
            arcs[-1][1].append((x, y))
            arcs.append((int(after), [(x, y)]))
        met += len(own)
    if arcs[-1][0] != codes[0] or met < len(crossings):
        return []
    if not met:
        return [Region(codes[0], corners.copy())]
    arcs[0] = codes[0], arcs.pop()[1] + arcs[0][1]
    return list(_closed(arcs))


def _closed(arcs: list[tuple[int, list[Point]]]) -> Iterator[Region]:
    """An arc between two of one phase is closed by its chord. The rest meet in one point."""
    tried = 0
    while len(arcs) > 3 and tried < len(arcs):
        (before, start), (code, points), (after, end), *others = arcs
        if before == after and len(points) > 2:
            yield Region(code, np.array(points))
            arcs, tried = [(before, start + end), *others], 0
        else:
            arcs, tried = [*arcs[1:], arcs[0]], tried + 1
    ends = np.array([points[0] for _, points in arcs])
    # A phase that enters and leaves by one side ends somewhere within the cell.
    on_one_side = not np.ptp(ends, axis=0).all() and any(len(points) == 2 for _, points in arcs)
    apex = np.mean(np.concatenate([points for _, points in arcs]) if on_one_side else ends, axis=0)
    for code, points in arcs:
        yield Region(code, np.array([*points, apex]))
