"""How much each mean counts in a fit."""

from typing import NamedTuple

import numpy as np

from saddlesweep.analysis.scaling.curves import Curves
from saddlesweep.numerics.arrays import Array

_MAX_MODES, _TRIALS_A_MODE = 3, 8
# No weight is more than this many times that of a plain fit. With more, the fit takes the critical
# point from wiggles of the noise: it scatters more, and its error is at times far too small.
_MAX_GAIN = 2


class Weights(NamedTuple):
    """Divides by the noise, so that residuals count alike.

    Points that share their draws move together, mostly as the whole curve shifts. Such a
    mode of the noise counts once, and not once for each point. What is left has one weight for each
    size, since a point's own standard error is too noisy, and may be 0.
    """

    diagonal: Array
    modes: Array  # orthonormal columns
    damping: Array  # the share of each mode that is taken out

    @classmethod
    def of(cls, curves: Curves, floor: Array) -> "Weights":
        """No point's noise counts as less than its `floor`."""
        diagonal, modes, damping = np.empty(curves.t.size), [], []
        for size in np.unique(curves.d):
            own = curves.d == size
            shifts, count = curves.shifts[:, own], own.sum()
            _, lengths, directions = np.linalg.svd(shifts, full_matrices=False)
            power, trials = lengths**2, len(shifts)
            # Independent noise reaches half of this (the edge of the Marchenko–Pastur law).
            chance = 2 * (1 + np.sqrt(count / trials)) ** 2 * curves.sem[own].max() ** 2
            kept = min(int(np.sum(power > chance)), _MAX_MODES, trials // _TRIALS_A_MODE)
            variance = max(power[kept:].sum(), power.sum() / _MAX_GAIN**2) / count
            variance += floor[own][0] ** 2
            diagonal[own] = 1 / np.sqrt(variance)
            for index in range(kept):
                modes.append(np.zeros(curves.t.size))
                modes[-1][own] = directions[index]
                damping.append(1 - 1 / np.sqrt(1 + power[index] / variance))
        return cls(diagonal, np.reshape(modes, (-1, diagonal.size)).T, np.array(damping))

    def __call__(self, values: Array) -> Array:
        """`values` has a row for each point."""
        scaled = (values.T * self.diagonal).T
        return scaled - (self.modes * self.damping) @ (self.modes.T @ scaled)
