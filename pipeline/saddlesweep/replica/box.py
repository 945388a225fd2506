"""The parameters as a box, in which distances and straight lines make sense."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table, groups
from saddlesweep.settings import unknown

# Where a range has no end, the survey covers this factor.
_ENDLESS = 1e3
_SCALES: dict[str, tuple[np.ufunc, np.ufunc]] = {
    "linear": (np.positive, np.positive),
    "log": (np.log, np.exp),
    "asinh": (np.arcsinh, np.sinh),
}


class Side(NamedTuple):
    """The surveyed range of one parameter, which `to_unit` maps to (0, 1)."""

    low: float
    high: float
    scale: str  # "linear", "log" or "asinh"

    def to_unit(self, value: Array) -> Array:
        low, high = self._warp(np.array([self.low, self.high]))
        return (self._warp(value) - low) / (high - low)

    def from_unit(self, share: Array) -> Array:
        low, high = self._warp(np.array([self.low, self.high]))
        place = low + share * (high - low)
        return _SCALES[self.scale][1](place)

    def _warp(self, value: Array) -> Array:
        return _SCALES[self.scale][0](value)


class Box(NamedTuple):
    """The parameters that vary continuously, and the values of those that are `fixed`.

    A special value, such as an infinite β, is a problem apart with a survey of its own. The
    user's functions get it as a plain Python value.
    """

    sides: tuple[tuple[str, Side], ...]
    fixed: tuple[tuple[str, Any], ...]

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.sides]

    def to_unit(self, values: Array) -> Array:
        """Rows are points, and columns are `names`."""
        shares = np.empty_like(values)
        for column, (_, side) in enumerate(self.sides):
            shares[:, column] = side.to_unit(np.ascontiguousarray(values[:, column]))
        return shares

    def from_unit(self, shares: Array) -> Array:
        values = np.empty_like(shares)
        for column, (_, side) in enumerate(self.sides):
            values[:, column] = side.from_unit(np.ascontiguousarray(shares[:, column]))
        return values

    def spread(self, count: int) -> Array:
        """Evenly spread points that avoid the round values at which transitions like to lie.

        They are the multiples, modulo 1, of the powers of a generalised golden ratio.
        """
        size = len(self.sides)
        if not size:
            return np.empty((1, 0))
        ratio = 2.0
        for _ in range(64):
            ratio = (1 + ratio) ** (1 / (size + 1))
        strides = ratio ** -np.arange(1.0, size + 1)
        return self.from_unit((0.5 + np.arange(1, count + 1)[:, None] * strides) % 1)

    def describe(self, values: Array) -> str:
        pairs = [f"{name}={value:.6g}" for name, value in zip(self.names, values, strict=True)]
        return " ".join([*pairs, *(f"{name}={value}" for name, value in self.fixed)])


def surveyed_sides(
    parameters: Mapping[str, Any], survey: Mapping[str, tuple[float, float, bool]]
) -> dict[str, Side]:
    """A side for each parameter that has a continuous range."""
    for name in survey:
        if name not in parameters:
            raise InputError(unknown("parameter", name, parameters), "survey")
    return {
        name: _side(*survey.get(name, (each.low, each.high, each.log)))
        for name, each in parameters.items()
        if each.low < each.high
    }


def boxes(
    parameters: Mapping[str, Any], sides: Mapping[str, Side], rows: Table
) -> Iterator[tuple[Box, Array]]:
    """Each box that holds some of the rows, with their indices."""
    codes = {}
    for name in parameters:
        column = rows[name]
        special = np.ones(len(column), dtype=bool)
        if name in sides:
            special = (column < parameters[name].low) | (column > parameters[name].high)
            special |= np.isinf(column) | ((column <= 0) & (sides[name].scale == "log"))
        codes[name] = np.where(special, np.unique(column, return_inverse=True)[1], -1)
    for indices in groups(*codes.values()):
        first = indices[0]
        fixed = {name: rows[name][first].item() for name in codes if codes[name][first] >= 0}
        varying = tuple((name, side) for name, side in sides.items() if name not in fixed)
        yield Box(varying, tuple(fixed.items())), indices


def _side(low: float, high: float, log: bool) -> Side:
    if log:
        low = low or (1 / _ENDLESS if math.isinf(high) else high / _ENDLESS**2)
        return Side(low, max(low, 1) * _ENDLESS if math.isinf(high) else high, "log")
    if math.isfinite(high - low):
        return Side(low, high, "linear")
    reach = math.sqrt(_ENDLESS) * max([1, *(abs(end) for end in (low, high) if math.isfinite(end))])
    return Side(max(low, -reach), min(high, reach), "asinh")
