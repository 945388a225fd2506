"""An axis as users write it: a number, a list, a range or a formula."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from saddlesweep.errors import InputError, under
from saddlesweep.model.formula import Formula
from saddlesweep.model.parameter import Parameter
from saddlesweep.numerics.arrays import Array
from saddlesweep.settings import Count, Settings, describe, mapping, unknown

MAX_VALUES = 10**7
_DIGITS = 12


class _Range(Settings):
    linear: Any = None
    log: Any = None
    num: Count = Field(ge=1, le=MAX_VALUES)


def parse_grid(parameters: tuple[Parameter, ...], grid: Any) -> dict[str, Array | Formula]:
    """What `grid` gives, under the parameters' own names."""
    by_name = {name: p for p in parameters for name in (p.name, *p.aliases)}
    own_names = {name: parameter.name for name, parameter in by_name.items()}
    axes: dict[str, Array | Formula] = {}
    for key, value in mapping(grid).items():
        if key not in by_name:
            raise InputError(unknown("parameter", key, [p.name for p in parameters]), key)
        parameter = by_name[key]
        if parameter.name in axes:
            raise InputError(f"{parameter.name} is given twice, under two of its names", key)
        with under(key):
            if _is_formula(value):
                axes[parameter.name] = Formula.parse(value, own_names)
            else:
                axes[parameter.name] = parse_axis(parameter, value)
    return axes


def parse_axis(parameter: Parameter, value: Any) -> Array:
    """A 0-d array for one number; otherwise the distinct values, rising."""
    if isinstance(value, Mapping):
        values = _expand(parameter, _Range.parse(value))
    elif isinstance(value, list | tuple | range):
        values = _listed(parameter, value)
    elif hasattr(value, "__array__"):
        return parse_axis(parameter, np.asarray(value).tolist())
    else:
        values = np.array(parameter.checked(value))
    values = values.astype(np.int64) if parameter.whole else values + 0.0  # −0.0 is 0.0
    return np.unique(values) if values.ndim else np.asarray(values)


def _is_formula(value: Any) -> bool:
    """Other text is a number in quotes, a decimal comma or such, which has its own message."""
    if not isinstance(value, str) or value.lower().lstrip("+-") in ("inf", "infinity", "nan"):
        return False
    return not re.fullmatch(r"[\s\d.,:]*|\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*", value)


def _listed(parameter: Parameter, values: list | tuple | range) -> Array:
    if not 0 < len(values) <= MAX_VALUES:
        cause = f"an axis takes at most {MAX_VALUES:,} values" if values else "the axis is empty"
        raise InputError(cause)
    checked: list[float] = []
    try:
        checked.extend(parameter.checked(value) for value in values)
    except InputError as error:
        raise InputError(error.cause, len(checked)) from None
    return np.array(checked)


def _expand(parameter: Parameter, spec: _Range) -> Array:
    if (spec.linear is None) == (spec.log is None):
        raise InputError("a range takes either `linear: [first, last]` or `log: [first, last]`")
    kind, ends = ("linear", spec.linear) if spec.log is None else ("log", spec.log)
    with under(kind):
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise InputError(f"expected two ends, [first, last]; found {describe(ends)}")
        low, high = np.sort(_listed(parameter, ends))
        if np.isinf([low, high]).any() or (kind == "log" and low <= 0):
            raise InputError("the ends must be finite, and positive in a `log` range")
    if (spec.num == 1) != (low == high):
        raise InputError(
            "a range includes both ends: `num` is 1 if they are equal, else more", "num"
        )

    values = (np.linspace if kind == "linear" else np.geomspace)(low, high, spec.num)
    if parameter.whole:
        return np.rint(values)
    if low < 0 < high:
        values[np.abs(values) < 1e-14 * (high - low)] = 0
    # Through text, so that each value is the very float that a user would type to select it.
    values = np.array([float(f"{value:.{_DIGITS}g}") for value in values.tolist()])
    if spec.num > 1:
        parameter.checked(values[1])  # an end may be an exception, such as 0
    return values
