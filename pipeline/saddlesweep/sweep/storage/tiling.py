"""How a request is cut into tiles, which of them exist, and how they join up again."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import xarray as xr

from saddlesweep.compute.grid import Block
from saddlesweep.compute.pieces import split_by_cost
from saddlesweep.compute.request import Request
from saddlesweep.datasets.flags import flag_codes
from saddlesweep.model.code.our_code import digest
from saddlesweep.numerics.arrays import Array, Table, slices, take
from saddlesweep.sweep.storage.earlier import equal
from saddlesweep.sweep.storage.failed import FAILED
from saddlesweep.sweep.storage.keys import tile_folder
from saddlesweep.sweep.storage.tiles import (
    SUFFIX,
    DamagedTileError,
    Tile,
    column_names,
    computed_by,
    is_sound,
    read_columns,
    read_rows,
)

# Of one request. With fewer for each worker, many would stand idle while the last ones finish.
_MAX_TILES, _TILES_A_WORKER = 400, 10
# A tile is held in memory whole, and is the most work that a crash can cost a worker.
_MAX_ROWS, _MAX_SECONDS = 2**18, 300


class Tiling:
    def __init__(self, request: Request, sweep: Path, run: Path, seconds: float) -> None:
        self.request, self._seconds = request, seconds
        self.folder = tile_folder(request, sweep)
        self.scratch = run / sweep.name / self.folder.name
        self._label = f"{sweep.name}.{request.method.name}"
        self._names = list(request.method.variables)
        # Noted while the tiles are read.
        self.rows_absent = 0
        self.rows_unseen = 0  # of those, the ones that are not known to have failed
        self.computed_by: set[str] = set()

    def has_failures(self) -> bool:
        return (self.scratch / FAILED).exists()

    def _tile(self, name: str, request: Request, places: Array | None, seconds: float) -> Tile:
        return Tile(
            self._label, self.folder / (name + SUFFIX), self.scratch, request, places, seconds
        )

    def _gather(self, request: Request, folder: Path) -> Table:
        """The request's rows from the tiles in `folder`: NaN or 0 where none has them."""
        columns, absent = request.method.blank(request.size), np.ones(request.size, dtype=bool)
        failed = np.zeros(request.size, dtype=bool)
        for _, _, places in _stored(request, self.scratch / FAILED, []):
            failed[places] = True
            request.method.mark_failed(columns, places)
        for path, members, places in _stored(request, folder, self._names):
            absent[places] = False
            self.computed_by.add(computed_by(path))
            for name, column in read_columns(path, self._names):
                columns[name][..., places] = column[..., members]
        self.rows_absent += int(absent.sum())
        self.rows_unseen += int((absent & ~failed).sum())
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

    def missing(self, force: bool, has_gpu: Callable[[], bool], workers: int) -> list[Tile]:
        """Boxes do not follow the number of workers, or another cluster would not find them."""
        return [tile for _, tile in self.boxes if force or not is_sound(tile.path, self._names)]

    def could_rebuild(self, store: xr.Dataset, request: Request, folder: Path) -> bool:
        """Whether `folder` has the tiles of an old store, which lies on the grid of `request`."""
        chunks = store[self._names[0]].encoding["preferred_chunks"]
        sizes = [chunks[dim] for dim in request.dims]
        blocks = itertools.product(*map(slices, request.shape, sizes))
        names = (_box_name(request.within(block)) + SUFFIX for block in blocks)
        return all(is_sound(folder / name, self._names) for name in names)

    def pieces(self) -> Iterator[tuple[Block, Iterable[tuple[str, Array]]]]:
        """Each box, with its columns."""
        for block, tile in self.boxes:
            try:
                columns = dict(read_columns(tile.path, self._names))
                self.computed_by.add(computed_by(tile.path))
            except DamagedTileError:
                columns = self._gather(tile.request, self.scratch)
            yield block, columns.items()

    def columns(self) -> Table:
        columns, shape = self.request.method.blank(self.request.size), self.request.shape
        for block, piece in self.pieces():
            for name, column in piece:
                box = columns[name].reshape((*column.shape[:-1], *shape))[(..., *block)]
                box[...] = column.reshape(box.shape)
        return columns

    @cached_property
    def _row_seconds(self) -> float:
        return self.request.row_seconds()


