"""Wishart matrices, drawn at a cost that does not grow with their degrees of freedom."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from saddlesweep.numerics.arrays import Array, slices
from saddlesweep.numerics.reflections import Reflected

# Up to this depth a band's factors stay in the cache. Beyond it, columns come in panels.
_SHALLOW, _PANEL = 128, 48


class Wishart(NamedTuple):
    """weight · S (Σ g gᵀ) S over `dof` standard normal g, where S = diag(√spike, 1, 1, …)."""

    dof: float
    weight: float
    spike: float = 1.0


def chi(rng: np.random.Generator, dof: Array | float) -> Array:
    """χ variates, 0 where there is no degree of freedom left."""
    return np.sqrt(2 * rng.standard_gamma(np.maximum(dof, 0) / 2))


def isotropic_vectors(rng: np.random.Generator, d: int, count: int) -> Array:
    """Standard normal vectors in d dimensions, as rows, in the basis that e₀ and they span."""
    vectors = np.tril(rng.standard_normal((count, count + 1)))
    opened = np.arange(1, count + 1)
    vectors[opened - 1, opened] = chi(rng, d - opened)
    return vectors


def dense_sum(rng: np.random.Generator, d: int, terms: Sequence[Wishart]) -> Array:
    """The lower triangle of a d×d sum of independent Wishart matrices, by Bartlett's factors."""
    total = np.zeros((d, d), order="F")
    factor = np.zeros((d, d), order="F")
    for term in terms:
        # The factor runs from the last coordinate to the first: LAPACK multiplies LᵀL in place.
        for column in range(d):
            rng.standard_normal(out=factor[column:, column])
        np.fill_diagonal(factor, chi(rng, term.dof - np.arange(d, dtype=float)[::-1]))
        factor[: int(max(d - term.dof, 0))] = 0
        factor[:, 0] *= np.sqrt(term.spike)
        product, _ = lapack.dlauum(factor, lower=True, overwrite_c=True)
        product *= term.weight
        total += product
    return total


class LazyBand:
    """A d×d sum of two Wishart matrices in the Lanczos basis of the first `width` coordinates.

    In any orthonormal basis, even one that is chosen along the way, a Wishart matrix is Σⱼ ρⱼρⱼᵀ
    with ρⱼ zero before coordinate j, χ(dof − j) at j and standard normal after it (Bartlett).
    The sum is drawn as it is needed, for column j needs only ρ₀…ρⱼ of each term. A reflection of
    the later coordinates then cuts that column down to the band. The part of each ρ outside the m
    directions met so far is one new direction, of length χ(d − m), so K columns take 2K + `width`
    coordinates for any d.

    A reflection exists even for a zero column, so Lanczos breakdown needs no care. The law is exact
    for every sequence of depths, but the numbers drawn depend on that sequence.
    """

    def __init__(
        self, rng: np.random.Generator, d: int, terms: tuple[Wishart, Wishart], width: int = 2
    ) -> None:
        self._rng, self._d, self._terms, self._width = rng, d, terms, width
        # Rows are the coordinates from `depth` on. Each j has two columns, the two terms' ρⱼ.
        self._factors = np.empty((0, 0))
        # The first ρ leave `_factors` for their weighted sum, which has an eighth of the numbers
        # to read. Only its lower triangle counts.
        self._summed, self._sum = 0, np.empty((0, 0))
        self._band = np.empty((width + 1, 0))

    def band(self, depth: int) -> Array:
        """The first `depth` columns: row k holds their entries k places below the diagonal."""
        if depth > self._band.shape[1]:
            self._deepen(depth)
        return self._band[:, :depth]

    def columns(self, depth: int) -> Array:
        """The same columns from the diagonal down, in depth + `width` rows."""
        block = np.zeros((depth + self._width, depth))
        for offset, diagonal in enumerate(self.band(depth)):
            np.fill_diagonal(block[offset:], diagonal)
        return block

    def _deepen(self, depth: int) -> None:
        done = self._band.shape[1]
        self._factors = self._draw_factors(done, depth)
        dof, weight, spike = np.array(self._terms, dtype=float).T
        left = dof - np.arange(depth)[:, None]
        weights = np.where(left > 0, weight, 0.0)
        diagonals = chi(self._rng, left[done:])
        if done == 0:
            diagonals[0] *= np.sqrt(spike)

        if depth <= _SHALLOW and not self._summed:
            self._reduce(self._factors, weights, diagonals)
            self._factors = self._factors[depth - done :]
            return
        for panel in slices(depth - done, _PANEL):
            self._reduce_panel(weights[self._summed : done + panel.stop], diagonals[panel])

    def _reduce_panel(self, weights: Array, diagonals: Array) -> None:
        """A few columns, after which their ρ join the sum. Large arrays change once a panel."""
        width, count, used = self._width, len(diagonals), weights.size
        done = self._band.shape[1]
        size = min(2 * (done + count) + width, self._d) - done
        factors, old = self._factors[:size, :used].copy(), self._sum
        total = Reflected(np.zeros((size, size), order="F"), count)
        total.matrix[: len(old), : len(old)] = old
        self._reduce(factors, weights, diagonals, total)

        later = self._factors[:, used:]
        if later.size:
            later[:size] = total.reflect(later[:size])
        self._factors, self._summed = later[count:], done + count
        matrix = total.finish()
        for term, weight in enumerate(weights.T):
            # A weight falls to 0 when the term has no degree of freedom left.
            own = (factors[:, term::2] * (weight != 0)).T
            matrix = blas.dsyrk(weight[0], own, 1, matrix, trans=1, lower=True, overwrite_c=True)
        self._sum = matrix[count:, count:]

    def _reduce(
        self, factors: Array, weights: Array, diagonals: Array, total: Reflected | None = None
    ) -> None:
        """Add a column to the band for each of `diagonals`. `weights` are those of `factors`."""
        done, width, weights = self._band.shape[1], self._width, weights.ravel()
        band = np.zeros((width + 1, len(diagonals)))
        coefficients, work = np.zeros(weights.size), np.empty(weights.size)
        for row, j in enumerate(range(done, done + len(diagonals))):
            live, used = factors[row : row + j + 2 + width], 2 * (j + 1 - self._summed)
            live[0, used - 2 : used] = diagonals[row]
            np.multiply(live[0, :used], weights[:used], out=coefficients[:used])
            column = live @ coefficients
            if total:
                column += total.column(row, column.size)
            if column.size > width + 1:
                # It also turns the later ρ, which does no harm: there they are isotropic.
                band[width, row], column[width + 1 :], tau = lapack.dlarfg(
                    column.size - width, column[width], column[width + 1 :]
                )
                band[:width, row], column[width] = column[:width], 1.0
                lapack.dlarf(column[width:], tau, live[width:].T, work, side="R", overwrite_c=True)
                if total:
                    total.add(column[width:], tau, row + width)
            else:
                band[: column.size, row] = column
        self._band = np.hstack([self._band, band])

    def _draw_factors(self, done: int, depth: int) -> Array:
        """The old ρ, and new ones up to `depth`: column i opens coordinate i + `width`."""
        width = self._width
        end = min(2 * depth + width, self._d)
        factors = np.zeros((end - done, 2 * (depth - self._summed)))
        rows, kept = self._factors.shape
        factors[:rows, :kept] = self._factors
        new = factors[:, kept:]
        new[:] = self._rng.standard_normal(new.shape)
        for column, row in enumerate(new[done + width :], start=1):
            row[:column] = 0
        opened = np.arange(2 * done + width, end)
        new[opened - done, opened - width - 2 * done] = chi(self._rng, self._d - opened)
        return factors
