"""Fits to means with standard errors."""

from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array


class PowerLaw(NamedTuple):
    slope: float
    slope_sem: float
    prefactor: float


def power_law(x: Array, mean: Array, sem: Array) -> PowerLaw:
    """Fit mean = prefactor·x^slope to independent points. NaN if there are fewer than two.

    The points count equally: weights from the standard errors of a few trials are so noisy that
    the slope's own error would come out too small.
    """
    if x.size < 2:
        return PowerLaw(np.nan, np.nan, np.nan)
    log_x, log_mean = np.log(x), np.log(mean)
    centred = log_x - log_x.mean()
    influence = centred / (centred @ centred)
    slope = influence @ log_mean
    prefactor = np.exp(log_mean.mean() - slope * log_x.mean())
    return PowerLaw(float(slope), float(np.linalg.norm(influence * sem / mean)), float(prefactor))
