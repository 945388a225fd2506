"""Checks of what the user declares beside f, and the forms in which the solver reads it."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any

from saddlesweep.errors import InputError, under
from saddlesweep.settings import describe, mapping, number, unknown

# A number, or a function of the parameters.
Value = float | Callable[[Any], Any]
# The levels of an extremum, outermost first: each maps its variables to "min" or "max".
Levels = tuple[dict[str, str], ...]

UNKNOWN_PHASES = ("not_converged", "no_solution", "not_finite")
STORED = ("phase", "value", "residual", "slope", "roots", "coexisting", "sheet", "branch", "by")
RESERVED = (*STORED, "f", "where", "stable", "verdict")

_EXTREMUM_CURE = (
    'Write "unique" if f has one stationary point, or say over what it is a minimum and a '
    'maximum, outermost first, as in "min m; max q".'
)


def check_name(name: Any, taken: Collection[str] = ()) -> str:
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f"{name!r} cannot be a name: use letters, digits and _")
    if name in taken:
        raise InputError(f"the name {name!r} is taken: choose another")
    return name


def check_function(function: Any, name: str) -> None:
    if not callable(function):
        raise InputError(f"expected a function of (x, p), found {describe(function)}", name)


def parse_order(order: Any) -> dict[str, tuple[Value, Value]]:
    ranges = {}
    for name, ends in mapping(order).items():
        with under(check_name(name, RESERVED)):
            if not isinstance(ends, tuple | list) or len(ends) != 2:
                raise InputError(
                    f"expected a range such as (0, 1) or (0, np.inf), found {describe(ends)}"
                )
            low, high = map(_value, ends)
            if not callable(low) and not callable(high) and low >= high:
                raise InputError(f"the range ({low:g}, {high:g}) is empty")
            ranges[name] = (low, high)
    if not ranges:
        raise InputError('name at least one order parameter, as in {"q": (0, 1)}')
    return ranges


def parse_extremum(extremum: Any, order: Collection[str]) -> Levels:
    """No levels stand for "unique"."""
    if not isinstance(extremum, str):
        raise InputError(
            f"there is no default, because the lowest f is often the wrong root. {_EXTREMUM_CURE}"
        )
    if extremum.strip() == "unique":
        return ()
    levels, seen = [], set()
    for part in filter(str.strip, extremum.split(";")):
        level, sense = {}, None
        for word in re.findall(r"[^\s,]+", part):
            if word in ("min", "max"):
                sense = word
            elif sense is None:
                raise InputError(f"{part.strip()!r} must begin with min or max. {_EXTREMUM_CURE}")
            elif word not in order:
                raise InputError(unknown("order parameter", word, order))
            elif word in seen:
                raise InputError(f"{word} is named twice: name each order parameter once")
            else:
                level[word] = sense
                seen.add(word)
        if not level:
            raise InputError(f"{part.strip()!r} names no order parameter. {_EXTREMUM_CURE}")
        levels.append(level)
    if missing := [name for name in order if name not in seen]:
        raise InputError(f"it leaves out {', '.join(missing)}: put each after a min or a max")
    return tuple(levels)


def parse_branches(
    branches: Any, order: Mapping[str, tuple[Value, Value]]
) -> dict[str, dict[str, float]]:
    parsed: dict[str, dict[str, float]] = {}
    for name, pins in mapping(branches).items():
        with under(check_phase_name(name, parsed)):
            pinned = {key: _pin(key, value, order) for key, value in mapping(pins).items()}
            if twin := next((other for other in parsed if parsed[other] == pinned), None):
                raise InputError(
                    f"it pins the same values as {twin}. One branch holds all the roots with "
                    "those pins, so leave one of the two out."
                )
            parsed[name] = pinned
    if not parsed:
        raise InputError('name at least one branch, as in {"solution": {}}')
    return parsed


def parse_limits(limits: Any, branches: Collection[str]) -> dict[str, dict[str, Value]]:
    parsed = {}
    for name, values in mapping(limits).items():
        with under(check_phase_name(name, branches)):
            if "f" not in mapping(values):
                raise InputError(
                    'a limit needs its free energy, as in {"f": 0, "where": lambda p: p.alpha > 1}'
                )
            if "where" in values and not callable(values["where"]):
                raise InputError("expected a function of p, such as lambda p: p.alpha > 1", "where")
            parsed[name] = {key: _value(value) for key, value in values.items()}
    return parsed


def parse_survey(survey: Any) -> dict[str, tuple[float, float, bool]]:
    ranges = {}
    for name, ends in mapping(survey).items():
        if (
            not isinstance(ends, tuple | list)
            or len(ends) < 2
            or list(ends[2:]) not in ([], ["log"])
            or not all(isinstance(end, Real) and math.isfinite(end) for end in ends[:2])
            or not (0 if ends[2:] else -math.inf) < ends[0] < ends[1]
        ):
            raise InputError('expected a finite range such as (0, 2) or (0.1, 10, "log")', name)
        ranges[name] = (float(ends[0]), float(ends[1]), bool(ends[2:]))
    return ranges


def check_phase_name(name: Any, others: Collection[str]) -> str:
    return check_name(name, (*others, "not_computed", *UNKNOWN_PHASES))


def _value(value: Any) -> Value:
    return value if callable(value) else float(number(value))


def _pin(name: Any, value: Any, order: Mapping[str, tuple[Value, Value]]) -> float:
    if name not in order:
        raise InputError(unknown("order parameter", name, order))
    with under(name):
        pin = float(number(value))
        if math.isinf(pin):
            raise InputError("a solution at infinity is no branch: declare it under `limits`")
        low, high = order[name]
        if (not callable(low) and pin < low) or (not callable(high) and pin > high):
            raise InputError(f"{pin:g} lies outside the range given in `order`")
    return pin
