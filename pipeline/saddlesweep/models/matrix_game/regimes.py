"""One theory from three free energies: a player at zero temperature needs other variables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from saddlesweep import FreeEnergy, Parameter, deferred
from saddlesweep.numerics.arrays import Array, Points, take

_REAL, _POSITIVE = (-np.inf, np.inf), (0, np.inf)
_SURVEY = {
    "gamma": (0.1, 10, "log"),
    "sigma": (0.5, 2, "log"),
    "beta_min": (0.2, 20, "log"),
    "beta_max": (0.2, 20, "log"),
}


def _free_energy(f: str, order: Mapping[str, Any], **observe: str) -> FreeEnergy:
    module = "saddlesweep.models.matrix_game.theory"
    return FreeEnergy(
        deferred(module, f),
        order=order,
        extremum="unique",
        branches={"mixed": {}},
        observe={name: deferred(module, function) for name, function in observe.items()},
        survey=_SURVEY,
    )


_COLD_X = {"Q_x": "cold_square_x", "q_x": "cold_square_x", "support_x": "support_x"}
_COLD_Y = {"Q_y": "cold_square_y", "support_y": "support_y", "level": "cold_level"}
_HATS = {"Q_hat": _POSITIVE, "chi_hat": _POSITIVE, "field": _REAL}
ENERGIES = (
    _free_energy(
        "x_warm",
        {"q_x": (1, np.inf), "spread": _POSITIVE, "level": _REAL} | _HATS,
        Q_x="warm_square_x",
    ),
    _free_energy("x_cold", {"shift_x": _REAL, "level": _REAL, "chi": _POSITIVE}, **_COLD_X),
    _free_energy("both_cold", {"shift_x": _REAL, "shift_y": _REAL}, **_COLD_X, **_COLD_Y),
)


def solve(parameters: Mapping[str, Parameter], numbers: tuple[str, ...], p: Points) -> Any:
    """Each of the `numbers` is NaN where its regime lacks it."""
    regime = _regime(p)
    results = {name: np.full(regime.size, np.nan) for name in numbers}
    results["phase"] = np.empty(regime.size, dtype=object)
    for index in np.unique(regime):
        rows = regime == index
        found = ENERGIES[index].as_theory(parameters).function(Points(take(p, rows)))
        for name in results.keys() & found.keys():
            results[name][rows] = found[name]
    return results


def explain(parameters: Mapping[str, Parameter], p: Points, result: Mapping[str, Any]) -> str:
    theory: Any = ENERGIES[_regime(p)].as_theory(parameters)
    return theory.explain(p, result)


def _regime(p: Points) -> Array:
    """The index in ENERGIES."""
    return np.where(np.isinf(p.beta_min), np.where(np.isinf(p.beta_max), 2, 1), 0)
