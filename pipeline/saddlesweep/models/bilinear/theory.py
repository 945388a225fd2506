"""Theorem 3.1, with both extrema global, in both orders."""

import numpy as np

from saddlesweep.models.bilinear.minimax import Solution, minimax
from saddlesweep.models.bilinear.phases import Phase
from saddlesweep.numerics.arrays import Table, join, put, slices, take

_BLOCK = 2048  # points at a time, so that the work stays in the cache
_ROUNDING = 1e-14


def solve(rows: Table) -> Table:
    count = rows["kappa"].size
    names = ("value", "max_min", "gap", "m_x", "m_y", "m_y_mixed")
    result: Table = {name: np.full(count, np.nan) for name in names}
    result["phase"] = np.full(count, Phase.no_theory, dtype=np.int8)
    positive = np.flatnonzero((rows["beta_min"] > 0) & (rows["beta_max"] > 0))
    for block in slices(positive.size, _BLOCK):
        put(result, positive[block], _both_orders(take(rows, positive[block])))
    return result


def _both_orders(rows: Table) -> Table:
    kappa = rows["kappa"]
    a, b, t = rows["w_xx"], rows["b_x"], 1 / rows["beta_min"]
    w, h, s = kappa * rows["w_yy"], kappa * rows["b_y"], kappa / rows["beta_max"]
    c = np.sqrt(kappa) * rows["w_xy"]
    given = {"a": a, "b": b, "t": t, "c": c, "w": w, "h": h, "s": s}
    # max min F = −min max (−F), with the players swapped.
    negated = {"a": -w, "b": -h, "t": s, "c": -c, "w": -a, "h": -b, "s": t}
    both = minimax(join([given, negated]))
    game, swapped = (
        Solution(*(column[half] for column in both)) for half in slices(2 * kappa.size, kappa.size)
    )

    # A magnetisation is known to rounding, which a steep F passes on to the value.
    noise = _ROUNDING * (game.size + swapped.size + np.abs(c))
    agree = np.abs(game.value + swapped.value) <= noise
    max_min = np.where(agree, game.value, -swapped.value)
    return {
        "phase": np.select([agree, game.on_kink], [Phase.saddle, Phase.kink], Phase.smooth),
        "value": game.value,
        "max_min": max_min,
        "gap": game.value - max_min,
        "m_x": game.x,
        "m_y": game.y,
        "m_y_mixed": game.mean_y,
    }
