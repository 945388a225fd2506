"""Adversarial training of a linear classifier (docs/adversarial.md)."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from saddlesweep import FreeEnergy, Model, Parameter, Phase, Simulation, Variable, deferred
from saddlesweep.losses.signature import grid_parameters
from saddlesweep.models.adversarial import options

PARAMETERS = {
    "alpha": Parameter(0.01, 1000, "log", meaning="samples per dimension", aliases=("α",)),
    "lam": Parameter(1e-4, 100, "log", meaning="ridge", aliases=("λ", "lambda")),
    "attack": Parameter(0, 2, meaning="attack in training", symbol=r"\varepsilon", aliases=("ε",)),
    "label_noise": Parameter(
        0, 2, default=0, meaning="noise on the teacher's score", symbol=r"\tau", aliases=("τ",)
    ),
    "test_attack": Parameter(
        0, 2, default="attack", meaning="attack in the test", symbol=r"\varepsilon'"
    ),
}
_SURVEY = {
    "alpha": (0.1, 100, "log"),
    "lam": (1e-3, 10, "log"),
    "attack": (0, 1.2),
    "label_noise": (0, 1),
}
_OBSERVED = {
    "error": Variable("error on fresh samples", bias=1, low=0, high=1),
    "adversarial_error": Variable("error under the test attack", bias=1, low=0, high=1),
    "m": Variable("overlap with the teacher, w·w*/d", bias=1),
    "l1": Variable("‖w‖₁/d", bias=1, low=0),
    "nonzero": Variable("share of the weights that are not 0", bias=1, low=0, high=1),
}
_SHARED = _OBSERVED | {
    "q": Variable("‖w‖²/d", bias=1, low=0),
    "value": Variable("least training objective, per dimension", symbol="f", bias=1),
}


def _own(module: str, name: str) -> Any:
    return deferred(f"{__name__}.{module}", name)


def _free_energy(settings: options.ModelSettings) -> FreeEnergy:
    order = {"q": (0, np.inf), "angle": (0, np.pi / 2), "chi": (0, np.inf)}
    zero = {"f": _own("theory", "value_at_zero"), "where": _own("theory", "w_is_zero")}
    zero |= dict.fromkeys(("q", "m", "l1", "nonzero"), 0)
    # Nothing says which other values a loss's parameters may take.
    near_defaults = {n: (x, x + (abs(x) or 1) / 100) for n, x in settings.loss.defaults.items()}
    return FreeEnergy(
        _own("theory", "f"),
        order=order if settings.norm == 2 else order | {"threshold": (-np.inf, np.inf)},
        extremum="unique",
        branches={"learning": {}},
        limits={"zero": zero},
        observe={name: _own("theory", name) for name in _OBSERVED},
        survey=_SURVEY | near_defaults,
    )


def _for_settings(settings: options.ModelSettings) -> dict[str, Any]:
    loss = settings.loss
    parameters = PARAMETERS | grid_parameters(loss.defaults, PARAMETERS)
    theory = _free_energy(settings).as_theory(parameters)
    unobserved = {
        "angle": "angle between w and the teacher",
        "chi": "susceptibility",
        "threshold": "ℓ∞ only: the deviations by which each weight is shrunk",
    }
    described = _SHARED | {n: Variable(text, observable=False) for n, text in unobserved.items()}
    return {
        "parameters": parameters,
        "theory": replace(
            theory,
            variables={n: described.get(n, variable) for n, variable in theory.variables.items()},
            summary="The minimiser at d = ∞, and its errors.",
            check=partial(options.check_loss, loss),
        ),
        "simulate": Simulation(
            _own("training", "simulate"),
            summary="The minimiser for round(αd) samples drawn at random, and its exact errors.",
            variables=_SHARED
            | {
                "distance": Variable("bound on ‖w − minimiser‖/‖w‖", observable=False),
                "steps": Variable("Newton steps", observable=False, dtype=np.int32),
            },
            statuses=("not_converged",),
            size=Parameter(2, 20_000, meaning="dimension"),
            draw=("alpha",),
            options=options.SimulateOptions,
            cost=lambda p: 0.01 + 2e-7 * p.alpha * p.d**2,
            memory=lambda p: 16 * p.alpha * p.d**2,
            check=partial(options.check_simulation, loss),
        ),
    }


model = Model(
    name="adversarial",
    summary="A linear classifier trained against ℓ2 or ℓ∞ attacks.",
    settings=options.ModelSettings,
    adapt=_for_settings,
    **_for_settings(options.ModelSettings.parse({})),
    phases=(
        Phase("learning", "w leans towards the teacher", "#9ecae8"),
        Phase("zero", "the attack wins: w = 0", "#fdf0d0"),
    ),
    plane=("alpha", "attack"),
    headline="adversarial_error",
    compared=("adversarial_error", "error", "value", "q"),
    margin=_own("theory", "margin"),
    figures=_own("figures", "draw"),
    outcomes=_own("figures", "outcomes"),
    example={"alpha": 2, "lam": 0.1, "attack": [0, 0.2], "d": 50, "trials": 2},
)
