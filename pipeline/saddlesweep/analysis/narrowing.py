"""Narrow brackets with a different phase at each end, until each holds one point.

Only phases move the ends. A margin that vanishes at most boundaries suggests where to look, which
takes under half of bisection's steps.
"""

import itertools

import numpy as np

from saddlesweep.analysis.solver import Solver
from saddlesweep.numerics.arrays import Array, Table, join, take

# Relative below 1, absolute above. Floats end the search first beyond 10⁷.
_TOL = 1e-9
# A margin that has not found the boundary by then is misleading.
_GUIDED_STEPS = 20
_ENDS = {"low": "below", "high": "above"}


def narrow(solver: Solver, brackets: Table, unknown: list[int]) -> Table:
    """A third phase inside turns a bracket into two. One that meets no phase is dropped.

    A bracket lies beside the grid's point `place` along the dimension `axis`, from `low` with the
    phase `below` to `high` with the phase `above`. It ends with a `middle`.
    """
    blank = np.full(brackets["low"].size, np.nan)
    brackets = brackets | {f"{end}_{note}": blank for end in _ENDS for note in ("margin", "aim")}
    done = []
    for step in itertools.count():
        low, high = brackets["low"], brackets["high"]
        middle = (low + high) / 2
        width = _TOL * np.clip(np.abs(middle), 1e-6, 1)
        open_ = (high - low > width) & (low < middle) & (middle < high)
        done.append(take(brackets | {"middle": middle}, ~open_))
        if not open_.any():
            break
        probe = middle
        if step < _GUIDED_STEPS:
            for end in _ENDS:
                aim = brackets[f"{end}_aim"]
                probe = np.where((low < aim) & (aim < high), aim, probe)
        brackets, probe = take(brackets, open_), probe[open_]
        rows = rows_within(solver, brackets, probe)
        result = solver.solve(rows)
        phase, margin = result["phase"], _margin(rows, result)
        known, parts = ~np.isin(phase, unknown), []
        for end, other in itertools.permutations(_ENDS):
            earlier = np.where(phase == brackets[_ENDS[end]], brackets[f"{end}_margin"], np.nan)
            aim = _aim(probe, margin, brackets[end], earlier, width[open_])
            moved = {end: probe, _ENDS[end]: phase, f"{end}_margin": margin, f"{end}_aim": aim}
            parts.append(take(brackets | moved, known & (phase != brackets[_ENDS[other]])))
        brackets = join(parts)
    return join(done)


def rows_within(solver: Solver, brackets: Table, values: Array) -> Table:
    rows = solver.rows_at(brackets["place"])
    for axis, name in enumerate(solver.request.dims):
        rows[name] = np.where(brackets["axis"] == axis, values, rows[name])
    return rows


def _margin(rows: Table, result: Table) -> Array:
    """The linear GAN's phase ends where w shrinks to 0, or where the bulk reaches the ridge."""
    if "edge" not in result:
        return np.full(result["phase"].size, np.nan)
    norm2, edge, lam = result["norm2"], result["edge"], rows["lam"]
    return np.fmin(np.where(norm2 > 0, norm2, np.nan), np.abs(edge - lam) / np.maximum(lam, 1))


def _aim(x: Array, margin: Array, x_before: Array, margin_before: Array, width: Array) -> Array:
    """Short of the secant's zero by about its error, as the margin is known on this side alone."""
    last = np.abs(x - x_before)
    with np.errstate(all="ignore"):
        way = last * margin / (margin_before - margin)
        doubt = np.minimum(4 * (way + last) / np.abs(x), 0.25)
        length = np.maximum(way - np.maximum(way * doubt, width / 3), 0.9 * width)
    # A phase outlasts its margin by the solver's slack. The steps grow until they are past that.
    length = np.where(margin >= margin_before, 4 * last, length)
    return x + np.sign(x - x_before) * length
