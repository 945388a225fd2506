"""The global tests of a stationary point: can another v beat it, or another w undercut it?"""

from collections.abc import Callable
from functools import partial

import numpy as np

from saddlesweep.models.linear_gan.general import landscape
from saddlesweep.models.linear_gan.general.ascent import PLACE, Samples, climb, parts
from saddlesweep.models.linear_gan.general.curves import Points
from saddlesweep.models.linear_gan.general.hessian import Scores
from saddlesweep.models.linear_gan.general.stability import scores_at
from saddlesweep.numerics.arrays import Array, Table, join, put, take

# (kinds of sample, nodes of the normal field), for a first climb and for a close look.
_BESIDE_W, _BESIDE_TEACHER = ((32, 12), (128, 48)), ((2, 32), (2, 512))
# Shares of the terms of a gain: the most that a first climb is off by, and a close look.
_ROUGH, _CLOSE = 0.02, 1e-7
# A hump this near v₀, as a share of its length, is that of v₀ itself.
_OWN_HUMP = 0.45
# The lengths² of w that are tried, as shares of the largest that could pay.
_SHARES = np.array([0, 0.003, 0.01, 0.03, 0.06, *np.arange(1, 11) / 10])
_ZOOMS, _ZOOM = 2, np.linspace(0, 1, 8)[1:-1]
# Shares of the value above that of v = 0. A cost must be lower by the first. No dip below the value
# hides beside a cost that is higher by the second, since it rises no faster than the ridge.
_UNDERCUT, _CLEAR = 1e-3, 0.12


def beaten(points: Points, roots: Table) -> Array:
    """Whether another v gains more than each root's own, against the same w."""
    result = np.zeros(roots["row"].size, dtype=bool)
    roots = roots | {"target": roots["value"] - points.lam_gen[roots["row"]] * roots["norm2"] / 2}
    # A concave function has one maximum, and a quadratic form one up to its sign.
    in_doubt = (points.pole > 0) & ~points.quadratic_form
    for has_generator, beat in [(True, _beat_generator), (False, _beat_zero)]:
        which = np.flatnonzero(in_doubt[roots["row"]] & ((roots["norm2"] > 0) == has_generator))
        if which.size:
            result[which] = beat(points, take(roots, which))
    return result


def _beat_generator(points: Points, roots: Table) -> Array:
    """This w is parallel to v₀, so it depends on the data through the scores at v₀."""
    zero = np.zeros(roots["row"].size)
    games = roots | {"spike": roots["norm2"], "haze": zero}
    games["home"] = np.transpose([np.sqrt(roots["q"]), zero, zero])
    starts = landscape.humps(points, games, landscape.BESIDE_W)
    # The estimate cannot tell v from −v. An even loss cannot either, and needs only the nearer.
    starts["angle"] = np.where(starts["angle"] > np.pi / 2, -np.pi, 0) + starts["angle"]
    mirrored = take(starts, ~points.even[roots["row"][starts["game"]]])
    starts = join([starts, mirrored | {"angle": mirrored["angle"] + np.pi}])

    def samples(game: Array, kinds: int) -> Samples:
        sides = scores_at(points, take(roots, game), kinds)
        return Samples(sides, [side.eta for side in sides])

    return _exceeds(points, games, _away_from_home(games, starts), samples, _BESIDE_W)


def _beat_zero(points: Points, roots: Table) -> Array:
    games = _hazy_games(roots, np.zeros(roots["row"].size))
    games["home"] = parts(_own_place(roots)).T
    starts = _away_from_home(games, landscape.humps(points, games, landscape.BESIDE_TEACHER))
    return _exceeds(points, games, starts, partial(_blind, points, games), _BESIDE_TEACHER)


def _away_from_home(games: Table, starts: Table) -> Table:
    home = games["home"][starts["game"]].T
    distance = np.linalg.norm(parts(starts) - home, axis=0)
    return take(starts, distance > _OWN_HUMP * np.linalg.norm(home, axis=0))


def _exceeds(
    points: Points,
    games: Table,
    starts: Table,
    samples: Callable[[Array, int], Samples],
    nodes: tuple[tuple[int, int], ...],
) -> Array:
    """For each game, whether a climb from one of its `starts` passes its `target`."""
    result = np.zeros(games["row"].size, dtype=bool)
    for (kinds, fields), share in zip(nodes, (_ROUGH, _CLOSE), strict=True):
        game = starts["game"]
        if not game.size:
            break
        target = games["target"][game]
        # Stop well above the target, where even a rough climb is sure.
        starts |= {"row": games["row"][game], "home": games["home"][game]}
        starts["enough"] = target + np.abs(target - points.at_zero[starts["row"]])
        end = climb(points, samples(game, kinds), starts, fields)
        margin = 3 * end["error"] + share * end["size"] + points.rounding[starts["row"]]
        excess = end["gain"] - target
        result[game[excess > margin]] = True
        unsure = (excess > -margin) & ~end["at_home"] & ~result[game]
        starts = take(end | {"game": game}, unsure)
    return result


