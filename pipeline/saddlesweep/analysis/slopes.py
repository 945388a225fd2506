"""What the slopes show between two points of one region: jumps of `value`, and kinks.

`value` must change as its derivatives at both points say. That test fails where a root was missed
or a declared solution ends too early. It alters nothing.
"""

from functools import partial

import numpy as np

from saddlesweep.analysis.lines import Reader, lines_along
from saddlesweep.analysis.narrowing import rows_within
from saddlesweep.analysis.solver import Solver
from saddlesweep.numerics.arrays import Array, Table, join

# As a share of 1 + |value|; the solver's own error is a tenth of it.
_LEAST_JUMP = 1e-7
_HALVINGS = 24
# A gap may hide a kink if `value` bends this many times more in it than in those beside it, and
# until halving has left this share of its change of slope.
_PEAK, _SMOOTH = 1.1, 1e-2
_SEEN = ("region", "value", "slope")


def rise(solver: Solver, pairs: Table, slope: Array) -> Array:
    """The change from `low` to `high` at this `slope`. Other parameters may follow the axis."""
    start, end = (
        solver.request.with_followers(rows_within(solver, pairs, pairs[at]))
        for at in ("low", "high")
    )
    with np.errstate(invalid="ignore"):
        changes = [
            np.where(end[name] == start[name], 0, (end[name] - start[name]) * each)
            for name, each in zip(solver.request.method.dimensions["by"], slope, strict=True)
        ]
        return np.sum(changes, axis=0)


def with_end(pairs: Table, end: str, seen: Table) -> Table:
    """With what a reader has `seen` at the end "low" or "high"."""
    return pairs | {f"{end}_{name}": seen[name] for name in _SEEN}


def jumps(solver: Solver, pairs: Table) -> Array:
    """Whether the change in `value` lies far outside those at the slopes of the two ends."""
    first, second = (rise(solver, pairs, pairs[f"{end}_slope"]) for end in ("low", "high"))
    with np.errstate(invalid="ignore"):
        misfit = np.abs(pairs["high_value"] - pairs["low_value"] - (first + second) / 2)
        return misfit > np.abs(second - first) + _LEAST_JUMP * (1 + np.abs(pairs["low_value"]))


def neighbours(solver: Solver, name: str, stored: Table) -> Table:
    """The pairs of neighbours along the parameter `name`, line by line and rising."""
    lines, axis = lines_along(solver, name, stored), solver.request.axes[name]
    order = np.argsort(axis)
    count = lines["place"].size
    pairs = {
        "place": lines["place"].repeat(axis.size - 1),
        "axis": np.full(count * (axis.size - 1), solver.request.dims.index(name)),
    }
    for end, at in [("low", order[:-1]), ("high", order[1:])]:
        columns = {key: np.moveaxis(lines[key][..., at], 0, -2) for key in _SEEN}
        flat = {key: each.reshape(*each.shape[:-2], -1) for key, each in columns.items()}
        pairs = with_end(pairs | {end: np.tile(axis[at].astype(float), count)}, end, flat)
    return pairs


def locate_jumps(solver: Solver, pairs: Table, reader: Reader) -> Table:
    """Halve the pairs that fail the test. A bend then passes, and a jump never does."""
    pairs = _where(pairs, jumps(solver, pairs))
    for _ in range(_HALVINGS):
        if not pairs["place"].size:
            break
        halves = _halves(solver, pairs, reader)
        pairs = _where(halves, jumps(solver, halves))
    return _brackets(pairs)


