"""Every stationary point with v ≠ 0: where a curve meets the ridge λ, or the sphere q = q_max."""

from typing import NamedTuple

import numpy as np

from saddlesweep.models.linear_gan.general import curves
from saddlesweep.models.linear_gan.general.curves import FINE, ROUGH, Points, detects, fits, settle
from saddlesweep.numerics.arrays import Array, Table, join, put, take
from saddlesweep.numerics.brackets import false_position

# A curve is sampled evenly in log y where either channel's fields are about as large as the loss's
# width, and more finely for a wavy loss. Far from there a loss is a power of u, with no features.
_SPACING, _WAVY_SPACING = 1.6, 0.3
_MARGINS = (-3.2, 4.0)
_FAR_BELOW, _FAR_ABOVE = np.array([-24, -8, -3]), np.array([3, 9])
_FINEST = 0.2
_EXTENSION = 2 * np.log(1e3)
_FARTHEST = 2 * np.log(1e25)
# Past this, a curve with w = 0 and a convex part that is still above λ stays there.
_ASYMPTOTIC = 2 * np.log(1e8)
_REFINEMENTS = 24
# A rough sample this near a root is settled again, so that its sign is certain.
_NEAR = 10 * ROUGH
_AT_ROOT = 1e-9


class Found(NamedTuple):
    roots: Table
    failed: Array  # for each point: a root may have been missed
    # For each branch and point: f still rises at the largest q, and no bound stops it.
    runs_away: Array


def search(points: Points) -> Found:
    samples = _within_reach(points, _sample(points))
    for _ in range(_REFINEMENTS):
        wanted = _wanted(points, samples)
        if not wanted["row"].size:
            break
        samples = _within_reach(points, _in_order(join([samples, _settled(points, wanted)])))
    failed = np.zeros(points.count, dtype=bool)
    first, last = _ends(samples)
    failed[samples["row"][np.isnan(samples["level"]) | (first & _root_below(points, samples))]] = (
        True
    )

    runs_away = np.zeros((4, points.count), dtype=bool)
    rising = last & _root_above(points, samples) & np.isinf(points.q_max[samples["row"]])
    runs_away[samples["branch"][rising], samples["row"][rising]] = True

    crossings = []
    for sphere in (False, True):
        above = _miss(points, samples, sphere) > 0
        left = np.flatnonzero(~last[:-1] & (above[:-1] != above[1:]))
        crossings.append(left[~failed[samples["row"][left]]])
    on_sphere = np.repeat([False, True], [each.size for each in crossings])
    left = np.concatenate(crossings)
    roots, lost = _roots(points, take(samples, left), take(samples, left + 1), on_sphere)
    failed[lost] = True
    return Found(roots, failed, runs_away)


def _within_reach(points: Points, samples: Table) -> Table:
    """With w = 0, q rises along a curve. One sample outside the ball is all that is needed."""
    first, _ = _ends(samples)
    return take(samples, first | ~np.roll(_outside_ball(points, samples), 1))


def _outside_ball(points: Points, samples: Table) -> Array:
    return ~fits(samples["branch"]) & (samples["q"] > points.q_max[samples["row"]])


def _miss(points: Points, samples: Table, sphere: Array | bool) -> Array:
    """What vanishes at a root, relative to its terms."""
    row = samples["row"]
    from_sphere = np.log(samples["q"] / points.q_max[row])
    return np.where(sphere, from_sphere, (samples["level"] - points.lam[row]) / samples["size"])


def _on_branch(samples: Table) -> Array:
    branch = samples["branch"]
    free = ((samples["norm2"] > 0) == fits(branch)) & ((samples["cos2"] > 0) == detects(branch))
    return free & ~samples["held"]


def _sample(points: Points) -> Table:
    """A curve is left out where the sign of ψ″ rules out its (C) or its (D)."""
    possible = np.ones((points.count, 4), dtype=bool)
    possible[:, [curves.SIGNAL, curves.NOISE]] &= points.fake.shape["bottom"][:, None] < 0
    possible[:, [curves.SIGNAL, curves.DETECTED]] &= points.real.shape["top"][:, None] > 0
    row, branch = np.nonzero(possible)
    curve, log_y = _lattice(points, row)
    row, branch = row[curve], branch[curve]

    idle = ~fits(branch)
    without = _settled(points, curves.guess(points, row[idle], branch[idle], log_y[idle]))
    # Each curve with a generator starts from the curve that differs from it only in having none.
    fellows = take(without, possible[without["row"], without["branch"] - 2])
    if not fellows["row"].size:
        return without
    fellows["branch"] = fellows["branch"] - 2
    return _in_order(join([without, _settled(points, fellows)]))


def _lattice(points: Points, row: Array) -> tuple[Array, Array]:
    """For curves on the points `row`: the curve of each sample, and its log y."""
    real, fake = points.sides
    # cos² is anywhere from 0 to 1.
    centres = [np.log(real.shape["width"] ** 2 * fake.eta / (real.eta + x)) for x in (0, 1)]
    low, high = (f([*centres, _centre(points)], axis=0)[row] for f in (np.min, np.max))
    low, high = low + _MARGINS[0], high + _MARGINS[1]
    spacing = np.where(real.shape["wavy"] + fake.shape["wavy"], _WAVY_SPACING, _SPACING)[row]
    cells = np.rint((high - low) / spacing)[:, None]
    steps = np.arange(cells.max() + 1)
    even = np.where(steps <= cells, low[:, None] + (high - low)[:, None] * steps / cells, np.nan)
    log_y = np.hstack([low[:, None] + _FAR_BELOW, even, high[:, None] + _FAR_ABOVE])
    return np.nonzero(~np.isnan(log_y))[0], log_y[~np.isnan(log_y)]


