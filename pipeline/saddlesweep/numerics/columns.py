"""A tall matrix that grows by a column at a time, held by NumPy or on a JAX device."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.memory import NoRoomError, free_bytes

_BLOCK = 16  # columns; growing never copies the earlier blocks
# A new block must leave room for this many more, for work arrays and for other processes.
_SPARE_BLOCKS = 2


class Columns:
    """Long vectors are arrays of `xp`, which is numpy or jax.numpy. Short ones are NumPy's."""

    def __init__(self, xp: Any, height: int, dtype: type) -> None:
        self._xp, self._height, self._dtype = xp, height, dtype
        self._blocks: list[Any] = []
        self.count = 0

    def append(self, column: Any) -> None:
        index, place = divmod(self.count, _BLOCK)
        if index == len(self._blocks):
            if (1 + _SPARE_BLOCKS) * _BLOCK * column.nbytes > _free_bytes(column):
                raise NoRoomError
            self._blocks.append(self._xp.empty((_BLOCK, self._height), self._dtype))
        if self._xp is np:
            self._blocks[index][place] = column
        else:
            self._blocks[index] = self._blocks[index].at[place].set(column)
        self.count += 1

    def keep(self, count: int) -> None:
        """Drop all but the first `count` columns."""
        self.count = count
        del self._blocks[-(-count // _BLOCK) :]

    def combine(self, weights: Array) -> Any:
        """The matrix times the first `count` weights."""
        weights, total = weights.astype(self._dtype), self._xp.zeros(self._height, self._dtype)
        for first, block in self._filled():
            total += weights[first : first + len(block)] @ block
        return total

    def overlaps(self, vector: Any) -> Array:
        """The transposed matrix times `vector`, in float64."""
        parts = [block @ vector for _, block in self._filled()]
        return np.concatenate([np.zeros(0), *parts])

    def _filled(self) -> Iterator[tuple[int, Any]]:
        for index, block in enumerate(self._blocks):
            yield index * _BLOCK, block[: self.count - index * _BLOCK]


def _free_bytes(like: Any) -> float:
    if isinstance(like, np.ndarray) or like.device.platform == "cpu":
        return free_bytes()
    stats = like.device.memory_stats()
    return stats["bytes_limit"] - stats["bytes_in_use"]
