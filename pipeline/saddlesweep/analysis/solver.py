"""The theory behind a Dataset, for the points between those of its grid."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep import models
from saddlesweep.compute.request import Request
from saddlesweep.datasets.grids import require
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table, join, take

Map = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
_CHECKED_POINTS = 8
_CHUNK_SECONDS, _CHUNK_ROWS = 5, 2**15


@dataclass(frozen=True)
class Solver:
    request: Request
    run_each: Map = map  # the workflow gives one that uses its cluster
    workers: int = 1  # behind `run_each`

    @classmethod
    def of(cls, theory: xr.Dataset, loss: Any = None) -> "Solver":
        """From a Dataset's attributes. It must give the Dataset's own numbers."""
        if theory.attrs.get("method") != "theory" or "model" not in theory.attrs:
            raise InputError(
                "this needs a theory Dataset, with its attributes `model` and `method`"
            )
        package = models.package(theory.attrs["model"])
        # A Dataset's attribute must not make us run a file.
        named = str(theory.attrs.get("loss"))
        if loss is None and not named.isidentifier():
            raise InputError(f"the Dataset has a loss of its own, {named}: give it as `loss=`")
        settings = package.ModelSettings.pick(theory.attrs | ({"loss": loss} if loss else {}))
        model = package.declare(settings)
        method = model.method("theory")
        require(theory, "solving between grid points", "value", *(p.name for p in model.parameters))
        axes = {p.name: theory[p.name].values for p in model.parameters}
        for p in model.parameters:
            # With one value of each, following and not following are the same.
            if (
                p.follows
                and theory[p.name].dims != (p.name,)
                and (theory[p.name] == theory[p.follows]).all()
            ):
                del axes[p.name]
        solver = cls(Request(model, method, axes, method.options(), None))

        rng = np.random.default_rng(0)
        picks = {
            dim: ("point", rng.integers(n, size=_CHECKED_POINTS))
            for dim, n in theory.value.sizes.items()
        }
        sample = theory.value.isel({dim: xr.Variable(*pick) for dim, pick in picks.items()})
        rows = {name: np.broadcast_to(sample[name], _CHECKED_POINTS) for name in axes}
        stored = np.broadcast_to(sample, _CHECKED_POINTS)
        if not np.isclose(solver.solve(rows)["value"], stored, atol=1e-6)[~np.isnan(stored)].all():
            raise InputError(
                "this loss does not give the Dataset's numbers; give its own as `loss=`"
            )
        return solver

    def solve(self, rows: Table) -> Table:
        """`rows` has a column for each of the request's axes."""
        return self.request.run(self.request.with_followers(rows))

    def rows_at(self, places: Array) -> Table:
        """The grid's points at these flat indices.

        Searches keep places, not rows: a loss's parameter may have the name of any other column.
        """
        indices = dict(
            zip(self.request.dims, np.unravel_index(places, self.request.shape), strict=True)
        )
        return {
            name: values[indices[name]] if values.ndim else np.full(places.shape, values)
            for name, values in self.request.axes.items()
        }

    def in_chunks(
        self, search: Callable[["Solver", Table], Table], table: Table, solves: int
    ) -> Table:
        """Run a `search` that solves about `solves` points a row. Results come in any order."""
        most = np.clip(_CHUNK_SECONDS / (solves * self.request.row_seconds()), 1, _CHUNK_ROWS)
        length = len(next(iter(table.values())))
        count = np.clip(self.workers * math.ceil(length / self.workers / most), 1, max(length, 1))
        # Neighbours cost alike, so they are dealt out in turn.
        chunks = [take(table, slice(first, None, count)) for first in range(count)]
        plain = Solver(self.request)
        return join(list(self.run_each(lambda chunk: search(plain, chunk), chunks)))
