"""Which way a game is drawn, and what that costs."""

from typing import Any

import numpy as np

from saddlesweep.models.low_rank_gan.data.covariance import Finite, Spiked
from saddlesweep.numerics.arrays import Array, Points

MAX_WHOLE = 10_000  # the largest d of a game that is drawn whole
MAX_LEVELS = 16  # of a bulk that is drawn lazily
MAX_DEPTH = 256  # blocks of Lanczos vectors
_MAX_LAZY_BYTES = 4e9
# Below this many dimensions for each level, a lazy draw would open them all.
_LEAST_FOR_A_LEVEL = 200


def is_lazy(data: Spiked | Finite, d: Any) -> Any:
    if not isinstance(data, Spiked) or len(data.levels) > MAX_LEVELS:
        return np.zeros_like(d, dtype=bool)
    return d >= _LEAST_FOR_A_LEVEL * len(data.levels)


def deepest(data: Any, rank: Any) -> Any:
    """The depth at which a lazy draw gives up."""
    return np.clip(np.sqrt(_MAX_LAZY_BYTES / _lazy_bytes(data, rank, 1)), 12, MAX_DEPTH)


def seconds(p: Points) -> tuple[Array, Array]:
    """For a draw, and for each point on it. Only a level at the bulk's edge needs much depth."""
    d, lazily = np.asarray(p.d, dtype=float), is_lazy(p.data, p.d)
    size = np.where(lazily, 30 * (p.data.modes + p.rank), d)
    searches = (p.starts + 2) * np.where(np.isinf(p.q_max), 1, 4)
    return 0.005 + 3e-10 * size**3 + 1e-7 * size**2, searches * (2e-3 + 4e-6 * size * p.rank)


def bytes_needed(p: Points) -> Array:
    whole = 48 * np.square(p.d, dtype=float)
    if isinstance(p.data, Spiked):
        lazy = _lazy_bytes(p.data, p.rank, deepest(p.data, p.rank))
        return np.where(is_lazy(p.data, p.d), np.minimum(lazy, 4 * whole), whole)
    return whole + (8 * p.data.sample.size * p.data.sample.mean.size if p.data.sample else 0)


def _lazy_bytes(data: Spiked, rank: Any, depth: Any) -> Any:
    """Five matrices with 2·levels coordinates a vector, B's projections, and room to grow."""
    return 8 * (20 * len(data.levels) + 8) * np.square((data.modes + rank) * depth, dtype=float)
