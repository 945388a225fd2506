import numpy as np
import pytest

from saddlesweep import analysis, linear_gan

RATIOS = {"linear": [0.05, 2.5], "num": 50}


def test_the_three_readings_at_large_alpha():
    alpha = np.array([1e7, 1e8])
    best = analysis.best_ratio(linear_gan.theory(alpha=alpha, r=RATIOS))
    shift = 2 * np.sqrt(2 / alpha)
    np.testing.assert_allclose(best.r_best.sel(reading="paper"), 0.5, atol=1e-3)
    for reading, sign, constant in [("game", 1, 12), ("bounded", -1, 4)]:
        one = best.sel(reading=reading)
        np.testing.assert_allclose((one.r_best - 1) / shift, sign, atol=0.01)
        np.testing.assert_allclose(one.error * alpha, constant, rtol=0.01)
        np.testing.assert_allclose(one.exponent, 1, atol=0.01)
    assert not best.at_end.any()


def test_a_fine_scan_finds_nothing_better():
    grid = {"alpha": [8, 30, 300], "eta": [0.3, 1], "lam": [1, 6], "q_max": [2, np.inf]}
    best = analysis.best_ratio(linear_gan.theory(**grid, r=RATIOS))
    scan = linear_gan.theory(**grid, r=RATIOS | {"num": 9000}).eps.min("r")
    for reading in ("game", "bounded"):
        one = best.sel(reading=reading)
        excess = scan.sel(q_max=one.q_max) - one.error
        assert ((excess > -1e-12) & (excess < 1e-3)).all()


def test_a_best_ratio_beyond_the_axis_and_none_at_all():
    best = analysis.best_ratio(linear_gan.theory(alpha=100, r=[1.5, 1.8], lam=[1, 1000]))
    game = best.sel(reading="game")
    np.testing.assert_equal(game.r_best.values, [1.5, np.nan])
    assert game.at_end.values.tolist() == [True, False]


def test_the_papers_exponent_at_half():
    error = linear_gan.theory(alpha=[1e6, 1e7], r=0.5).branch_eps_norm.sel(branch="noise")
    np.testing.assert_allclose(analysis.learning_exponent(error), 1, atol=0.01)


def test_pca_against_simulation():
    rng, d, alpha, eta, errors = np.random.default_rng(0), 300, 4, 0.7, []
    for _ in range(12):
        data = np.sqrt(eta) * rng.standard_normal((alpha * d, d))
        data[:, 0] += rng.standard_normal(alpha * d)
        errors.append(2 - 2 * abs(np.linalg.eigh(data.T @ data)[1][0, -1]))
    theory = analysis.pca_error(linear_gan.theory(alpha=alpha, r=1, eta=eta)).item()
    assert np.mean(errors) == pytest.approx(theory, abs=4 * np.std(errors) / np.sqrt(12))


def test_a_window_of_learning_narrower_than_the_scan_is_found():
    grid = {"alpha": {"log": [0.5, 1000], "num": 60}, "eta": [0.5, 1], "lam": [0.1, 1, 3, 10]}
    best = analysis.best_ratio(linear_gan.theory(**grid, r=[0.01, 100])).sel(reading="game")
    scan = linear_gan.theory(**grid, r={"log": [0.01, 100], "num": 1500}).eps.min("r")
    assert (best.error.fillna(1) <= scan.fillna(1).clip(max=1) + 1e-7).all()
