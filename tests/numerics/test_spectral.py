import numpy as np
import pytest

from saddlesweep.numerics.spectral import spectral_measure


@pytest.mark.parametrize("rank", [1, 20, 200])
def test_the_measure_has_the_matrixs_own_resolvent(rank):
    rng = np.random.default_rng(0)
    for d in (2, 3, 50, 120):
        real, fake = rng.standard_normal((2, d, rank))
        real[0] *= 3
        matrix = real @ real.T - fake @ fake.T
        values, sizes = spectral_measure(np.tril(matrix))
        np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix), atol=1e-10)
        for z in rng.choice(values, 5) + 1j:
            corner = np.linalg.inv(matrix - z * np.eye(d))[0, 0]
            assert np.sum(sizes**2 / (values - z)) == pytest.approx(corner, abs=1e-11)
