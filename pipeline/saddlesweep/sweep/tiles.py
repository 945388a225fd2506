"""A tile: the rows that one job computes, and the file that keeps them.

The file is a zip with one member a column, each an .npy compressed by Zstandard.
"""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from numcodecs import Zstd

from saddlesweep.compute.request import Request
from saddlesweep.errors import SaddlesweepError
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.sweep import atomic
from saddlesweep.sweep.keys import kernel_key

SUFFIX = ".tile"
# A simulation tile says which rows it holds, in columns with this prefix.
ROW = "row."
_CODEC = Zstd(level=1)


class DamagedTileError(SaddlesweepError):
    pass


@dataclass(frozen=True)
class Tile:
    path: Path
    request: Request
    rows: Table | None  # None for the request's whole grid
    code: str  # the kernel's key at the time of planning
    seconds: float

    @property
    def size(self) -> int:
        return self.request.size if self.rows is None else self.rows["d"].size


def compute_tile(tile: Tile) -> None:
    resolve_name(tile.request.method.kernel)
    if kernel_key(tile.request) != tile.code:
        raise SaddlesweepError("saddlesweep's code was changed during the run; run it again")
    if tile.rows is None:
        columns = tile.request.run(tile.request.rows())
    else:
        columns = tile.request.run(tile.rows)
        columns |= {ROW + name: column for name, column in tile.rows.items()}
    with atomic.replacing(tile.path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, column in columns.items():
            buffer = io.BytesIO()
            np.save(buffer, column, allow_pickle=False)
            archive.writestr(name, _CODEC.encode(buffer.getbuffer()))


def is_complete(path: Path) -> bool:
    """Quick: a zip's directory comes last, so a file that was cut short has none."""
    return zipfile.is_zipfile(path)


def read_columns(path: Path, names: Iterable[str]) -> Iterator[tuple[str, Array]]:
    try:
        with zipfile.ZipFile(path) as archive:
            for name in names:
                yield name, np.load(io.BytesIO(_CODEC.decode(archive.read(name))))
    except (zipfile.BadZipFile, KeyError) as error:
        raise DamagedTileError(f"{path} is damaged ({error})") from None
