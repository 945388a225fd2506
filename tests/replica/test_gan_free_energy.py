"""The quadratic GAN's free energy, in eight order parameters, against its closed form."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from saddlesweep import FreeEnergy, Model, linear_gan
from saddlesweep.numerics.arrays import Points
from support import log_uniform

RANGES = {
    "alpha": (0.5, 300, "log"),
    "r": (0.2, 3, "log"),
    "eta": (0.3, 2, "log"),
    "eta_fake": (0.3, 2, "log"),
    "lam": (0.3, 30, "log"),
    "lam_gen": (0.3, 3, "log"),
}


def f(x, p):
    conjugates = x.q * x.q_hat - x.chi * x.chi_hat - 2 * x.m * x.m_hat - 2 * x.b * x.b_hat
    ridges = p.lam_gen * (x.m_hat**2 + x.chi_hat) / (x.b_hat**2 + p.lam_gen * (x.q_hat + p.lam))
    real = p.alpha * (x.m**2 + p.eta * x.q) / (1 - p.eta * x.chi)
    fake = p.r * p.alpha * (x.b**2 + p.eta_fake * x.q) / (1 + p.eta_fake * x.chi)
    return (conjugates + ridges + real - fake) / 2


def is_a_maximum(x, p):
    """No eigenvalue of the Hessian in v is above λ."""

    def z(chi):
        fake = p.r * p.alpha * p.eta_fake / (1 + p.eta_fake * chi)
        return 1 / chi + p.alpha * p.eta / (1 - p.eta * chi) - fake

    def halve(_, ends):
        middle = sum(ends) / 2
        falls = jax.grad(z)(middle) < 0
        return jnp.where(falls, middle, ends[0]), jnp.where(falls, ends[1], middle)

    at_edge, _ = jax.lax.fori_loop(0, 60, halve, (0 * p.eta, 1 / p.eta))
    return {
        "outside_the_bulk": at_edge - x.chi,
        "outlier": 1 + 1e-9 - x.chi * (p.alpha + p.eta),
        "edge": p.lam - z(at_edge),
    }


@pytest.mark.slow
def test_branches_and_phases_are_those_of_the_closed_form():
    positive = dict.fromkeys(["q", "m", "b", "chi_hat", "m_hat"], (0, np.inf))
    others = {"chi": (0, lambda p: 1 / p.eta), "q_hat": (-np.inf, np.inf), "b_hat": (-np.inf, 0)}
    energy = FreeEnergy(
        f,
        order=positive | others,
        extremum="max q chi m b min q_hat chi_hat m_hat b_hat",
        branches={
            "signal": {},
            "noise": {"m": 0, "m_hat": 0},
            "trivial": dict.fromkeys([*positive, "b_hat"], 0),
        },
        admissible=is_a_maximum,
        otherwise="unbounded",
    )
    method = Model(parameters=RANGES, theory=energy).methods["theory"]
    rng = np.random.default_rng(0)
    rows = {name: log_uniform(rng, low, high, 1000) for name, (low, high, _) in RANGES.items()}
    found = method.function(Points(rows))

    labels = np.array([label.partition("#")[0] for label in method.dimensions["branch"]])
    phases = {"learning": "signal", "no_learning": "trivial", "unbounded": "unbounded"}
    for index in range(1000):
        exact = linear_gan.theory(**{name: column[index] for name, column in rows.items()})
        phase = exact.phase.flag_meanings.split()[exact.phase.item()]
        assert found["phase"][index] == phases[phase]
        assert found["value"][index] == pytest.approx(exact.value.item(), abs=1e-9, nan_ok=True)
        for branch in ("signal", "noise", "trivial"):
            names = ["value", *energy.order]
            expected = [exact[f"branch_{name}"].sel(branch=branch).item() for name in names]
            roots = np.array([found[f"branch_{name}"][labels == branch, index] for name in names])
            if np.isnan(expected[0]):
                # The equations of `trivial` have further roots, at which v is no maximum.
                assert branch == "trivial" or np.isnan(roots).all(), (index, branch)
            else:
                same = np.isclose(abs(roots.T), np.abs(expected), rtol=1e-7, atol=1e-9)
                assert same.all(axis=1).sum() == 1, (index, branch)
