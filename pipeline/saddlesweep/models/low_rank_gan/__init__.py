"""A GAN whose generator has any rank, on any covariance or on real data (docs/low-rank-gan.md)."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from saddlesweep import Game, Model, Parameter, Simulation, Theory, deferred
from saddlesweep.losses.signature import grid_parameters
from saddlesweep.models.low_rank_gan import options, variables
from saddlesweep.models.low_rank_gan.data.covariance import MAX_MODES, Finite, Spiked
from saddlesweep.models.low_rank_gan.finite import sampling
from saddlesweep.numerics.arrays import Array, Points

_positive = partial(Parameter, 1e-12, 1e12, "log")
_count = partial(Parameter, 1, MAX_MODES, whole=True)
PARAMETERS = {
    "alpha": Parameter(1e-6, 1e12, "log", meaning="real samples per dimension", aliases=("α",)),
    "r": Parameter(1e-6, 1e6, "log", meaning="fake samples per real sample"),
    "eta_fake": _positive(
        meaning="noise variance of the generator", symbol=r"\tilde\eta", aliases=("η̃",)
    ),
    "rho": _positive(default=1, meaning="strength of the spikes above the bulk", aliases=("ρ",)),
    "lam": _positive(
        default=1, meaning="ridge on the discriminator", aliases=("λ", "lambda"), also=(0,)
    ),
    "lam_gen": _positive(
        default=1, meaning="ridge on the generator", symbol=r"\tilde\lambda", aliases=("λ̃",)
    ),
    "q_max": _positive(
        default=np.inf, meaning="bound on |v|²/d", symbol=r"q_\mathrm{max}", also=(np.inf,)
    ),
    "rank": _count(default=1, meaning="rank of the generator", symbol="k"),
    "discriminators": _count(default="rank", meaning="discriminators in training", symbol="J"),
}
_SOME_ROWS = {"array": [[2.5, 0.1], [-1.5, 0.4], [0.5, -0.6]]}
_DRAW = ("alpha", "r", "eta_fake", "rho", "rank")


def _own(module: str, name: str) -> Any:
    return deferred(f"{__name__}.{module}", name)


def _theory(data: Spiked | Finite) -> Theory:
    if isinstance(data, Spiked):
        returned, levels = variables.WITH_SPIKES, len(data.levels)
    else:
        returned, levels = variables.WITH_FINITE, data.eigenvalues.size
    return Theory(
        _own("theory", "solve"),
        summary="The solution at d = ∞: the phase, the water level, and what is learned of each "
        "mode. For a finite spectrum, the same formula with a `status`.",
        variables=returned | (variables.TAILS if data.sample else {}),
        dimensions=_modes(data),
        cost=5e-7 + 2e-7 * data.modes + 5e-8 * levels,
        check=options.check_rank,
        explain=_own("explanation", "explain"),
    )


def _solving(data: Spiked | Finite, function: str, check: Any, summary: str) -> Simulation:
    return Simulation(
        _own("finite.simulate", function),
        summary=f"{summary} It keeps the best of several local searches, and has no certificate.",
        vectorised=True,
        variables=variables.simulation(data),
        dimensions=_modes(data),
        cost=sampling.seconds,
        memory=sampling.bytes_needed,
        options=options.SimulateOptions,
        adapt=partial(_with_vectors, data),
        check=check,
        **_draws(data),
    )


def _with_vectors(data: Spiked | Finite, chosen: options.SimulateOptions) -> dict[str, Any]:
    if not chosen.vectors or not data.sample:
        return {}
    return {
        "variables": variables.simulation(data) | variables.vectors(data.sample.image),
        "dimensions": _modes(data) | {"column": range(1, data.sample.mean.size + 1)},
    }


def _train(data: Spiked | Finite, parameters: dict[str, Parameter]) -> Simulation:
    game = Game(
        _own("training", "value"),
        data=_own("training", "draw"),
        start=_own("training", "start"),
        project_v=_own("training", "within_bound"),
        observe={name: _own("training", name) for name in variables.TRAINING},
        variables=variables.TRAINING,
        dimensions=_modes(data),
        # Only terms of order d^−½ turn the generator's columns, and they do so slowly.
        options={"max_steps": 100_000, "schedule": "constant"},
        cost=_training_seconds,
        memory=lambda p: 3e8 + 32 * (1 + p.r) * p.alpha * np.square(p.d, dtype=float),
        **_draws(data),
    ).as_simulation({name: Parameter.named(name, p) for name, p in parameters.items()})
    return replace(game, check=partial(_check_both, options.check_training, game.check))


def _training_seconds(p: Points) -> Array:
    rows = 2 if p.loss.is_quadratic else 3 * (1 + p.r) * p.alpha
    return 0.2 + 2e-5 * rows * np.square(p.d, dtype=float)


def _check_both(first: Any, second: Any, axes: Points) -> None:
    first(axes)
    second(axes)


def _modes(data: Spiked | Finite) -> dict[str, Any]:
    return {"mode": range(1, data.modes + 1)}


def _draws(data: Spiked | Finite) -> dict[str, Any]:
    if isinstance(data, Spiked):
        return {"size": Parameter(2, 1e12, meaning="dimension"), "draw": _DRAW}
    d = data.eigenvalues.size
    size = Parameter(d, d, default=d, meaning="dimension")
    return {"size": size, "draw": tuple(name for name in _DRAW if name != "rho")}


def _for_settings(settings: options.ModelSettings) -> dict[str, Any]:
    data, loss = settings.data, settings.loss
    parameters = PARAMETERS | grid_parameters(loss.defaults, PARAMETERS)
    # Rounded, so that it is the same number on every machine.
    noise = float(f"{data.mean_variance:.10g}")
    parameters["eta_fake"] = replace(parameters["eta_fake"], default=noise)
    if isinstance(data, Finite):
        del parameters["rho"]
    on_rows = _solving(
        data, "on_rows", options.check_rows, "The game on rows drawn with replacement."
    )
    return {
        "parameters": parameters,
        "theory": _theory(data) if loss.is_quadratic else None,
        "simulate": {
            "simulate": _solving(
                data, "on_gaussians", options.check_gaussians, "The game on Gaussian draws."
            ),
            "on_rows": replace(
                on_rows, example={"data": _SOME_ROWS, "alpha": 10, "r": 1, "q_max": 1}
            ),
            "train": _train(data, parameters),
        },
    }


model = Model(
    name="low_rank_gan",
    summary="A linear generator of any rank, on data with several spikes or on real data.",
    settings=options.ModelSettings,
    adapt=_for_settings,
    **_for_settings(options.ModelSettings.parse({})),
    phases=variables.PHASES,
    plane=("alpha", "lam"),
    headline="norm2",
    compared=("norm2", "value", "cov_gain"),
    figures=_own("figures", "draw"),
    outcomes=_own("figures", "outcomes"),
    analyses=_own("answers", "analyses"),
    margin=_own("filling", "margin"),
    example={"alpha": 10, "r": 1, "lam": [8, 15], "rank": 3, "d": 20, "trials": 2},
)
