"""The mass and the moments that a Gaussian has in an orthant."""

from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri, roots_legendre
from scipy.stats import qmc

from saddlesweep.numerics.arrays import Array

_NODES = 24
_SOBOL_BITS = 6
_TINY = np.finfo(float).tiny


def condition(cov: Array, given: Array | list[int]) -> tuple[Array, Array]:
    """The other coordinates' regression on the coordinates `given`, and their covariance."""
    known = np.zeros(cov.shape[-1], dtype=bool)
    known[given] = True
    top, bottom = cov[..., known, :], cov[..., ~known, :]
    regression = np.linalg.solve(top[..., known], top[..., ~known]).mT
    return regression, bottom[..., ~known] - regression @ top[..., ~known]


def orthant_mass(cov: Array) -> Array:
    """Pr(u > 0) for u ~ N(0, cov), over any leading axes. Meant for up to seven dimensions.

    Above three, Plackett's identity is integrated as the first coordinate's correlations grow
    from zero.
    """
    d = cov.shape[-1]
    if d <= 3:
        i, j = np.triu_indices(d, 1)
        correlation = cov[..., i, j] / np.sqrt(cov[..., i, i] * cov[..., j, j])
        return 2.0**-d * (1 + 2 / np.pi * np.arcsin(correlation.clip(-1, 1)).sum(axis=-1))
    shares, weights = _rule()
    path = np.repeat(cov[..., None, :, :], shares.size, axis=-3)
    path[..., 0, 1:] *= shares[:, None]
    path[..., 1:, 0] *= shares[:, None]
    growth = sum(cov[..., 0, j] * (_mass_slope(path, 0, j) @ weights) for j in range(1, d))
    return orthant_mass(cov[..., 1:, 1:]) / 2 + growth


def orthant_moments(cov: Array) -> tuple[Array, Array]:
    """Pr(u > 0) and E[uuᵀ | u > 0] for u ~ N(0, cov), by Tallis's formula."""
    # The Hessian of the mass in the mean. Its diagonal follows because scales change no sign.
    hessian = np.zeros_like(cov)
    for i, j in combinations(range(len(cov)), 2):
        hessian[i, j] = hessian[j, i] = _mass_slope(cov, i, j)
    np.fill_diagonal(hessian, -(hessian * cov).sum(axis=1) / np.diag(cov))
    mass = orthant_mass(cov)
    return mass, cov + cov @ hessian @ cov / mass


def log_mass_below(limits: Array, cov: Array, shifts: Array) -> Array:
    """log Pr(u ≤ row) for each row of `limits`, with u ~ N(0, cov), by Genz's method.

    `shifts`, uniform with a row for each, randomise each row's Sobol points. SciPy's `cdf`
    takes one row at a time, and cannot share points between the two sides of a ratio.
    """
    count, d = limits.shape
    factor = np.linalg.cholesky(cov)
    points = _sobol(d)
    mass = np.ones((count, len(points)))
    earlier: list[Array] = []
    for i in range(d):
        room = limits[:, i, None] - sum(factor[i, j] * z for j, z in enumerate(earlier))
        share = ndtr(room / factor[i, i])
        mass *= share
        if i + 1 < d:
            folded = np.abs(2 * ((points[:, i] + shifts[:, i, None]) % 1) - 1)
            earlier.append(ndtri((folded * share).clip(_TINY, 1 - 1e-16)))
    return np.log(np.maximum(mass.mean(axis=1), _TINY))


def _mass_slope(cov: Array, i: int, j: int) -> Array:
    """∂ Pr(u > 0)/∂cov_ij: the density of (u_i, u_j) at zero, times the mass of the rest."""
    determinant = cov[..., i, i] * cov[..., j, j] - cov[..., i, j] ** 2
    return orthant_mass(condition(cov, [i, j])[1]) / (2 * np.pi * np.sqrt(determinant))


@cache
def _rule() -> tuple[Array, Array]:
    """Gauss–Legendre on [0, 1], crowded towards 1, where a nearly singular cov makes a spike."""
    nodes, weights = roots_legendre(_NODES)
    rest = (1 - nodes) / 2
    return 1 - rest**2, weights * rest


@cache
def _sobol(d: int) -> Array:
    return qmc.Sobol(max(d, 1), scramble=False).random_base2(_SOBOL_BITS)
