"""The rows of a file or of an array, in blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.models.low_rank_gan.data.text import TextTable
from saddlesweep.numerics.arrays import Array, slices

MAX_COLUMNS, MAX_NUMBERS = 8192, 10**9
_TEXT = (".csv", ".tsv", ".txt", ".dat")
_NUMBERS_IN_A_BLOCK = 2**19


@dataclass(frozen=True, eq=False)
class ArrayTable:
    """A sample along the first axis. Any further axes are those of a picture."""

    array: Array
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        shape, dtype = self.array.shape, self.array.dtype
        if dtype.kind not in "biuf":
            raise InputError(f"expected real numbers; found an array of {dtype}")
        if len(shape) < 2:
            raise InputError(f"expected a table with a sample in each row; found the shape {shape}")

    @property
    def width(self) -> int:
        return math.prod(self.array.shape[1:])

    def most_rows(self, limit: int) -> int:
        return len(self.array)

    def blocks(self, columns: Sequence[int]) -> Sequence[Array]:
        return _Blocks(self.array, columns)


class _Blocks(Sequence[Array]):
    """Cut as they are asked for, since choosing columns makes a copy."""

    def __init__(self, array: Array, columns: Sequence[int]) -> None:
        self._array, self._columns = array, np.asarray(columns)
        self._cuts = list(slices(len(array), max(_NUMBERS_IN_A_BLOCK // len(columns), 1)))

    def __len__(self) -> int:
        return len(self._cuts)

    def __getitem__(self, index: Any) -> Any:
        block = np.asarray(self._array[self._cuts[index]])
        block = block.reshape(len(block), -1)
        is_whole = self._columns.size == block.shape[1]
        return block if is_whole else block.take(self._columns, axis=1)


Table = ArrayTable | TextTable


@dataclass(frozen=True)
class File:
    """Only its name travels to the workers. Those that need its rows read them once."""

    path: Path
    stamp: tuple[int, int]
    header: bool | None
    decimal: str | None

    @classmethod
    def at(cls, path: Path, header: bool | None, decimal: str | None) -> "File":
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        if path.suffix.lower() not in (".npy", *_TEXT):
            raise InputError(f"expected a file that ends in .npy, {', '.join(_TEXT)}; found {path}")
        return cls(path.resolve(), _stamp(path), header, decimal)

    def open(self) -> Table:
        try:
            if self.path.suffix.lower() in _TEXT:
                return TextTable.open(self.path, self.header, self.decimal)
            # This reads the format of numpy.save alone, and refuses Python objects.
            return ArrayTable(np.lib.format.open_memmap(self.path, mode="r"))
        except InputError:
            raise
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"it cannot be read as an array of numbers: {error}") from None

    def blocks(self, columns: tuple[int, ...]) -> Sequence[Array]:
        if not self.path.exists():
            raise SaddlesweepError(
                f"cannot see {self.path}: it must be on a disk that the workers share"
            )
        if _stamp(self.path) != self.stamp:
            raise SaddlesweepError(f"{self.path} has changed since the run started; run again")
        return _read(self, columns)


@dataclass(frozen=True)
class Chosen:
    """Some columns of a table."""

    source: File | ArrayTable
    columns: tuple[int, ...]

    def blocks(self) -> Sequence[Array]:
        return self.source.blocks(self.columns)


def refuse_too_large(table: Table, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    limit = MAX_NUMBERS // columns
    if table.most_rows(limit) > limit:
        raise InputError(
            f"it has over {limit:,} rows of {columns:,}; the limit is {MAX_NUMBERS:,} numbers"
        )


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=2)
def _read(file: File, columns: tuple[int, ...]) -> Sequence[Array]:
    return file.open().blocks(columns)
