"""Games drawn without their data.

The game depends on the data through C + kkᵀ/a, y and a, which are independent: the first is a
spiked Wishart matrix with n degrees of freedom less one with ñ − 1, y is √(η̃/d) times a standard
normal vector, and a is χ²(ñ)/d. The teacher is the first coordinate.
"""

from typing import NamedTuple

import numpy as np

from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic.finite_game import Spectra
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.band_reduction import top_ritz_pairs
from saddlesweep.numerics.spectral import spectral_measure
from saddlesweep.numerics.wishart import LazyBand, Wishart, chi, dense_sum, isotropic_vectors

# Beyond this depth it pays to leave out the eigenvectors that no solution needs.
_DEEP = 128


class KrylovGame:
    """A game seen through the Krylov space of the teacher and y, at a cost free of d and α."""

    def __init__(self, draw: Draw) -> None:
        self.d, rng = draw.d, draw.rng
        self._a = rng.chisquare(draw.n_fake) / draw.d
        self._y = _y_scale(draw) * np.array([rng.standard_normal(), chi(rng, draw.d - 1)])
        self._matrix = LazyBand(rng, draw.d, _terms(draw))

    def project(self, depth: int) -> tuple[Spectra, Array]:
        """The game on the first `depth` Lanczos vectors, which at depth d is the whole game.

        Also the residual norms of its top two eigenvectors in the whole space. A deep projection
        has fewer eigenvalues than `depth`, but the same solutions: they all lie above β₂.
        """
        band = self._matrix.band(depth)
        if _DEEP < depth < self.d:
            beta, vectors = top_ritz_pairs(band)
        else:
            beta, vectors = np.linalg.eigh(self._matrix.columns(depth)[:depth])
        outside = np.array([[band[2, -2], band[1, -1]], [0, band[2, -1]]])
        residuals = np.linalg.norm(outside @ vectors[-2:, :-3:-1], axis=0)
        return Spectra.of_one(beta, self._y @ vectors[:2], vectors[0], self._a), residuals


class Projection(NamedTuple):
    """A game on part of the space, with its start. All is in the eigenbasis of `spectra`."""

    spectra: Spectra
    start: Array  # u and p, of about unit length
    outside: Array  # the rows of the game's matrix that lead from this part to the rest


class KrylovStart:
    """As `KrylovGame`, with the two starting vectors of training among the first directions."""

    def __init__(self, draw: Draw) -> None:
        d, rng = draw.d, draw.rng
        self._a = rng.chisquare(draw.n_fake) / d
        y, *start = isotropic_vectors(rng, d, 3)
        self._y, self._start = _y_scale(draw) * y, np.array(start) / np.sqrt(d)
        self._matrix = LazyBand(rng, d, _terms(draw), width=y.size)

    def project(self, depth: int) -> Projection:
        columns = self._matrix.columns(depth)
        beta, vectors = np.linalg.eigh(columns[:depth])
        first, falling = vectors[: self._y.size], vectors[:, ::-1]
        spectra = Spectra.of_one(beta, self._y @ first, first[0], self._a)
        return Projection(spectra, self._start @ first[:, ::-1], columns[depth:] @ falling)


def whole_game(draw: Draw) -> Spectra:
    """A game with all its d eigenvalues, at a cost free of α."""
    d, rng = draw.d, draw.rng
    beta, teacher = spectral_measure(dense_sum(rng, d, _terms(draw)))
    # y is isotropic, so it can be drawn in the eigenbasis, whose signs are then free to choose.
    y = _y_scale(draw) * rng.standard_normal(d)
    return Spectra.of_one(beta, y, teacher, rng.chisquare(draw.n_fake) / d)


def _terms(draw: Draw) -> tuple[Wishart, Wishart]:
    return (
        Wishart(draw.n, draw.eta / draw.d, spike=1 + draw.rho / draw.eta),
        Wishart(draw.n_fake - 1, -draw.eta_fake / draw.d),
    )


def _y_scale(draw: Draw) -> float:
    return np.sqrt(draw.eta_fake / draw.d)
