"""The keys of a game's training."""

from collections.abc import Mapping
from copy import copy
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, create_model, model_validator

from saddlesweep.errors import InputError
from saddlesweep.model.steps import StepOptions
from saddlesweep.numerics.steps import checkpoints_up_to
from saddlesweep.settings import Count, Number, Switch


class GameOptions(StepOptions):
    optimizer: Literal[
        "extragradient", "optimistic", "alternating", "simultaneous", "nested", "adam"
    ] = Field("extragradient", description="the rule for one step of both players")
    inner_steps: Count = Field(5, ge=1, le=10**6, description="of v for each of w, in `nested`")
    tol: Number = Field(1e-9, ge=1e-14, le=1e-3, description="`gradient_norm` of a run at rest")
    max_steps: Count = Field(10_000, ge=1, le=10**9, description="steps before giving up")
    rivals: Count = Field(4, ge=0, le=256, description="other starts from which to try to beat v")
    trajectories: Switch = Field(False, description="keep the observables during training")
    device: Literal["auto", "cpu", "gpu"] = Field(
        "auto", exclude=True, description="a GPU if JAX finds one, or else `cpu` or `gpu`"
    )

    @model_validator(mode="after")
    def _only_nested_has_inner_steps(self, info: ValidationInfo) -> Self:
        swept = (info.context or {}).get("swept", ())
        may_nest = self.optimizer == "nested" or "optimizer" in swept
        if "inner_steps" in self.model_fields_set and not may_nest:
            raise InputError("only `optimizer: nested` has inner steps", "inner_steps")
        return self

    @property
    def checkpoints(self) -> tuple[int, ...]:
        return checkpoints_up_to(self.max_steps) if self.trajectories else ()


def with_defaults(defaults: Mapping[str, Any]) -> type[GameOptions]:
    if not defaults:
        return GameOptions
    checked = GameOptions.parse(defaults)
    fields: dict[str, Any] = {}
    for name in defaults:
        field = copy(GameOptions.model_fields[name])
        field.default = getattr(checked, name)
        fields[name] = field.annotation, field
    return create_model("GameOptions", __base__=GameOptions, **fields)
