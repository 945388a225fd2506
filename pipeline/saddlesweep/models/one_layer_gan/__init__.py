"""Nested SGDA on a one-layer generator (docs/one-layer-gan.md)."""

from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field

from saddlesweep import InputError, Model, Parameter, Settings, Simulation, Variable, deferred
from saddlesweep.models.one_layer_gan import recipe
from saddlesweep.models.one_layer_gan.scaling import fit_slope
from saddlesweep.models.one_layer_gan.status import Status
from saddlesweep.numerics.arrays import Array, Points

_VARIABLES = {
    "status": Variable("how the trial ended", flags=Status),
    "cov_error": "error of the covariance, ‖Σ*^−½ Σ Σ*^−½ − I‖_F",
    "tv": "total variation between the output laws",
    "tv_error": Variable("Monte Carlo standard error of tv", observable=False),
    "mle_error": "cov_error of maximum likelihood on the usable samples; "
    "NaN if no maximum was found",
    "moment_error": "cov_error of the estimate from the second moments of all samples; "
    "the same as mle_error except for relu",
    "from_mle": Variable(
        "distance of the fit from maximum likelihood, in the norm of cov_error", observable=False
    ),
    "n_usable": Variable(
        "real samples that the discriminator could use", dtype=np.int64, observable=False
    ),
    "steps": Variable("outer steps taken", dtype=np.int64, observable=False),
}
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


def _for_activation(settings: ModelSettings) -> dict[str, Any]:
    relu = settings.activation == "relu"

    def cost(p: Points) -> Array:
        batches = recipe.outer_steps(p.n, p.inner_steps, relu) * (p.inner_steps + 1)
        return 1.2e-6 * batches * p.d + (2e-3 * p.d**3 if relu else 0)

    def check(axes: Any) -> None:
        if relu and axes["d"].max() > _MAX_D_RELU:
            raise InputError(
                f"with relu the limit is d = {_MAX_D_RELU}, because the discriminator sees only "
                f"about one sample in 2^d; found {axes['d'].max()}",
                "d",
            )

    train = Simulation(
        partial(deferred(f"{__name__}.train", "solve"), relu=relu),
        summary="Projected nested SGDA on targets drawn at random. `solved` means that the run had "
        "enough usable samples and could reach its target.",
        vectorised=True,
        variables=_VARIABLES,
        cost=cost,
        memory=lambda p: 16 * 8 * p.n * p.d,
        gpu_gain=6,
        options=TrainOptions,
        size=Parameter(2, _MAX_D, meaning="dimension"),
        check=check,
    )
    return {"simulate": {"train": train}}


model = Model(
    name="one_layer_gan",
    summary="A one-layer generator φ(Wz) against a quadratic discriminator.",
    parameters={
        "n": Parameter(1, 1e6, "log", meaning="real samples", whole=True),
        "distance": Parameter(
            0,
            0.99,
            default=0.75,
            meaning="distance of the target from I",
            symbol=r"\|\Sigma^* - I\|_F",
        ),
        "inner_steps": Parameter(
            1, 100, default=5, meaning="ascent steps for each descent step", symbol="K", whole=True
        ),
    },
    settings=ModelSettings,
    adapt=_for_activation,
    **_for_activation(ModelSettings()),
    figures=deferred(f"{__name__}.figures", "draw"),
    functions=(fit_slope,),
    example={"n": 300, "d": 2, "trials": 1},
)
