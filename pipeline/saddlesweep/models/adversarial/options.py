"""The keys beside `model:`, that of the simulation, and what they allow of a grid."""

import itertools
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo

from saddlesweep import InputError, Settings
from saddlesweep.models.adversarial.loss import LOGISTIC, Loss, find_loss
from saddlesweep.numerics.arrays import Array
from saddlesweep.settings import Count, number

_MAX_DATA = 5e8  # 4 GB


def _norm(value: Any) -> float:
    if number(value) not in (2, np.inf):
        raise InputError(f"expected 2 or infinity (`.inf` in a config); found {value}")
    return float(number(value))


def _loss(setting: Any, info: ValidationInfo) -> Loss:
    return find_loss(setting, (info.context or {}).get("folder"))


class ModelSettings(Settings):
    norm: Annotated[float, PlainValidator(_norm)] = Field(
        2.0, description="of both attacks: 2, or `.inf` (in Python `np.inf`)"
    )
    loss: Annotated[Loss, PlainValidator(_loss), PlainSerializer(lambda loss: loss.name)] = Field(
        "logistic",
        validate_default=True,
        description="`logistic`, `file.py:name`, or in Python a function of the margin",
    )


class SimulateOptions(Settings):
    max_steps: Count = Field(300, ge=1, description="Newton steps before a trial gives up")


def check_loss(loss: Loss, axes: Mapping[str, Array]) -> None:
    if loss != LOGISTIC:
        from saddlesweep.models.adversarial.curve import refuse_flaws

        for values in itertools.product(*(np.unique(axes[n]).tolist() for n in loss.defaults)):
            refuse_flaws(loss, values)


def check_simulation(loss: Loss, axes: Mapping[str, Array]) -> None:
    for end in (np.min, np.max):
        alpha, d = end(axes["alpha"]), end(axes["d"])
        if not 1 <= (count := round(alpha * d)) <= _MAX_DATA / d:
            raise InputError(
                f"alpha = {alpha:g} and d = {d} give {count} samples; a simulation needs at least "
                f"one, and at most {_MAX_DATA:g} numbers in all",
                "d",
            )
    check_loss(loss, axes)
