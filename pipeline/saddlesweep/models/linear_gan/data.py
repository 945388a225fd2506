"""A game's data matrices."""

from typing import NamedTuple

import numpy as np

from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.numerics.arrays import Array, slices


class Data(NamedTuple):
    """Real samples are the rows of `real`; fakes those of outer(latent, w/√d) + fake_noise."""

    teacher: Array  # w*/√d
    real: Array
    latent: Array
    fake_noise: Array


def draw_data(draw: Draw, real: Array | None = None, fake_noise: Array | None = None) -> Data:
    """The matrices go into the first rows of `real` and `fake_noise`, if those are given."""
    d, n, n_fake, rng = draw.d, int(draw.n), int(draw.n_fake), draw.rng
    teacher = np.full(d, d**-0.5)
    real = _normal_rows(rng, draw.eta, np.empty((n, d)) if real is None else real[:n])
    real += rng.standard_normal((n, 1)) * (np.sqrt(draw.rho) * teacher[0])
    noise = np.empty((n_fake, d)) if fake_noise is None else fake_noise[:n_fake]
    noise = _normal_rows(rng, draw.eta_fake, noise)
    return Data(teacher, real, rng.standard_normal(n_fake), noise)


def _normal_rows(rng: np.random.Generator, variance: float, out: Array) -> Array:
    # Drawn in float64, so that every precision has the same data.
    for rows in slices(len(out), 64):
        out[rows] = np.sqrt(variance) * rng.standard_normal(out[rows].shape)
    return out
