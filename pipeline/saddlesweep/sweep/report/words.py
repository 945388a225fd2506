"""Numbers and outcomes as a reader meets them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import flag_looks
from saddlesweep.model.model import Model

# How trials end, in the words that `Simulation` and `Game` give to every model.
_STATUSES = {
    "not_computed": "missing",
    "solved": "it gave a result, which enters the means",
    "failed": "an exception, or a worker that died",
    "diverged": "training blew up",
    "not_converged": "it had not settled when it stopped",
    "not_a_maximum": "at rest where the maximising player is not at a maximum",
    "not_a_minimum": "at rest where the minimising player is not at a minimum",
    "beaten": "at rest, but the maximising player gains more elsewhere",
}
_MAX_LISTED = 12


def status_meanings(status: xr.DataArray, model: Model) -> dict[str, str]:
    """By name. A status that is named after a phase means what the phase does."""
    usual = {name: phase.meaning for name, phase in model.phases.items()} | _STATUSES
    looks = flag_looks(status).values()
    return {look.name: look.meaning or usual.get(look.name, "") for look in looks}


def meaning(variable: xr.DataArray) -> str:
    """Empty where it would only repeat the name."""
    text = str(variable.attrs.get("long_name", ""))
    return "" if text == variable.name else text


def spaced(name: str) -> str:
    """A phase, a status or a verdict, as the figures write it."""
    return name.replace("_", " ")


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def label(value: Any, digits: int = 6) -> str:
    """A number, a name or a truth value. NaN is left empty."""
    if isinstance(value, str | bool | np.bool_) or not isinstance(value, float | int | np.number):
        return str(value)
    value = float(value)
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "-∞"
    is_whole = abs(value) < 1e13 and value == round(value)
    return str(int(value)) if is_whole else f"{value:.{digits}g}"


def labels(values: Sequence[Any]) -> list[str]:
    """With as many digits as it takes to tell different values apart."""
    for digits in (6, 9, 12, 17):
        texts = [label(value, digits) for value in values]
        if len({*texts}) >= len({*values}):
            break
    return texts


def with_error(value: float, error: float) -> str:
    """0.1162(13): only the digits that the error supports."""
    if not 0 < error < math.inf or not math.isfinite(value):
        return label(value)
    if 0 < max(abs(value), error) < 1e-4:
        power = math.floor(math.log10(max(abs(value), error)))
        return f"{with_error(value / 10.0**power, error / 10.0**power)}e{power}"
    decimals = max(1 - math.floor(math.log10(error)), 0)
    return f"{value:.{decimals}f}({error * 10**decimals:.0f})"


def values_of(coordinate: xr.DataArray) -> str:
    """What a parameter was set to: its formula, a few values in full, or their range."""
    if "formula" in coordinate.attrs:
        return f"= {coordinate.attrs['formula']}"
    values = list(dict.fromkeys(np.ravel(coordinate).tolist()))
    if len(values) <= _MAX_LISTED or coordinate.dtype.kind not in "iuf":
        return ", ".join(labels(values))
    finite = np.sort([value for value in values if math.isfinite(value)])
    low, high = labels([finite[0], finite[-1]])
    infinite = "".join(f", and {label(value)}" for value in values if math.isinf(value))
    return f"{finite.size:,} values from {low} to {high}{_spacing(finite)}{infinite}"


def _spacing(values: np.ndarray) -> str:
    def is_even(each: np.ndarray) -> bool:
        return bool(np.allclose(np.diff(each), np.ptp(each) / (each.size - 1), 1e-6, 0))

    if is_even(values):
        return ", in equal steps"
    return ", in equal ratios" if values[0] > 0 and is_even(np.log(values)) else ""
