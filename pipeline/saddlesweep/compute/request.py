"""One method of one model on one grid, checked and ready to compute."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from saddlesweep.compute.axes import parse_axis
from saddlesweep.errors import InputError, under
from saddlesweep.models.spec import Method, Model
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.settings import Count, Settings, refuse_unknown

MAX_POINTS = 10**8
MAX_TRIALS = 10**7

Block = tuple[Any, ...]  # a slice for each dimension


class Seed(Settings):
    seed: Count = Field(0, ge=0, lt=2**63, description="root of every random stream")


class Trials(Settings):
    trials: Count = Field(8, ge=1, le=MAX_TRIALS, description="independent draws at each point")


@dataclass(frozen=True)
class Request:
    model: Model
    method: Method
    # 0-d for a fixed value. A parameter that follows another has none.
    axes: Mapping[str, Array]
    options: Settings
    seed: int | None

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(name for name, values in self.axes.items() if values.ndim)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.axes[name].size for name in self.dims)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def followers(self) -> dict[str, str]:
        parameters = self.model.parameters
        return {p.name: p.follows for p in parameters if p.follows and p.name not in self.axes}

    @property
    def settings(self) -> dict[str, Any]:
        """All but the grid that the numbers depend on."""
        return self.model.settings.model_dump() | self.options.model_dump() | self._seed

    @property
    def device(self) -> str:
        """Where the workflow computes it. One GPU must not take work from many equal cores."""
        device = getattr(self.options, "device", "cpu")
        return "cpu" if device == "auto" and self.method.gpu_gain < 2 else device

    @property
    def _seed(self) -> dict[str, int]:
        return {} if self.seed is None else {"seed": self.seed}

    def run(self, rows: Table) -> Table:
        return self.method.run(rows, dict(self.options) | self._seed)

    def row_seconds(self) -> float:
        """The rough cost of one point."""
        corner = self.within(tuple(slice(1) for _ in self.dims))
        return float(np.sum(sum(self.method.cost(corner.rows()))))

    def is_slow(self) -> bool:
        """As against a closed form."""
        return self.row_seconds() > 1e-4

    def within(self, block: Block) -> "Request":
        """The same request on a box of its grid."""
        cut = {name: self.axes[name][part] for name, part in zip(self.dims, block, strict=True)}
        return Request(self.model, self.method, {**self.axes, **cut}, self.options, self.seed)

    def rows(self) -> Table:
        """A column for each axis and a row for each point, in C order."""
        swept = dict(zip(self.dims, np.ix_(*(self.axes[name] for name in self.dims)), strict=True))
        rows = {
            name: np.broadcast_to(values, self.shape).reshape(-1)
            for name, values in {**self.axes, **swept}.items()
        }
        return self.with_followers(rows)

    def with_followers(self, rows: Table) -> Table:
        return rows | {name: rows[leader] for name, leader in self.followers.items()}

    def locate(self, rows: Table) -> tuple[Array, Array]:
        """Which of `rows` lie on this grid, and their places in `self.rows()`."""
        inside: Any = True
        place: Any = 0
        for name, values in self.axes.items():
            values = np.atleast_1d(values)
            index = np.searchsorted(values, rows[name]).clip(max=values.size - 1)
            inside = inside & (values[index] == rows[name])
            place = place * values.size + index
        for name, leader in self.followers.items():
            inside &= rows[name] == rows[leader]
        return np.flatnonzero(inside), place[inside]

    def theory(self) -> "Request | None":
        """For a simulation, the theory at the same points, if the model has one."""
        method = self.model.method("theory")
        if method is None or self.method.size is None:
            return None
        axes = {name: values for name, values in self.axes.items() if name not in ("d", "trial")}
        return Request(self.model, method, axes, method.options(), None)


def method_keys(method: Method) -> list[str]:
    """What a method takes besides the grid and the seed."""
    return [*["d"] * bool(method.size), *["trials"] * method.random, *method.options.model_fields]


def build_request(
    model: Model, method: Method, given: Mapping[str, Array], values: Mapping[str, Any], seed: int
) -> Request:
    """Complete the axes `given` with the defaults, and with the `method_keys` in `values`."""
    refuse_unknown(values, method_keys(method))
    axes = {}
    for parameter in model.parameters:
        if parameter.name in given:
            axes[parameter.name] = given[parameter.name]
        elif parameter.default is not None:
            axes[parameter.name] = parse_axis(parameter, parameter.default)
        elif parameter.follows is None:
            raise InputError(f"the parameter {parameter.name!r} is missing: it has no default")
    if method.size:
        if "d" not in values:
            raise InputError("the key 'd' is missing: a simulation needs a dimension")
        with under("d"):
            axes["d"] = np.atleast_1d(parse_axis(method.size, values["d"]))
    if method.random:
        axes["trial"] = np.arange(Trials.pick(values).trials)

    options = method.options.pick(values)
    method = method.configure(method, options)
    request = Request(model, method, axes, options, seed if method.random else None)
    limit, unit = (MAX_TRIALS, "simulations") if method.size else (MAX_POINTS, "points")
    if request.size > limit:
        raise InputError(f"the grid asks for {request.size:,} {unit}; the limit is {limit:,}")
    method.check(axes)
    return request
