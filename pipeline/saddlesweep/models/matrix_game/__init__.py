"""Random zero-sum games, at zero temperature and at two (docs/matrix-game.md)."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from pydantic import Field

from saddlesweep import (
    InputError,
    Model,
    Parameter,
    Phase,
    Settings,
    Simulation,
    Theory,
    Variable,
    deferred,
)
from saddlesweep.models.matrix_game import regimes
from saddlesweep.numerics.arrays import Array, Points
from saddlesweep.settings import Count

_MAX_PAYOFFS = 4e6


def _beta(which: str, player: str) -> Parameter:
    meaning = f"inverse temperature of {player}"
    return Parameter(0.05, 100, "log", meaning=meaning, aliases=(f"β_{which}",), also=(np.inf,))


PARAMETERS = {
    "gamma": Parameter(0.02, 50, "log", meaning="strategies of x per one of y", aliases=("γ",)),
    "sigma": Parameter(0.1, 10, "log", default=1, meaning="variance of payoffs", aliases=("σ",)),
    "beta_min": _beta("min", "x"),
    "beta_max": _beta("max", "y"),
}
_ESTIMATED = {
    "value": Variable("free energy per √(NM)", symbol="f", bias=1),
    "Q_x": Variable("mean square of the weights of x", bias=1, low=1),
    "q_x": Variable("overlap of two samples of x", bias=1),
    "level": Variable("multiplier of Σy = M; at β_max = ∞, the best reply's payoff", bias=1),
}
_OBSERVED = _ESTIMATED | {
    "support_x": Variable("at β_min = ∞: share of its strategies that x plays", bias=1),
    "support_y": Variable("at zero temperature: the same for y", bias=1),
    "Q_y": Variable("at zero temperature: mean square of the weights of y", bias=1, low=1),
}
_OF_ANY_REGIME = regimes.ENERGIES[0].as_theory(PARAMETERS)
_NUMBERS = _OBSERVED | {"residual": _OF_ANY_REGIME.variables["residual"]}


class SimulateOptions(Settings):
    steps: Count = Field(150, ge=4, description="of the sampler: to cool, to measure and to heat")


def _check_simulation(axes: Mapping[str, Array]) -> None:
    for end in (np.min, np.max):
        gamma, d = end(axes["gamma"]), end(axes["d"])
        if not 2 <= (rows := round(gamma * d)) <= _MAX_PAYOFFS / d:
            raise InputError(
                f"gamma = {gamma:g} and d = {d} give a matrix of {rows} × {d}; a simulation needs "
                f"at least 2 rows, and at most {_MAX_PAYOFFS:g} payoffs",
                "d",
            )


def _simulation_cost(options: SimulateOptions, p: Points) -> Array:
    payoffs = p.gamma * p.d**2
    leaps = np.minimum(4 + 3 * p.beta_max, 200)
    sampling = options.steps * leaps * (2e-4 + 1e-8 * payoffs)
    return np.where(np.isinf(p.beta_min), 0.01 + 2e-8 * payoffs**1.5, sampling)


model = Model(
    name="matrix_game",
    summary="A zero-sum game with a random payoff matrix, each player at its own temperature.",
    parameters=PARAMETERS,
    phases=(Phase("mixed", "both players mix their strategies", "#9ecae8"),),
    theory=Theory(
        partial(regimes.solve, PARAMETERS, tuple(_NUMBERS)),
        summary="The replica solution at d = ∞. Either β, or both, may be infinite.",
        variables={"phase": _OF_ANY_REGIME.variables["phase"]} | _NUMBERS,
        phases=_OF_ANY_REGIME.phases,
        cost=1e-3,
        explain=partial(regimes.explain, PARAMETERS),
    ),
    simulate=Simulation(
        deferred(f"{__name__}.finite", "simulate"),
        summary="Games of round(γd) × d payoffs drawn at random: a linear programme at zero "
        "temperature, a convex minimisation at β_min = ∞ alone, and sampling otherwise.",
        variables=_OBSERVED
        | {
            f"{name}_truncation_error": Variable(f"numerical error of {name}", observable=False)
            for name in _ESTIMATED
        }
        | {"mixing": Variable("share of the variance of x within chains", observable=False)},
        statuses=("not_converged",),
        size=Parameter(2, 10_000, meaning="strategies of y"),
        draw=("gamma",),
        options=SimulateOptions,
        adapt=lambda options: {"cost": partial(_simulation_cost, options)},
        cost=partial(_simulation_cost, SimulateOptions()),
        memory=lambda p: 200 * p.gamma * p.d**2,
        check=_check_simulation,
    ),
    plane=("gamma", "beta_max"),
    headline="value",
    compared=("value", "Q_x"),
    figures=deferred(f"{__name__}.figures", "draw"),
    example={"gamma": [0.5, 2], "beta_min": np.inf, "beta_max": np.inf, "d": 20, "trials": 2},
)
