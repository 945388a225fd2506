"""The global min over x of the max over y, both in [0, 1], of

    F = a x²/2 + b x − t H(x)  +  c x y  +  w y²/2 + h y + s H(y),        t, s ≥ 0.

Let Φ(x) = max F. The best y lies on the side of ½ that the field k = h + c x + w/2 points to, and
jumps at k = 0 if w > 4s. Φ″ is the sum of a + t/(x(1 − x)) and c² dy/dk. Between 0, ½, the x of
k = 0, and 1, both are monotone, so the ends of an interval bound Φ″ on all of it. Intervals are
halved until those bounds leave room for at most one minimum in each. None is missed.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit, logit, xlog1py

from saddlesweep.numerics.arrays import Array, Table, take
from saddlesweep.numerics.brackets import bracketed_newton

# Stands for the log-odds of 0 and 1: exp(−700) is about the least normal float.
_MAX_ODDS = 700.0
# A dip of Φ below this share of the couplings is lost in rounding.
_NEGLIGIBLE = 1e-17


class Solution(NamedTuple):
    value: Array
    x: Array
    y: Array  # a best reply; the larger, if there are two
    mean_y: Array  # ∂value/∂h: at a kink, the mixture of replies that holds x in place
    on_kink: Array
    size: Array  # of the terms of F, which sets the rounding error of the value


class _Intervals(NamedTuple):
    point: Array  # the index of the game
    side: Array  # the sign of k
    left: Table
    right: Table

    def only(self, chosen: Array) -> "_Intervals":
        rows = np.flatnonzero(chosen)
        ends = take(self.left, rows), take(self.right, rows)
        return _Intervals(self.point[rows], self.side[rows], *ends)

    def turns_up(self) -> Array:
        return (self.left["slope"] < 0) & (self.right["slope"] >= 0)


def minimax(game: Table) -> Solution:
    """`game` has a column for each of a, b, t, c, w, h and s."""
    pieces = _pieces(game)
    found = [_corner_minima(game, pieces), _smooth_minima(game, _isolate(game, _join(pieces)))]
    minima = {name: np.concatenate([each[name] for each in found]) for name in found[0]}

    own, x, y = take(game, minima["point"]), minima["x"], minima["y"]
    terms = np.array(
        [
            *(own["a"] * x**2 / 2, own["b"] * x, -own["t"] * _entropy(x)),
            own["c"] * x * y,
            *(own["w"] * y**2 / 2, own["h"] * y, own["s"] * _entropy(y)),
        ]
    )
    minima |= {"value": terms.sum(axis=0), "size": np.abs(terms).sum(axis=0)}
    order = np.lexsort([x, minima["value"], minima["point"]])
    best = order[np.searchsorted(minima["point"][order], np.arange(game["a"].size))]
    return Solution(*(minima[name][best] for name in Solution._fields))


def best_reply(w: Array, s: Array, field: Array, side: Array) -> tuple[Array, Array]:
    """The best y on one `side` of ½, and dy/dk, where k = side·field and field ≥ 0."""
    y, response = (side > 0).astype(float), np.zeros(w.size)

    interior = np.flatnonzero((s == 0) & (field < -w / 2))
    y[interior] = 0.5 - (side * field)[interior] / w[interior]
    response[interior] = -1 / w[interior]

    warm = np.flatnonzero(s > 0)
    w, s, field = w[warm], s[warm], field[warm]

    def stationarity(odds: Array, active: Array) -> tuple[Array, Array]:
        m = np.tanh(odds / 2)
        own_w, own_s = w[active], s[active]
        return own_s * odds - own_w * m / 2 - field[active], own_s - own_w * (1 - m * m) / 4

    # From this start the iterates are monotone, and never meet the other maximum's root.
    start = np.maximum(field + w / 2, 0) / s * ((field > 0) | (w > 4 * s))
    ends = np.minimum(start, field / s), np.maximum(start, field / s)
    odds = bracketed_newton(stationarity, *ends, start)
    y[warm] = expit(side[warm] * odds)
    variance = expit(odds) * expit(-odds)
    with np.errstate(divide="ignore"):
        response[warm] = variance / np.maximum(s - w * variance, 0)
    return y, response


def _entropy(m: Array) -> Array:
    return entr(m) - xlog1py(1 - m, -m)


def _probe(game: Table, side: Array, x: Array, odds: Array | None = None) -> Table:
    """Φ′ at x, and the two parts of Φ″. `odds` is log(x/(1 − x)), where x is too coarse."""
    a, b, t, c, w, h, s = (game[name] for name in "abtcwhs")
    odds = _odds(x) if odds is None else odds
    y, response = best_reply(w, s, np.maximum(side * (h + w / 2 + c * x), 0), side)
    with np.errstate(over="ignore"):
        own = a + t / (expit(odds) * expit(-odds))
        induced = c**2 * np.where(c == 0, 0, response)
    return {"x": x, "y": y, "slope": a * x + b + t * odds + c * y, "own": own, "induced": induced}


def _odds(x: Array) -> Array:
    return logit(x).clip(-_MAX_ODDS, _MAX_ODDS)


def _pieces(game: Table) -> list[_Intervals]:
    """[0, 1] cut at ½ and where k = 0. If k = 0 lies outside, the cut is at ½ twice."""
    c, field = game["c"], game["h"] + game["w"] / 2
    with np.errstate(all="ignore"):
        switch = -field / c
    switch = np.where((switch > 0) & (switch < 1), switch, 0.5)
    cuts = [np.zeros(c.size), np.minimum(switch, 0.5), np.maximum(switch, 0.5), np.ones(c.size)]
    pieces = []
    for left, right in pairwise(cuts):
        side = np.where(field + c * (left + right) / 2 < 0, -1, 1)
        ends = _probe(game, side, left), _probe(game, side, right)
        pieces.append(_Intervals(np.arange(c.size), side, *ends))
    return pieces


def _join(parts: list[_Intervals]) -> _Intervals:
    points, sides, *ends = zip(*parts, strict=True)
    left, right = ({n: np.concatenate([each[n] for each in end]) for n in end[0]} for end in ends)
    return _Intervals(np.concatenate(points), np.concatenate(sides), left, right)


def _isolate(game: Table, intervals: _Intervals) -> _Intervals:
    """The intervals that hold one local minimum of Φ each."""
    scale = np.abs([game[name] for name in "abc"]).sum(axis=0)
    found = []
    while intervals.point.size:
        point, _, left, right = intervals
        width = right["x"] - left["x"]
        least, most = (
            end(left["own"], right["own"]) + end(left["induced"], right["induced"])
            for end in (np.minimum, np.maximum)
        )
        fall = np.maximum(-least, 0) * width  # the most that Φ′ can fall within the interval
        settled = (
            (fall * width <= _NEGLIGIBLE * scale[point])
            | (most <= 0)
            | (left["slope"] > fall)
            | (right["slope"] < -fall)
        )
        found.append(intervals.only(settled & intervals.turns_up()))
        point, side, left, right = intervals.only(~settled)
        middle = _probe(take(game, point), side, (left["x"] + right["x"]) / 2)
        intervals = _join(
            [_Intervals(point, side, left, middle), _Intervals(point, side, middle, right)]
        )
    return _join(found)


def _smooth_minima(game: Table, intervals: _Intervals) -> Table:
    point, side, left, right = intervals
    game = take(game, point)

    def slope(odds: Array, active: Array) -> tuple[Array, Array]:
        at = _probe(take(game, active), side[active], expit(odds), odds)
        with np.errstate(over="ignore"):
            return at["slope"], (at["own"] + at["induced"]) * (expit(odds) * expit(-odds))

    start = _odds((left["x"] + right["x"]) / 2)
    odds = bracketed_newton(slope, _odds(left["x"]), _odds(right["x"]), start)
    x = expit(odds)
    y = _probe(game, side, x, odds)["y"]
    return {"point": point, "x": x, "y": y, "mean_y": y, "on_kink": np.zeros(x.size, dtype=bool)}


def _corner_minima(game: Table, pieces: list[_Intervals]) -> Table:
    """The minima at 0, at 1 and between two pieces, where Φ′ may jump across zero."""
    first, last = pieces[0].left, pieces[-1].right
    wall = np.ones(first["x"].size)
    before = [first | {"slope": -wall}, *(piece.right for piece in pieces)]
    after = [*(piece.left for piece in pieces), last | {"slope": wall}]
    corners = _join([_Intervals(*pieces[0][:2], *ends) for ends in zip(before, after, strict=True)])
    point, _, left, right = corners.only(corners.turns_up())

    share = left["slope"] / (left["slope"] - right["slope"])
    mean_y = left["y"] + share * (right["y"] - left["y"])
    # Without a barrier between them, all replies in between tie too, and the mean is one of them.
    on_kink = (left["y"] != right["y"]) & (game["w"] > 4 * game["s"])[point]
    y = np.where(on_kink, np.maximum(left["y"], right["y"]), mean_y)
    return {"point": point, "x": left["x"], "y": y, "mean_y": mean_y, "on_kink": on_kink}
