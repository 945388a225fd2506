"""The data of one scaling analysis, and the three numbers that collapse them."""

from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array

# More trials than this are summed in batches, which leaves the errors as they are.
_MAX_BATCHES = 256


class Scaling(NamedTuple):
    """mean·d^(β/ν) is one function of (t − critical)·d^(1/ν). NaN stands for a free number."""

    critical: float
    beta: float
    inverse_nu: float

    def x(self, t: Array, d: Array) -> Array:
        return (t - self.critical) * d**self.inverse_nu

    def gain(self, d: Array) -> Array:
        return d ** (self.beta * self.inverse_nu)


class Curves(NamedTuple):
    """A `mean` at each point (`t`, `d`). The points of one size stand together, with t rising.

    `shifts` has a row for each trial: how far the means move if that whole trial is left out, on
    the jackknife's scale. So shiftsᵀ·shifts is the covariance of the means, shared draws included.
    """

    t: Array
    d: Array
    mean: Array
    shifts: Array

    @classmethod
    def of(cls, t: Array, d: Array, values: Array, truncation: Array | float = 0) -> "Curves":
        """From `values` with a row for each point, and NaN for a trial that was not solved.

        The means' `truncation` error moves them all at once, and so counts as one more trial.
        """
        count = np.count_nonzero(~np.isnan(values), axis=1)
        mean = np.nansum(values, axis=1) / count
        shifts = np.nan_to_num(values.T - mean) / np.sqrt(count * np.maximum(count - 1, 1))
        if len(shifts) > _MAX_BATCHES:
            starts = np.arange(_MAX_BATCHES) * len(shifts) // _MAX_BATCHES
            shifts = np.add.reduceat(shifts, starts)
        if np.any(truncation):
            shifts = np.vstack([shifts, truncation])
        return cls(t, d, mean, shifts)

    @property
    def sem(self) -> Array:
        return np.linalg.norm(self.shifts, axis=0)

    def where(self, kept: Array) -> "Curves":
        return Curves(self.t[kept], self.d[kept], self.mean[kept], self.shifts[:, kept])
