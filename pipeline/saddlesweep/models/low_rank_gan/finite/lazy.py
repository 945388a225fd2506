"""A game seen through the Krylov space of the spikes and of Y, at a cost free of d and α.

B = Σ^½W₁Σ^½ − η̃W₂ for two white Wishart matrices. Each is drawn only along the vectors that it is
applied to, by Bartlett's decomposition. All vectors live in the coordinates opened so far: one
for each spike, and for each level of the bulk as many as Gaussian vectors have been drawn.
"""

import numpy as np

from saddlesweep.models.low_rank_gan.data.covariance import Spiked
from saddlesweep.models.low_rank_gan.finite.draws import Draw, Projection
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.wishart import Wishart, chi

# A vector that leaves a space by less than this share of its length lies in it.
_ROUNDING = 1e-12


class LazyGame:
    """The numbers that are drawn do not depend on the depths that are asked for."""

    def __init__(self, draw: Draw, data: Spiked) -> None:
        self._a = draw.latent_eigenvalues()
        self._space = space = _Space(draw, data)
        y = draw.y_scale * space.gaussians(draw.rank)
        self._real = _LazyWishart(space, Wishart(draw.n, 1 / draw.d))
        self._fake = _LazyWishart(space, draw.fake_noise)

        self._basis = _Columns()
        self._basis.append(np.eye(len(y), data.modes))
        self._basis.extend_to_span(y)
        self._y = self._basis.overlaps(y)
        self._ends = [0, self._basis.count]  # of the blocks
        self._matrix = _Columns()
        # Each Wishart matrix needs a basis of the vectors that it is applied to. The fakes' can
        # take the Lanczos vectors, and so can the real one if Σ^½ keeps their span: a white bulk.
        self._real_basis = self._basis if len(data.levels) == 1 else _Columns()

    def project(self, depth: int) -> Projection:
        """On the first `depth` blocks of Lanczos vectors."""
        while len(self._ends) < depth + 2:
            self._step()
        size, further = self._ends[depth : depth + 2]
        basis = self._basis.filled[:, :size]
        matrix = self._matrix.filled[:further, :size]
        return Projection.of(matrix, self._y, self._a, self._space.sigma[: len(basis)], basis)

    def _step(self) -> None:
        block = self._basis.filled[:, self._ends[-2] :]
        if block.size:
            scaled = self._space.times_root(block)
            if self._real_basis is not self._basis:
                self._real_basis.extend_to_span(scaled)
            real = self._real.times(scaled, self._real_basis)
            image = self._fake.times(block, self._basis)
            image[: len(real)] += self._space.times_root(real)
            # B is symmetric, so a block's image is orthogonal to all but its neighbours.
            first = self._ends[-3:][0]
            self._basis.extend_to_span(image, first)
            column = self._basis.overlaps(image, first)
            self._matrix.append(np.vstack([np.zeros((first, column.shape[1])), column]))
        self._ends.append(self._basis.count)


class _Space:
    """The coordinates that are open, with the data's variance along each."""

    def __init__(self, draw: Draw, data: Spiked) -> None:
        self.rng, self.sigma = draw.rng, data.levels[0] + data.heights(draw.rho)
        self._levels, self._unused = data.levels, data.multiplicities(draw.d).tolist()

    def times_root(self, vectors: Array) -> Array:
        return np.sqrt(self.sigma[: len(vectors), None]) * vectors

    def gaussians(self, count: int) -> Array:
        """Standard normal vectors. Each opens one coordinate in every level that has room."""
        parts, variances = [self.rng.standard_normal((self.sigma.size, count))], [self.sigma]
        for index, (level, unused) in enumerate(zip(self._levels, self._unused, strict=True)):
            opened = min(count, unused)
            parts.append(_bartlett(self.rng, unused, count)[:opened])
            variances.append(np.full(opened, level))
            self._unused[index] -= opened
        self.sigma = np.concatenate(variances)
        return np.vstack(parts)


class _LazyWishart:
    """Σⱼ ρⱼρⱼᵀ, where ρⱼ is 0 along e₀…eⱼ₋₁, χ(dof − j) along eⱼ, and standard normal beyond."""

    def __init__(self, space: _Space, term: Wishart) -> None:
        self._space, self._term = space, term
        self._factors = _Columns()

    def times(self, vectors: Array, basis: "_Columns") -> Array:
        """In all the coordinates that are then open. `basis` has the eⱼ, and spans `vectors`."""
        left, new = self._term.dof - self._factors.count, basis.filled[:, self._factors.count :]
        count = new.shape[1]
        factors = basis.outside(self._space.gaussians(count))
        factors[: len(new)] += new @ _bartlett(self._space.rng, left, count).T
        factors[:, int(np.clip(left, 0, count)) :] = 0
        self._factors.append(factors)
        return self._factors.filled @ (self._term.weight * self._factors.overlaps(vectors))


def _bartlett(rng: np.random.Generator, dof: float, count: int) -> Array:
    """The R in the QR decomposition of `count` standard normal vectors with `dof` entries."""
    factor = np.triu(rng.standard_normal((count, count)))
    np.fill_diagonal(factor, chi(rng, dof - np.arange(count)))
    return factor


class _Columns:
    """A matrix that grows both ways. Its older columns are 0 in the newer rows."""

    def __init__(self) -> None:
        self._room, self._height, self.count = np.zeros((0, 0), order="F"), 0, 0

    @property
    def filled(self) -> Array:
        return self._room[: self._height, : self.count]

    def append(self, columns: Array) -> None:
        old, (height, width) = self.filled, columns.shape
        self._height, self.count = max(self._height, height), self.count + width
        if self._height > len(self._room) or self.count > self._room.shape[1]:
            self._room = np.zeros((self._height * 3 // 2, self.count * 3 // 2), order="F")
            self._room[: len(old), : old.shape[1]] = old
        self._room[:height, old.shape[1] : self.count] = columns

    def overlaps(self, vectors: Array, first: int = 0) -> Array:
        return self.filled[: len(vectors), first:].T @ vectors[: self._height]

    def outside(self, vectors: Array, first: int = 0) -> Array:
        """For orthonormal columns: what is left of `vectors` beside those from `first` on."""
        rest = np.zeros((max(len(vectors), self._height), vectors.shape[1]))
        rest[: len(vectors)] = vectors
        rest[: self._height] -= self.filled[:, first:] @ self.overlaps(vectors, first)
        return rest

    def extend_to_span(self, vectors: Array, first: int = 0) -> None:
        """With orthonormal columns. `vectors` are orthogonal to those before `first`."""
        left, lengths, _ = np.linalg.svd(self.outside(vectors, first), full_matrices=False)
        # A short remainder has lost digits, so it is made orthogonal once more.
        new = self.outside(left[:, lengths > _ROUNDING * np.linalg.norm(vectors)])
        self.append(np.linalg.qr(new)[0])
