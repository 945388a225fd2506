"""The spectrum of a symmetric matrix as its first coordinate sees it."""

import numpy as np
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, lapack

from saddlesweep.numerics.arrays import Array


def spectral_measure(lower: Array) -> tuple[Array, Array]:
    """The eigenvalues, rising, and the size of each eigenvector's first coordinate.

    `lower` is the lower triangle, and is overwritten. The squared sizes are the residues of the
    resolvent's corner, a continued fraction, so O(d²) replaces the O(d³) of the eigenvectors.
    """
    # The reduction to tridiagonal form leaves the first coordinate alone.
    _, diagonal, below, _, _ = lapack.dsytrd(
        lower, lower=True, lwork=16 * len(lower), overwrite_a=True
    )
    values = eigvalsh_tridiagonal(diagonal, below, lapack_driver="sterf")
    pivot, slope = values - diagonal[-1], np.ones_like(values)
    with np.errstate(all="ignore"):
        for entry, coupling in zip(diagonal[-2::-1], below[::-1] ** 2, strict=True):
            tail = coupling / pivot
            pivot, slope = values - entry - tail, 1 + slope * tail / pivot
        if abs(np.sum(1 / slope) - 1) < 1e-12:
            return values, slope**-0.5
    # Residues that miss a sum of 1 come from repeated eigenvalues, or from sizes lost in rounding.
    values, vectors = eigh_tridiagonal(diagonal, below, lapack_driver="stevd")
    return values, np.abs(vectors[0])
