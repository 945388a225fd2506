"""Nested SGDA on a one-layer generator (docs/one-layer-gan.md)."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field

from saddlesweep.errors import InputError
from saddlesweep.models.one_layer_gan import recipe
from saddlesweep.models.one_layer_gan.scaling import fit_slope
from saddlesweep.models.one_layer_gan.status import Status
from saddlesweep.models.spec import Method, Model, Parameter, Variable
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.settings import Settings

FUNCTIONS = (fit_slope,)

PARAMETERS = (
    Parameter("n", "real samples", "n", low=1, high=1e6, whole=True),
    Parameter(
        "distance", "distance of the target from I", r"\|\Sigma^* - I\|_F", 0.75, low=0, high=0.99
    ),
    Parameter(
        "inner_steps", "ascent steps for each descent step", "K", 5, low=1, high=100, whole=True
    ),
)
_VARIABLES = (
    Variable("status", "how the trial ended", np.int8, flags=Status),
    Variable("cov_error", "error of the covariance, ‖Σ*^−½ Σ Σ*^−½ − I‖_F", observable=True),
    Variable("tv", "total variation between the output laws", observable=True),
    Variable("tv_error", "Monte Carlo standard error of tv"),
    Variable(
        "mle_error",
        "cov_error of maximum likelihood on the usable samples; NaN if no maximum was found",
        observable=True,
    ),
    Variable(
        "moment_error",
        "cov_error of the estimate from the second moments of all samples; "
        "the same as mle_error except for relu",
        observable=True,
    ),
    Variable("from_mle", "distance of the fit from maximum likelihood, in the norm of cov_error"),
    Variable("n_usable", "real samples that the discriminator could use", np.int64),
    Variable("steps", "outer steps taken", np.int64),
)
_MAX_D, _MAX_D_RELU = 32, 6


class ModelSettings(Settings):
    activation: Literal["identity", "sigmoid", "leaky_relu", "relu"] = Field(
        "identity",
        description=f"`identity`, `sigmoid`, `leaky_relu`, or `relu` up to d = {_MAX_D_RELU}",
    )


class TrainOptions(Settings):
    device: Literal["auto", "cpu", "gpu"] = Field(
        "auto", exclude=True, description="`cpu`, `gpu`, or `auto` for a GPU if JAX finds one"
    )


def declare(settings: ModelSettings) -> Model:
    relu = settings.activation == "relu"

    def cost(rows: Table) -> tuple[float, Array]:
        n, d, inner_steps = rows["n"], rows["d"], rows["inner_steps"]
        batches = recipe.outer_steps(n, inner_steps, relu) * (inner_steps + 1)
        return 0, 1.2e-6 * batches * d + relu * 2e-3 * d**3

    def check(axes: Mapping[str, Array]) -> None:
        if relu and axes["d"].max() > _MAX_D_RELU:
            raise InputError(
                f"with relu the limit is d = {_MAX_D_RELU}, because the discriminator sees only "
                f"about one sample in 2^d; found {axes['d'].max()}",
                "d",
            )

    train = Method(
        "train",
        "Projected nested SGDA on targets drawn at random. `solved` means that the run had enough "
        "usable samples and could reach its target.",
        f"{__name__}.train:solve",
        _VARIABLES,
        cost,
        memory=lambda rows: 16 * 8 * rows["n"] * rows["d"],
        gpu_gain=6,
        options=TrainOptions,
        size=Parameter("d", "dimension", "d", low=2, high=_MAX_D, whole=True),
        random=True,
        check=check,
        arguments={"relu": relu},
    )
    summary = "A one-layer generator φ(Wz) against a quadratic discriminator."
    return Model("one_layer_gan", summary, settings, PARAMETERS, (train,))
