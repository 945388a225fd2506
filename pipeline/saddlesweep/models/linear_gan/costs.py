"""Rough seconds on one core: what a draw costs, and what each point adds. And rough bytes."""

import numpy as np

from saddlesweep.models.linear_gan.options import TrainOptions
from saddlesweep.models.linear_gan.quadratic import spectrum
from saddlesweep.models.linear_gan.training.sampling import (
    is_lazy,
    krylov_bytes,
    lazy_bytes,
    room_for,
)
from saddlesweep.numerics.arrays import Array, Table

THEORY = 4e-6  # mostly writing the tile
GENERAL_THEORY = 6e-4


def exact(rows: Table) -> tuple[Array, Array]:
    # A solution that sits on the edge of the bulk needs a deep Krylov space.
    on_edge = _on_edge(rows)
    return np.where(on_edge, 0.04, 1e-3), np.where(on_edge, 3e-4, 2e-5)


def stationary(rows: Table) -> tuple[Array, Array]:
    once, each = exact(rows)
    return once + 0.02, each + 3e-4


def train(options: TrainOptions, rows: Table) -> tuple[Array, Array]:
    """The quadratic loss: in a Krylov space, which is deep if the run cycles, or on d values."""
    d, lazy, cycles = rows["d"].astype(float), is_lazy(options.sampler, rows["d"]), _on_edge(rows)
    depth = np.minimum(d, np.where(cycles, 2048, 128))
    once = np.where(lazy, 2e-9 * depth**3 + 5e-3, 1e-10 * d**3 + 5e-8 * d**2)
    steps = np.minimum(options.max_steps, np.where(cycles, 1e5, 2e3))
    return once, 3e-3 + steps * (1e-6 + 6e-9 * np.where(lazy, depth, d))


def train_lazily(options: TrainOptions, rows: Table) -> tuple[Array, Array]:
    """Each point has its own basis, of about 50 directions, and as many again for its tests."""
    lazy, (once, each) = is_lazy(options.sampler, rows["d"]), train_on_data(options, rows)
    passes = _passes(options, min(options.max_steps, 300)) + 400
    return np.where(lazy, 0, once), np.where(lazy, passes * (2e-4 + 3e-8 * _samples(rows)), each)


def train_on_data(options: TrainOptions, rows: Table) -> tuple[Array, Array]:
    """Points share each pass over the data. Adam and mini-batches seldom stop early."""
    d = rows["d"].astype(float)
    numbers = read = rows["alpha"] * (1 + rows["r"]) * d**2
    if not isinstance(options.batch_size, str):
        read = 6 * options.batch_size * d + numbers / 100
    jitters = options.optimizer == "adam" or options.batch_size != "full"
    passes = _passes(options, options.max_steps if jitters else min(options.max_steps, 500))
    return 0.01 + 1e-8 * numbers + 3e-10 * passes * read, passes * (1e-5 + 1e-10 * read)


def exact_bytes(rows: Table) -> Array:
    return np.where(_on_edge(rows), 3e8, 0)


def train_bytes(options: TrainOptions, rows: Table) -> Array:
    d = rows["d"].astype(float)
    return np.where(is_lazy(options.sampler, d), krylov_bytes(np.minimum(d, 2048)), 3 * 8 * d**2)


def data_bytes(options: TrainOptions, rows: Table) -> Array:
    """The data as NumPy draws them, and JAX's padded copy."""
    return 2.5 * 8 * _samples(rows) * rows["d"]


def bytes_of_lazy(options: TrainOptions, rows: Table) -> Array:
    """The most that a draw may grow to. One that comes to rest takes some 150 directions."""
    size = rows["d"].astype(float), _samples(rows), options.precision
    most = lazy_bytes(*size, room_for(*size, options.max_memory))
    return np.where(is_lazy(options.sampler, rows["d"]), most, data_bytes(options, rows))


def _passes(options: TrainOptions, steps: int) -> int:
    return steps * (options.inner_steps + 1 if options.optimizer == "nested" else 2)


def _samples(rows: Table) -> Array:
    return rows["alpha"] * (1 + rows["r"]) * rows["d"].astype(float)


def _on_edge(rows: Table) -> Array:
    """Whether the bulk passes the ridge, with only `q_max` to hold it."""
    constants = spectrum.coefficients(rows)
    passes = spectrum.z(constants, spectrum.t_edge(constants)) > rows["lam"]
    return passes & np.isfinite(rows["q_max"])
