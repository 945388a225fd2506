"""Adversarial training against hand-derived equations, solved by SciPy from a warm start."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq, root

from benchmarks.timing import Limit, Row, on_one_core
from saddlesweep import adversarial

SIDE, CHECKED = 200, 20  # points along each axis, and those of one line that the baseline solves
ROOT_TWO_PI = math.sqrt(2 * math.pi)


def envelope_slope(h: float, chi: float) -> float:
    """The slope of the logistic loss at its proximal point."""
    return -brentq(lambda t: t - (1 - math.tanh((h + chi * t) / 2)) / 2, 0, 1)


def equations(logs: np.ndarray, alpha: float, lam: float, attack: float, label_noise: float):
    """Those of ℓ2, in the logarithms of m, q − m² and χ."""
    m, rest, chi = np.exp(logs).tolist()
    q = m * m + rest
    length, across = math.sqrt(q), math.sqrt(rest + q * label_noise**2)

    def average(function) -> float:
        def integrand(z: float) -> float:
            return math.exp(-z * z / 2) * function(z, envelope_slope(length * (z - attack), chi))

        return alpha * quad(integrand, -8, 8)[0] / ROOT_TWO_PI

    def weight(z: float) -> float:
        return math.erfc(-m / across * z / math.sqrt(2))

    edge = average(lambda z, g: g * math.exp(-((m / across * z) ** 2) / 2))
    m_hat = -2 * length / across * edge / ROOT_TWO_PI
    q_hat = m * m_hat / q + average(lambda z, g: weight(z) * g * (z - attack)) / length
    chi_hat = average(lambda z, g: weight(z) * g * g)
    return chi * m_hat / m - 1, chi * (lam + q_hat) - 1, chi * chi * chi_hat / rest - 1


def warm_started(alphas: np.ndarray, start: np.ndarray, *others: float) -> list[float]:
    overlaps = []
    for alpha in alphas.tolist():
        start = root(equations, start, (alpha, *others)).x
        overlaps.append(math.exp(start[0]))
    return overlaps


def run(seed: int) -> Iterator[Row | Limit]:
    rng = np.random.default_rng(seed)
    fixed = {"lam": 10 ** rng.uniform(-2, 0), "label_noise": rng.uniform(0, 0.5)}
    alpha = np.geomspace(0.3, 30, SIDE)
    for norm, name in [(2, "ℓ2"), (np.inf, "ℓ∞")]:
        diagram = partial(adversarial.theory, alpha=alpha, norm=norm, **fixed)
        first, _ = on_one_core(partial(diagram, attack=[0, 0.5, 1.5]))
        seconds, _ = on_one_core(partial(diagram, attack=np.linspace(0, 1.5, SIDE)))
        case = f"adversarial {name}, a {SIDE} × {SIDE} diagram and its start, on one core"
        yield Limit(case, first + seconds, 120, " s")

    # Every point of this grid has a root: w = 0 would cost the baseline nothing.
    attack = np.linspace(0, 0.7, 20)
    grid = partial(adversarial.theory, alpha=alpha, attack=attack, **fixed)
    seconds, theory = on_one_core(grid, 2)
    at = rng.integers(1, SIDE - CHECKED)
    line = theory.isel(attack=rng.integers(attack.size))
    before, checked = line.isel(alpha=at - 1), line.isel(alpha=slice(at, at + CHECKED))
    start = np.log([before.m, before.q - before.m**2, before.chi])
    others = fixed["lam"], line.attack.item(), fixed["label_noise"]
    baseline, overlaps = on_one_core(partial(warm_started, checked.alpha.values, start, *others))
    accuracy = f"m agrees to {np.abs(overlaps / checked.m.values - 1).max():.0e}"
    case = f"adversarial ℓ2 theory, a point of {theory.m.size:,}"
    yield Row(case, seconds / theory.m.size, baseline / CHECKED, 50, accuracy)
