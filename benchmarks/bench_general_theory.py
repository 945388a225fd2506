"""The general solver, with all branches, against a damped iteration with `quad` on one branch."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.integrate import quad
from scipy.optimize import minimize_scalar

from benchmarks.timing import Row, on_one_core
from saddlesweep import analysis, linear_gan

ETA, LAM, DAMPING, TOL, SIDE = 0.5, 5.0, 0.5, 1e-7, 60


def for_any_loss(sign: int, variance: float, kappa: float) -> tuple[float, float]:
    """γ and G for ψ = sign·φ, from φ alone: SciPy maximises at each node, and Stein gives γ."""

    def slope(z: float) -> float:
        h = np.sqrt(variance) * z
        best = minimize_scalar(
            lambda u: (u - h) ** 2 / (2 * kappa) - sign * np.logaddexp(u, -u), (h - 1, h + 1)
        )
        return (best.x - h) / kappa

    def average(function: Callable[[float], float]) -> float:
        def weighted(z: float) -> float:
            return function(z) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

        return quad(weighted, -8, 8, epsabs=TOL)[0]

    return average(lambda z: z * slope(z)) / np.sqrt(variance), average(lambda z: slope(z) ** 2)


def for_logcosh(sign: int, variance: float, kappa: float) -> tuple[float, float]:
    """The same with its own derivatives, Newton's method in plain floats, and half the line."""
    deviation, reach = math.sqrt(variance), sign * kappa

    def slope(z: float) -> float:
        u = h = deviation * z
        for _ in range(100):
            tanh = math.tanh(u)
            step = (u - reach * tanh - h) / (1 - reach * (1 - tanh * tanh))
            u -= step
            if abs(step) < 1e-10:
                break
        return math.tanh(u)

    def gamma(z: float) -> float:
        bend = sign * (1 - slope(z) ** 2)
        return math.exp(-z * z / 2) * bend / (1 - kappa * bend)

    integrands = (gamma, lambda z: math.exp(-z * z / 2) * slope(z) ** 2)
    return tuple(quad(each, 0, 8, epsabs=TOL)[0] * math.sqrt(2 / math.pi) for each in integrands)


def damped_iteration(averages: Callable, alpha: float, r: float) -> tuple[float, int] | None:
    """norm2 on the signal branch, and the iterations that it took."""
    x = np.array([0.1, 0.05, 0.2, 0.2])
    for iteration in range(500):
        q, chi, m, b = x.tolist()
        gamma, g = averages(1, m * m + ETA * q, ETA * chi)
        gamma_fake, g_fake = averages(-1, b * b + ETA * q, ETA * chi)
        q_hat, chi_hat = -alpha * ETA * (gamma + r * gamma_fake), alpha * ETA * (g + r * g_fake)
        m_hat, b_hat = alpha * gamma * m, alpha * r * gamma_fake * b
        denominator = b_hat * b_hat + q_hat + LAM
        field = (m_hat * m_hat + chi_hat) / denominator**2
        new = np.array([field, 1 / denominator, m_hat / denominator, -b_hat * field])
        if not 0 < new[1] < 1 / ETA:
            return None
        if np.abs(new - x).max() < TOL:
            return b * b / q, iteration
        x += DAMPING * (new - x)
    return None


def run(seed: int) -> Iterator[Row]:
    fixed = {"eta": ETA, "lam": LAM, "loss": "logcosh"}
    grid = {"alpha": {"log": [0.5, 1000], "num": SIDE}, "r": {"linear": [0.05, 2.5], "num": SIDE}}
    ours, _ = on_one_core(lambda: linear_gan.theory(**grid, **fixed), repeats=2)

    points = np.random.default_rng(seed).uniform([6, 0.8], [14, 1.4], (8, 2)).tolist()
    for averages, label, target in [
        (for_any_loss, "a solver for any loss", 1000),
        (for_logcosh, "one written for `logcosh`", 32),
    ]:
        times, errors, counts = [], [], []
        for alpha, r in points:
            seconds, found = on_one_core(partial(damped_iteration, averages, alpha, r))
            norm2 = linear_gan.theory(alpha=alpha, r=r, **fixed).branch_norm2.sel(branch="signal")
            # The baseline is charged only for the points where it converges.
            if found and norm2 > 0:
                times.append(seconds)
                errors.append(abs(found[0] - norm2.item()))
                counts.append(found[1])
        accuracy = f"agree to {max(errors):.0e}; {np.mean(counts):.0f} iterations"
        case = f"`logcosh` theory, a point of {SIDE**2:,}, against {label}"
        yield Row(case, ours / SIDE**2, np.mean(times), target, accuracy)
    for side in (80, 240):
        yield from analyses(side)


def analyses(side: int) -> Iterator[Row]:
    """What a run adds to a plane of the theory, against that theory."""
    grid = {"alpha": {"log": [0.5, 1000], "num": side}, "r": {"linear": [0.2, 2.5], "num": side}}
    baseline, theory = on_one_core(partial(linear_gan.theory, **grid, lam=LAM, loss="logcosh"))
    seconds, found = on_one_core(partial(analysis.phase_boundaries, theory))
    size = f"the theory's {theory.phase.size:,} points"
    yield Row(
        f"`logcosh` boundaries, against {size}", seconds, baseline, 1, f"{found.r.size} found"
    )
    # A run seeks the best ratio at 16 values of α.
    seconds, _ = on_one_core(
        partial(analysis.best_ratio, theory.isel(alpha=slice(4, None, side // 16)))
    )
    yield Row(f"`logcosh` best ratios, against {size}", seconds, baseline, 1)
