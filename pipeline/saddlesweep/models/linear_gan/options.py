"""The keys beside `model:`, and those of the simulations."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from saddlesweep import InputError, StepOptions
from saddlesweep.models.linear_gan.training.sampling import LEAST_LAZY
from saddlesweep.numerics.steps import checkpoints_up_to
from saddlesweep.settings import Count, Number, Settings, Switch, describe, number

_TOL = {"float64": 1e-9, "float32": 1e-5}
_LEAST_TOL_IN_FLOAT32 = 1e-6
_PATH_TOL, _PATH_TOL_FOR_TRAJECTORIES = 1e-2, 1e-4
MAX_WHOLE = 10_000  # the largest d of a draw that is not lazy
_MAX_BATCH = 10**6


def _batch_size(value: Any) -> int | str:
    if isinstance(value, str) and value == "full":
        return value
    if isinstance(value, str) or not 1 <= number(value) <= _MAX_BATCH or value % 1:
        raise InputError(
            f"expected `full` or a whole number from 1 to {_MAX_BATCH:,}; found {describe(value)}"
        )
    return int(value)


class ExactOptions(Settings):
    tol: Number = Field(
        1e-3, gt=0, lt=1, description="largest `truncation_error` of a solved trial"
    )
    max_steps: Count = Field(2048, ge=1, le=4096, description="largest Krylov depth")
    stationary: Switch = Field(
        False, description="also the stationary points on the signal and noise branches"
    )


class TrainOptions(StepOptions):
    optimizer: Literal[
        "extragradient", "optimistic", "alternating", "simultaneous", "nested", "adam"
    ] = Field(
        "extragradient",
        description="or `optimistic`, `alternating`, `simultaneous`, `nested` or `adam`",
    )
    inner_steps: Count = Field(
        5, ge=1, le=10**6, description="ascent steps for each descent step of `nested`"
    )
    batch_size: Annotated[int | str, PlainValidator(_batch_size), PlainSerializer(lambda x: x)] = (
        Field("full", description="real samples, and as many fakes, drawn for each gradient")
    )
    tol: Number = Field(
        _TOL["float64"],
        ge=1e-14,
        lt=1,
        description=f"`gradient_norm` at which a run stops; {_TOL['float32']:g} in float32",
    )
    max_steps: Count = Field(
        100_000,
        ge=1,
        le=10**9,
        description="steps before giving up; 10,000 with other losses than `quadratic`",
    )
    precision: Literal["float64", "float32"] = Field("float64", description="or `float32`")
    trajectories: Switch = Field(
        False, description="keep `trajectory_eps`, `trajectory_overlap` and `trajectory_q`"
    )
    weights: Count = Field(
        0, ge=0, le=MAX_WHOLE, description="set to the largest d, to keep `w`, `v` and `w_star`"
    )
    sampler: Literal["auto", "lazy", "dense", "spectrum"] = Field(
        "auto",
        description=f"`auto` is `lazy` from d = {LEAST_LAZY} on, where that applies; "
        "or `dense`, or for `quadratic` `spectrum`",
    )
    path_tol: Number = Field(
        _PATH_TOL,
        ge=0,
        le=1,
        description="share of a gradient that a lazy draw may leave out; "
        f"{_PATH_TOL_FOR_TRAJECTORIES:g} with `trajectories`",
    )
    max_memory: Number = Field(
        8.0, gt=0, le=1e6, description="GB for one lazy draw, with other losses than `quadratic`"
    )
    device: Literal["auto", "cpu", "gpu"] = Field(
        "auto", exclude=True, description="`auto` is a GPU for whole draws, if JAX finds one"
    )

    @model_validator(mode="before")
    @classmethod
    def _tolerances_follow(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("precision") == "float32":
            values = {"tol": _TOL["float32"]} | values
        if values.get("trajectories") is True:
            values = {"path_tol": _PATH_TOL_FOR_TRAJECTORIES} | values
        return values

    @model_validator(mode="after")
    def _agree(self, info: ValidationInfo) -> Self:
        if self.precision == "float32" and self.tol < _LEAST_TOL_IN_FLOAT32:
            raise InputError(f"float32 cannot reach a tol below {_LEAST_TOL_IN_FLOAT32:g}", "tol")
        may_nest = self.optimizer == "nested" or "optimizer" in (info.context or {}).get(
            "swept", ()
        )
        if "inner_steps" in self.model_fields_set and not may_nest:
            raise InputError("only `optimizer: nested` has inner steps", "inner_steps")
        if self.needs_data and self.sampler in ("lazy", "spectrum"):
            raise InputError("Adam, mini-batches and `weights` need `sampler: dense`", "sampler")
        return self

    @property
    def needs_data(self) -> bool:
        """Adam, mini-batches and the weights' components do not commute with rotations."""
        return self.optimizer == "adam" or self.batch_size != "full" or self.weights > 0

    @property
    def is_dense(self) -> bool:
        """Whether every d is trained on the data matrices."""
        return self.needs_data or self.sampler == "dense"

    @property
    def checkpoints(self) -> tuple[int, ...]:
        return checkpoints_up_to(self.max_steps) if self.trajectories else ()


class DataTrainOptions(TrainOptions):
    """A step on the data matrices costs thousands of times one in the eigenbasis."""

    max_steps: Count = Field(10_000, ge=1, le=10**9)
