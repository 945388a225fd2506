"""What is measured of a generator. Its columns are not: only terms of order d^−½ fix them."""

import numpy as np

from saddlesweep.models.low_rank_gan.data.covariance import Finite, Spiked
from saddlesweep.models.low_rank_gan.filling import covariance_gain
from saddlesweep.models.low_rank_gan.finite.draws import Draw
from saddlesweep.numerics.arrays import Array, Table


def observe(u: Array, sigma: Array, draw: Draw, data: Spiked | Finite) -> Table:
    """`u` is along the data's eigenvectors, whose variances are `sigma`. The modes come first."""
    modes = data.modes
    vectors, lengths, _ = np.linalg.svd(u, full_matrices=False)
    norm2, shares = lengths**2, vectors**2
    variance = sigma @ shares
    found = {"norm2": norm2.sum(), "cov_gain": covariance_gain(norm2, variance, draw.eta_fake)}

    count = min(modes, norm2.size)
    norm2, theta, shares = norm2[:count], sigma[:count], shares[:modes, :count]
    # Spare columns pick up noise. A mode counts where it stands out of that of n samples.
    noise = theta * np.sqrt(draw.n) / draw.n_fake
    is_learned = norm2 * shares.sum(axis=0) > noise
    # Tied modes share one eigenspace. Only noise lifts a part of it above the rest.
    is_tied = sigma[:modes, None] == theta
    is_learned = is_tied[:count][is_learned].sum(axis=0) == is_tied.sum(axis=0)
    cos2 = np.sum(shares, axis=0, where=is_tied)
    vectors = vectors[:, :count] * np.copysign(1, vectors.diagonal()[:count])
    return found | {
        "modes_learned": is_learned.sum(),
        "mode_norm2": _along_modes(norm2, modes, 0),
        "mode_cos2": _along_modes(np.where(is_learned, cos2, np.nan), modes),
        "mode_variance": _along_modes(np.where(is_learned, variance[:count], np.nan), modes),
        "directions": _along_modes(np.where(is_learned, vectors, np.nan).T, modes),
    }


def _along_modes(values: Array, modes: int, blank: float = np.nan) -> Array:
    return np.concatenate([values, np.full((modes - len(values), *values.shape[1:]), blank)])
