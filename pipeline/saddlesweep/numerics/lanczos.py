"""The top eigenvalues of several symmetric operators that are applied together."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from saddlesweep.numerics.arrays import Array

_LADDER = (8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
_LEAST_FOR_BELOW = 32
# At the edge of a bulk the error falls as 1/depth², so this overstates what is left twelvefold.
_MARGIN = 4


def top_eigenvalues(
    apply: Callable[[Array], Array], start: Array, threshold: Array, tol: Array, wanted: Array
) -> tuple[Array, Array]:
    """For each `wanted` row of `start`: the eigenvalue, and whether it has settled.

    It has once it is clearly on one side of `threshold`, and has risen by less than `tol` since
    half the depth. Each row stops at its own rung. Loss of orthogonality only repeats eigenvalues,
    so no basis is kept.
    """
    top, settled = np.full(len(start), np.nan), np.zeros(len(start), dtype=bool)
    waiting = wanted.copy()
    vector = start / np.linalg.norm(start, axis=1, keepdims=True)
    previous, norm = np.zeros_like(vector), np.zeros(len(start))
    diagonal, below = np.zeros((2, len(start), _LADDER[-1]))

    def ritz(row: int, depth: int) -> float:
        matrix = diagonal[row, :depth], below[row, : depth - 1]
        return eigvalsh_tridiagonal(*matrix, select="i", select_range=(depth - 1, depth - 1))[0]

    for depth in range(1, _LADDER[-1] + 1):
        if not waiting.any():
            break
        image = np.where(waiting[:, None], apply(vector), 0)
        size = np.linalg.norm(image, axis=1)
        waiting &= np.isfinite(size)
        image[~waiting] = 0
        diagonal[:, depth - 1] = np.vecdot(image, vector)
        image = image - diagonal[:, depth - 1, None] * vector - norm[:, None] * previous
        norm = below[:, depth - 1] = np.linalg.norm(image, axis=1)
        exhausted = norm <= 1e-12 * size
        for row in np.flatnonzero(waiting & (exhausted | (depth in _LADDER))).tolist():
            top[row] = ritz(row, depth)
            rise = 0 if exhausted[row] else top[row] - ritz(row, depth // 2)
            is_below = depth >= _LEAST_FOR_BELOW and top[row] + _MARGIN * rise <= threshold[row]
            clear = top[row] > threshold[row] or is_below
            settled[row] = exhausted[row] or (clear and rise <= tol[row])
        waiting &= ~settled
        previous, vector = vector, image / np.where(waiting, norm, np.inf)[:, None]
    return top, settled
