"""The slope test: between two points, `value` must change as its derivatives at both say.

It fails where a root was missed or a declared solution ends too early. It alters nothing.
"""

import numpy as np

from saddlesweep.analysis.lines import Reader, lines_along
from saddlesweep.analysis.narrowing import rows_within
from saddlesweep.analysis.solver import Solver
from saddlesweep.numerics.arrays import Array, Table, join

# As a share of 1 + |value|; the solver's own error is a tenth of it.
_LEAST_JUMP = 1e-7
_HALVINGS = 24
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


def suspects(solver: Solver, name: str, stored: Table) -> Table:
    """The neighbours along the parameter `name` that fail the test."""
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
    return _where(pairs, jumps(solver, pairs))


def locate_jumps(solver: Solver, pairs: Table, reader: Reader) -> Table:
    """Halve the suspects. A bend between two distant points then passes, and a jump never does."""
    for _ in range(_HALVINGS):
        if not pairs["place"].size:
            break
        middle = (pairs["low"] + pairs["high"]) / 2
        seen = reader.solve(solver, rows_within(solver, pairs, middle))
        halves = join([with_end(pairs | {end: middle}, end, seen) for end in ("low", "high")])
        pairs = _where(halves, jumps(solver, halves))
    found = {name: pairs[name] for name in ("place", "axis", "low", "high")}
    return found | {"below": pairs["low_region"], "above": pairs["high_region"]}


def _where(pairs: Table, chosen: Array) -> Table:
    return {name: column[..., chosen] for name, column in pairs.items()}
