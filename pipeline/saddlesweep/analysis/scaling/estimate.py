"""From many fits of a collapse to one answer, with errors that cover the choices made."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from saddlesweep.analysis.scaling.curves import Curves, Scaling
from saddlesweep.analysis.scaling.fit import MIN_POINTS, Fit, fit
from saddlesweep.analysis.scaling.guess import guesses
from saddlesweep.compute.questions import MIN_SIZES
from saddlesweep.numerics.arrays import Array

_GUESSES, _RESAMPLES = 3, 24
_NARROWING, _MAX_WINDOWS = 0.6, 12  # each window is this share of the one before
# A collapse is refused if the curves miss it by more than this many errors, beyond their noise.
_MAX_MISFIT = 0.5
# 1/ν must exceed this many of its errors: at 0 the curves do not sharpen, and have no transition.
_SHARPENING = 3
# And the transition must grow this much narrower over the sizes, or a smooth drift would pass.
_LEAST_SHARPENING = 2


class Outcome(IntEnum):
    collapses = 1
    undecided = 2  # the data allow a collapse, but do not pin it down
    no_collapse = 3  # no critical point within the axis makes the curves meet
    no_size_effect = 4
    too_few_data = 5


class Estimate(NamedTuple):
    """`values` and both errors are those of the critical point, β, ν and β/ν."""

    outcome: Outcome
    best: Fit | None = None
    values: Array = np.full(4, np.nan)
    error: Array = np.full(4, np.nan)
    statistical_error: Array = np.full(4, np.nan)


def estimate(curves: Curves, fixed: Scaling, omega: float | None) -> Estimate:
    """`omega` is the exponent of the leading correction, by default 1/ν."""
    if np.unique(curves.d).size < MIN_SIZES or curves.t.size < MIN_POINTS:
        return Estimate(Outcome.too_few_data)
    starts = guesses(curves, fixed, _GUESSES) if np.isnan(fixed).any() else [fixed]
    if not starts:
        return Estimate(Outcome.no_size_effect)
    fitter, outcomes = _Fitter(curves, np.isnan(fixed), omega), []
    earlier: list[Fit] = []
    for start in starts:
        best, wider = fitter.fit_from(start)
        if best is None:
            outcomes.append(Outcome.undecided)
            continue
        # On a coarse grid, several critical points may each make the curves collapse.
        wider += [each for each in earlier if each.used.sum() >= best.used.sum()]
        found = fitter.estimate_of(best, wider)
        if found.outcome == Outcome.collapses:
            return found
        outcomes.append(found.outcome)
        earlier.append(best)
    return Estimate(outcomes[0])


class _Fitter(NamedTuple):
    curves: Curves
    free: Array
    omega: float | None

    def fit_from(self, start: Scaling) -> tuple[Fit | None, list[Fit]]:
        """The best fit, and those in wider windows."""
        best, wider = self._best_fit(start)
        # Wide windows may have failed only for a poor start.
        if best and best.used.sum() < 0.9 * self._window(best.scaling, 1).sum():
            again, again_wider = self._best_fit(best.scaling)
            if again and again.excess <= best.excess:
                return again, again_wider
        return best, wider

    def estimate_of(self, best: Fit, wider: list[Fit]) -> Estimate:
        """`wider` are other fits, on at least as many points."""
        if best.excess > _MAX_MISFIT**2:
            return Estimate(Outcome.no_collapse)

        values, slopes = _reported(best.scaling)
        statistical = self._scatter(best, slopes)
        same_points, fewer_points = self._alternatives(best)
        if not all(same_points):
            return Estimate(Outcome.undecided)
        error = np.hypot(statistical, np.linalg.norm(best.doubts @ slopes, axis=0))
        for other in filter(None, [*same_points, *fewer_points, *wider]):
            # One that fits far worse is no candidate for the truth.
            if other.excess <= 2 * best.excess + 0.01:
                error = np.maximum(error, _covering(best, other, statistical, slopes))

        nu = values[2]
        if not self._shows_a_transition(best, values, error):
            return Estimate(Outcome.undecided)
        # The fit is linear in 1/ν, so ν itself is less sure upwards. Its error is of that side.
        widening = np.array([1, 1, nu / (nu - error[2]), 1])
        error, statistical = error * widening, statistical * widening
        return Estimate(Outcome.collapses, best, values, error, statistical)

    def _shows_a_transition(self, best: Fit, values: Array, error: Array) -> bool:
        """Smooth curves can collapse too, in ways that say nothing."""
        (critical, beta, nu, _), (t, d, *_) = values, self.curves.where(best.used)
        if self.free[0] and not t.min() + error[0] < critical < t.max() - error[0]:
            return False
        narrows = np.log(d.max() / d.min()) > nu * np.log(_LEAST_SHARPENING)
        if self.free[2] and not (narrows and nu > _SHARPENING * error[2]):
            return False
        # Any smooth curve with a bias has β = 1 where it passes through zero.
        mean = self.curves.mean
        passes_zero = min(mean.max(), -mean.min()) > 0.05 * np.ptp(mean)
        return not (self.free[1] and passes_zero and abs(beta - 1) < 0.2 + 2 * error[1])

    def _scatter(self, found: Fit, slopes: Array) -> Array:
        """The statistical error of a fit."""
        linear, trials = np.linalg.norm(found.shifts @ slopes, axis=0), len(found.shifts)
        # With few trials the estimate's scatter is Student's, which is wider than its error.
        student = np.sqrt((trials - 1) / (trials - 3)) if trials > 3 else 1
        return student * np.maximum(linear, self._resampled_error(found, slopes))

    def _resampled_error(self, best: Fit, slopes: Array) -> Array:
        """The scatter of fits to resampled trials, which also sees a rough landscape of misfit."""
        shifts = self.curves.shifts[:, best.used]
        if not shifts.any():
            return np.zeros(4)
        trials = len(shifts)
        picks = np.random.default_rng(0).multinomial(trials, [1 / trials] * trials, _RESAMPLES) - 1
        changes = np.nan_to_num(best.refit(picks @ shifts) - best.scaling, posinf=1e30) @ slopes
        # The linear fit's scatter is known exactly, which tells how lucky these resamples were.
        linear = best.shifts @ slopes
        luck = np.sum((picks @ linear) ** 2, axis=0) / _RESAMPLES
        exact = np.sum(linear**2, axis=0)
        luck = np.divide(luck, exact, out=np.ones(4), where=exact > 0)
        return np.sqrt(np.mean(changes**2, axis=0) / luck)

    def _best_fit(self, start: Scaling) -> tuple[Fit | None, list[Fit]]:
        """In the widest window whose misfit is noise, or else in that with the least."""
        fits = []
        for each in self._narrowing_fits(start):
            fits.append(each)
            if each.excess == 0:
                break
        if not fits:
            return None, []
        place = int(np.argmin([each.excess for each in fits]))
        return fits[place], fits[:place]

    def _narrowing_fits(self, start: Scaling) -> Iterator[Fit]:
        """Fits in ever narrower windows. The second pass takes its window from the first."""
        scaling = start
        for step in range(_MAX_WINDOWS):
            found = self._fit(self._window(scaling, _NARROWING**step), scaling)
            if found and self._is_sensible(found.scaling):
                found = self._fit(self._window(found.scaling, _NARROWING**step), found.scaling)
            if found and self._is_sensible(found.scaling):
                if found.is_asymptotic:
                    yield found
                # A fit that misses by far says less about the answer than the guess does.
                scaling = found.scaling if found.excess < 1 else start

    def _alternatives(self, best: Fit) -> tuple[list[Fit | None], list[Fit | None]]:
        """With a slower correction or a finer spline; and in less of the window or of the sizes."""
        (t, d, *_), scaling, used = self.curves, best.scaling, best.used
        x = np.abs(scaling.x(t, d))
        parts = [x <= _NARROWING * x[used].max(), used & (d > d[used].min())]
        same_points = [self._fit(used, scaling, slower=2), self._fit(used, scaling, detail=1.4)]
        return same_points, [self._fit(part & used, scaling) for part in parts]

    def _fit(self, used: Array, start: Scaling, slower: float = 1, detail: float = 1) -> Fit | None:
        omega = start.inverse_nu if self.omega is None else self.omega
        return fit(self.curves, used, start, self.free, omega / slower, detail)

    def _window(self, scaling: Scaling, share: float) -> Array:
        """The points within a `share` of the largest |x| that enough sizes reach."""
        x, d = np.abs(scaling.x(self.curves.t, self.curves.d)), self.curves.d
        reaches = sorted(x[d == size].max() for size in np.unique(d))
        return x <= share * reaches[-MIN_SIZES]

    def _is_sensible(self, scaling: Scaling) -> bool:
        t = self.curves.t
        is_near = abs(scaling.critical - np.median(t)) < 2 * np.ptp(t) or not self.free[0]
        return is_near and 0 < scaling.inverse_nu < 10


def _covering(best: Fit, other: Fit, statistical: Array, slopes: Array) -> Array:
    """The error of `best` that allows for the `other` fit's being the right one."""
    change = np.abs(np.subtract(other.scaling, best.scaling) @ slopes)
    if other.used.sum() != best.used.sum():
        # Other points give another answer by chance alone, which is no systematic error.
        chance = np.linalg.norm((other.shifts - best.shifts) @ slopes, axis=0)
        return np.sqrt(statistical**2 + np.maximum(change**2 - chance**2, 0))
    # 68% of a normal law lies below half a standard deviation above its mean.
    beyond = change + np.linalg.norm(other.shifts @ slopes, axis=0) / 2
    return np.maximum(np.hypot(statistical, change), beyond)


def _reported(scaling: Scaling) -> tuple[Array, Array]:
    """The critical point, β, ν and β/ν; and their slopes in the scaling's numbers (the rows)."""
    critical, beta, inverse_nu = scaling
    slopes = [[1, 0, 0, 0], [0, 1, 0, inverse_nu], [0, 0, -(inverse_nu**-2), beta]]
    return np.array([critical, beta, 1 / inverse_nu, beta * inverse_nu]), np.array(slopes)
