"""The points on which something is computed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from saddlesweep.model.formula import Formula
from saddlesweep.numerics.arrays import Array, Table

Block = tuple[Any, ...]  # a slice for each dimension


@dataclass(frozen=True)
class Grid:
    axes: Mapping[str, Array]  # 0-d for a fixed value
    followers: Mapping[str, Formula]  # parameters without an axis, each after those that it needs

    @cached_property
    def dims(self) -> tuple[str, ...]:
        return tuple(name for name, values in self.axes.items() if values.ndim)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.axes[name].size for name in self.dims)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def rows(self) -> Table:
        """A column for each axis and follower, and a row for each point, in C order."""
        return {name: np.broadcast_to(x, self.shape).reshape(-1) for name, x in self.mesh().items()}

    def mesh(self) -> Table:
        """The values of each axis and follower, in shapes that broadcast to the grid's."""
        swept = zip(self.dims, np.ix_(*(self.axes[name] for name in self.dims)), strict=True)
        return self.with_followers({**self.axes, **dict(swept)})

    def rows_at(self, places: Array) -> Table:
        """The axes' values at these places in `rows()`."""
        indices = np.unravel_index(places, self.shape) if self.dims else ()
        along = dict(zip(self.dims, indices, strict=True))
        return {
            name: values[along[name]] if values.ndim else np.full(places.shape, values)
            for name, values in self.axes.items()
        }

    def corner(self) -> Table:
        """The first row."""
        return self.with_followers(self.rows_at(np.zeros(1, dtype=int)))

    def with_followers(self, rows: Table) -> Table:
        rows = dict(rows)
        shape = np.broadcast_shapes(*{np.shape(column) for column in rows.values()})
        is_table = all(np.shape(column) == shape for column in rows.values())
        for name, formula in self.followers.items():
            if name not in self.axes:
                rows[name] = np.broadcast_to(formula(rows), shape) if is_table else formula(rows)
        return rows

    def leaders(self, name: str) -> set[str]:
        """The axes that a parameter's value depends on."""
        if name not in self.followers:
            return {name}
        return set().union(*map(self.leaders, self.followers[name].names))

    def locate(self, rows: Table) -> tuple[Array, Array]:
        """Which of `rows` lie on this grid, and their places in `self.rows()`."""
        inside: Any = True
        place: Any = 0
        for name, values in self.axes.items():
            values = np.atleast_1d(values)
            index = np.searchsorted(values, rows[name]).clip(max=values.size - 1)
            inside = inside & (values[index] == rows[name])
            place = place * values.size + index
        for name, formula in self.followers.items():
            inside &= rows[name] == formula(rows)
        return np.flatnonzero(inside), place[inside]
