import numpy as np
import pytest

from saddlesweep.numerics.lanczos import top_eigenvalues


@pytest.mark.parametrize("d", [2, 5, 300])
def test_top_eigenvalues_fall_on_the_right_side_of_a_close_threshold(d):
    rng = np.random.default_rng(d)
    matrices = rng.normal(size=(12, d, d))
    matrices = (matrices + matrices.mT) / np.sqrt(2 * d) - 3 * np.eye(d)
    exact = np.linalg.eigvalsh(matrices)[:, -1]
    threshold, wanted = exact + rng.choice([-1e-4, 1e-4], 12), np.arange(12) > 0
    top, settled = top_eigenvalues(
        lambda x: np.matvec(matrices, x),
        rng.normal(size=(12, d)),
        threshold,
        np.full(12, 1e-3),
        wanted,
    )
    assert (settled == wanted).all()
    assert ((top > threshold) == (exact > threshold))[wanted].all()
    np.testing.assert_allclose(top[wanted], exact[wanted], atol=1e-3)
