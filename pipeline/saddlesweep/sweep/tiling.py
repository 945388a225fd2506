"""How a request is cut into tiles, which of them exist, and how they join up again."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from saddlesweep.compute.request import Block, Request
from saddlesweep.errors import SaddlesweepError
from saddlesweep.numerics.arrays import Array, Table, groups, slices, take
from saddlesweep.sweep.keys import digest, kernel_key, science_key
from saddlesweep.sweep.tiles import (
    ROW,
    SUFFIX,
    DamagedTileError,
    Tile,
    is_complete,
    read_columns,
)

# Snakemake takes about 2 ms to plan a job, and a tile is held in memory whole.
_MAX_TILES = 400
_MAX_ROWS = 2**18


class Tiling:
    def __init__(self, request: Request, root: Path, seconds: float) -> None:
        self.request, self._seconds = request, seconds
        self.folder = root / f"{request.method.name}-{science_key(request)}"
        self._names = [variable.name for variable in request.method.variables]

    def _read(self, path: Path) -> Iterator[tuple[str, Array]]:
        try:
            yield from read_columns(path, self._names)
        except DamagedTileError as error:
            path.unlink()
            raise SaddlesweepError(f"{error}. It is removed: run again to recompute it.") from None


class BoxTiling(Tiling):
    """For theory, which is cheap and bulky: a tile is a box of the grid and a store's chunk."""

    @cached_property
    def chunks(self) -> tuple[int, ...]:
        rows = min(int(self._seconds / self._row_seconds), _MAX_ROWS)
        room = max(rows, math.ceil(self.request.size / _MAX_TILES))
        chunks: list[int] = []
        for length in reversed(self.request.shape):
            chunks.insert(0, math.ceil(length / math.ceil(length / room)))
            room = max(room // chunks[0], 1)
        return tuple(chunks)

    @cached_property
    def boxes(self) -> list[tuple[Block, Tile]]:
        boxes = []
        for block in itertools.product(*map(slices, self.request.shape, self.chunks)):
            part = self.request.within(block)
            # Flat, because a number and a list of that one number give the same rows.
            path = self.folder / (digest({k: v.ravel() for k, v in part.axes.items()}) + SUFFIX)
            seconds = part.size * self._row_seconds
            boxes.append((block, Tile(path, part, None, kernel_key(part), seconds)))
        return boxes

    def missing(self, force: bool) -> list[Tile]:
        return [tile for _, tile in self.boxes if force or not is_complete(tile.path)]

    def pieces(self) -> Iterator[tuple[str, Block, Array]]:
        """Each variable in each box, in the box's shape."""
        for block, tile in self.boxes:
            for name, column in self._read(tile.path):
                yield name, block, column.reshape((*column.shape[:-1], *tile.request.shape))

    def columns(self) -> Table:
        columns: Table = {}
        for name, block, piece in self.pieces():
            if name not in columns:
                leading = piece.shape[: piece.ndim - len(block)]
                columns[name] = np.empty((*leading, *self.request.shape), piece.dtype)
            columns[name][(..., *block)] = piece
        return columns

    @cached_property
    def _row_seconds(self) -> float:
        corner = self.request.within(tuple(slice(1) for _ in self.request.dims))
        return float(np.sum(sum(self.request.method.cost(corner.rows()))))


class RowTiling(Tiling):
    """For simulations: tiles are planned from the rows that are missing, and kept for good."""

    def missing(self, force: bool) -> list[Tile]:
        absent = np.ones(self.request.size, dtype=bool)
        if not force:
            for _, _, places in self._stored():
                absent[places] = False
        if not absent.any():
            return []

        rows = take(self.request.rows(), np.flatnonzero(absent))
        method, count = self.request.method, rows["d"].size
        once, each = (np.broadcast_to(cost, count) for cost in method.cost(rows))
        # Rows that share a draw stay together.
        sets = groups(*(rows[name] for name in method.shared or rows))
        order = np.concatenate(sets)
        starts = np.cumsum([0, *map(len, sets[:-1])])
        costs = np.maximum.reduceat(once[order], starts) + np.add.reduceat(each[order], starts)

        seconds = max(self._seconds, costs.sum() / _MAX_TILES)
        tile_of_set = (np.cumsum(costs) - costs) // seconds
        firsts = np.flatnonzero(np.diff(tile_of_set, prepend=-1))
        return [
            self._tile(take(rows, members), cost)
            for members, cost in zip(
                np.split(order, starts[firsts[1:]]), np.add.reduceat(costs, firsts), strict=True
            )
        ]

    def columns(self) -> Table:
        columns: Table = {}
        absent = np.ones(self.request.size, dtype=bool)
        for path, members, places in self._stored():
            absent[places] = False
            for name, column in self._read(path):
                if name not in columns:
                    columns[name] = np.empty((*column.shape[:-1], absent.size), column.dtype)
                columns[name][..., places] = column[..., members]
        if absent.any():
            raise SaddlesweepError(f"tiles vanished from {self.folder} during the run; run again")
        return columns

    def _tile(self, rows: Table, seconds: float) -> Tile:
        path = self.folder / (digest(rows) + SUFFIX)
        return Tile(path, self.request, rows, kernel_key(self.request), seconds)

    def _stored(self) -> Iterator[tuple[Path, Array, Array]]:
        """Each sound tile with rows on this grid: its path, those rows and their places."""
        names = [ROW + name for name in (*self.request.axes, *self.request.followers)]
        for path in sorted(self.folder.glob(f"*{SUFFIX}")):
            try:
                rows = {name.removeprefix(ROW): rows for name, rows in read_columns(path, names)}
            except DamagedTileError:
                continue
            members, places = self.request.locate(rows)
            if members.size:
                yield path, members, places
