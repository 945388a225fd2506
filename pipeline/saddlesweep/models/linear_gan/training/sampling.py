"""Which rows are drawn lazily, and how many directions such a draw has room for."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from saddlesweep.numerics.arrays import Array, Table, join, take

# Below this d, a whole draw is as quick.
LEAST_LAZY = 200
# Besides the directions: this many arrays with a float64 for each sample.
_WORK_ARRAYS = 16


def is_lazy(sampler: str, d: Array) -> Array:
    return (sampler == "lazy") | ((sampler == "auto") & (d >= LEAST_LAZY))


def by_size(
    rows: Table, options: Mapping[str, Any], whole: Callable[..., Table], lazy: Callable[..., Table]
) -> Table:
    chosen = is_lazy(options["sampler"], rows["d"])
    parts = [(whole, np.flatnonzero(~chosen)), (lazy, np.flatnonzero(chosen))]
    result = join([solve(take(rows, part), **options) for solve, part in parts if part.size])
    order = np.argsort(np.concatenate([part for _, part in parts]))
    return {name: column[..., order] for name, column in result.items()}


def room_for(d: Array | int, samples: Array | float, precision: str, max_memory: float) -> Array:
    """The most directions of a lazy draw within `max_memory` GB: d if it may be completed.

    A direction takes two columns. Completion keeps d/2 of U beside all d of the data. There are
    never more directions than samples, besides the teacher and the start.
    """
    columns = (1e9 * max_memory / samples - 8 * _WORK_ARRAYS) / np.dtype(precision).itemsize
    most = np.minimum(np.minimum(columns // 2, samples + 3), d - 1)
    return np.where((columns >= 1.5 * d) & (samples + 3 >= d / 2), d, most)


def lazy_bytes(
    d: Array | int, samples: Array | int, precision: str, directions: Array | float
) -> Any:
    """What a lazy draw takes when it has used all its `directions`."""
    columns = np.where(directions >= d, 1.5 * d, 2 * directions)
    return samples * (columns * np.dtype(precision).itemsize + 8 * _WORK_ARRAYS)


def krylov_bytes(depth: Array | int) -> Any:
    """What drawing and diagonalising a Krylov space of the quadratic game takes."""
    return 100 * depth**2
