"""Multiplying λ̃ and q_max by c multiplies q and the value by c, and changes nothing else."""

import mpmath
import numpy as np
import pytest

from saddlesweep import analysis, linear_gan
from saddlesweep.models.linear_gan.phases import OBSERVABLES
from saddlesweep.models.linear_gan.quadratic import theory
from support import log_uniform, names

FACTORS = [1e-9, 1e-4, 1e5, 1e10]


def assert_scaled(scaled, plain, factor):
    for name, values in plain.items():
        name_on_solution = name.removeprefix("branch_")
        if name_on_solution in (*OBSERVABLES, "eps_norm"):
            power = name_on_solution in ("q", "value")
            np.testing.assert_allclose(scaled[name], values * factor**power, 1e-8, err_msg=name)
        elif name_on_solution in ("phase", "status", "depth"):
            np.testing.assert_array_equal(scaled[name], values, err_msg=name)


@pytest.mark.parametrize("factor", FACTORS)
def test_the_theory(factor):
    rng = np.random.default_rng(0)
    ranges = {"alpha": (0.1, 1e8), "r": (0.01, 10), "eta": (1e-4, 10), "eta_fake": (1e-4, 10)}
    ranges |= {"lam": (1e-3, 1e3), "lam_gen": (0.1, 10), "q_max": (1e-3, 10)}
    rows = {name: log_uniform(rng, *ends, 2000) for name, ends in ranges.items()}
    rows["q_max"][::2] = np.inf
    scaled = rows | {name: rows[name] * factor for name in ("lam_gen", "q_max")}
    assert_scaled(theory.solve(scaled), theory.solve(rows), factor)


def exact_at(factor):
    grid = {"alpha": [1, 10], "r": 0.5, "lam": [1, 15, 30], "d": [40, 10**6], "trials": 3}
    bounds = np.array([0.1, 1, np.inf]) * factor
    return linear_gan.exact(**grid, lam_gen=factor, q_max=bounds, stationary=True)


@pytest.fixture(scope="module")
def plain():
    return exact_at(1.0)


@pytest.mark.parametrize("factor", FACTORS[::3])
def test_exact_with_its_error_bars_and_verdicts(plain, factor):
    scaled = exact_at(factor)
    assert_scaled(scaled, plain, factor)
    for name in ("q", "value"):
        ours, expected = analysis.compare(scaled, name), analysis.compare(plain, name)
        np.testing.assert_array_equal(ours.verdict, expected.verdict)
        np.testing.assert_allclose(ours.error, expected.error * factor, rtol=1e-5)


def test_a_small_value_is_as_accurate_as_a_large_one():
    result = linear_gan.exact(alpha=0.5, r=1, lam=2.5, q_max=1e-4, d=10**9, trials=2, tol=1e-2)
    assert result.theory_value.item() == pytest.approx(4.904e-6, rel=1e-4)
    miss = abs(result.value_mean - result.theory_value).item()
    assert miss < analysis.total_error(result, "value").item() < 1e-2 * 4.904e-6


def test_a_tiny_error_keeps_its_digits():
    alpha, eta = 1e10, 1e-5
    with mpmath.workdps(50):
        a, e = mpmath.mpf(alpha), mpmath.mpf(eta)
        chi = 1 / (a + e)
        outlier = 1 / chi + a * e / (1 - e * chi) - a * e / (1 + e * chi)
        norm2 = (outlier - 1) * (1 + e * chi) / a
        cos2 = (a - 2 * e * e + a * e * chi**2) / (a + 2 * e)
        expected = float(1 + norm2 - 2 * mpmath.sqrt(norm2 * cos2))
    result = linear_gan.exact(alpha=alpha, r=1, eta=eta, lam=1, d=10**9, trials=2, q_max=1)
    signal = linear_gan.theory(alpha=alpha, r=1, eta=eta).branch_eps.sel(branch="signal")
    assert signal.item() == pytest.approx(expected, rel=1e-6, abs=0)
    assert {*names(result.status).flat} == {"solved"}
    assert result.eps_mean.item() == pytest.approx(result.theory_eps.item(), rel=0.01, abs=0)
