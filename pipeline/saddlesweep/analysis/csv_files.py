"""Columns as CSV. Numbers keep every digit, and text stays text in a spreadsheet."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
import pandas as pd
import xarray as xr

from saddlesweep.datasets.flags import names_of_codes
from saddlesweep.numerics.arrays import Array, slices

# Variables that broadcast against each other. A row is one place along all their dimensions.
Columns = Mapping[str, xr.Variable]

_ROWS_READ, _ROWS_FORMATTED = 2**18, 2**14
# A spreadsheet runs a cell that starts so, unless it is a plain number.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# Some spreadsheets also split at semicolons and tabs.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """A DataFrame as CSV, without its index."""
    columns = [column.to_numpy() for _, column in frame.items()]
    return _header(frame.columns) + _lines(columns, (len(frame),))


def csv_pieces(header: Sequence[str], parts: Iterable[Columns]) -> Iterator[bytes]:
    """The rows of each part in turn, in bounded memory. Columns that a part lacks are empty."""
    yield _header(header)
    for part in parts:
        for block in _blocks(part, _ROWS_READ):
            read = {name: _read(column) for name, column in block.items()}
            for piece in _blocks(read, _ROWS_FORMATTED):
                arrays, shape = aligned(piece)
                yield _lines([arrays.get(name, np.array(np.nan)) for name in header], shape)


def aligned(columns: Columns) -> tuple[dict[str, Array], tuple[int, ...]]:
    """Arrays, with flags by name, that NumPy broadcasts to the shape of the rows."""
    sizes, arrays = sizes_of(columns), {}
    for name, column in columns.items():
        order = [column.dims.index(dim) for dim in sizes if dim in column.dims]
        shape = [size if dim in column.dims else 1 for dim, size in sizes.items()]
        values = _read(column).values.transpose(order).reshape(shape)
        is_flag = "flag_meanings" in column.attrs and values.dtype.kind in "iuf"
        arrays[name] = names_of_codes(values, column.attrs) if is_flag else values
    return arrays, tuple(sizes.values())


def sizes_of(columns: Columns) -> dict[Any, int]:
    """The first column's dimension is the slowest."""
    return {dim: size for column in columns.values() for dim, size in column.sizes.items()}


def _read(column: xr.Variable) -> xr.Variable:
    if isinstance(column.data, np.ndarray):
        return column
    return column.compute(scheduler="synchronous")


def _blocks(columns: Columns, most: int) -> Iterator[Columns]:
    sizes = sizes_of(columns)
    rows = math.prod(sizes.values())
    if rows <= most:
        yield columns
        return
    dim, length = next((dim, size) for dim, size in sizes.items() if size > 1)
    for part in slices(length, max(most * length // rows, 1)):
        block = {n: c.isel({dim: part}, missing_dims="ignore") for n, c in columns.items()}
        yield from _blocks(block, most)


def _header(names: Iterable[Any]) -> bytes:
    return b",".join(_text(str(name)) for name in names) + b"\n"


def _lines(columns: Sequence[Array], shape: tuple[int, ...]) -> bytes:
    """A value that stands in many rows is formatted once."""
    rows = math.prod(shape)
    if not rows:
        return b""
    cells = []
    for values in columns:
        own = _cells(values.ravel())
        if len(own) == 1:
            own = own * rows
        elif len(own) < rows:
            spread = np.array(own, dtype=object).reshape(values.shape)
            own = np.broadcast_to(spread, shape).ravel().tolist()
        cells.append(own)
    return b"\n".join(map(b",".join, zip(*cells, strict=True))) + b"\n"


def _cells(values: Array) -> list[bytes]:
    if values.dtype.kind not in "iuf":
        codes, distinct = pd.factorize(values.astype(object))
        texts = [_text(x) if isinstance(x, str) else _other(x) for x in distinct]
        return np.array([*texts, b""], dtype=object)[codes].tolist()  # what is missing has code -1
    # orjson gives the shortest digits that read back exactly, ten times as fast as `repr`.
    listed = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    cells = listed[1:-1].replace(b"null", b"").split(b",")
    for place in np.flatnonzero(np.isinf(values)).tolist():
        cells[place] = b"inf" if values[place] > 0 else b"-inf"
    return cells


def _other(value: Any) -> bytes:
    return str(value).encode() if isinstance(value, int | float | np.number) else _text(str(value))


def _text(text: str) -> bytes:
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()