def undercut(points: Points, roots: Table) -> Array:
    """Whether a w of another length may cost less than each root.

    No w of length s does better than one that always points along v. That adds s² to the variance
    of every fake score, and leaves a problem in v alone, whose maximum bounds the cost from below.
    """
    row, count = roots["row"], roots["row"].size
    above_zero = roots["value"] - points.at_zero[row]
    clear = roots["value"] + _CLEAR * above_zero
    # Beyond this the generator's ridge alone costs more.
    norm2 = (2 * above_zero / points.lam_gen[row])[:, None] * _SHARES
    result, root = np.zeros(count, dtype=bool), np.arange(count)
    for _ in range(1 + _ZOOMS):
        each = np.repeat(root, norm2.shape[1])
        cost = _least_cost(points, take(roots, each), norm2.ravel(), clear[each])
        cost = np.minimum(cost.reshape(norm2.shape), clear[root, None])
        result[root[cost.min(axis=1) < roots["value"][root] - _UNDERCUT * above_zero[root]]] = True
        # Look closer at each dip but the root's own.
        dip, at = np.nonzero((cost[:, 1:-1] < cost[:, :-2]) & (cost[:, 1:-1] < cost[:, 2:]))
        root, low, high = root[dip], norm2[dip, at], norm2[dip, at + 2]
        other = ~result[root] & ((roots["norm2"][root] < low) | (roots["norm2"][root] > high))
        root, norm2 = root[other], (low[:, None] + (high - low)[:, None] * _ZOOM)[other]
        if not root.size:
            break
    return result


def _least_cost(points: Points, roots: Table, norm2: Array, enough: Array) -> Array:
    """That bound on the cost, or any number above `enough`."""
    row = roots["row"]
    ridge = points.lam_gen[row] * norm2 / 2
    games = _hazy_games(roots | {"target": roots["value"] - ridge}, norm2)

    def climbs(starts: Table, kinds: int, fields: int) -> Table:
        game = starts["game"]
        starts = starts | {"row": row[game], "home": np.zeros((game.size, 3))}
        starts["enough"] = (enough - ridge)[game]
        return climb(points, _blind(points, games, game, kinds), starts, fields) | {"game": game}

    def highest(ends: Table) -> Array:
        gain = points.at_zero[row]
        np.maximum.at(gain, ends["game"], ends["gain"])
        return gain

    rough, close = _BESIDE_TEACHER
    ends = climbs(_own_place(roots) | {"game": np.arange(row.size)}, *rough)
    low = np.flatnonzero(highest(ends) < games["target"])
    if low.size:
        starts = landscape.humps(points, take(games, low), landscape.BESIDE_TEACHER)
        starts["game"] = low[starts["game"]]
        if starts["game"].size:
            ends = join([ends, climbs(starts, *rough)])
    again = np.flatnonzero((highest(ends) < games["target"])[ends["game"]])
    if again.size:
        put(ends, again, climbs(take(ends, again), *close))
    return highest(ends) + ridge


def _hazy_games(roots: Table, haze: Array) -> Table:
    """Games in which w has no direction."""
    zero = np.zeros(haze.size)
    return {
        "row": roots["row"],
        "target": roots["target"],
        "cos2": zero,
        "spike": zero,
        "haze": haze,
    }


def _own_place(roots: Table) -> Table:
    """Of v₀, in a game in which w has no direction."""
    angles = np.full(roots["q"].size, np.pi / 2), np.arccos(np.sqrt(roots["cos2"]))
    return dict(zip(PLACE, (np.log(roots["q"]) / 2, *angles), strict=True))


def _blind(points: Points, games: Table, game: Array, kinds: int) -> Samples:
    """Samples about which nothing is known beforehand: all their scores are normal."""
    row, zero = games["row"][game], np.zeros((game.size, kinds))
    real, fake = points.real.eta[row], points.fake.eta[row] + games["haze"][game]
    sides = [
        Scores(
            zero + side.samples[row, None] / kinds, zero, zero, side.eta[row], zero, zero, across
        )
        for side, across in zip(points.sides, (real + 1, fake), strict=True)
    ]
    return Samples(sides, [real, fake])
