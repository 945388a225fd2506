"""Large α: the paper's formula (arXiv 2409.06053v1, Section 4.3), and the game's own limits."""

import numpy as np

from saddlesweep.numerics.arrays import Array

SETTING = {"eta": 1.0, "eta_fake": 1.0, "rho": 1.0, "lam": 1.0, "lam_gen": 1.0}


def asymptote(alpha: Array | float, r: Array | float) -> Array:
    """The paper's two terms for large α. The second has a pole at r = 1, where this gives NaN."""
    below = np.where(np.less(r, 1), r, np.nan)
    s = np.sqrt((1 - below) / below)
    correction = 2 * np.sqrt(2) * (s * below + below - 1) / ((below - 1) * below * np.sqrt(alpha))
    return np.where(np.greater(r, 1), 1.0, (1 - 2 * s * below) / below + correction)


def limit_of_eps(r: Array, bounded: bool) -> Array:
    """The game's error as α → ∞, with or without a finite q_max."""
    norm2 = np.clip(2 - r, 0, 1) / r
    return np.where(bounded | (r > 1), (np.sqrt(norm2) - 1) ** 2, np.nan)
