"""Find where the region changes on lines of the grid, by narrowing brackets.

Only regions move a bracket's ends. The model's margin, if it has one, merely suggests where to
look: that saves most steps, and points to a phase that hides between two points of another.

A bracket is a row of a table. It lies on the line that starts at the grid's point `place` and runs
along the dimension `axis`, from `low` in the region `below` to `high` in the region `above`. Each
end also has its `margin`, the length of the `step` that led to it, and the `reach`: how much
further the margin would take to vanish if it kept falling as over that step. `margin<k>` is the
margin's size k points earlier, and `zero<k>` where it vanishes, judged by all the points since.
"""

import numpy as np

from saddlesweep.analysis.lines import Reader, Span, is_declared_slow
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
_GUIDED_STEPS = 12
# A dip of the margin is followed for this many steps.
_DIP_STEPS = 20
# Look between two points of one region if the margin's secants vanish within this many widths.
_DIP = 1.5
# Where to probe a bracket: its middle, and elsewhere each time that the theory fails in it.
_SHARES = np.array([0.5, 0.3, 0.7, 0.1, 0.9])
# A bracket in which the theory keeps failing still counts if it is this narrow, relatively.
_USABLE = 1e-6
# Brackets multiply without end where the phase is noise. Past this factor they are given up.
_MAX_GROWTH = 100
# The degrees of the polynomials by which a margin is extrapolated.
_ORDERS = range(1, 6)
_REGIONS = {"low": "below", "high": "above"}


def find_brackets(solver: Solver, reader: Reader, name: str, lines: Table, scan: Array) -> Table:
    """The gaps of surveyed `lines` over which the region changes, or the margin dips towards 0."""
    region, margin = lines["region"], lines["margin"]
    wanted = region[:, 1:] != region[:, :-1]
    if solver.request.model.margin:
        dips, size = np.ones_like(wanted), np.abs(margin)
        dips[:, 1:] = size[:, 1:-1] < size[:, :-2]
        dips[:, :-1] &= size[:, 1:-1] < size[:, 2:]
        wanted |= dips
    line, gap = np.nonzero(wanted)
    brackets = {
        "place": lines["place"][line],
        "axis": np.full(line.size, solver.request.dims.index(name)),
        "failures": np.zeros(line.size, dtype=int),
        "age": np.zeros(line.size, dtype=int),
    }
    for end, at, outwards in [("low", gap, -1), ("high", gap + 1, 1)]:
        path = [(at + outwards * far).clip(0, scan.size - 1) for far in range(_ORDERS[-1], -1, -1)]
        first, *others = ((scan[i], region[line, i], margin[line, i]) for i in path)
        brackets |= _first_end(end, *first)
        for point in others:
            brackets |= _moved(brackets, end, *point)
        # No secant leads to the end of a line, so a phase may hide right beside it.
        at_end = (path[-2] == at) & (region[line, gap] == region[line, gap + 1])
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
    # A slow theory solves its equations to a tolerance, which blurs any further digits.
    finest = _TOLERANCE if is_declared_slow(solver) else _FINEST_TOLERANCE
    done, most = [], _MAX_GROWTH * (brackets["low"].size + _MAX_GROWTH)
    while True:
        low, high = brackets["low"], brackets["high"]
        lowest, highest, whole = spans[brackets["axis"]].T
        size = np.nan_to_num(np.abs(low) + brackets["first_width"] / 100, posinf=0)
        goal = np.maximum(_goal(brackets, finest), reader.resolution * size)
        changes = brackets["below"] != brackets["above"]
        probe = split(low, high, _SHARES[brackets["failures"] % _SHARES.size])
        if solver.request.model.margin:
            guided = changes & (brackets["age"] < _GUIDED_STEPS) & (brackets["failures"] == 0)
            aim = _guided(brackets, goal)
            probe = np.where(guided & ~np.isnan(aim), aim, probe)
        probe = probe.clip(lowest, highest)
        probe = np.where(whole, np.rint(probe).clip(low + 1, high - 1), probe)

        going = (high - low > goal) & (low < probe) & (probe < high)
        going &= brackets["failures"] < _SHARES.size
        going &= changes | (brackets["age"] < _DIP_STEPS)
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
    # Beside a third region the margin has other zeros to find.
    is_known = (seen["region"] == brackets["below"]) | (seen["region"] == brackets["above"])
    brackets["age"] = np.where(is_known | failed, brackets["age"] + 1, 0)
    for end in _REGIONS:
        half = brackets | _moved(brackets, end, probe, seen["region"], seen["margin"])
        parts.append(take(half, np.flatnonzero(~failed & _may_hold_a_change(half))))
    if failed.any():
        parts.append(take(brackets | {"failures": brackets["failures"] + 1}, failed))
    return join(parts)


