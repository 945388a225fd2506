"""The keys that set the step sizes of training, for any game of two players w and v."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator

from saddlesweep.errors import InputError
from saddlesweep.numerics.steps import AUTO, HALVING_STEPS
from saddlesweep.settings import Number, Settings, describe, number

_LEAST, _MOST = 1e-30, 1e30


def _step_size(value: Any) -> float | str:
    if isinstance(value, str) and value == AUTO:
        return value
    if isinstance(value, str) or not _LEAST <= number(value) <= _MOST:
        raise InputError(
            f"expected `{AUTO}` or a number from {_LEAST:g} to {_MOST:g}; found {describe(value)}"
        )
    return float(value)


StepSize = Annotated[float | str, PlainValidator(_step_size), PlainSerializer(lambda size: size)]


class StepOptions(Settings):
    """The keys for step sizes. Subclass it as the `options` of a Simulation that trains.

    Example:
        >>> StepOptions.parse({"step_w": 0.01}).step_v
        'auto'
    """

    step_scale: Number = Field(1.0, gt=0, le=1e3, description="multiplies both players' steps")
    step_w: StepSize = Field(AUTO, description="or a learning rate for w, the minimiser")
    step_v: StepSize = Field(AUTO, description="or a learning rate for v, the maximiser")
    schedule: Literal["decay", "constant"] = Field(
        "decay",
        description=f"`decay` divides the step of w by 1 + t/{HALVING_STEPS}; or `constant`",
    )
