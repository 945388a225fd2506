"""Find where the region changes on lines of the grid, by narrowing brackets.

Only regions move a bracket's ends. The model's margin, if it has one, merely suggests where to
look: that halves the steps, and points to a phase that hides between two points of another.

A bracket is a row of a table. It lies on the line that starts at the grid's point `place` and runs
along the dimension `axis`, from `low` in the region `below` to `high` in the region `above`. Each
end also has its `margin`, the length of the `step` that led to it, and the `reach`: how much
further the margin would take to vanish if it kept falling as over that step.
"""

import itertools

import numpy as np

from saddlesweep.analysis.lines import Reader, Span
from saddlesweep.analysis.solver import Solver
from saddlesweep.numerics.arrays import Array, Table, join, take
from saddlesweep.numerics.brackets import split

# A bracket is done at this share of its value. Above 1 the share shrinks, down to the second.
_TOLERANCE, _FINEST_TOLERANCE = 1e-9, 1e-12
# And at no more than this share of its first width, which matters on a very short axis.
_SHARE_OF_GAP = 1e-6
# A boundary at 0 has no relative precision: it is done at this share of the first width.
_SHARE_AT_ZERO = 1e-30
# A margin that has not found the boundary by then is misleading.
_GUIDED_STEPS = 20
# Look between two points of one region if the margin's secants vanish within this many widths.
_DIP = 1.5
# Where to probe a bracket: its middle, and elsewhere each time that the theory fails in it.
_SHARES = np.array([0.5, 0.3, 0.7, 0.1, 0.9])
# A bracket in which the theory keeps failing still counts if it is this narrow, relatively.
_USABLE = 1e-6
# Brackets multiply without end where the phase is noise. Past this factor they are given up.
_MAX_GROWTH = 100
_REGIONS = {"low": "below", "high": "above"}


def find_brackets(solver: Solver, reader: Reader, name: str, lines: Table, scan: Array) -> Table:
    """The gaps of surveyed `lines` over which the region changes, or the margin dips towards 0."""
    region, margin = lines["region"], lines["margin"]
    wanted = region[:, 1:] != region[:, :-1]
    if solver.request.model.margin:
        dips = np.ones_like(wanted)
        dips[:, 1:] = margin[:, 1:-1] < margin[:, :-2]
        dips[:, :-1] &= margin[:, 1:-1] < margin[:, 2:]
        wanted |= dips
    line, gap = np.nonzero(wanted)
    brackets = {
        "place": lines["place"][line],
        "axis": np.full(line.size, solver.request.dims.index(name)),
        "failures": np.zeros(line.size, dtype=int),
    }
    for end, at, outside in [("low", gap, gap - 1), ("high", gap + 1, gap + 2)]:
        before = outside.clip(0, scan.size - 1)
        point, earlier = ((scan[i], region[line, i], margin[line, i]) for i in (at, before))
        brackets |= _end(end, point, earlier)
        # No secant leads to the end of a line, so a phase may hide right beside it.
        at_end = (before == at) & (region[line, gap] == region[line, gap + 1])
        brackets[f"{end}_reach"][at_end] = 0
    brackets["first_width"] = brackets["high"] - brackets["low"]
    known = ~reader.is_avoided(brackets["below"]) & ~reader.is_avoided(brackets["above"])
    return take(brackets, known & _may_hold_a_change(brackets))


def narrow(solver: Solver, brackets: Table, reader: Reader) -> Table:
    """Narrow each bracket to a change of region. A third region inside turns one into two.

    `located` is false for a bracket in which the theory failed before it was narrow, and for one
    that ends at infinity.
    """
    spans = np.zeros((len(solver.request.dims), 3))
    for axis in np.unique(brackets["axis"]):
        spans[axis] = Span.of(solver, solver.request.dims[axis])
    done, most = [], _MAX_GROWTH * (brackets["low"].size + _MAX_GROWTH)
    for step in itertools.count():
        low, high = brackets["low"], brackets["high"]
        lowest, highest, whole = spans[brackets["axis"]].T
        size = np.nan_to_num(np.abs(low) + brackets["first_width"] / 100, posinf=0)
        goal = np.maximum(_goal(brackets), reader.resolution * size)
        changes = brackets["below"] != brackets["above"]
        probe = split(low, high, _SHARES[brackets["failures"] % _SHARES.size])
        if step < _GUIDED_STEPS:
            guided = changes & (brackets["failures"] == 0)
            nearest = np.full(probe.size, np.inf)
            for end, direction in [("low", 1), ("high", -1)]:
                aim = _aim(brackets, end, direction, goal)
                way = np.where(
                    guided & (low < aim) & (aim < high), abs(aim - brackets[end]), np.inf
                )
                probe, nearest = np.where(way < nearest, aim, probe), way
        probe = probe.clip(lowest, highest)
        probe = np.where(whole, np.rint(probe).clip(low + 1, high - 1), probe)

        going = (high - low > goal) & (low < probe) & (probe < high)
        going &= (brackets["failures"] < _SHARES.size) & (changes | (step < _GUIDED_STEPS))
        done.append(take(brackets, np.flatnonzero(changes & ~going)))
        if not going.any():
            break
        brackets = _cut(solver, reader, take(brackets, np.flatnonzero(going)), probe[going])
        if brackets["low"].size > most:
            _, line, crowd = np.unique(brackets["place"], return_inverse=True, return_counts=True)
            brackets["failures"][crowd[line] > _MAX_GROWTH] = _SHARES.size

    found = join(done)
    width, size = found["high"] - found["low"], np.abs(found["low"])
    located = np.isfinite(width) & ((found["failures"] < _SHARES.size) | (width < _USABLE * size))
    kept = ("place", "axis", "low", "high", "below", "above")
    return {name: found[name] for name in kept} | {"located": located}


