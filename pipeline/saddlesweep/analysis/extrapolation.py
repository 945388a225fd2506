"""Means at finite d, extrapolated to d = ∞."""

from typing import NamedTuple

import numpy as np
from scipy import special

from saddlesweep.numerics.arrays import Array

Z_LIMIT = 4
# How often a normal variable is that far off. Tests with few trials are held to the same rate.
_FALSE_ALARMS = 2 * special.ndtr(-Z_LIMIT)


class Sizes(NamedTuple):
    """Each has d as its last axis, rising."""

    d: Array
    mean: Array
    error: Array
    freedom: Array  # the degrees of freedom of the error
    usable: Array

    def at(self, points: Array) -> "Sizes":
        return Sizes(self.d, *(each[points] for each in self[1:]))


class Fit(NamedTuple):
    """mean = limit + slope·d^−exponent. All are NaN without two usable sizes."""

    limit: Array
    error: Array  # of the limit, widened by √chi2 above 1
    slope: Array
    chi2: Array  # per degree of freedom; NaN without three sizes
    freedom: Array  # the degrees of freedom of the error
    is_poor: Array  # whether chance cannot explain chi2

    def reach(self) -> Array:
        """How far chance may put the limit from the truth: Z_LIMIT errors, or more by Student."""
        return -self.error * special.stdtrit(np.clip(self.freedom, 1, 1e9), _FALSE_ALARMS / 2)


def extrapolate(sizes: Sizes, exponent: float) -> Fit:
    """Weighted least squares, about the weighted centre, since the weights can differ by 10¹²."""
    usable, count = sizes.usable, sizes.usable.sum(axis=-1)
    x, y = sizes.d**-exponent, np.where(usable, sizes.mean, 0)
    # In units of the largest error, so that no square overflows.
    unit = np.max(sizes.error, axis=-1, where=usable, initial=0, keepdims=True)
    weight = np.where(usable, np.where(unit > 0, unit / sizes.error, 1).clip(max=1e12) ** 2, 0)
    weight[count < 2] = np.nan

    def total(terms: Array | float) -> Array:
        return (weight * terms).sum(axis=-1, keepdims=True)

    whole = total(1)
    x_centre, y_centre = total(x) / whole, total(y) / whole
    x_squares = total((x - x_centre) ** 2)
    slope = total((x - x_centre) * (y - y_centre)) / x_squares
    limit = y_centre - slope * x_centre
    spare = np.where(count > 2, count - 2, np.nan)
    chi2 = total(((y - limit - slope * x) / unit) ** 2)[..., 0] / spare

    # What each size adds to the limit's variance gives its degrees of freedom (Welch).
    parts = weight * (1 / whole - x_centre * (x - x_centre) / x_squares) ** 2
    variance = parts.sum(axis=-1)
    freedom = variance**2 / np.sum(parts**2 / sizes.freedom, axis=-1, where=usable)
    error = unit[..., 0] * np.sqrt(variance * np.fmax(chi2, 1))
    is_poor = np.array(chi2 > 1)
    is_poor[is_poor] = (
        special.fdtrc(spare[is_poor], freedom[is_poor], chi2[is_poor]) < _FALSE_ALARMS
    )
    return Fit(limit[..., 0], error, slope[..., 0], chi2, freedom, is_poor)
