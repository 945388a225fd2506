"""One finite game, with M = d pure strategies for y and N = round(γd) for x."""

from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import linprog, minimize

from saddlesweep.models.matrix_game.annealing import Chains, anneal
from saddlesweep.models.matrix_game.replies import replies
from saddlesweep.numerics.arrays import Array, Points

ESTIMATED = ("value", "Q_x", "q_x", "level")
OF_COLD_PLAYERS = ("support_x", "Q_y", "support_y")
LEAST_MIXING = 0.8


def simulate(p: Points, d: int, rng: np.random.Generator, steps: int) -> dict[str, Any]:
    shape = (round(p.gamma * d), d)
    size = np.sqrt(shape[0] * d)
    # Solvers see σ = 1: it only sets the unit of the payoffs.
    payoffs, unit = rng.standard_normal(shape) / np.sqrt(size), np.sqrt(p.sigma)
    if np.isinf(p.beta_min) and np.isinf(p.beta_max):
        found = linear_programme(payoffs)
    elif np.isinf(p.beta_min):
        found = minimised(payoffs, unit * p.beta_max)
    else:
        found = sampled(payoffs, unit * p.beta_min, unit * p.beta_max, steps, rng)

    energy, error = found["energy"]
    found["value"] = np.array([energy, error + found.get("expansion", 0)]) * unit / size
    found["level"] = np.array(found["level"]) * unit
    mixing = found.get("mixing", np.nan)
    return {
        "status": "not_converged" if mixing < LEAST_MIXING else "solved",
        "mixing": mixing,
        **{name: found[name][0] for name in ESTIMATED},
        **{f"{name}_truncation_error": found[name][1] for name in ESTIMATED},
        **{name: found.get(name, np.nan) for name in OF_COLD_PLAYERS},
    }


def linear_programme(payoffs: Array) -> dict[str, Any]:
    """Minimise the payoff of y's best reply. The multipliers are y's equilibrium."""
    rows, columns = payoffs.shape
    solution = linprog(
        np.append(np.zeros(rows), columns),
        A_ub=np.column_stack([payoffs.T, -np.ones(columns)]),
        b_ub=np.zeros(columns),
        A_eq=[np.append(np.ones(rows), 0)],
        b_eq=[rows],
        bounds=[(0, None)] * rows + [(None, None)],
        options={"presolve": False},
    )
    if not solution.success:
        raise RuntimeError(solution.message)
    x, y = solution.x[:-1], -solution.ineqlin.marginals
    # What each player can guarantee brackets the value.
    upper, lower = columns * (x @ payoffs).max(), rows * (payoffs @ y).min()
    gap = abs(upper - lower)
    return {
        "energy": (upper, gap),
        "level": (upper / columns, gap / columns),
        **dict.fromkeys(("Q_x", "q_x"), (np.mean(x * x), 0)),
        "support_x": np.mean(x > 0),
        "Q_y": np.mean(y * y),
        "support_y": np.mean(y > 0),
    }


def minimised(payoffs: Array, beta_max: float) -> dict[str, Any]:
    """β_min = ∞: the least free energy of y, with x the normalised weights."""

    def energy(weights: Array) -> tuple[float, Array]:
        x = weights / weights.mean()
        found = replies(x[None], payoffs, beta_max)
        gradient = found.gradient[0]
        # The energy ignores the scale of the weights. The last term holds it at 1.
        off = weights.mean() - 1
        slope = (gradient - np.mean(gradient * x)) / weights.mean() + off
        return found.energy[0] + x.size * off**2 / 2, slope

    start, precise = np.ones(len(payoffs)), {"ftol": 0, "gtol": 1e-9}
    weights = minimize(energy, start, jac=True, bounds=[(0, None)] * start.size, options=precise).x
    x = weights / weights.mean()
    value, gradient, level, error = (each[0] for each in replies(x[None], payoffs, beta_max))
    # A convex function lies above its tangent plane, which is lowest at a corner of the simplex.
    gap = gradient @ x - x.size * gradient.min()
    return {
        "energy": (value, gap),
        "expansion": error,
        "level": (level, 0),
        **dict.fromkeys(("Q_x", "q_x"), (np.mean(x * x), 0)),
        "support_x": np.mean(x > 0),
    }


def sampled(
    payoffs: Array, beta_min: float, beta_max: float, steps: int, rng: np.random.Generator
) -> dict[str, Any]:
    rows, columns = payoffs.shape
    chains = Chains(partial(replies, payoffs=payoffs, beta_max=beta_max), rows, rng)
    # Even steps in β while x is nearly uniform, and even steps in log β once it freezes.
    freezing = (rows / columns) ** 0.25 / 2
    betas = freezing * np.expm1(np.linspace(0, np.log1p(beta_min / freezing), steps + 1))
    return anneal(chains, betas)
