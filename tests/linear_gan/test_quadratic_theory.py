import mpmath as mp
import numpy as np
import pandas as pd
import pytest

from saddlesweep import linear_gan
from saddlesweep.models.linear_gan import model, paper
from saddlesweep.models.linear_gan.phases import BRANCHES, ORDER_PARAMETERS, Phase
from saddlesweep.models.linear_gan.quadratic import theory
from saddlesweep.models.linear_gan.quadratic.stationarity import residual
from support import REFERENCE, log_uniform, names, take_row

NAMES = ["alpha", "r", "eta", "eta_fake", "lam", "lam_gen", "q_max"]


def random_points(seed, count):
    rng = np.random.default_rng(seed)
    alpha = log_uniform(rng, 1e-2, 1e8, count)
    return {
        "alpha": alpha,
        "r": log_uniform(rng, 0.05, 5, count),
        "eta": log_uniform(rng, 0.05, 5, count),
        "eta_fake": log_uniform(rng, 0.05, 5, count),
        "lam": (1 + alpha) * log_uniform(rng, 1e-3, 5, count) * (rng.random(count) > 0.1),
        "lam_gen": log_uniform(rng, 0.1, 10, count),
        "q_max": np.where(
            rng.random(count) < 0.5, np.inf, log_uniform(rng, 1e-2, 1e2, count) / alpha
        ),
    }


def test_every_reference_row():
    for _, row in pd.read_csv(REFERENCE / "quadratic.csv").iterrows():
        result = linear_gan.theory(**row[NAMES])
        assert names(result.phase) == row.phase
        for column, expected in row.drop([*NAMES, "phase"]).items():
            branch, _, name = column.partition("_")
            found = result[f"branch_{name}"].sel(branch=branch) if name else result[column]
            assert found.item() == pytest.approx(expected, rel=1e-9, abs=1e-9, nan_ok=True), column


def free_energy_terms(p, level, q, chi, m, b, q_hat, chi_hat, m_hat, b_hat):
    """The paper's Eq. 27, term by term."""
    return [
        q * q_hat / 2,
        -chi * chi_hat / 2,
        -m * m_hat,
        -b * b_hat,
        p["lam_gen"] * (m_hat**2 + chi_hat) / (b_hat**2 + (q_hat + level) * p["lam_gen"]) / 2,
        -p["alpha"] * (p["eta"] * q + m**2) / (p["eta"] * chi - 1) / 2,
        -p["r"] * p["alpha"] * (p["eta_fake"] * q + b**2) / (p["eta_fake"] * chi + 1) / 2,
    ]


@mp.workdps(80)
def worst_derivative(point, level, order):
    """The largest ∂f, each relative to its largest term; and f."""
    point = {name: mp.mpf(value) for name, value in point.items()}
    order, level, worst = [mp.mpf(value) for value in order], mp.mpf(level), 0
    for index in range(8):
        step = mp.mpf("1e-30") * (abs(order[index]) or 1)
        up, down = (
            free_energy_terms(point, level, *order[:index], order[index] + h, *order[index + 1 :])
            for h in (step, -step)
        )
        slopes = [high - low for high, low in zip(up, down, strict=True)]
        worst = max(worst, abs(sum(slopes)) / (max(map(abs, slopes)) or 1))
    return float(worst), float(sum(free_energy_terms(point, level, *order)))