def _first_end(end: str, x: Array, region: Array, margin: Array) -> Table:
    """The columns of an end that no other point has led to."""
    unknown = np.full(x.size, np.nan)
    known = {end: x.astype(float), _REGIONS[end]: region, f"{end}_margin": margin}
    names = (f"{end}_{name}{order}" for name in ("zero", "margin") for order in _ORDERS)
    return dict.fromkeys(names, unknown) | known


def _moved(brackets: Table, end: str, x: Array, region: Array, margin: Array) -> Table:
    """An end's columns, after it has moved on to the point `x`.

    The reach is infinite if the margin did not fall, and NaN if that is not known.
    """
    is_same, size = region == brackets[_REGIONS[end]], np.abs(margin)
    earlier_zero, earlier_size = brackets[end], np.abs(brackets[f"{end}_margin"])
    zero = x.astype(float)
    moved = {end: zero, _REGIONS[end]: region, f"{end}_margin": margin}
    with np.errstate(all="ignore"):
        step, fall = np.abs(x - earlier_zero), earlier_size - size
        reach = np.where(is_same, np.where(fall <= 0, np.inf, step * size / fall), np.nan)
        weight = np.where(is_same & (fall > 0), size, np.nan)
        # Neville's scheme for x as a polynomial in the margin, evaluated where that is 0.
        for order in _ORDERS:
            zero = zero + (zero - earlier_zero) * weight / (earlier_size - size)
            names = f"{end}_zero{order}", f"{end}_margin{order}"
            moved |= dict(zip(names, (zero, earlier_size), strict=True))
            earlier_zero, earlier_size = (brackets[name] for name in names)
    return moved | {f"{end}_step": step, f"{end}_reach": reach}


def _may_hold_a_change(brackets: Table) -> Array:
    """A convex margin lies above its secants, so it can vanish only where both of them have."""
    width = brackets["high"] - brackets["low"]
    low, high = (brackets[f"{end}_reach"] for end in _REGIONS)
    reaches = np.where(np.isnan(low), width, low) + np.where(np.isnan(high), width, high)
    return (brackets["below"] != brackets["above"]) | (reaches < _DIP * width)


def _goal(brackets: Table, finest: float) -> Array:
    """The width at which each bracket is done."""
    size = np.minimum(np.abs(brackets["low"]), np.abs(brackets["high"]))
    size = np.where(np.isfinite(size), size, 0)
    relative = np.maximum(_TOLERANCE * np.minimum(size, 1), finest * size)
    first = brackets["first_width"]
    at_zero = _SHARE_AT_ZERO * np.where(np.isfinite(first), first, 1)
    return np.where(size > 0, np.minimum(relative, _SHARE_OF_GAP * first), 0).clip(min=at_zero)


def _guided(brackets: Table, goal: Array) -> Array:
    """Where the margin suggests to probe each bracket, or NaN.

    The end that is nearer to its aim leads, unless only the other has a negative margin.
    """
    low, high = brackets["low"], brackets["high"]
    probe, best = np.full(low.size, np.nan), np.full(low.size, np.inf)
    for end, direction in [("low", 1), ("high", -1)]:
        length = _length(brackets, end, direction, goal)
        aim = brackets[end] + direction * length
        rank = np.where((low < aim) & (aim < high), length, np.inf)
        rank += np.where(brackets[f"{end}_margin"] < 0, 0, high - low)
        probe, best = np.where(rank < best, aim, probe), np.minimum(rank, best)
    return probe


def _length(brackets: Table, end: str, direction: int, goal: Array) -> Array:
    """A step to just short of where the margin would vanish, which stays in this end's region."""
    x, step, reach = (brackets[key] for key in (end, f"{end}_step", f"{end}_reach"))
    width = brackets["high"] - brackets["low"]
    with np.errstate(all="ignore"):
        way, error = reach, reach * np.minimum(4 * (reach + step) / np.abs(x), 0.25)
        # What one more point changes is about the error without it, and more than that with it.
        for order in _ORDERS[1:]:
            zero = brackets[f"{end}_zero{order}"]
            change = 2 * np.abs(zero - brackets[f"{end}_zero{order - 1}"])
            way, error = np.where(change < error, [direction * (zero - x), change], [way, error])
        length = np.maximum(way - np.maximum(error, goal / 3), 0.9 * goal)
        # A solver's slack ends a phase a little before or after its margin vanishes. Growing steps
        # lead back from the other end, or on from this one.
        back = np.maximum(2 * (length - width), 0.9 * goal)
        length = np.where((length >= width) & (back < width / 4), width - back, length)
        return np.where(np.isinf(reach), 4 * step, length)
