"""What one finite game is drawn from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from saddlesweep.models.low_rank_gan.finite.search import Game
from saddlesweep.numerics.arrays import Array, Table, groups
from saddlesweep.numerics.sizes import sample_counts
from saddlesweep.numerics.streams import stream
from saddlesweep.numerics.wishart import Wishart, dense_sum


class Draw(NamedTuple):
    """One data set. It serves every λ, λ̃ and q_max."""

    d: int
    n: float
    n_fake: float
    rank: int
    eta_fake: float
    rho: float
    rng: np.random.Generator

    def latent_eigenvalues(self) -> Array:
        """Of A = ZᵀZ/d."""
        latents = Wishart(self.n_fake, 1 / self.d)
        return np.linalg.eigvalsh(dense_sum(self.rng, self.rank, [latents]))

    @property
    def fake_noise(self) -> Wishart:
        """The fakes' part of B. Each latent takes one of its degrees of freedom to Y."""
        return Wishart(self.n_fake - self.rank, -self.eta_fake / self.d)

    @property
    def y_scale(self) -> float:
        return np.sqrt(self.eta_fake / self.d)


class Projection(NamedTuple):
    """A game on all of the space, or on a part. Coordinates are along the data's eigenvectors."""

    game: Game
    basis: Array | None  # the part's orthonormal basis, as columns
    vectors: Array  # B's eigenvectors in that basis
    sigma: Array  # the data's variance along each coordinate
    residuals: Array  # the eigenvectors' in the whole space

    @classmethod
    def of(
        cls, matrix: Array, y: Array, a: Array, sigma: Array, basis: Array | None = None
    ) -> "Projection":
        """From B's lower triangle. Rows below the square lead out of the part."""
        size = matrix.shape[1]
        beta, vectors = np.linalg.eigh(matrix[:size])
        # With fewer samples than dimensions 0 is an eigenvalue, which rounding must not lift
        # above λ = 0.
        beta = np.where(np.abs(beta) < 1e-13 * np.abs(beta).max(), 0, beta)[::-1]
        vectors = np.ascontiguousarray(vectors[:, ::-1])
        residuals = np.linalg.norm(matrix[size:] @ vectors, axis=0)
        return cls(Game(beta, vectors[: len(y)].T @ y, a), basis, vectors, sigma, residuals)

    def in_coordinates(self, u: Array) -> Array:
        u = self.vectors @ u
        return u if self.basis is None else self.basis @ u


def draws(rows: Table, seed: int, method: str) -> Iterator[tuple[Draw, Array]]:
    """Each distinct draw among `rows`, with the indices of the rows that share it."""
    d, rank, trial, eta_fake = rows["d"], rows["rank"], rows["trial"], rows["eta_fake"]
    n, n_fake = sample_counts(rows["alpha"], rows["r"], d)
    rho = rows.get("rho", np.ones(d.size))
    for members in groups(d, n, n_fake, rank, eta_fake, rho, trial):
        i = members[0]
        rng = stream(seed, f"low-rank {method}", d[i], n[i], n_fake[i], rank[i], trial[i])
        yield Draw(int(d[i]), n[i], n_fake[i], int(rank[i]), eta_fake[i], rho[i], rng), members
