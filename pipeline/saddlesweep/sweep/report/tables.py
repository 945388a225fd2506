"""A table of the page, with the CSV that goes with it."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import pandas as pd

# A table's CSV holds at most this many cells, and so about a megabyte.
MAX_CSV_CELLS = 60_000


class Row(NamedTuple):
    cells: list[str]
    tone: str = ""  # see verdicts.py
    colour: str = ""  # of a swatch before the first cell


@dataclass
class Table:
    name: str  # of its CSV
    title: str
    header: list[str]
    rows: list[Row]
    frame: pd.DataFrame  # for the CSV: every digit, and perhaps more rows
    length: int  # with the rows that neither holds
    terms: dict[str, str] = field(default_factory=dict)  # what its columns mean
    verdicts: dict[str, int] = field(default_factory=dict)
    is_prose: bool = False

    @classmethod
    def of_words(cls, name: str, title: str, header: list[str], rows: list[Row]) -> Self:
        frame = pd.DataFrame([row.cells for row in rows], columns=header)
        return cls(name, title, header, rows, frame, len(rows), is_prose=True)
