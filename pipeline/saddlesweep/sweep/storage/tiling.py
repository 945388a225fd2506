"""How a request is cut into tiles, which of them exist, and how they join up again."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import xarray as xr

from saddlesweep.compute.dataset import layout
from saddlesweep.compute.request import Block, Request
from saddlesweep.datasets.flags import flag_codes
from saddlesweep.numerics.arrays import Array, Table, groups, slices, take
from saddlesweep.sweep.execution.isolation import FAILED
from saddlesweep.sweep.storage.earlier import equal
from saddlesweep.sweep.storage.keys import digest, kernel_key, science_key
from saddlesweep.sweep.storage.tiles import (
    ROW,
    SUFFIX,
    DamagedTileError,
    Tile,
    column_names,
    computed_by,
    is_sound,
    read_columns,
)

TILES = ".tiles"
_MAX_TILES = 400
# A tile is held in memory whole, and is the most work that a crash can cost a worker.
_MAX_ROWS, _MAX_SECONDS = 2**18, 300


class Tiling:
    def __init__(self, request: Request, sweep: Path, run: Path, seconds: float) -> None:
        self.request, self._seconds = request, seconds
        self.folder = sweep / TILES / f"{request.method.name}-{science_key(request)}"
        self._scratch = run / sweep.name / self.folder.name
        self._label = f"{sweep.name}.{request.method.name}"
        self._names = [variable.name for variable in request.method.variables]
        # Noted while the tiles are read.
        self.rows_absent = 0
        self.computed_by: set[str] = set()

    def has_failures(self) -> bool:
        return (self._scratch / FAILED).exists()

    def _tile(self, name: str, request: Request, rows: Table | None, seconds: float) -> Tile:
        path, code = self.folder / (name + SUFFIX), kernel_key(request)
        return Tile(self._label, path, self._scratch, request, rows, code, seconds)

    def _gather(self, request: Request, folder: Path) -> Table:
        """The request's rows from the tiles in `folder`: NaN or 0 where none has them."""
        columns: Table = {}
        absent = np.ones(request.size, dtype=bool)
        for variable in request.method.variables:
            shape = layout(request, variable)[1]
            leading = shape[: len(shape) - len(request.shape)]
            blank = np.nan if np.issubdtype(variable.dtype, np.floating) else 0
            columns[variable.name] = np.full((*leading, request.size), blank, variable.dtype)
            if variable.flags and "failed" in variable.flags.__members__:
                for _, _, places in _stored(request, self._scratch / FAILED, []):
                    columns[variable.name][..., places] = variable.flags["failed"]
        for path, members, places in _stored(request, folder, self._names):
            absent[places] = False
            self.computed_by.add(computed_by(path))
            for name, column in read_columns(path, self._names):
                columns[name][..., places] = column[..., members]
        self.rows_absent += int(absent.sum())
        return columns


class BoxTiling(Tiling):
    """For theory, which is cheap and bulky: a tile is a box of the grid and a store's chunk."""

    @cached_property
    def chunks(self) -> tuple[int, ...]:
        seconds = _tile_seconds(self._seconds, self.request.size * self._row_seconds)
        room = max(min(int(seconds / self._row_seconds), _MAX_ROWS), 1)
        chunks: list[int] = []
        for length in reversed(self.request.shape):
            chunks.insert(0, math.ceil(length / max(round(length / room), 1)))
            room = max(round(room / chunks[0]), 1)
        return tuple(chunks)

    @cached_property
    def boxes(self) -> list[tuple[Block, Tile]]:
        boxes = []
        for block in itertools.product(*map(slices, self.request.shape, self.chunks)):
            part = self.request.within(block)
            seconds = part.size * self._row_seconds
            boxes.append((block, self._tile(_box_name(part), part, None, seconds)))
        return boxes

    def missing(self, force: bool, has_gpu: Callable[[], bool]) -> list[Tile]:
        return [tile for _, tile in self.boxes if force or not is_sound(tile.path, self._names)]

    def could_rebuild(self, store: xr.Dataset, request: Request, folder: Path) -> bool:
        """Whether `folder` has the tiles of an old store, which lies on the grid of `request`."""
        chunks = store[self._names[0]].encoding["preferred_chunks"]
        sizes = [chunks[dim] for dim in request.dims]
        blocks = itertools.product(*map(slices, request.shape, sizes))
        names = (_box_name(request.within(block)) + SUFFIX for block in blocks)
        return all(is_sound(folder / name, self._names) for name in names)

    def pieces(self) -> Iterator[tuple[str, Block, Array]]:
        """Each variable in each box, in the box's shape."""
        for block, tile in self.boxes:
            columns: Iterable[tuple[str, Array]] = read_columns(tile.path, self._names)
            if not is_sound(tile.path, self._names):
                columns = self._gather(tile.request, self._scratch).items()
            else:
                self.computed_by.add(computed_by(tile.path))
            for name, column in columns:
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
        return self.request.row_seconds()