def _centre(points: Points) -> Array:
    return 2 * np.log(points.fake.shape["width"])


def _settled(points: Points, start: Table) -> Table:
    samples = settle(points, start, ROUGH)
    misses = [np.abs(_miss(points, samples, sphere)) for sphere in (False, True)]
    near = np.flatnonzero(np.minimum(*misses) < _NEAR)
    if near.size:
        put(samples, near, settle(points, take(samples, near), FINE))
    return samples


def _in_order(samples: Table) -> Table:
    return take(samples, np.lexsort((samples["log_y"], samples["branch"], samples["row"])))


def _ends(samples: Table) -> tuple[Array, Array]:
    """Which samples are the first of their curve, and which the last."""
    breaks = np.diff(4 * samples["row"] + samples["branch"], prepend=-1, append=-1) != 0
    return breaks[:-1], breaks[1:]


def _root_below(points: Points, samples: Table) -> Array:
    # Unless v = 0 is stationary, the level rises without limit as q → 0.
    pushed = points.tilted[samples["row"]] & (_miss(points, samples, False) <= 0)
    return pushed | (samples["norm2"] > 0) | (_miss(points, samples, True) > 0)


def _root_above(points: Points, samples: Table) -> Array:
    return (_miss(points, samples, False) > 0) & ~samples["held"]


def _wanted(points: Points, samples: Table) -> Table:
    """Starts for more samples: past the ends, and where a curve may turn between two roots."""
    first, last = _ends(samples)
    log_y = samples["log_y"]
    offset = log_y - _centre(points)[samples["row"]]
    down = first & _root_below(points, samples) & (offset > -_FARTHEST)
    may_fall = fits(samples["branch"]) | (points.pole[samples["row"]] == 0)
    up = last & _root_above(points, samples) & (offset < np.where(may_fall, _FARTHEST, _ASYMPTOTIC))
    up &= ~_outside_ball(points, samples)
    sources = [np.flatnonzero(down), np.flatnonzero(up)]
    places = [log_y[down] - _EXTENSION, log_y[up] + _EXTENSION]

    inner = np.flatnonzero(~first & ~last)
    turns = np.zeros(inner.size, dtype=bool)
    for sphere in (False, True):
        miss = _miss(points, samples, sphere)
        here = np.abs(miss[inner])
        rises = miss[[inner - 1, inner + 1]] * np.sign(miss[inner]) - here
        turns |= (rises.min(axis=0) > 1e-12) & (rises.max(axis=0) > here)
    turn = inner[turns]
    sources += [turn, turn]
    places += [(log_y[turn] + log_y[turn + side]) / 2 for side in (-1, 1)]

    # A curve has a corner where t reaches its end, and may dip below the ridge just before.
    high = _miss(points, samples, False) > 0
    corner = np.diff(samples["held"]) & high[:-1] & high[1:] & (np.diff(log_y) > _FINEST)
    cell = np.flatnonzero(corner & ~last[:-1])
    cell = cell[~np.isin(cell, [turn - 1, turn])]
    sources.append(cell)
    places.append((log_y[cell] + log_y[cell + 1]) / 2)

    source = np.concatenate(sources)
    if not source.size:
        return take(samples, source)
    return curves.guess(
        points, samples["row"][source], samples["branch"][source], np.concatenate(places)
    )


def _roots(points: Points, left: Table, right: Table, sphere: Array) -> tuple[Table, Array]:
    """The roots between pairs of samples that lie on their branch, and the rows that lost one."""
    may_jump = ~(_on_branch(left) & _on_branch(right))
    ends = np.array([left["log_y"], right["log_y"]])
    values = np.array([_miss(points, each, sphere) for each in (left, right)])
    before, latest = left, right

    def miss(log_y: Array, which: Array) -> Array:
        a, b = take(before, which), take(latest, which)
        share = np.nan_to_num((log_y - b["log_y"]) / (a["log_y"] - b["log_y"])).clip(-1, 1)
        start = b | {x: b[x] + share * (a[x] - b[x]) for x in ("log_gap", "log_sin2")}
        start["log_gap"] = np.maximum(start["log_gap"], np.log(points.least_gap[b["row"]]))
        start["log_sin2"] = np.minimum(start["log_sin2"], 0)
        found = settle(points, start | {"log_y": log_y}, FINE)
        put(before, which, b)
        put(latest, which, found)
        return _miss(points, found, sphere[which])

    _, missed = false_position(miss, ends, values, tol=1e-13)
    at_root, row = np.abs(missed) <= _AT_ROOT, latest["row"]
    # Where a branch ends in a fold, its curve jumps to the end of a range. That is no root.
    lost = np.isnan(missed) | (~at_root & ~may_jump)
    keep = at_root & _on_branch(latest) & (~sphere | (latest["level"] > points.lam[row]))
    latest["level"] = np.where(sphere, latest["level"], points.lam[row])
    latest["q"] = np.where(sphere, points.q_max[row], latest["q"])
    return take(latest | {"on_sphere": sphere}, keep), row[lost]
