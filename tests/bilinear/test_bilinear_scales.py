"""Multiplying the couplings by c and dividing each β by it multiplies the free energy by c."""

import numpy as np
import pytest

from saddlesweep.models.bilinear import exact, theory
from support import log_uniform

COUPLINGS, BETAS = ("w_xx", "w_yy", "w_xy", "b_x", "b_y"), ("beta_min", "beta_max")


@pytest.mark.parametrize("factor", [1e-10, 1e-5, 1e5])
def test_theory_and_exact_sums(factor):
    rng, count = np.random.default_rng(0), 300
    rows = {name: rng.normal(0, 2, count) for name in COUPLINGS}
    for name in BETAS:
        rows[name] = np.where(rng.random(count) < 0.2, np.inf, log_uniform(rng, 0.2, 50, count))
    rows |= {"kappa": log_uniform(rng, 0.3, 3, count), "d": np.full(count, 10)}
    scaled = rows | {name: rows[name] * factor for name in COUPLINGS}
    scaled |= {name: rows[name] / factor for name in BETAS}
    for solve in (theory.solve, exact.solve):
        ours = solve(scaled)
        for name, expected in solve(rows).items():
            unit = factor if name in ("value", "max_min", "gap") else 1
            np.testing.assert_allclose(ours[name] / unit, expected, 1e-9, 1e-12, err_msg=name)
