"""A finite game's stationary points with w ≠ 0, whether or not they solve it.

They are the roots μ > λ of F(μ) = Σ (βᵢ − λ)yᵢ²/(βᵢ − μ)² = 1, with u as in `finite_game`. The
signal branch is the root just below β₁. The noise branch exists where β₂ > λ. It is the first root
beyond the bulk: below the signal root if there is one, else above β₁. q_max plays no part.
"""

from functools import partial

import numpy as np

from saddlesweep.models.linear_gan.quadratic.finite_game import (
    Spectra,
    distance_to_teacher,
    top_eigenvalue,
)
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.brackets import bisect

OBSERVABLES = ("eps", "eps_norm", "norm2", "overlap", "q")
_bisect = partial(bisect, halvings=56, log=True)


def solve(
    games: Spectra, lam: Array, lam_gen: Array, branch: str, rho: Array | float = 1.0
) -> Table:
    """As `finite_game.solve`, with NaN where the branch does not exist."""
    beta, y, teacher, a = games
    gaps, weights = beta[:, :1] - beta, (beta - lam[:, None]) * y * y
    top, bulk_above = top_eigenvalue(beta, y), beta[:, 1] > lam

    # In δ = β₁ − μ: F falls from the pole at δ = 0, and rises again to that at β₂ if β₂ > λ.
    def secular(delta: Array, power: int = 2) -> Array:
        inverse = 1 / (delta[:, None] - gaps)
        return np.vecdot(weights, inverse * inverse * (inverse if power == 3 else 1))

    end = np.where(top > lam, np.minimum(gaps[:, 1], beta[:, 0] - lam), gaps[:, 1]) * (1 - 1e-13)
    near = 1e-20 * end
    trough = np.where(bulk_above, _bisect(lambda x: secular(x, 3) > 0, near, end), end)
    has_signal = (top > lam) & (secular(trough) < 1)
    if branch == "signal":
        exists, delta = has_signal, _bisect(lambda x: secular(x) > 1, near, trough)
    else:
        far = np.sqrt(np.abs(weights).sum(axis=1)) + end
        above = -_bisect(lambda x: secular(-x) > 1, near, far)
        between = _bisect(lambda x: secular(x) < 1, trough, end)
        exists, delta = bulk_above, np.where(has_signal, between, above)

    nu = np.where(exists, beta[:, 0] - delta - lam, np.nan)
    u = (nu / np.sqrt(a))[:, None] * y / (delta[:, None] - gaps)
    norm2, overlap = np.vecdot(u, u), np.abs(np.vecdot(u, teacher))
    return {
        "eps": distance_to_teacher(u, teacher, rho),
        "eps_norm": (np.sqrt(norm2) - np.sqrt(rho)) ** 2,
        "norm2": norm2,
        "overlap": overlap,
        "q": lam_gen * norm2 / nu,
        "top": top,
        "beta_2": beta[:, 1],
    }
