"""One method of one model, with one value of each setting, on one grid: ready to compute."""

import pickle
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from saddlesweep.compute.calling import Caller, Failure
from saddlesweep.compute.grid import Block, Grid
from saddlesweep.compute.returned import fault
from saddlesweep.model.code.files import at_users_line
from saddlesweep.model.code.parcel import Surroundings
from saddlesweep.model.method import Method
from saddlesweep.model.model import Model
from saddlesweep.numerics.arrays import Array, Points, Table
from saddlesweep.settings import Settings

if TYPE_CHECKING:
    from saddlesweep.compute.identity import Identity
    from saddlesweep.compute.measurement import Measurement


@dataclass(frozen=True)
class Request(Grid):
    model: Model
    method: Method
    options: Settings
    seed: int | None
    user_code: str = ""  # a hash of the user's own code and data, if any reach the numbers
    # What a trial call found, if the method leaves its variables or its cost open.
    measurement: "Measurement | None" = None
    # Only in the workflow, which keys results and sends requests to other processes.
    identity: "Identity | None" = None
    surroundings: Surroundings = field(default_factory=lambda: Surroundings({}, [], []))

    @property
    def settings(self) -> dict[str, Any]:
        """All but the grid that the numbers depend on, as a store holds it."""
        return self.model.settings.model_dump() | self.options.model_dump() | self._seed

    @property
    def chosen(self) -> dict[str, Any]:
        """The same as the model's functions get it."""
        return dict(self.model.settings) | dict(self.options) | self._seed

    @property
    def device(self) -> str:
        """Where the workflow computes it. One GPU must not take work from many equal cores."""
        device = getattr(self.options, "device", "cpu")
        return "cpu" if device == "auto" and self.method.gpu_gain < 2 else device

    @property
    def unused(self) -> set[str]:
        """The added parameters that stay at their defaults, and so belong in no key."""
        if self.method.random and not self.method.vectorised:
            return set()  # its generators are seeded by the parameters
        return {
            name
            for name, default in self.model.added.items()
            if name in self.axes and (self.axes[name] == default).all()
        }

    @property
    def _seed(self) -> dict[str, int]:
        return {} if self.seed is None else {"seed": self.seed}

    def run(self, rows: Table, failures: list[Failure] | None = None) -> Table:
        """With a list of `failures`, rows that raise are left blank and noted in it."""
        with self.surroundings.entered():
            states = pickle.dumps(self.surroundings.generators)
            columns = Caller(self.method, self.chosen).columns(rows, failures)
        if self.method.random and pickle.dumps(self.surroundings.generators) != states:
            raise fault(
                self.method,
                "draws from a generator that was made outside it. Each worker would get a copy, "
                "and repeat the others' trials. Take every random number from `rng`; SciPy takes "
                "it as `random_state=rng`.",
            )
        return columns

    def seconds(self, rows: Table) -> tuple[Array | float, Array | float]:
        """For each row: what the rows of one draw pay once between them, and its own cost."""
        cost = self._estimate(self.method.cost, rows)
        return cost if isinstance(cost, tuple) else (0, cost)

    def bytes_needed(self, rows: Table) -> Array | float:
        return self._estimate(self.method.memory, rows)

    def _estimate(self, declared: Any, rows: Table) -> Any:
        if not callable(declared):
            return declared
        with at_users_line():
            return declared(Points(rows, self.chosen))

    def row_seconds(self) -> float:
        """The rough cost of one point."""
        return max(float(np.sum(sum(self.seconds(self.corner())))), 1e-9)

    def is_slow(self) -> bool:
        """As against a closed form."""
        return self.row_seconds() > 1e-4

    def within(self, block: Block) -> "Request":
        """The same request on a box of its grid."""
        cut = {name: self.axes[name][part] for name, part in zip(self.dims, block, strict=True)}
        return replace(self, axes={**self.axes, **cut})

    def measured(self, measurement: "Measurement | None") -> "Request":
        """With the variables and the cost that the method left open."""
        if measurement is None:
            return self
        method = measurement.complete(self.model, self.method)
        return replace(self, method=method, measurement=measurement)

    def as_shipped(self) -> "Request":
        """With the copy of the user's code that any other process would get."""
        return pickle.loads(pickle.dumps(self)) if self.identity and self.identity.parcel else self

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.identity is None or self.identity.parcel is None:
            return super().__reduce_ex__(protocol)
        return _unpacked, (self.identity, self.measurement, self.axes, self.followers, self.seed)


def _unpacked(identity: Any, measurement: Any, axes: Any, followers: Any, seed: Any) -> Request:
    (model, method, options, _), surroundings = identity.parcel.open()
    request = Request(axes, followers, model, method, options, seed, identity.user_code)
    return replace(request, identity=identity, surroundings=surroundings).measured(measurement)
