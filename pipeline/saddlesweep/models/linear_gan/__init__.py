"""The linear GAN on spiked data (docs/linear-gan.md)."""

from functools import partial
from typing import Any

import numpy as np

from saddlesweep import Model, Parameter, Simulation, Theory, deferred
from saddlesweep.losses.pair import Loss
from saddlesweep.losses.pair_setting import LossSetting
from saddlesweep.losses.signature import grid_parameters
from saddlesweep.models.linear_gan import costs, limits, variables
from saddlesweep.models.linear_gan.options import (
    DataTrainOptions,
    ExactOptions,
    TrainOptions,
)
from saddlesweep.models.linear_gan.phases import BRANCHES, STATIONARY_BRANCHES


def _positive(
    meaning: str, symbol: str, low: float = 1e-12, high: float = 1e12, **more: Any
) -> Any:
    return Parameter(low, high, "log", meaning=meaning, symbol=symbol, **more)


PARAMETERS = {
    "alpha": _positive("real samples per dimension", r"\alpha", 1e-6, aliases=("α",)),
    "r": _positive("fake samples per real sample", "r", 1e-6, 1e6),
    "eta": _positive("noise variance of the data", r"\eta", 1e-6, 1e6, default=1, aliases=("η",)),
    "eta_fake": _positive(
        "noise variance of the generator", r"\tilde\eta", 1e-6, 1e6, default="eta", aliases=("η̃",)
    ),
    "rho": _positive(
        "strength of the data's spike", r"\rho", 1e-6, 1e6, default=1, aliases=("ρ",), added=True
    ),
    "lam": _positive(
        "ridge on the discriminator", r"\lambda", default=1, aliases=("λ", "lambda"), also=(0,)
    ),
    "lam_gen": _positive("ridge on the generator", r"\tilde\lambda", default=1, aliases=("λ̃",)),
    "q_max": _positive("bound on |v|²/d", r"q_\mathrm{max}", default=np.inf, also=(np.inf,)),
}
_DRAW = ("alpha", "r", "eta", "eta_fake", "rho")


def _own(module: str, name: str = "solve") -> Any:
    return deferred(f"{__name__}.{module}", name)


def _theory(loss: Loss) -> Theory:
    closed_form = loss.is_quadratic
    return Theory(
        _own("quadratic.theory" if closed_form else "general.theory"),
        summary="The replica solution at d = ∞: the phase, the solution of the game and every "
        "branch.",
        variables=variables.THEORY if closed_form else variables.GENERAL_THEORY,
        dimensions={"branch": BRANCHES},
        cost=costs.THEORY if closed_form else costs.GENERAL_THEORY,
        check=partial(limits.check_loss, loss),
        explain=_own("explanation", "explain"),
    )


def _exact(loss: Loss) -> Simulation:
    return Simulation(
        _own("quadratic.exact"),
        summary="The global solution of finite games drawn at random, at a cost that does not grow "
        "with d. For the quadratic loss only.",
        vectorised=True,
        variables=variables.EXACT,
        cost=costs.exact,
        memory=costs.exact_bytes,
        size=Parameter(2, 1e12, meaning="dimension"),
        draw=_DRAW,
        options=ExactOptions,
        adapt=_with_branches,
        check=partial(limits.check_exact, loss),
    )


def _with_branches(options: ExactOptions) -> dict[str, Any]:
    if not options.stationary:
        return {}
    return {
        "variables": variables.EXACT | variables.STATIONARY,
        "dimensions": {"branch": STATIONARY_BRANCHES},
        "cost": costs.stationary,
    }


def _train(loss: Loss) -> Simulation:
    options = TrainOptions if loss.is_quadratic else DataTrainOptions
    return Simulation(
        summary="Training on finite games drawn at random. `solved` means a local min-max.",
        vectorised=True,
        size=Parameter(2, 1e12, meaning="dimension"),
        draw=_DRAW,
        options=options,
        adapt=partial(_training, loss),
        **_training(loss, options.parse({})),
    )


def _training(loss: Loss, options: TrainOptions) -> dict[str, Any]:
    """What depends on how the game is held, and on whether trajectories are kept."""
    kept = variables.TRAIN | (variables.BESIDE_EXACT if loss.is_quadratic else {})
    dimensions: dict[str, Any] = {}
    if options.trajectories:
        kept, dimensions = kept | variables.TRAJECTORIES, {"step": options.checkpoints}
    if options.weights:
        kept, dimensions = kept | variables.WEIGHTS, dimensions | {"component": options.weights}
    if options.is_dense:
        kernel, cost, memory = "training.on_data", costs.train_on_data, costs.data_bytes
    elif loss.is_quadratic:
        kernel = "quadratic.train" if options.sampler == "spectrum" else "quadratic.krylov_train"
        cost, memory = costs.train, costs.train_bytes
    else:
        kernel, cost, memory = "training.lazy", costs.train_lazily, costs.bytes_of_lazy
    return {
        "function": partial(_own(kernel), checkpoints=options.checkpoints),
        "variables": kept,
        "dimensions": dimensions,
        "cost": partial(cost, options),
        "memory": partial(memory, options),
        # A spectrum, and the random numbers of a lazy draw, are drawn on the CPU.
        "gpu_gain": 50 if options.is_dense else 1.5,
        "check": partial(limits.check_training, loss, options),
    }


def _for_loss(settings: LossSetting) -> dict[str, Any]:
    loss = settings.loss
    own = grid_parameters(loss.defaults, PARAMETERS)
    simulations = {"exact": _exact(loss), "train": _train(loss)}
    return {"parameters": PARAMETERS | own, "theory": _theory(loss), "simulate": simulations}


model = Model(
    name="linear_gan",
    summary="A linear generator and discriminator on data with one spike.",
    settings=LossSetting,
    adapt=_for_loss,
    **_for_loss(LossSetting.parse({})),
    phases=variables.PHASES,
    plane=("alpha", "r"),
    headline="eps",
    compared=("eps",),
    figures=_own("figures", "draw"),
    outcomes=_own("figures", "outcomes"),
    analyses=_own("ratio", "analyses"),
    margin=_own("margin", "margin"),
    example={"alpha": [30, 100], "r": 1.5, "d": 50, "trials": 2},
)
