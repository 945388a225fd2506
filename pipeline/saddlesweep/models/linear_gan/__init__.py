"""The linear GAN on spiked data (docs/linear-gan.md)."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan import costs, variables
from saddlesweep.models.linear_gan.draws import sample_counts
from saddlesweep.models.linear_gan.phases import BRANCHES
from saddlesweep.models.spec import Method, Model, Parameter
from saddlesweep.numerics.arrays import Array
from saddlesweep.settings import Count, Number, Settings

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


class ModelSettings(Settings):
    loss: Literal["quadratic"] = Field("quadratic", description="φ = φ̃ = u²/2")


class ExactOptions(Settings):
    tol: Number = Field(
        1e-3, gt=0, lt=1, description="largest `truncation_error` of a solved trial"
    )
    max_steps: Count = Field(2048, ge=1, le=4096, description="largest Krylov depth")


class TrainOptions(Settings):
    tol: Number = Field(1e-9, ge=1e-14, lt=1, description="`gradient_norm` at which a run stops")
    max_steps: Count = Field(100_000, ge=1, le=10**9, description="steps before giving up")
    device: Literal["auto", "cpu", "gpu"] = Field(
        "auto", exclude=True, description="`auto` is a GPU if JAX finds one"
    )

    @field_validator("device")
    @classmethod
    def _is_present(cls, device: str) -> str:
        if device == "gpu":
            from saddlesweep.numerics.devices import find_device

            find_device(device)
        return device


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


def declare(settings: ModelSettings) -> Model:
    kernels = f"{__name__}.quadratic"
    theory = Method(
        "theory",
        "The replica solution at d = ∞: the phase, the solution of the game and every branch.",
        f"{kernels}.theory:solve",
        variables.THEORY,
        costs.theory,
        labels={"branch": BRANCHES},
    )
    exact = Method(
        "exact",
        "The global solution of finite games drawn at random, at a cost that does not grow with d.",
        f"{kernels}.exact:solve",
        variables.EXACT,
        costs.exact,
        shared=_DRAW,
        options=ExactOptions,
        size=_size(1e12),
        random=True,
        check=_check_samples,
    )
    train = Method(
        "train",
        "Extragradient training on finite games drawn at random. `solved` means a local min-max.",
        f"{kernels}.train:solve",
        variables.TRAIN,
        costs.train,
        shared=_DRAW,
        options=TrainOptions,
        size=_size(10_000),
        random=True,
        check=_check_samples,
    )
    return Model(
        "linear_gan",
        "A linear generator and discriminator on data with one spike.",
        settings,
        PARAMETERS,
        (theory, exact, train),
    )
