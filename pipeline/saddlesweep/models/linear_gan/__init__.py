"""The linear GAN on spiked data (docs/linear-gan.md)."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan import costs, variables
from saddlesweep.models.linear_gan.draws import sample_counts
from saddlesweep.models.linear_gan.loss import BUILT_IN, Loss
from saddlesweep.models.linear_gan.margin import margin
from saddlesweep.models.linear_gan.options import (
    DataTrainOptions,
    ExactOptions,
    ModelSettings,
    TrainOptions,
)
from saddlesweep.models.linear_gan.phases import BRANCHES, STATIONARY_BRANCHES
from saddlesweep.models.spec import Method, Model, Parameter
from saddlesweep.numerics.arrays import Array

PARAMETERS = (
    Parameter("alpha", "real samples per dimension", r"\alpha", aliases=("α",), low=1e-6),
    Parameter("r", "fake samples per real sample", "r", low=1e-6, high=1e6),
    Parameter("eta", "noise variance of the data", r"\eta", 1, aliases=("η",), low=1e-6, high=1e6),
    Parameter(
        "eta_fake",
        "noise variance of the generator",
        r"\tilde\eta",
        follows="eta",
        aliases=("η̃",),
        low=1e-6,
        high=1e6,
    ),
    Parameter(
        "lam", "ridge on the discriminator", r"\lambda", 1, aliases=("λ", "lambda"), also=(0,)
    ),
    Parameter("lam_gen", "ridge on the generator", r"\tilde\lambda", 1, aliases=("λ̃",)),
    Parameter("q_max", "bound on |v|²/d", r"q_\mathrm{max}", np.inf, also=(np.inf,)),
)
_DRAW = ("d", "alpha", "r", "eta", "eta_fake", "trial")
_MAX_SAMPLES = 1e20
_MAX_DATA = 2e9  # 16 GB in float64
_EARLY_CHECKS = 27
_QUADRATIC = BUILT_IN["quadratic"]


def _size(high: float) -> Parameter:
    return Parameter("d", "dimension", "d", low=2, high=high, whole=True)


def _check_samples(axes: Mapping[str, Array]) -> None:
    for end in (np.min, np.max):
        alpha, r, d = (end(axes[name]) for name in ("alpha", "r", "d"))
        n, n_fake = sample_counts(alpha, r, d)
        if min(n, n_fake) < 1 or max(n, n_fake) > _MAX_SAMPLES:
            raise InputError(
                f"alpha = {alpha:g}, r = {r:g} and d = {d} give {n:g} real and {n_fake:g} fake "
                f"samples; a simulation needs from 1 to {_MAX_SAMPLES:g} of each",
                "d",
            )


def _check_data(axes: Mapping[str, Array]) -> None:
    _check_samples(axes)
    alpha, r, d = (np.max(axes[name]) for name in ("alpha", "r", "d"))
    numbers = sum(sample_counts(alpha, r, d)) * d
    if numbers > _MAX_DATA:
        raise InputError(
            f"alpha = {alpha:g}, r = {r:g} and d = {d} give data matrices of {numbers:.3g} "
            f"numbers; the limit is {_MAX_DATA:g}",
            "d",
        )


def _check_loss(loss: Loss, axes: Mapping[str, Array]) -> None:
    """Refuse a flawed loss early, from a few values of its parameters. The kernels test all."""
    if loss.key in BUILT_IN:
        return
    from saddlesweep.models.linear_gan.channel import channels
    from saddlesweep.models.linear_gan.shape import inspect

    for channel in channels(loss):
        values = (np.atleast_1d(axes[name]).tolist() for name in channel.parameters)
        ends = itertools.product(*({v[0], v[-1], min(v, key=abs)} for v in values))
        for each in itertools.islice(ends, _EARLY_CHECKS):
            inspect(channel, each)


def _refuse_exact(loss: Loss, axes: Mapping[str, Array]) -> None:
    raise InputError(
        f"`exact` exists only for `loss: quadratic`, not for {loss.name}. Use `train`."
    )


def _loss_parameters(loss: Loss) -> tuple[Parameter, ...]:
    taken = {name for p in PARAMETERS for name in (p.name, *p.aliases)} | variables.NAMES
    taken |= {*TrainOptions.model_fields, "d", "trial", "trials", "seed", "loss", "branch", "step"}
    taken |= {"point", "curve", "along", "phase_below", "phase_above"}  # of the boundaries
    for name in taken.intersection(loss.defaults):
        raise InputError(f"saddlesweep uses the name {name!r}: rename that parameter", "loss")
    return tuple(
        Parameter(name, "parameter of the loss", _upright(name), default, low=-1e12)
        for name, default in loss.defaults.items()
    )


def _upright(name: str) -> str:
    return r"\mathrm{" + name.replace("_", r"\_") + "}"


def _theory(loss: Loss) -> Method:
    closed_form = Method(
        "theory",
        "The replica solution at d = ∞: the phase, the solution of the game and every branch.",
        f"{__name__}.quadratic.theory:solve",
        variables.THEORY,
        costs.theory,
        labels={"branch": BRANCHES},
    )
    if loss is _QUADRATIC:
        return closed_form
    return replace(
        closed_form,
        kernel=f"{__name__}.general.theory:solve",
        variables=variables.GENERAL_THEORY,
        cost=costs.general_theory,
        check=partial(_check_loss, loss),
        arguments={"loss": loss},
    )


def _exact(loss: Loss) -> Method:
    return Method(
        "exact",
        "The global solution of finite games drawn at random, at a cost that does not grow with d. "
        "For the quadratic loss only.",
        f"{__name__}.quadratic.exact:solve",
        variables.EXACT,
        costs.exact,
        memory=costs.exact_bytes,
        shared=_DRAW,
        options=ExactOptions,
        size=_size(1e12),
        random=True,
        configure=_configure_exact,
        check=_check_samples if loss is _QUADRATIC else partial(_refuse_exact, loss),
    )


def _configure_exact(method: Method, options: ExactOptions) -> Method:
    if not options.stationary:
        return method
    kept, labels = method.variables + variables.STATIONARY, {"branch": STATIONARY_BRANCHES}
    return replace(method, variables=kept, labels=labels, cost=costs.stationary)


def _train(loss: Loss) -> Method:
    return Method(
        "train",
        "Training on finite games drawn at random. `solved` means a local min-max.",
        f"{__name__}.quadratic.train:solve",
        variables.TRAIN + variables.BESIDE_EXACT * (loss is _QUADRATIC),
        costs.train,
        memory=costs.train_bytes,
        gpu_gain=1.5,  # drawing the spectrum, on the CPU, is most of the work
        shared=_DRAW,
        options=TrainOptions if loss is _QUADRATIC else DataTrainOptions,
        size=_size(10_000),
        random=True,
        configure=partial(_configure_training, loss),
        check=_check_samples,
    )


def _configure_training(loss: Loss, method: Method, options: TrainOptions) -> Method:
    def check(axes: Mapping[str, Array]) -> None:
        _check_data(axes)
        _check_loss(loss, axes)

    arguments: dict[str, Any] = {"checkpoints": options.checkpoints}
    if loss is not _QUADRATIC or options.needs_data:
        arguments["loss"] = loss
        kernel = f"{__name__}.training.on_data:solve"
        cost = partial(costs.train_on_data, options)
        method = replace(
            method, kernel=kernel, cost=cost, memory=costs.data_bytes, gpu_gain=50, check=check
        )
    if options.trajectories:
        kept = method.variables + variables.TRAJECTORIES
        method = replace(method, variables=kept, labels={"step": options.checkpoints})
    return replace(method, arguments=arguments)


def _analyses(results: Any, solver: Any) -> Any:
    # Imported late, so that workers do not wait for xarray.
    from saddlesweep.models.linear_gan.ratio import analyses

    return analyses(results, solver)


def declare(settings: ModelSettings) -> Model:
    loss = settings.loss
    return Model(
        "linear_gan",
        "A linear generator and discriminator on data with one spike.",
        settings,
        PARAMETERS + _loss_parameters(loss),
        (_theory(loss), _exact(loss), _train(loss)),
        plane=("alpha", "r"),
        margin=margin,
        analyses=_analyses,
    )
