"""One method on a grid whose settings may be swept too: a request for each value of those."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from saddlesweep.compute.calling import Failure
from saddlesweep.compute.choices import Variants
from saddlesweep.compute.grid import Block, Grid
from saddlesweep.compute.request import Request
from saddlesweep.errors import InputError
from saddlesweep.model.method import Method
from saddlesweep.model.model import Model
from saddlesweep.numerics.arrays import Array, Table


@dataclass(frozen=True)
class Family(Grid):
    """One Dataset. Its first axes are the swept settings, and hold their labels."""

    swept: tuple[str, ...]
    members: tuple[Request, ...]  # in C order
    theory: "Family | None" = None  # for a simulation: at the same points

    @cached_property
    def model(self) -> Model:
        return Variants({}, [member.model for member in self.members]).merged

    @cached_property
    def method(self) -> Method:
        """With the variables and the labels of all the members."""
        first, *others = (member.method for member in self.members)
        variables, dimensions = dict(first.variables), dict(first.dimensions)
        for method in others:
            for name, variable in method.variables.items():
                known = variables.setdefault(name, variable)
                if (known.along, known.codes) != (variable.along, variable.codes):
                    raise InputError(f"{name!r} differs in kind between the swept settings")
            for dim, labels in method.dimensions.items():
                if dimensions.setdefault(dim, labels) != labels:
                    dimensions[dim] = tuple(sorted({*dimensions[dim], *labels}))
        return replace(first, variables=variables, dimensions=dimensions) if others else first

    @property
    def settings(self) -> dict[str, Any]:
        """Those that are the same throughout."""
        first, *others = (member.settings for member in self.members)
        return {
            name: value
            for name, value in first.items()
            if name not in self.swept and all(other.get(name) == value for other in others)
        }

    @property
    def varying_settings(self) -> dict[str, Array]:
        """Those whose default follows a swept one, along all the swept ones."""
        names = self.members[0].settings.keys() - self.settings.keys() - {*self.swept}
        shape = self.shape[: len(self.swept)]
        return {
            name: np.array([member.settings[name] for member in self.members]).reshape(shape)
            for name in sorted(names)
        }

    def labels_of(self, member: Request) -> dict[str, Any]:
        """Where a member lies along the swept settings. An axis with any text is all text."""
        values = member.settings
        return {
            name: values[name] if self.axes[name].dtype.kind in "biuf" else str(values[name])
            for name in self.swept
        }

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached properties: only the members can pack a user's code.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def row_seconds(self) -> float:
        return float(np.mean([member.row_seconds() for member in self.members]))

    def is_slow(self) -> bool:
        return any(member.is_slow() for member in self.members)

    def run(self, rows: Table, failures: list[Failure] | None = None) -> Table:
        """As for a request. `rows` has the labels of the swept settings among its columns."""
        if not self.swept:
            return self.members[0].run(rows, failures)
        columns = self.method.blank(len(rows[self.swept[0]]))
        for member in self.members:
            labels = self.labels_of(member).items()
            matches = [rows[name] == label for name, label in labels]
            if (where := np.flatnonzero(np.all(matches, axis=0))).size:
                own = {name: rows[name][where] for name in (*member.axes, *member.followers)}
                failed: list[Failure] | None = None if failures is None else []
                for name, column in member.run(own, failed).items():
                    columns[name][..., where] = self._relabelled(member, name, column)
                if failures is not None:
                    failures += [each._replace(rows=where[each.rows]) for each in failed or ()]
        return columns

    def joined(self, parts: Iterable[Table]) -> Table:
        """The members' columns as one table."""
        if not self.swept:
            return next(iter(parts))
        columns = {
            name: column.reshape((*column.shape[:-1], *self.shape))
            for name, column in self.method.blank(self.size).items()
        }
        for index, part in enumerate(parts):
            whole = tuple(slice(0, length) for length in self.members[index].shape)
            for name, region, values in self.placed(index, whole, part.items()):
                columns[name][(..., *region)] = values
        return columns

    def placed(
        self, index: int, block: Block, columns: Iterable[tuple[str, Array]]
    ) -> Iterator[tuple[str, Block, Array]]:
        """Every variable on a box of a member's grid: its region of this grid, and its values."""
        member = self.members[index]
        places = np.unravel_index(index, self.shape[: len(self.swept)]) if self.swept else ()
        cuts = {
            dim: slice(int(at), int(at) + 1) for dim, at in zip(self.swept, places, strict=True)
        }
        cuts |= dict(zip(member.dims, block, strict=True))
        # A member has the same values all along a parameter that it lacks.
        own = [cuts[dim].stop - cuts[dim].start if dim in cuts else 1 for dim in self.dims]
        region = tuple(cuts.get(dim, slice(0, self.axes[dim].size)) for dim in self.dims)
        shape = [cut.stop - cut.start for cut in region]
        lacking = dict(self.method.variables)
        for name, column in columns:
            del lacking[name]
            leading = self.method.leading_shape(name)
            values = self._relabelled(member, name, column).reshape((*leading, *own))
            yield name, region, np.broadcast_to(values, (*leading, *shape))
        for name, variable in lacking.items():
            blank: Array = np.array(variable.blank, variable.dtype)
            yield name, region, np.broadcast_to(blank, (*self.method.leading_shape(name), *shape))

    def _relabelled(self, member: Request, name: str, column: Array) -> Array:
        """From the member's labels of each further dimension to those of all."""
        variable = self.method.variables[name]
        for axis, dim in enumerate(variable.along):
            own, labels = member.method.dimensions[dim], self.method.dimensions[dim]
            if own != labels:
                shape = (*column.shape[:axis], len(labels), *column.shape[axis + 1 :])
                wider = np.full(shape, variable.blank, column.dtype)
                np.moveaxis(wider, axis, 0)[[*map(labels.index, own)]] = np.moveaxis(
                    column, axis, 0
                )
                column = wider
        return column
