"""A tile: the rows that one job computes, and the file that keeps them.

The file is a zip with one member a column, each an .npy compressed by Zstandard.
"""

import io
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from numcodecs import Zstd

from saddlesweep import atomic
from saddlesweep.compute.request import Request
from saddlesweep.errors import SaddlesweepError
from saddlesweep.numerics.arrays import Array, Table, take
from saddlesweep.sweep.storage.keys import digest, kernel_key
from saddlesweep.version import version

SUFFIX = ".tile"
# A tile that is not a whole grid says which rows it holds, in columns with this prefix.
ROW = "row."
_RESTING_BYTES = 4e8
_CODEC = Zstd(level=1)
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
    rows: Table | None  # None for the request's whole grid
    code: str  # the kernel's key at the time of planning
    seconds: float
    version: str = field(default_factory=version)

    @property
    def size(self) -> int:
        return self.request.size if self.rows is None else len(next(iter(self.rows.values())))

    @property
    def wants_gpu(self) -> bool:
        return self.request.device != "cpu"

    @property
    def memory(self) -> float:
        """Rough bytes: a worker at rest, its largest row, and its results twice."""
        largest = np.max(self.request.method.memory(self.rows)) if self.rows else 0
        return _RESTING_BYTES + largest + 2 * self.size * row_bytes(self.request)

    def all_rows(self) -> Table:
        return self.request.rows() if self.rows is None else self.rows

    def halves(self) -> list["Tile"]:
        """Those of a simulation are tiles like any other. Those of a box last for this run."""
        folder = self.path.parent if self.request.method.size else self.scratch
        whole, middle = self.all_rows(), self.size // 2
        parts = (take(whole, part) for part in (slice(middle, None), slice(middle)))
        return [replace(self, path=folder / (digest(rows) + SUFFIX), rows=rows) for rows in parts]


def row_bytes(request: Request) -> int:
    labels = request.method.labels
    sizes = (
        np.dtype(variable.dtype).itemsize * (len(labels[variable.along]) if variable.along else 1)
        for variable in request.method.variables
    )
    return sum(sizes) + 8 * len(request.axes)


def compute_tile(tile: Tile) -> float:
    """Returns the seconds taken."""
    began = time.monotonic()
    resolve_name(tile.request.method.kernel)
    if kernel_key(tile.request) != tile.code:
        raise SaddlesweepError("a worker has other saddlesweep code than the run started with")
    keys = {ROW + name: column for name, column in (tile.rows or {}).items()}
    write_columns(tile.path, tile.request.run(tile.all_rows()) | keys, tile.version)
    return time.monotonic() - began


def write_columns(path: Path, columns: Table, computed_by: str = "") -> None:
    with atomic.replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.comment = computed_by.encode()
        for name, column in columns.items():
            buffer = io.BytesIO()
            np.save(buffer, column, allow_pickle=False)
            archive.writestr(name, _CODEC.encode(buffer.getbuffer()))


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
                yield name, np.load(io.BytesIO(_CODEC.decode(archive.read(name))))
    except _DAMAGE as error:
        raise DamagedTileError(f"{path} is damaged ({error}). Run again to mend it.") from None


def computed_by(path: Path) -> str:
    """The version of saddlesweep."""
    with zipfile.ZipFile(path) as archive:
        return archive.comment.decode(errors="replace") or "unknown"


def column_names(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [name for name in archive.namelist() if not name.startswith(ROW)]
