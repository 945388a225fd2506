"""A symmetric band matrix, reduced to the few directions that matter near and above its top."""

import numpy as np
from scipy.linalg import eigvals_banded, lapack, qr

from saddlesweep.numerics.arrays import Array

_SHIFTS = 32
# Shares of the spectrum's width: the nearest shift, and the offset of inverse iteration.
_NEAREST, _OFFSET = 1e-9, 1e-12


def top_ritz_pairs(band: Array) -> tuple[Array, Array]:
    """Rising Ritz values and their vectors, in O(K²), where all K eigenpairs take O(K³).

    Row k of `band` is the k-th diagonal below the main one, and there are b such diagonals. The
    top two pairs are the matrix's own. The others stand in for the rest of the spectrum: the first
    b × b entries of (matrix − μ)⁻¹ keep all but their last digits at every μ above the second
    eigenvalue. That is because the space holds those columns of the inverse at shifts that
    approach the second eigenvalue geometrically, down to its distance from the third.
    """
    width, size = len(band) - 1, band.shape[1]
    third, second, first = eigvals_banded(
        band, lower=True, select="i", select_range=(size - 3, size - 1)
    )
    spread = second - band[0].min() + 2 * np.abs(band[1:]).max(axis=1).sum()
    spread = max(spread, _NEAREST * np.abs(band).max())
    # LAPACK's layout for a general band matrix, with room for the fill of pivoting.
    general = np.zeros((3 * width + 1, size), order="F")
    for offset, diagonal in enumerate(band):
        inside = diagonal[: size - offset]
        general[2 * width + offset, : size - offset] = general[2 * width - offset, offset:] = inside

    def solve(shift: float, columns: Array, times: int = 1) -> Array:
        shifted = general.copy(order="F")
        shifted[2 * width] -= shift
        factors, pivots, _ = lapack.dgbtrf(shifted, width, width, overwrite_ab=True)
        # A shift may be an eigenvalue to the last digit.
        factors[2 * width, factors[2 * width] == 0] = _OFFSET * spread
        for _ in range(times):
            columns, _ = lapack.dgbtrs(factors, width, width, columns, pivots)
            columns /= np.abs(columns).max(axis=0)
        return columns

    leading, anywhere = np.eye(size, width), np.cos(np.arange(size) ** 2.0)[:, None]
    distances = np.geomspace(max(second - third, _NEAREST * spread) / 2, 2 * spread, _SHIFTS)
    directions = [solve(top + _OFFSET * spread, anywhere, times=3) for top in (first, second)]
    directions += [leading, *(solve(second + distance, leading) for distance in distances)]
    basis, _ = qr(np.hstack(directions), mode="economic", check_finite=False)

    image = (band[0] - second)[:, None] * basis
    for offset in range(1, width + 1):
        diagonal = band[offset, : size - offset, None]
        image[offset:] += diagonal * basis[:-offset]
        image[:-offset] += diagonal * basis[offset:]
    values, vectors = np.linalg.eigh(basis.T @ image)
    return values + second, basis @ vectors
