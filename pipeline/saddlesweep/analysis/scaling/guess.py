"""Where to start the fit of a collapse: a coarse search that assumes nothing about the answer."""

from itertools import pairwise

import numpy as np

from saddlesweep.analysis.scaling.curves import Curves, Scaling
from saddlesweep.numerics.arrays import Array

_INVERSE_NUS = np.geomspace(0.1, 4, 25)
_CRITICAL_POINTS = 64
_MAX_POINTS = 128  # of each size
# Two sizes differ at a point if their means are this many errors apart.
_SIGNIFICANT = 3
# No two means count as closer than this share of their curve's range.
_RESOLUTION = 1e-3
# The search is coarse and knows no corrections, so it forgives this share of each mean.
_SLACK = 0.02


def guesses(curves: Curves, fixed: Scaling, count: int) -> list[Scaling]:
    """Up to `count` scalings with distinct ν, the best first. None if no two sizes differ.

    A scaling predicts each size's curve from that of a smaller one. It scores by how much better it
    does so than the guess that size does not matter, around the points where that guess fails.
    """
    sizes = np.unique(curves.d)
    # With the smallest against the largest, sizes that are too close to differ still count.
    pairs = [_Pair(curves, *pair) for pair in {*pairwise(sizes), (sizes[0], sizes[-1])}]
    pairs = sorted((pair for pair in pairs if pair.t.size), key=lambda pair: (pair.ratio, pair.d))
    if not pairs:
        return []
    critical = _candidates(pairs, curves.t) if np.isnan(fixed.critical) else [fixed.critical]
    inverse_nu = _INVERSE_NUS if np.isnan(fixed.inverse_nu) else [fixed.inverse_nu]
    critical, inverse_nu = np.meshgrid(critical, inverse_nu, indexing="ij")

    predicted = [pair.predict(critical, inverse_nu) for pair in pairs]
    decay = fixed.beta * inverse_nu
    if np.isnan(fixed.beta):
        decay = _decay(pairs, predicted)
    scores = [pair.score(each, decay) for pair, each in zip(pairs, predicted, strict=True)]
    score = np.sum(scores, axis=0)

    found: list[Scaling] = []
    while len(found) < count and np.isfinite(np.max(score)):
        at = np.unravel_index(np.argmax(score), critical.shape)
        found.append(Scaling(critical[at], decay[at] / inverse_nu[at], inverse_nu[at]))
        score[:, max(at[1] - 4, 0) : at[1] + 5] = -np.inf
    return found


class _Pair:
    """The points of a larger size around those at which it differs from a smaller one."""

    def __init__(self, curves: Curves, small: float, large: float) -> None:
        self.smaller, larger = curves.where(curves.d == small), curves.where(curves.d == large)
        self.d, self.ratio = large, large / small
        mean, sem = (
            np.interp(larger.t, self.smaller.t, each, np.nan, np.nan)
            for each in (self.smaller.mean, self.smaller.sem)
        )
        height = np.ptp(larger.mean)
        slack = _SLACK * np.minimum(np.abs(larger.mean), height) + _RESOLUTION * height
        error = np.hypot(larger.sem, sem) + slack + np.finfo(float).tiny
        with np.errstate(over="ignore"):
            apart = np.minimum(np.abs(larger.mean - mean) / error, 1e100)
        self.differing = larger.t[apart > _SIGNIFICANT]
        kept = np.zeros(0, dtype=int)
        if self.differing.size:
            # Beside these points lie those that tell a true scaling from one that flattens all.
            first, last = np.flatnonzero(apart > _SIGNIFICANT)[[0, -1]]
            beside = max(last - first, 4)
            kept = np.arange(max(first - beside, 0), min(last + beside + 1, apart.size))
            kept = kept[np.isfinite(apart[kept])][:: 1 + kept.size // _MAX_POINTS]
        self.t, self.mean, self.error = larger.t[kept], larger.mean[kept], error[kept]
        self.surprise = np.log1p(apart[kept] ** 2)

    def predict(self, critical: Array, inverse_nu: Array) -> Array:
        """The smaller size's mean at the same scaled x, or NaN beyond its grid."""
        t = (
            critical[..., None]
            + (self.t - critical[..., None]) * self.ratio ** inverse_nu[..., None]
        )
        return np.interp(t, self.smaller.t, self.smaller.mean, np.nan, np.nan)

    def score(self, predicted: Array, decay: Array) -> Array:
        """A miss counts twice: a false scaling can match many points roughly, and none well."""
        with np.errstate(all="ignore"):
            miss = (self.mean - predicted * self.ratio ** -decay[..., None]) / self.error
            return np.nansum(self.surprise - 2 * np.log1p(miss * miss), axis=-1)


def _candidates(pairs: list[_Pair], t: Array) -> Array:
    """Critical points to try: across the grid, and densely where the sizes differ."""
    shares = np.linspace(0, 1, _CRITICAL_POINTS)
    differing = np.unique(np.concatenate([pair.differing for pair in pairs]))
    return np.union1d(np.quantile(differing, shares), np.quantile(t, shares[::4]))


def _decay(pairs: list[_Pair], predicted: list[Array]) -> Array:
    """The β/ν with which the predictions best match the means, or 0 if there are none."""
    total, weights = np.zeros((2, *predicted[0].shape[:-1]))
    for pair, each in zip(pairs, predicted, strict=True):
        with np.errstate(all="ignore"):
            mean, each = pair.mean / pair.error, np.nan_to_num(each) / pair.error
            factor = (each @ mean) / np.vecdot(each, each)
            usable = np.isfinite(factor) & (factor > 0)
            weight = np.where(usable, np.count_nonzero(each, axis=-1) * np.log(pair.ratio), 0)
            total -= weight * np.log(np.where(usable, factor, 1))
        weights += weight * np.log(pair.ratio)
    return np.divide(total, weights, out=np.zeros_like(total), where=weights > 0)
