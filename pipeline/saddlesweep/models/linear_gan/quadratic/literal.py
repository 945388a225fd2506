"""The slow route from the data to a game's spectrum, which the samplers are tested against."""

import numpy as np

from saddlesweep.models.linear_gan.data import Data
from saddlesweep.models.linear_gan.quadratic.finite_game import Spectra


def diagonalise(data: Data) -> Spectra:
    teacher, real, latent, fake_noise = data
    d = teacher.size
    a = latent @ latent / d
    y = latent @ fake_noise / (d * np.sqrt(a))
    beta, vectors = np.linalg.eigh((real.T @ real - fake_noise.T @ fake_noise) / d + np.outer(y, y))
    return Spectra.of_one(beta, y @ vectors, teacher @ vectors, a)
