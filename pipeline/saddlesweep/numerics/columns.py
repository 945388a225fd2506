"""A tall matrix that grows by a column at a time, held by NumPy or on a JAX device."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs

from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.memory import NoRoomError, free_bytes

# Columns are held in blocks, so that growing never copies the earlier ones.
_LEAST_WIDTH, _MOST_WIDTH = 16, 128
# NumPy asks for huge pages for an array of this size, which are much quicker to fill.
_BLOCK_BYTES = 2**24
# A new block must leave room for this many more, for work arrays and for other processes.
_SPARE_BLOCKS = 2


class Columns:
    """Long vectors are arrays of `xp`, which is numpy or jax.numpy. Short ones are NumPy's."""

    def __init__(self, xp: Any, height: int, dtype: type) -> None:
        self._xp, self._height, self._dtype = xp, height, dtype
        self._blocks: list[Any] = []
        # JAX copies a block to set one column of it.
        wanted = _BLOCK_BYTES // (height * np.dtype(dtype).itemsize) if xp is np else 0
        self._width = min(max(wanted, _LEAST_WIDTH), _MOST_WIDTH)
        self._gemv = get_blas_funcs("gemv", dtype=dtype)
        self.count = 0

    def append(self, column: Any) -> None:
        index, place = divmod(self.count, self._width)
        if index == len(self._blocks):
            if (1 + _SPARE_BLOCKS) * self._width * column.nbytes > _free_bytes(column):
                raise NoRoomError
            self._blocks.append(self._xp.empty((self._width, self._height), self._dtype))
        if self._xp is np:
            self._blocks[index][place] = column
        else:
            self._blocks[index] = self._blocks[index].at[place].set(column)
        self.count += 1

    def keep(self, count: int) -> None:
        """Drop all but the first `count` columns."""
        self.count = count
        del self._blocks[-(-count // self._width) :]

    def combine(self, weights: Array, onto: Any = None) -> Any:
        """The matrix times the first `count` weights, plus `onto`, which this may overwrite."""
        weights = weights.astype(self._dtype)
        total = self._xp.zeros(self._height, self._dtype) if onto is None else onto
        for first, block in self._filled():
            part = weights[first : first + len(block)]
            if self._xp is np:
                # In place: the system would clear fresh pages for each long temporary array.
                total = self._gemv(1.0, block.T, part, beta=1.0, y=total, overwrite_y=True)
            else:
                total += part @ block
        return total

    def overlaps(self, vector: Any) -> Array:
        """The transposed matrix times `vector`, in float64."""
        parts = [block @ vector for _, block in self._filled()]
        return np.concatenate([np.zeros(0), *parts])

    def _filled(self) -> Iterator[tuple[int, Any]]:
        for index, block in enumerate(self._blocks):
            yield index * self._width, block[: self.count - index * self._width]


def _free_bytes(like: Any) -> float:
    if isinstance(like, np.ndarray) or like.device.platform == "cpu":
        return free_bytes()
    stats = like.device.memory_stats()
    return stats["bytes_limit"] - stats["bytes_in_use"]
