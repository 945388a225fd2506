"""Rough seconds on one core: what a draw costs, and what each point adds. And rough bytes."""

import numpy as np

from saddlesweep.models.linear_gan.options import TrainOptions
from saddlesweep.models.linear_gan.quadratic import spectrum
from saddlesweep.numerics.arrays import Array, Table

THEORY = 4e-6  # mostly writing the tile
GENERAL_THEORY = 1.5e-3


def exact(rows: Table) -> tuple[Array, Array]:
    # A solution that sits on the edge of the bulk needs a deep Krylov space.
    on_edge = _bulk_passes_ridge(rows) & np.isfinite(rows["q_max"])
    return np.where(on_edge, 0.04, 1e-3), np.where(on_edge, 3e-4, 2e-5)


def stationary(rows: Table) -> tuple[Array, Array]:
    once, each = exact(rows)
    return once + 0.02, each + 3e-4


def train(rows: Table) -> tuple[Array, Array]:
    d = rows["d"].astype(float)
    cycles = _bulk_passes_ridge(rows) & np.isfinite(rows["q_max"])
    return 1e-10 * d**3 + 5e-8 * d**2, 1e-3 + np.where(cycles, 1e5, 2e3) * (1e-6 + 6e-9 * d)


def train_on_data(options: TrainOptions, rows: Table) -> tuple[Array, Array]:
    """Points share each pass over the data. Adam and mini-batches seldom stop early."""
    d = rows["d"].astype(float)
    numbers = read = rows["alpha"] * (1 + rows["r"]) * d**2
    if not isinstance(options.batch_size, str):
        read = 6 * options.batch_size * d + numbers / 100
    steps = options.max_steps if options.needs_data else min(options.max_steps, 500)
    passes = steps * (options.inner_steps + 1 if options.optimizer == "nested" else 2)
    return 0.01 + 1e-8 * numbers + 3e-10 * passes * read, passes * (1e-5 + 1e-10 * read)


def exact_bytes(rows: Table) -> Array:
    return np.where(_bulk_passes_ridge(rows) & np.isfinite(rows["q_max"]), 3e8, 0)


def train_bytes(rows: Table) -> Array:
    return 3 * 8 * rows["d"].astype(float) ** 2


def data_bytes(rows: Table) -> Array:
    """The data as NumPy draws them, and JAX's padded copy."""
    return 2.5 * 8 * rows["alpha"] * (1 + rows["r"]) * rows["d"].astype(float) ** 2


def _bulk_passes_ridge(rows: Table) -> Array:
    constants = spectrum.coefficients(rows)
    return spectrum.z(constants, spectrum.t_edge(constants)) > rows["lam"]
