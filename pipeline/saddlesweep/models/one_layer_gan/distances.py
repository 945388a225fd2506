"""How far a generator with the covariance Σ is from the target with Σ*."""

import numpy as np
from scipy.linalg import eigvalsh, solve_triangular

from saddlesweep.numerics.arrays import Array, groups
from saddlesweep.numerics.orthants import condition, log_mass_below

TV_SAMPLES = 4096  # from each of the two laws


def cov_error(cov: Array, target: Array) -> float:
    """‖Σ*^−½ Σ Σ*^−½ − I‖_F."""
    return float(np.linalg.norm(eigvalsh(cov, target) - 1))


def total_variation(
    cov: Array, target: Array, relu: bool, rng: np.random.Generator, count: int = TV_SAMPLES
) -> tuple[float, float]:
    """E|tanh(½ log(p/p*))| under the equal mixture of the output laws, and its standard error."""
    d = len(cov)
    u = np.concatenate([gaussian_samples(law, count, rng) for law in (cov, target)])
    shifts = rng.random(u.shape)
    log_ratio = np.empty(len(u))
    # An invertible φ has one face, and its Jacobian cancels in the ratio.
    visible = u > 0 if relu else np.ones((len(u), d), dtype=bool)
    for members in groups(*visible.T):
        face = np.flatnonzero(visible[members[0]])
        x, own_shifts = u[members][:, face], shifts[members]
        ours, theirs = (_log_density(x, face, law, own_shifts) for law in (cov, target))
        log_ratio[members] = ours - theirs
    terms = np.abs(np.tanh(log_ratio / 2)).reshape(2, count)
    return float(terms.mean()), float(np.sqrt(terms.var(axis=1, ddof=1).sum() / count) / 2)


def gaussian_samples(cov: Array, count: int, rng: np.random.Generator) -> Array:
    return rng.standard_normal((count, len(cov))) @ np.linalg.cholesky(cov).T


def _log_density(x: Array, face: Array, cov: Array, shifts: Array) -> Array:
    """Of the coordinates `face` being x and the others negative, up to a power of 2π."""
    factor = np.linalg.cholesky(cov[np.ix_(face, face)])
    white = solve_triangular(factor, x.T, lower=True)
    log_density = -(white**2).sum(axis=0) / 2 - np.log(np.diag(factor)).sum()
    if face.size == len(cov):
        return log_density
    regression, rest = condition(cov, face)
    return log_density + log_mass_below(-x @ regression.T, rest, shifts)
