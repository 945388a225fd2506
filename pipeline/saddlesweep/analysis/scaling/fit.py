"""One fit of a collapse, with corrections to scaling.

With s = (d/d_min)^(−ω) and u = t − critical, the means are fitted by

    d^(−β/ν)·exp(lift·s + tilt·u)·[F(x) + background·s],
    x = u·d^(1/ν)·exp(stretch·s + bend·u) + shift·s.

F is a cubic spline. It and the background enter linearly, and are eliminated at each step. The
other five corrections have a weak prior, since few sizes cannot tell them all from the exponents.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads each of its parts on first use

from saddlesweep.analysis.scaling.curves import Curves, Scaling
from saddlesweep.analysis.scaling.weights import Weights
from saddlesweep.compute.questions import MIN_SIZES
from saddlesweep.numerics.arrays import Array

# The spline has one coefficient for this many points, within the limits that follow.
_POINTS_A_COEFFICIENT, _FEWEST_COEFFICIENTS, _MOST_COEFFICIENTS = 5, 4, 20
MIN_POINTS = 15
_OVERLAP = 4  # points of a size that must lie within the x of the next smaller
# Each correction may be about this large, at the smallest size or the window's edge.
_CORRECTIONS, _PRIOR = 5, 0.5
# No mean counts as more precise than this share of the curve's range: the spline is not.
_RESOLUTION = 1e-3
# Noise alone gives a larger misfit than the limit once in a hundred times.
_CONFIDENCE = 0.99
# Widths of the transition to try for the knots, as shares of the window.
_CORES = (1, 1 / 8, 1 / 64)
_MAX_EVALUATIONS = 200
_RANK_TOLERANCE = 1e-9
_STRICT: Any = {"all": "raise", "under": "ignore"}  # a fit that overflows has run away


class Fit(NamedTuple):
    scaling: Scaling
    used: Array  # which of the curves' points
    shifts: Array  # of the scaling's numbers, if each trial (a row) is left out
    # The sum of squared residuals beyond what noise explains, for each point, in squared errors.
    excess: float
    # Whether the corrections are small enough to be corrections, and not the whole story.
    is_asymptotic: bool
    # Further shifts, one a row: from such a misfit, and from corrections that the data leave open.
    doubts: Array
    # The scaling's numbers, fitted again with the means moved by each row of an array.
    refit: Callable[[Array], Array]


def fit(
    curves: Curves, used: Array, start: Scaling, free: Array, omega: float, detail: float = 1
) -> Fit | None:
    """Fit the `free` numbers to the points `used`. None if they are too few, or it runs away.

    `detail` scales the number of the spline's coefficients.
    """
    curves = curves.where(used)
    if curves.t.size < MIN_POINTS or _overlaps(curves, start) < MIN_SIZES - 1:
        return None
    with np.errstate(**_STRICT):
        try:
            problem = _Problem(
                curves._replace(d=curves.d / np.median(curves.d)), start, omega, detail
            )
            free = np.append(free, np.ones(_CORRECTIONS, dtype=bool))
            numbers, converged = problem.solve(np.append(start, np.zeros(_CORRECTIONS)), free)
            return problem.judge(numbers, used, free) if converged else None
        except (FloatingPointError, np.linalg.LinAlgError):
            return None


def _overlaps(curves: Curves, scaling: Scaling) -> int:
    """How many sizes have several points within the x of the next smaller. Others fit anything."""
    x = scaling.x(curves.t, curves.d)
    each = [x[curves.d == size] for size in np.unique(curves.d)]
    inside = [np.sum((small[0] <= large) & (large <= small[-1])) for small, large in pairwise(each)]
    return int(np.sum(np.array(inside) >= _OVERLAP))


class _Problem:
    """The weights and the knots are those of the start, so that the fit cannot game them.

    Its `numbers` are the three of the scaling, then the five corrections.
    """

    def __init__(self, curves: Curves, start: Scaling, omega: float, detail: float) -> None:
        self.curves = curves
        gain = start.gain(curves.d)
        self.weigh = Weights.of(curves, floor=_RESOLUTION * np.ptp(curves.mean * gain) / gain)

        x, away = start.x(curves.t, curves.d), curves.t - start.critical
        # Each term of the corrections is at most 1 within the window.
        self.small, self.far = (curves.d / curves.d.min()) ** -omega, away / np.abs(away).max()
        self.x_unit = np.ptp(x) / 2
        count = np.clip(x.size // _POINTS_A_COEFFICIENT, _FEWEST_COEFFICIENTS, _MOST_COEFFICIENTS)
        count = round(count * detail)

        def misfit(basis: Callable[[Array], Array]) -> float:
            design, target = self.weigh(basis(x) / gain[:, None]), self.weigh(curves.mean)
            return np.linalg.norm(design @ np.linalg.lstsq(design, target)[0] - target).item()

        self.basis = min((_splines(x, count, core * self.x_unit) for core in _CORES), key=misfit)

    def solve(self, start: Array, free: Array, noise: Array | float = 0) -> tuple[Array, bool]:
        units = np.array([np.ptp(self.curves.t), *np.ones(start.size - 1)])[free]

        def moved(steps: tuple[float, ...]) -> Array:
            numbers = start.copy()
            numbers[free] += units * steps
            return numbers

        linearised = lru_cache(1)(lambda steps: self._linearise(moved(steps), noise))
        found = scipy.optimize.least_squares(
            lambda steps: linearised(tuple(steps))[0],
            np.zeros(units.size),
            lambda steps: -linearised(tuple(steps))[1][:, free] * units,
            method="lm",
            x_scale=1,
            ftol=1e-5,
            max_nfev=_MAX_EVALUATIONS,
        )
        return moved(found.x), found.success

    def judge(self, numbers: Array, used: Array, free: Array) -> Fit:
        residuals, slopes, spline = self._linearise(numbers)
        count, noise = self.curves.t.size, self.weigh(self.curves.shifts.T)
        lengths = np.linalg.norm(slopes[:, free], axis=0)
        # How each number answers to each weighted mean, and to each correction's prior.
        influence = np.zeros(slopes.T.shape)
        influence[free] = np.linalg.pinv(slopes[:, free] / lengths, rcond=0) / lengths[:, None]
        to_means, to_priors = influence[:, :count], influence[:3, count:]

        shifts = to_means @ noise
        unexplained = noise - spline @ (spline.T @ noise) - slopes[:count] @ shifts
        excess = max(np.sum(residuals[:count] ** 2) - _largest_misfit(unexplained), 0)
        doubts = np.hstack([to_priors, np.sqrt(excess) * to_means[:3]]).T
        is_asymptotic = np.abs(numbers[3:]).max() < 2 * _PRIOR
        refit = partial(self._refit, numbers, free)
        return Fit(
            Scaling(*numbers[:3]), used, shifts[:3].T, excess / count, is_asymptotic, doubts, refit
        )

    def _refit(self, numbers: Array, free: Array, noises: Array) -> Array:
        found = np.full((len(noises), 3), np.inf)
        for row, noise in zip(found, noises, strict=True):
            with suppress(FloatingPointError, np.linalg.LinAlgError), np.errstate(**_STRICT):
                row[:] = self.solve(numbers, free, noise)[0][:3]
        return found

    def _linearise(self, numbers: Array, noise: Array | float = 0) -> tuple[Array, Array, Array]:
        """The weighted residuals, the model's slopes in the numbers, and the spline's span.

        The first two are projected off that span, which is given as orthonormal columns. They end
        with a row for each correction's prior.
        """
        t, d, mean = self.curves.t, self.curves.d, self.weigh(self.curves.mean + noise)
        scaling, corrections = Scaling(*numbers[:3]), numbers[3:]
        shift, stretch, bend, lift, tilt = corrections
        small, far = self.small, self.far
        factor = np.exp(stretch * small + bend * far)
        x = scaling.x(t, d) * factor
        scale = np.exp(lift * small + tilt * far) / scaling.gain(d)

        shifted = x + shift * small * self.x_unit
        design = np.column_stack([self.basis(shifted), small]) * scale[:, None]
        left, values, right = np.linalg.svd(self.weigh(design), full_matrices=False)
        kept = values > _RANK_TOLERANCE * values[0]
        span, projected = left[:, kept], left[:, kept].T @ mean
        coefficients = right[kept].T @ (projected / values[kept])
        model, slope = design @ coefficients, self.basis(shifted, 1) @ coefficients[:-1] * scale
        slopes = np.column_stack(
            [
                -slope * factor * d**scaling.inverse_nu,
                -model * scaling.inverse_nu * np.log(d),
                (slope * x - model * scaling.beta) * np.log(d),
                *(slope * small * self.x_unit, slope * x * small, slope * x * far),
                *(model * small, model * far),
            ]
        )
        slopes = self.weigh(slopes)
        residuals = np.append(mean - span @ projected, -corrections / _PRIOR)
        priors = np.eye(numbers.size)[3:] / _PRIOR
        return residuals, np.vstack([slopes - span @ (span.T @ slopes), priors]), span


def _splines(x: Array, count: int, core: float) -> Callable[..., Array]:
    """A basis whose knots are dense where the points are, and within `core` of x = 0."""
    x = np.unique(x)
    warped = np.arcsinh(x / core)
    progress = np.linspace(0, 1, x.size) + 2 * (warped - warped[0]) / np.ptp(warped)
    # On distinct points, since the fit must not be free between two of them.
    knots = x[np.unique(np.searchsorted(progress, np.linspace(0, progress[-1], count - 2)))]
    return scipy.interpolate.BSpline(np.pad(knots, 3, "edge"), np.eye(knots.size + 2), 3)


def _largest_misfit(noise: Array) -> float:
    """The limit on a sum of squared residuals, from their shifts (a column for each trial).

    Correlated residuals have fewer degrees of freedom than points (Satterthwaite's rule).
    """
    gram, trials = noise.T @ noise, noise.shape[1]
    if np.trace(gram) < 1e-12 or trials < 2:
        return 0
    freedom = np.trace(gram) ** 2 / np.sum(gram**2)
    return np.trace(gram) * scipy.special.fdtri(freedom, freedom * (trials - 1), _CONFIDENCE)
