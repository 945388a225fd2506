"""A symmetric matrix under a run of Householder reflections, applied together as LAPACK does."""

import numpy as np
from scipy.linalg import blas

from saddlesweep.numerics.arrays import Array


class Reflected:
    """The lower triangle of `matrix` − VᵀW − WᵀV. Each reflection adds a row to V and to W."""

    def __init__(self, matrix: Array, most: int) -> None:
        self.matrix, self._taus = matrix, list[float]()
        # The rows of V and of W in turn, and the same with the two exchanged.
        self._pairs, self._swapped = np.zeros((2, 2 * most, len(matrix)))

    def column(self, index: int, length: int) -> Array:
        """`length` entries from the diagonal down."""
        used, rows = 2 * len(self._taus), slice(index, index + length)
        return self.matrix[rows, index] - self._swapped[:used, index] @ self._pairs[:used, rows]

    def add(self, vector: Array, tau: float, start: int) -> None:
        """Reflect by I − τvvᵀ, where v is `vector` from coordinate `start` on, and 0 elsewhere."""
        used = 2 * len(self._taus)
        v = self._pairs[used]
        v[start : start + vector.size] = vector
        w = blas.dsymv(tau, self.matrix, v, lower=True)
        w -= tau * (self._swapped[:used] @ v) @ self._pairs[:used]
        w -= tau / 2 * (w @ v) * v
        self._pairs[used + 1] = self._swapped[used] = w
        self._swapped[used + 1] = v
        self._taus.append(tau)

    def finish(self) -> Array:
        """The reflected matrix, which takes the place of the given one."""
        v, w = self._pairs[::2].T, self._pairs[1::2].T
        return blas.dsyr2k(-1, v, w, 1, self.matrix, lower=True, overwrite_c=True)

    def reflect(self, columns: Array) -> Array:
        """Other vectors under the same reflections."""
        taus = np.array(self._taus)
        v = self._pairs[: 2 * taus.size : 2]
        # Each reflection meets what the earlier ones have left.
        chain = np.eye(taus.size) + taus[:, None] * np.tril(v @ v.T, -1)
        return columns - v.T @ (np.linalg.solve(chain, np.diag(taus)) @ (v @ columns))