class RowTiling(Tiling):
    """For simulations: tiles are planned from the rows that are missing, and kept for good."""

    def missing(self, force: bool, has_gpu: Callable[[], bool]) -> list[Tile]:
        absent = np.ones(self.request.size, dtype=bool)
        if not force:
            for _, _, places in _stored(self.request, self.folder, self._names):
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
        device = self.request.device
        if device == "gpu" or (device == "auto" and has_gpu()):
            costs = costs / method.gpu_gain

        seconds = _tile_seconds(self._seconds, costs.sum())
        tile_of_set = (np.cumsum(costs) - costs) // seconds
        firsts = np.flatnonzero(np.diff(tile_of_set, prepend=-1))
        parts = (take(rows, members) for members in np.split(order, starts[firsts[1:]]))
        return [
            self._tile(digest(part), self.request, part, cost)
            for part, cost in zip(parts, np.add.reduceat(costs, firsts), strict=True)
        ]

    def columns(self) -> Table:
        return self._gather(self.request, self.folder)

    def could_rebuild(self, store: xr.Dataset, request: Request, folder: Path) -> bool:
        """Whether the tiles in `folder` have each number of an old store, on `request`'s grid."""
        is_kept = np.zeros(request.size, dtype=bool)
        stored: Table = {}
        for path, members, places in _stored(request, folder, []):
            is_kept[places] = True
            for name, column in read_columns(path, filter(store.__contains__, column_names(path))):
                if name not in stored:
                    stored[name] = store[name].values.reshape(-1, request.size)
                kept = column[..., members].reshape(-1, members.size)
                is_kept[places] &= equal(kept, stored[name][:, places]).all(axis=0)
        if "status" in store:
            codes = flag_codes(store.status)
            blank = [codes[name] for name in ("not_computed", "failed") if name in codes]
            is_kept |= np.isin(store.status.values.ravel(), blank)
        return bool(is_kept.all())


def _box_name(box: Request) -> str:
    # Flat, because a number and a list of that one number give the same rows.
    return digest({name: values.ravel() for name, values in box.axes.items()})


def _tile_seconds(wanted: float, total: float) -> float:
    return max(wanted, min(total / _MAX_TILES, _MAX_SECONDS))


def _stored(
    request: Request, folder: Path, variables: list[str]
) -> Iterator[tuple[Path, Array, Array]]:
    """Each sound tile with rows on the request's grid: its path, those rows and their places."""
    names = [ROW + name for name in (*request.axes, *request.followers)]
    # The newest last, so that the rows of a forced run replace those of older tiles.
    for path in sorted(folder.glob(f"*{SUFFIX}"), key=lambda path: path.stat().st_mtime_ns):
        try:
            rows = {name.removeprefix(ROW): rows for name, rows in read_columns(path, names)}
        except DamagedTileError:
            continue
        members, places = request.locate(rows)
        if members.size and is_sound(path, variables):
            yield path, members, places