def rows_within(solver: Solver, brackets: Table, values: Array) -> Table:
    """The points of the brackets' lines at which their parameter has these `values`."""
    rows = solver.rows_at(brackets["place"])
    for axis in np.unique(brackets["axis"]):
        name = solver.request.dims[axis]
        rows[name] = np.where(brackets["axis"] == axis, values, rows[name])
    return rows


def _cut(solver: Solver, reader: Reader, brackets: Table, probe: Array) -> Table:
    """Solve the theory at `probe`, and keep those halves of the brackets that may hold a change."""
    seen = reader.solve(solver, rows_within(solver, brackets, probe))
    failed, parts = reader.is_avoided(seen["region"]), []
    for end, region in _REGIONS.items():
        earlier = brackets[end], brackets[region], brackets[f"{end}_margin"]
        half = brackets | _end(end, (probe, seen["region"], seen["margin"]), earlier)
        parts.append(take(half, np.flatnonzero(~failed & _may_hold_a_change(half))))
    if failed.any():
        parts.append(take(brackets | {"failures": brackets["failures"] + 1}, failed))
    return join(parts)


def _end(end: str, point: tuple[Array, ...], earlier: tuple[Array, ...]) -> Table:
    """An end's columns, from the (x, region, margin) there and at the point before it.

    The reach is infinite if the margin did not fall, and NaN if that is not known.
    """
    (x, region, margin), (x_before, region_before, margin_before) = point, earlier
    with np.errstate(all="ignore"):
        step, fall = np.abs(x - x_before), margin_before - margin
        reach = np.where(fall <= 0, np.inf, step * margin / fall)
    return {
        end: x.astype(float),
        _REGIONS[end]: region,
        f"{end}_margin": margin,
        f"{end}_step": step,
        f"{end}_reach": np.where(region == region_before, reach, np.nan),
    }


def _may_hold_a_change(brackets: Table) -> Array:
    """A convex margin lies above its secants, so it can vanish only where both of them have."""
    width = brackets["high"] - brackets["low"]
    low, high = (brackets[f"{end}_reach"] for end in _REGIONS)
    reaches = np.where(np.isnan(low), width, low) + np.where(np.isnan(high), width, high)
    return (brackets["below"] != brackets["above"]) | (reaches < _DIP * width)


def _goal(brackets: Table) -> Array:
    """The width at which each bracket is done."""
    size = np.minimum(np.abs(brackets["low"]), np.abs(brackets["high"]))
    size = np.where(np.isfinite(size), size, 0)
    relative = np.maximum(_TOLERANCE * np.minimum(size, 1), _FINEST_TOLERANCE * size)
    first = brackets["first_width"]
    at_zero = _SHARE_AT_ZERO * np.where(np.isfinite(first), first, 1)
    return np.where(size > 0, np.minimum(relative, _SHARE_OF_GAP * first), 0).clip(min=at_zero)


def _aim(brackets: Table, end: str, direction: int, goal: Array) -> Array:
    """Just short of where the margin would vanish, so that the probe stays in this end's region."""
    x, step, reach = (brackets[key] for key in (end, f"{end}_step", f"{end}_reach"))
    with np.errstate(all="ignore"):
        secant_error = reach * np.minimum(4 * (reach + step) / np.abs(x), 0.25)
        length = np.maximum(reach - np.maximum(secant_error, goal / 3), 0.9 * goal)
        # A solver's slack lets a phase last a little beyond its margin: growing steps pass that.
        return x + direction * np.where(np.isinf(reach), 4 * step, length)