class RowTiling(Tiling):
    """For simulations: tiles are planned from the rows that are missing, and kept for good."""

    def missing(self, force: bool, has_gpu: Callable[[], bool], workers: int) -> list[Tile]:
        absent = np.ones(self.request.size, dtype=bool)
        if not force:
            for _, _, places in _stored(self.request, self.folder, self._names):
                absent[places] = False
        if not absent.any():
            return []

        request, device, count = self.request, self.request.device, int(absent.sum())
        is_on_gpu = device == "gpu" or (device == "auto" and has_gpu())
        speed = request.method.gpu_gain if is_on_gpu else 1
        tiles, most = [], max(_MAX_TILES, _TILES_A_WORKER * workers)
        for places in _slabs(request, absent):
            rows = request.with_followers(request.rows_at(places))
            seconds_for = partial(_tile_seconds, self._seconds, most=most * places.size / count)
            for members, seconds in split_by_cost(request, rows, speed, seconds_for):
                name = digest(take(rows, members))
                tiles.append(self._tile(name, request, places[members], seconds))
        return tiles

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
                if len(kept) != len(stored[name]):
                    return False
                is_kept[places] &= equal(kept, stored[name][:, places]).all(axis=0)
        if "status" in store:
            codes = flag_codes(store.status)
            blank = [codes[name] for name in ("not_computed", "failed") if name in codes]
            is_kept |= np.isin(store.status.values.ravel(), blank)
        return bool(is_kept.all())


def _box_name(box: Request) -> str:
    # Flat, because a number and a list of that one number give the same rows.
    axes = {name: values.ravel() for name, values in box.axes.items() if name not in box.unused}
    # The tile's rows follow the order of the axes, which is that of the model's parameters.
    order = [name for name, values in axes.items() if values.size > 1]
    return digest(axes, order, {name: formula.text for name, formula in box.followers.items()})


def _tile_seconds(wanted: float, seconds: float, most: float = _MAX_TILES) -> float:
    """For work of these `seconds`, in about `most` tiles or fewer."""
    return max(wanted, min(seconds / most, _MAX_SECONDS))


def _slabs(request: Request, absent: Array) -> Iterator[Array]:
    """The places of the absent rows, a bounded number at a time. No draw is cut in two."""
    dims, draw = request.dims, request.method.draw
    of_draw = set(dims if draw is None else ("d", "trial")).union(*map(request.leaders, draw or ()))
    draws_first = sorted(range(len(dims)), key=lambda axis: dims[axis] not in of_draw)
    order = np.arange(request.size, dtype=np.int32).reshape(request.shape).transpose(draws_first)
    rows_a_draw = math.prod(request.axes[dim].size for dim in dims if dim not in of_draw)
    places = order.ravel()
    for slab in slices(request.size, max(_MAX_ROWS // rows_a_draw, 1) * rows_a_draw):
        if (wanted := places[slab][absent[places[slab]]]).size:
            yield np.sort(wanted)


def _stored(
    request: Request, folder: Path, variables: list[str]
) -> Iterator[tuple[Path, Array, Array]]:
    """Each sound tile with rows on the request's grid: its path, those rows and their places."""
    names = [*request.axes, *request.followers]
    # The newest last, so that the rows of a forced run replace those of older tiles.
    for path in sorted(folder.glob(f"*{SUFFIX}"), key=lambda path: path.stat().st_mtime_ns):
        try:
            rows = read_rows(path, names, request.model.added)
        except DamagedTileError:
            continue
        members, places = request.locate(rows)
        if members.size and is_sound(path, variables):
            yield path, members, places
