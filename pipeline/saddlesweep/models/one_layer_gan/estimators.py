"""What the same samples give without a GAN. Samples are rows."""

import numpy as np
from scipy.optimize import minimize

from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.brackets import bisect
from saddlesweep.numerics.orthants import orthant_moments

_ANGLE_HALVINGS = 51
_MOMENTS_MATCH = 1e-5


def second_moments(samples: Array) -> Array:
    return samples.T @ samples / len(samples)


def from_relu_moments(x: Array) -> Array:
    """Σ from the second moments of x = relu(u), entry by entry, so it need not be definite.

    E x_i x_j = √(Σ_ii Σ_jj)·(sin θ + (π − θ) cos θ)/2π, where cos θ is the correlation.
    """
    moments = second_moments(x)
    deviations = np.sqrt(2 * np.diag(moments))
    scales = np.outer(deviations, deviations)

    def is_too_narrow(angle: Array) -> Array:
        kernel = (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / (2 * np.pi)
        return scales * kernel >= moments

    ends = np.zeros_like(moments), np.full_like(moments, np.pi)
    angle = bisect(is_too_narrow, *ends, _ANGLE_HALVINGS)
    return scales * np.cos(angle)


def truncated_mle(inside: Array) -> Array | None:
    """The Σ whose Gaussian, cut to the positive orthant, is likeliest for the samples `inside` it.

    None if there is none: the likelihood may rise all the way to a singular Σ⁻¹.
    """
    count, d = inside.shape
    if count <= d:
        return None
    observed, lower = second_moments(inside), np.tril_indices(d)

    def factor(entries: Array) -> Array:
        """L, with Σ⁻¹ = LLᵀ."""
        matrix = np.zeros((d, d))
        matrix[lower] = entries
        return matrix

    def covariance(entries: Array) -> Array:
        inverse = np.linalg.inv(factor(entries))
        return inverse.T @ inverse

    def loss(entries: Array) -> tuple[Array, Array]:
        """The mean negative log-likelihood and its gradient. It is convex in Σ⁻¹."""
        root = factor(entries)
        mass, expected = orthant_moments(covariance(entries))
        value = np.sum(observed @ root * root) / 2 - np.log(np.abs(np.diag(root))).sum()
        return value + np.log(mass), ((observed - expected) @ root)[lower]

    # Close to a singular Σ⁻¹ the formulas lose all their digits. The moments tell if that mattered.
    with np.errstate(all="ignore"):
        try:
            start = np.diag(np.diag(observed) ** -0.5)[lower]
            options = {"gtol": 1e-7, "maxiter": 100}
            cov = covariance(minimize(loss, start, jac=True, method="BFGS", options=options).x)
            mismatch = np.abs(orthant_moments(cov)[1] - observed).max()
        except np.linalg.LinAlgError:
            return None
    return cov if mismatch <= _MOMENTS_MATCH else None
