"""A Gaussian matrix that is drawn only along the directions in which it is used.

The N × d matrix is diag(σ)G + c e₁ᵀ, with G standard normal. Its first k columns, Y, are held in a
basis e₁ … e_k that is chosen along the way, beside orthonormal columns U for which GᵀU lies in the
span of that basis. Given these, the rest of G is still standard normal, but for its part along U.
So for a unit r ⟂ U, what Gᵀr has outside the basis is χ(d − k) times a new direction, and G's
column along that is χr + (I − UUᵀ − rrᵀ)g. The law is exact whatever decides when to look.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.columns import Columns
from saddlesweep.numerics.memory import NoRoomError
from saddlesweep.numerics.wishart import chi

# In units of the precision's ε, and relative: a residual this small is rounding.
_ROUNDING = 4


class LazyGaussian:
    """Vectors of length d are held as `room` + 1 coordinates, of which `rank` are in use.

    `room` is the most directions that may be drawn. If it is d, the matrix is completed at half
    that, where Y and U weigh as much as all of it. The last coordinate is spare, see `sketch`.
    """

    def __init__(
        self, xp: Any, rng: np.random.Generator, d: int, scales: Array, room: int, dtype: type
    ) -> None:
        self._xp, self._rng, self._d, self._room, self._dtype = xp, rng, d, room, dtype
        self._scales, self._eps = xp.asarray(scales, dtype), float(np.finfo(dtype).eps)
        self._columns, self._basis = (Columns(xp, scales.size, dtype) for _ in range(2))
        # A recent σ∘f that lies in the span of U. Differences from it keep their digits.
        self._anchor: Any = 0

    @property
    def rank(self) -> int:
        return self._columns.count

    def draw_column(self, mean: Array | float = 0.0) -> None:
        """Add a direction that the matrix has had no say in."""
        self._columns.append(self._scales * self._noise() + self._xp.asarray(mean, self._dtype))

    def vector(self, *coordinates: float) -> Array:
        return np.pad(coordinates, (0, self._room + 1 - len(coordinates)))

    def times(self, x: Array, onto: Any = None) -> Any:
        """The matrix times x, plus `onto`, which this may overwrite."""
        return self._columns.combine(x, onto)

    def transposed(self, f: Any, allowed: Callable[[Array], float] | None = None) -> Array:
        """The transposed matrix times f, less a part no longer than `allowed(what is known)`."""
        image, rank = self._known(f), self.rank
        limit = 0.0 if allowed is None else allowed(image)
        if self._is_exhausted() or (limit > 0 and not self._unseen(f) > limit):
            return image
        image[rank] = self._reveal(self._scales * f, limit)
        if self._room == self._d and self._d <= 2 * self.rank:
            self.complete()
            return self._known(f)
        return image

    def sketch(self, f: Any) -> Array:
        """As `transposed`, but draws nothing: the size of what is unseen is the last coordinate."""
        image = self._known(f)
        image[-1] = 0 if self._is_exhausted() else self._unseen(f)
        return image

    def complete(self) -> None:
        while self.rank < self._d:
            self.draw_column()
        self._basis.keep(0)

    def forget(self, rank: int) -> None:
        """Go back to when there were `rank` directions, unless the matrix is whole by now."""
        if self.rank < self._d:
            self._basis.keep(self._basis.count - (self.rank - rank))
            self._columns.keep(rank)
            self._anchor = 0

    def _known(self, f: Any) -> Array:
        image = np.zeros(self._room + 1)
        image[: self.rank] = self._columns.overlaps(f)
        return image

    def _is_exhausted(self) -> bool:
        return self.rank == self._d or self._basis.count == self._scales.size

    def _unseen(self, f: Any) -> float:
        """In one pass over U. Where the difference has lost its digits, this errs upwards."""
        change = self._scales * f - self._anchor
        inside, whole = self._basis.overlaps(change), float(change @ change)
        outside = max(whole - inside @ inside, 0) + _ROUNDING * self._eps * whole
        return np.sqrt(outside * (self._d - self.rank))

    def _reveal(self, target: Any, limit: float) -> float:
        """The coordinate that Gᵀ`target` gains, or 0 if it is not worth a direction."""
        residual = self._outside_basis(target.copy())
        size, whole = _length(residual), _length(target)
        # Where most has cancelled, once is not enough: U would drift from orthogonality.
        if 2 * size**2 < whole**2:
            residual = self._outside_basis(residual)
            size = _length(residual)
        if not size > max(_ROUNDING * self._eps * whole, limit / np.sqrt(self._d - self.rank)):
            self._anchor = target - residual
            return 0.0
        if self.rank == self._room:
            raise NoRoomError
        self._anchor = target
        residual /= size
        self._basis.append(residual)
        length, column = self._column_along(residual)
        column *= self._scales
        self._columns.append(column)
        return size * length

    def _column_along(self, direction: Any) -> tuple[float, Any]:
        """The length of Gᵀ`direction` outside the basis, and G's column that way."""
        length = float(chi(self._rng, self._d - self.rank))
        column = self._noise()
        column += length * direction
        return length, column

    def _noise(self) -> Any:
        # Drawn by NumPy in float64, so that every device and precision has the same numbers.
        normal = self._rng.standard_normal(self._scales.size)
        return self._outside_basis(self._xp.asarray(normal, self._dtype))

    def _outside_basis(self, x: Any) -> Any:
        """This may overwrite `x`."""
        return self._basis.combine(-self._basis.overlaps(x), onto=x)


def _length(x: Any) -> float:
    return float(x @ x) ** 0.5
