"""Games with all their d dimensions, on Gaussian draws or on the rows of a table."""

import numpy as np

from saddlesweep.models.low_rank_gan.data.covariance import Finite, Spiked, scatter_in_eigenbasis
from saddlesweep.models.low_rank_gan.finite.draws import Draw, Projection
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.wishart import Wishart, dense_sum


def gaussian_game(draw: Draw, data: Spiked | Finite) -> Projection:
    sigma = data.eigenvalues_at(draw.d, draw.rho)
    real = dense_sum(draw.rng, draw.d, [Wishart(draw.n, 1 / draw.d)])
    real *= np.sqrt(sigma)
    real *= np.sqrt(sigma)[:, None]
    return _against_fakes(draw, real, sigma)


def game_on_rows(draw: Draw, data: Finite) -> Projection:
    assert data.sample
    real = scatter_in_eigenbasis(data.sample, int(draw.n), draw.rng) / draw.d
    return _against_fakes(draw, real, data.eigenvalues)


def _against_fakes(draw: Draw, real: Array, sigma: Array) -> Projection:
    real += dense_sum(draw.rng, draw.d, [draw.fake_noise])
    y = draw.y_scale * draw.rng.standard_normal((draw.d, draw.rank))
    return Projection.of(real, y, draw.latent_eigenvalues(), sigma)
