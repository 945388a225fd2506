"""The data of large draws, which JAX makes."""

import numpy as np
import pytest
from scipy import stats

from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.training import matrices
from saddlesweep.models.linear_gan.training.game import Layout
from saddlesweep.numerics.devices import computing_on, find_device

D, N, N_FAKE, ETA, ETA_FAKE = 30, 20_001, 9_001, 0.5, 2.0
IN_BLOCKS, WHOLE = Layout((1,), 2**14, None), Layout((1,), None, 1e9)
RHO = 3.0


@pytest.fixture(autouse=True)
def every_draw_is_large(monkeypatch):
    monkeypatch.setattr(matrices, "LARGE", 0)


def drawn(layout, dtype=np.float64):
    draw = Draw(D, N, N_FAKE, ETA, ETA_FAKE, np.random.default_rng(0), RHO)
    with computing_on(find_device("cpu")):
        data = matrices.draw_matrices(draw, layout, dtype)
    real, noise, latent = (matrices.flat(np.asarray(data[x])) for x in ("real", "noise", "latent"))
    assert real.dtype == noise.dtype == latent.dtype == dtype
    assert not any(spare.any() for spare in (real[N:], noise[N_FAKE:], latent[N_FAKE:]))
    return real[:N], noise[:N_FAKE], latent[:N_FAKE]


def test_every_layout_and_precision_has_the_same_data():
    for blocks, whole, single in zip(
        drawn(IN_BLOCKS), drawn(WHOLE), drawn(IN_BLOCKS, np.float32), strict=True
    ):
        np.testing.assert_allclose(blocks, whole, rtol=0, atol=1e-14)
        np.testing.assert_allclose(blocks, single, rtol=0, atol=1e-6)


def test_the_data_are_independent_samples_of_the_spiked_law():
    real, noise, latent = drawn(IN_BLOCKS)
    white = real @ np.linalg.inv(np.linalg.cholesky(ETA * np.eye(D) + RHO / D)).T
    assert stats.kstest(white.ravel(), "norm").pvalue > 1e-4
    # Side by side, and beside the next samples and the next block's, all columns are uncorrelated.
    shifted = [white[shift : N_FAKE + shift] for shift in (0, 1, 64)]
    columns = np.hstack([*shifted, noise / ETA_FAKE**0.5, latent[:, None]])
    spectrum = np.linalg.eigvalsh(columns.T @ columns / N_FAKE)
    assert np.abs(spectrum**0.5 - 1).max() < 1.2 * (spectrum.size / N_FAKE) ** 0.5