def locate_kinks(solver: Solver, pairs: Table, reader: Reader) -> Table:
    """Follow each peak of the curvature into the half in which the slope changes more.

    Near a critical point, two roots of one branch coexist only in a window that a grid steps over.
    The regions on its two sides are the same, so only the slope shows the transition. The two ends
    of that window, the spinodals, are then sought from the transition outwards.
    """
    turn = _turn(solver, pairs)
    bend = turn / (pairs["high"] - pairs["low"])
    same_line = (np.diff(pairs["place"]) == 0) & (np.diff(pairs["axis"]) == 0)
    peak = (pairs["low_region"] == pairs["high_region"]) & (turn > 0)
    peak[1:] &= ~same_line | (bend[1:] > _PEAK * bend[:-1])
    peak[:-1] &= ~same_line | (bend[:-1] > bend[1:])
    gaps = _brackets(_where(pairs, peak))
    return solver.in_chunks(partial(_follow_turns, reader=reader), gaps, solves=_HALVINGS // 2)


def _follow_turns(solver: Solver, gaps: Table, reader: Reader) -> Table:
    if not gaps["place"].size:
        return gaps
    pairs = gaps
    for end in ("low", "high"):
        pairs = with_end(pairs, end, reader.solve(solver, rows_within(solver, gaps, gaps[end])))
    pairs["first_turn"] = _turn(solver, pairs)
    pairs |= {f"first_{name}": pairs[name] for name in ("low", "high", "low_region")}
    for _ in range(_HALVINGS):
        if not (count := pairs["place"].size):
            break
        halves = _halves(solver, pairs, reader)
        turn = _turn(solver, halves)
        larger = np.arange(count) + np.where(turn[count:] > turn[:count], count, 0)
        pairs = _where(halves, larger[turn[larger] > _SMOOTH * pairs["first_turn"]])
    kinks = _where(pairs, pairs["low_region"] != pairs["high_region"])
    return join([_brackets(kinks), _window_ends(solver, kinks, reader)])


def _window_ends(solver: Solver, kinks: Table, reader: Reader) -> Table:
    """Between each kink and the two ends of its gap, where the region of those ends stops."""
    region = np.tile(kinks["first_low_region"], 2)
    sides = {name: np.tile(kinks[name], 2) for name in ("place", "axis")} | {"region": region}
    sides["outer"] = np.append(kinks["first_low"], kinks["first_high"])
    sides["inner"] = np.append(kinks["low"], kinks["high"])
    sides["inside"] = np.append(kinks["low_region"], kinks["high_region"])
    sides = _where(sides, (sides["inside"] != region) & ~reader.is_unknown(sides["inside"]))
    for _ in range(_HALVINGS if sides["place"].size else 0):
        middle = (sides["outer"] + sides["inner"]) / 2
        seen = reader.solve(solver, rows_within(solver, sides, middle))
        is_outside = seen["region"] == sides["region"]
        sides["outer"] = np.where(is_outside, middle, sides["outer"])
        sides["inner"] = np.where(is_outside, sides["inner"], middle)
    rising = sides["outer"] < sides["inner"]
    return {
        "place": sides["place"],
        "axis": sides["axis"],
        "low": np.minimum(sides["outer"], sides["inner"]),
        "high": np.maximum(sides["outer"], sides["inner"]),
        "below": np.where(rising, sides["region"], sides["inside"]),
        "above": np.where(rising, sides["inside"], sides["region"]),
    }


def _turn(solver: Solver, pairs: Table) -> Array:
    """How much the slope along the line changes from `low` to `high`."""
    with np.errstate(invalid="ignore"):
        change = rise(solver, pairs, pairs["high_slope"] - pairs["low_slope"])
        return np.abs(change) / (pairs["high"] - pairs["low"])


def _halves(solver: Solver, pairs: Table, reader: Reader) -> Table:
    """All the upper halves, then all the lower ones."""
    middle = (pairs["low"] + pairs["high"]) / 2
    seen = reader.solve(solver, rows_within(solver, pairs, middle))
    return join([with_end(pairs | {end: middle}, end, seen) for end in ("low", "high")])


def _brackets(pairs: Table) -> Table:
    found = {name: pairs[name] for name in ("place", "axis", "low", "high")}
    return found | {"below": pairs["low_region"], "above": pairs["high_region"]}


def _where(pairs: Table, chosen: Array) -> Table:
    return {name: column[..., chosen] for name, column in pairs.items()}
