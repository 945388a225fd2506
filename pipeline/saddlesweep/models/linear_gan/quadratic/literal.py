"""A game from its data matrices: the slow route that the samplers are tested and timed against."""

from typing import NamedTuple

import numpy as np

from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic.finite_game import Spectra
from saddlesweep.numerics.arrays import Array


class Data(NamedTuple):
    """Real samples are the rows of `real`; fakes those of outer(latent, w/√d) + fake_noise."""

    teacher: Array  # w*/√d
    real: Array
    latent: Array
    fake_noise: Array


def draw_data(draw: Draw) -> Data:
    d, n, n_fake, rng = draw.d, int(draw.n), int(draw.n_fake), draw.rng
    teacher = np.full(d, d**-0.5)
    real = rng.normal(scale=np.sqrt(draw.eta), size=(n, d))
    real += rng.standard_normal((n, 1)) * teacher[0]
    fake_noise = rng.normal(scale=np.sqrt(draw.eta_fake), size=(n_fake, d))
    return Data(teacher, real, rng.standard_normal(n_fake), fake_noise)


def diagonalise(data: Data) -> Spectra:
    teacher, real, latent, fake_noise = data
    d = teacher.size
    a = latent @ latent / d
    y = latent @ fake_noise / (d * np.sqrt(a))
    beta, vectors = np.linalg.eigh((real.T @ real - fake_noise.T @ fake_noise) / d + np.outer(y, y))
    return Spectra.of_one(beta, y @ vectors, teacher @ vectors, a)
