"""A tile: the rows that one job computes, and the file that keeps them.

The file is a zip with one member a column, each an .npy compressed by Zstandard or, if it is
bulky, by Blosc.
"""

import io
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numcodecs import Blosc, Zstd

from saddlesweep import atomic
from saddlesweep.compute.calling import Failure
from saddlesweep.compute.data_files import refusing_undeclared_data
from saddlesweep.compute.failures import describe_failures
from saddlesweep.compute.family import Family
from saddlesweep.compute.request import Request
from saddlesweep.errors import SaddlesweepError
from saddlesweep.model.code.our_code import digest
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.sweep.storage.failed import FAILED, write_notes
from saddlesweep.sweep.storage.keys import identity_of
from saddlesweep.sweep.storage.measurements import keep_measurement
from saddlesweep.version import version

SUFFIX = ".tile"
# A tile that is not a whole grid says which rows it holds, in columns with this prefix.
ROW = "row."
_RESTING_BYTES = 4e8
_ZSTD, _ZSTD_MAGIC = Zstd(level=1), bytes.fromhex("28b52ffd")
# On long columns of floats it is several times as fast, and packs them tighter.
_BLOSC, _BULKY_BYTES = Blosc("lz4", typesize=8), range(2**18, 2**30)
# What zipfile raises, depending on which bytes are wrong.
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError, zlib.error)


class DamagedTileError(SaddlesweepError):
    pass


@dataclass(frozen=True)
class Tile:
    label: str  # <sweep>.<method>
    path: Path
    scratch: Path  # for its failures: <run's folder>/<sweep>/<the name of its own folder>
    request: Request
    places: Array | None  # of its rows among the request's; None for all of them
    seconds: float
    version: str = field(default_factory=version)

    @property
    def size(self) -> int:
        return self.request.size if self.places is None else self.places.size

    @property
    def rows(self) -> Table | None:
        """Made on demand: a plan that held every tile's rows would take gigabytes."""
        if self.places is None:
            return None
        return self.request.with_followers(self.request.rows_at(self.places))

    @property
    def wants_gpu(self) -> bool:
        return self.request.device != "cpu"

    @property
    def memory(self) -> float:
        """Rough bytes: a worker at rest, its largest row, and its results twice."""
        largest = np.max(self.request.bytes_needed(self.rows or self.request.corner()))
        return _RESTING_BYTES + largest + 2 * self.size * row_bytes(self.request)

    def all_rows(self) -> Table:
        return self.rows or self.request.rows()

    def halves(self) -> list["Tile"]:
        middle = self.size // 2
        return [self.part(rows) for rows in (slice(middle, None), slice(middle))]

    def part(self, chosen: Array | slice) -> "Tile":
        """That of a simulation is a tile like any other. That of a box lasts for this run."""
        folder = self.path.parent if self.request.method.size else self.scratch
        places = np.arange(self.size) if self.places is None else self.places
        part = replace(self, places=places[chosen])
        return replace(part, path=folder / (digest(part.rows) + SUFFIX))


def row_bytes(request: Request | Family) -> int:
    return sum(column.nbytes for column in request.method.blank(1).values()) + 8 * len(request.axes)


def compute_tile(tile: Tile) -> float:
    """Returns the seconds taken. Rows that raise are left out of the tile, and recorded."""
    began, identity, failures = time.monotonic(), identity_of(tile.request), list[Failure]()
    identity.check_unchanged()
    # Other threads of a worker have work of their own.
    with refusing_undeclared_data(tile.request, only_in_this_thread=True):
        columns = tile.request.run(tile.all_rows(), failures)
    identity.check_unchanged()
    if tile.path.parent != tile.scratch:
        keep_measurement(tile.request, sweep=tile.path.parents[2])
    if failures:
        good = np.setdiff1d(np.arange(tile.size), record_failures(tile, failures))
        tile, columns = tile.part(good), {name: x[..., good] for name, x in columns.items()}
    if tile.size:
        write_columns(tile.path, columns | _row_columns(tile), tile.version)
    return time.monotonic() - began


def record_failures(tile: Tile, failures: list[Failure]) -> Array:
    """Returns the rows that failed."""
    rows = np.concatenate([failure.rows for failure in failures])
    part = tile.part(rows)
    path = tile.scratch / FAILED / part.path.name
    write_columns(path, _row_columns(part))
    write_notes(path, describe_failures(tile.label, tile.all_rows(), failures))
    return rows


def _row_columns(tile: Tile) -> Table:
    return {ROW + name: column for name, column in (tile.rows or {}).items()}


def write_columns(path: Path, columns: Table, computed_by: str = "") -> None:
    with atomic.replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.comment = computed_by.encode()
        for name, column in columns.items():
            buffer = io.BytesIO()
            np.save(buffer, column, allow_pickle=False)
            codec = _BLOSC if buffer.tell() in _BULKY_BYTES else _ZSTD
            archive.writestr(name, codec.encode(buffer.getbuffer()))


def is_sound(path: Path, names: Iterable[str]) -> bool:
    """Whether the tile exists and has these columns, and every checksum in it is right."""
    try:
        with zipfile.ZipFile(path) as archive:
            return set(names) <= set(archive.namelist()) and archive.testzip() is None
    except _DAMAGE:
        return False


def read_columns(path: Path, names: Iterable[str]) -> Iterator[tuple[str, Array]]:
    try:
        with zipfile.ZipFile(path) as archive:
            for name in names:
                packed = archive.read(name)
                codec = _ZSTD if packed.startswith(_ZSTD_MAGIC) else _BLOSC
                yield name, _array_in(codec.decode(packed))
    except _DAMAGE as error:
        raise _damaged(path, error) from None


def read_rows(path: Path, names: list[str], added: Mapping[str, float]) -> Table:
    """Where a tile's rows lie. One from before a parameter was `added` is at its default."""
    try:
        with zipfile.ZipFile(path) as archive:
            lacking = {name for name in added if ROW + name not in archive.namelist()}
    except _DAMAGE as error:
        raise _damaged(path, error) from None
    columns = read_columns(path, [ROW + name for name in names if name not in lacking])
    rows = {name.removeprefix(ROW): column for name, column in columns}
    return rows | {name: np.full(len(next(iter(rows.values()))), added[name]) for name in lacking}


def _damaged(path: Path, error: Exception) -> DamagedTileError:
    return DamagedTileError(f"{path} is damaged ({error}). Run again to mend it.")


def _array_in(content: bytes) -> Array:
    """That of an .npy file, read-only. `np.load` would copy it, which is a third of the work."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    flat = np.frombuffer(content, dtype, offset=file.tell())
    return flat.reshape(shape, order="F" if is_fortran else "C")


def computed_by(path: Path) -> str:
    """The version of saddlesweep."""
    with zipfile.ZipFile(path) as archive:
        return archive.comment.decode(errors="replace") or "unknown"


def column_names(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [name for name in archive.namelist() if not name.startswith(ROW)]
