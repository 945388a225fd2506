"""Reading a table of numbers from text, as spreadsheets, pandas and NumPy write it."""

import csv
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array

_DELIMITERS = "\t;|,"
_QUOTED = re.compile(r'("-?\d+),(\d[\deE+-]*")')  # a decimal comma, where commas separate cells
_LINES_SEEN = 50  # to find the layout
_LONGEST_LINE = 2**21
_NUMBERS_IN_A_BLOCK = 2**19
# With fewer columns, a row of data could rise from left to right by chance.
_RISES_BY_DESIGN = 8
_SHOW_A_RANGE = 10  # rows

Line = tuple[int, str]  # with its number in the file


@dataclass(frozen=True)
class TextTable:
    path: Path
    delimiter: str | None  # None for any white space
    has_margin: bool  # of empty cells, at an end of every line
    decimal: str
    first_line: int  # of the numbers
    width: int
    names: tuple[str, ...]  # empty without a header

    @classmethod
    def open(cls, path: Path, header: bool | None, decimal: str | None) -> "TextTable":
        """`header` and `decimal` are found from the first lines, unless they are given."""
        lines = list(itertools.islice(_lines(path), _LINES_SEEN))
        if not lines:
            raise InputError("it has no rows")
        if "\0" in lines[0][1]:
            raise InputError("it is not UTF-8 text. Save it as CSV (UTF-8), or with numpy.save")
        last = [text for _, text in lines[len(lines) // 2 :]]
        delimiter = next(
            (x for x in _DELIMITERS if 2 * sum(x in t for t in last) > len(last)), None
        )
        width = len(_cells(last[-1], delimiter))
        table = itertools.dropwhile(lambda line: _is_title(line[1], delimiter, width), lines)
        lines = list(table) or lines
        has_margin = any(all(text[end] == delimiter for _, text in lines) for end in (0, -1))
        rows = [
            _cells(text.strip(delimiter) if has_margin else text, delimiter) for _, text in lines
        ]
        if header is None:
            header = _is_header(rows, lines[0][0])
        decimal = decimal or _decimal_mark(rows[header:], delimiter)
        names = rows[0] if header else _names_in_comment(path, lines[0][0], delimiter, len(rows[0]))
        # R's write.table has no name above the rows' names.
        if header and {len(row) for row in rows[1:]} == {len(names) + 1} and rows[1][-1]:
            names = ["", *names]
        width = len(names or rows[0])
        return cls(path, delimiter, has_margin, decimal, lines[0][0] + header, width, tuple(names))

    def most_rows(self, limit: int) -> int:
        """An upper bound. Lines are counted only in a file that is long enough to pass `limit`."""
        count = self.path.stat().st_size // self.width
        if count > limit:
            with self.path.open("rb") as file:
                ends = (part.count(b"\n") for part in iter(lambda: file.read(2**24), b""))
                for count in itertools.accumulate(ends):
                    if count > limit:
                        break
        return count

    def blocks(self, columns: Sequence[int]) -> list[Array]:
        lines = (line for line in _lines(self.path) if line[0] >= self.first_line)
        size, blocks = max(_NUMBERS_IN_A_BLOCK // self.width, 1), []
        while part := list(itertools.islice(lines, size)):
            blocks.append(_narrowed(self._parsed(part, columns)))
        return blocks

    def _parsed(self, lines: list[Line], columns: Sequence[int]) -> Array:
        if self.has_margin:
            lines = [(number, text.strip(self.delimiter)) for number, text in lines]
        for number, text in lines:
            is_plain = self.delimiter and text.count(self.delimiter) + 1 == self.width
            if not is_plain and (count := len(_cells(text, self.delimiter))) != self.width:
                raise InputError(
                    f"line {number} has {count} columns, and the first row {self.width}"
                )
        try:
            texts = (self._with_points(text) for _, text in lines)
            block = np.loadtxt(
                texts,
                delimiter=self.delimiter,
                usecols=columns,
                quotechar='"',
                comments=None,
                ndmin=2,
            )
        except ValueError as error:
            self._refuse_first_flaw(lines, columns)
            raise InputError(f"after line {lines[0][0]}: {error}") from None
        if not np.isfinite(block).all():
            self._refuse_first_flaw(lines, columns)
        return block

    def _with_points(self, text: str) -> str:
        """Among decimal commas a point groups digits, and must not pass for a decimal point."""
        text = text.replace("−", "-")
        if self.decimal != ",":
            return text
        text = text.replace(".", "?")
        return _QUOTED.sub(r"\1.\2", text) if self.delimiter == "," else text.replace(",", ".")

    def _refuse_first_flaw(self, lines: list[Line], columns: Sequence[int]) -> None:
        for number, text in lines:
            cells = _cells(text, self.delimiter)
            for column in columns:
                cell = self._with_points(f'"{cells[column]}"').strip('"')
                if not math.isfinite(_number(cell)):
                    found = f"holds {cells[column][:40]!r}" if cells[column] else "is empty"
                    raise InputError(
                        f"line {number}, {column_label(column, self.names)} {found}; expected a "
                        f"finite number such as 1234{self.decimal}5. Mend it, or leave the column "
                        f"out with `skip: [{column + 1}]`"
                    )


def column_label(index: int, names: Sequence[str]) -> str:
    return f"column {index + 1}" + (f" ({names[index][:40]!r})" if names else "")


def _all_lines(path: Path) -> Iterator[str]:
    """A byte that is no UTF-8 can only spoil a name."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from iter(lambda: file.readline(_LONGEST_LINE), "")


def _lines(path: Path) -> Iterator[Line]:
    """Without comments and empty rows."""
    for number, text in enumerate(_all_lines(path), 1):
        # Not any "#": a spreadsheet's errors, such as #N/A, must not pass for comments.
        is_comment = text.startswith(("# ", "#\n"))
        if text.strip(f'{_DELIMITERS} "\n\x1a') and not is_comment:
            yield number, text.strip(" \n")


def _names_in_comment(path: Path, line: int, delimiter: str | None, width: int) -> list[str]:
    """numpy.savetxt writes its header as a comment, just above the first row."""
    above = ["", *itertools.islice(_all_lines(path), line - 1)][-1]
    cells = _cells(above[1:].strip(), delimiter) if above.startswith("#") else []
    return cells if len(cells) == width else []


def _cells(text: str, delimiter: str | None) -> list[str]:
    try:
        cells = next(csv.reader([text], delimiter=delimiter or " ", skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"it cannot be read as a table: {error}") from None
    return [cell.strip() for cell in cells]


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _is_text(cell: str) -> bool:
    """As against a number in any notation, or a missing one."""
    missing = cell.lower().lstrip("-") in ("", "na", "nan", "n/a", "#n/a", "null", "none")
    return not missing and math.isnan(_number(re.sub(r"[,.](?=\d)|^−", "", cell)))


def _is_title(text: str, delimiter: str | None, width: int) -> bool:
    """A line above the table: one cell of text, or a comment that does not fit the columns."""
    cells = _cells(text, delimiter)
    if text.startswith("#") and len(cells) != width:
        return True
    filled = [cell for cell in cells if cell]
    return delimiter is not None and len(filled) == 1 and _is_text(filled[0])


def _is_header(rows: list[list[str]], line: int) -> bool:
    first, second = rows[0], rows[min(1, len(rows) - 1)]
    values = [np.array([_number(cell.replace(",", ".")) for cell in row]) for row in rows]
    numbers, below = (row[~np.isnan(row)] for row in (values[0], values[min(1, len(rows) - 1)]))
    names = [a for a, b in zip(first, second, strict=False) if _is_text(a) and not _is_text(b)]
    if not numbers.size:
        return True
    # pandas names columns 0, 1, 2, …
    counts = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    counts &= all(cell.isdigit() or not cell or _is_text(cell) for cell in first)
    if counts and (names or numbers.size >= _RISES_BY_DESIGN or (below % 1).any()):
        return True
    if names:
        cause = f"has {names[0][:40]!r} among numbers"
    elif counts or (_is_sorted(numbers) and not _is_sorted(below)):
        cause = "has its numbers in order"
    elif _lies_apart(values):
        cause = "has numbers far from those below"
    else:
        return False
    raise InputError(
        f"line {line} {cause}, and may or may not be a header. Say so with `header: true` or "
        "`header: false`"
    )


def _is_sorted(numbers: Array) -> bool:
    steps = np.diff(numbers)
    return numbers.size >= _RISES_BY_DESIGN and bool((steps > 0).all() or (steps < 0).all())


def _lies_apart(rows: list[Array]) -> bool:
    """Whether most of the first row is outside the others' range, by more than its width."""
    others = [row for row in rows[1:] if row.size == rows[0].size]
    if len(others) < _SHOW_A_RANGE:
        return False
    low, high = np.min(others, axis=0), np.max(others, axis=0)
    with np.errstate(invalid="ignore"):
        is_far = (rows[0] > 2 * high - low) | (rows[0] < 2 * low - high)
    return bool(2 * is_far.sum() > np.sum(~np.isnan(rows[0])))


def _decimal_mark(rows: list[list[str]], delimiter: str | None) -> str:
    cells = [cell for row in rows for cell in row if not _is_text(cell)]
    marked = {mark: [cell for cell in cells if mark in cell] for mark in ",."}
    mark = "," if marked[","] else "."
    may_group = marked[mark] and all(
        re.fullmatch(r"-?[1-9]\d?\d?[,.]\d{3}", x) for x in marked[mark]
    )
    if may_group and (mark == "," or delimiter == ";"):
        raise InputError(
            f"the {mark!r} in {marked[mark][0]} may mark decimals or thousands. For decimals, say "
            f'`decimal: "{mark}"`; otherwise save the file without it'
        )
    return mark


def _narrowed(block: Array) -> Array:
    """In the smallest type that holds it exactly, so that pixels do not take 8 bytes each."""
    for dtype in (np.uint8, np.int16, np.float32):
        with np.errstate(invalid="ignore", over="ignore"):
            if ((narrow := block.astype(dtype)) == block).all():
                return narrow
    return block