@pytest.mark.parametrize("branch", BRANCHES)
def test_each_branch_is_stationary_in_the_free_energy(branch):
    points = random_points(0, 1000)
    result = theory.solve(points)
    on_branch = {k: v[BRANCHES.index(branch)] for k, v in result.items() if v.ndim == 2}
    present = np.flatnonzero(np.isfinite(on_branch["branch_q"]))
    assert points["alpha"][present].min() < 0.1
    assert points["alpha"][present].max() > 1e7
    for index in present:
        point, found = take_row(points, index), take_row(on_branch, index)
        order = [found[f"branch_{name}"] for name in ORDER_PARAMETERS]
        worst, f = worst_derivative(point, found["branch_level"], order)
        assert worst < 1e-9, point
        lift = found["branch_level"] - point["lam"]
        value = f + (point["q_max"] * lift / 2 if lift else 0)
        assert found["branch_value"] == pytest.approx(value, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("name", ORDER_PARAMETERS)
def test_the_residual_sees_an_error_in_each_order_parameter(name):
    point = {
        n: np.array([v]) for n, v in zip(NAMES, [10, 0.5, 0.5, 0.7, 8, 2, np.inf], strict=True)
    }
    result = theory.solve(point)
    order = {n: result[f"branch_{n}"][0] for n in ORDER_PARAMETERS}
    assert residual(point, order, point["lam"]) < 1e-14
    assert residual(point, order | {name: order[name] * (1 + 1e-6)}, point["lam"]) > 1e-7


def test_properties_of_random_points():
    points = random_points(1, 100_000)
    result = theory.solve(points)
    phase = result["phase"]
    assert {*phase} == {Phase.learning, Phase.marginal, Phase.no_learning, Phase.unbounded}
    assert result["residual"].max() < 1e-10
    assert np.array_equal(np.isnan(result["eps"]), phase == Phase.unbounded)
    on_a_branch = (phase == Phase.learning) | (phase == Phase.no_learning)
    assert np.array_equal(result["branch_stable"].sum(axis=0), on_a_branch)
    assert not (result["overlap"] ** 2 > result["norm2"]).any()
    assert not (result["q"] > points["q_max"]).any()
    assert not (result["outlier"] < result["edge"]).any()
    assert (result["overlap"][(phase == Phase.learning) | (phase == Phase.marginal)] > 0).all()


def test_the_whole_allowed_range_is_solved():
    rng = np.random.default_rng(2)
    points = {p.name: log_uniform(rng, p.low, p.high, 100_000) for p in model.parameters}
    result = theory.solve(points)
    assert np.isfinite(result["eps"]).all()
    assert result["residual"].max() < 1e-10


def test_a_ridge_exactly_on_a_boundary():
    at = linear_gan.theory(alpha=10, r=0.5)
    result = linear_gan.theory(alpha=10, r=0.5, lam=[at.edge.item(), at.outlier.item()])
    assert list(names(result.phase)) == ["learning", "no_learning"]
    assert result.residual.max() < 1e-12


def test_where_the_outlier_leaves_the_bulk_nothing_is_nan():
    alpha = 1.3
    r = (1 - 1 / alpha) * (alpha + 2) ** 2 / alpha
    result = linear_gan.theory(alpha=alpha, r=r * (1 + np.linspace(-1e-7, 1e-7, 999)), q_max=9)
    assert {*names(result.phase)} == {"marginal", "no_learning"}
    np.testing.assert_allclose(result.eps, 1, atol=1e-6)


@pytest.mark.parametrize("r", [0.1, 0.25, 0.5, 0.75, 0.9])
def test_the_noise_branch_meets_the_papers_asymptote(r):
    alpha = np.array([1e6, 1e7, 1e8])
    error = linear_gan.theory(alpha=alpha, r=r).branch_eps_norm.sel(branch="noise").values
    scaled_remainder = alpha * (error - paper.asymptote(alpha, r))
    # A wrong α^−½ term would make this grow tenfold.
    np.testing.assert_allclose(scaled_remainder, 8 if r == 0.5 else scaled_remainder[-1], rtol=0.03)


@pytest.mark.parametrize("q_max", [1, np.inf])
def test_the_games_error_at_infinite_alpha(q_max):
    r = np.array([0.2, 0.5, 0.9, 1.1, 1.5, 1.9, 2.2])
    eps = linear_gan.theory(alpha=1e12, r=r, q_max=q_max).eps
    np.testing.assert_allclose(eps, paper.limit_of_eps(r, np.isfinite(q_max)), atol=1e-4)
