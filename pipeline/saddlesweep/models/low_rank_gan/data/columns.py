"""Which columns of a table are data: those that the user names, and those that look otherwise."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.models.low_rank_gan.data.text import column_label
from saddlesweep.numerics.arrays import Array
from saddlesweep.settings import unknown

_NO_DATA = re.compile(
    r"|unnamed: \d+|#|id|idx|index|row|no\.?|nr\.?|labels?|class|target|category|.*[ _]id", re.I
)
# Fewer rows could rise all the way by chance.
_RISES_BY_DESIGN = 12
_MOST_CLASSES, _FEW_CLASSES = 1000, 20


def places(wanted: Sequence[int | str], names: Sequence[str], width: int) -> set[int]:
    """From numbers that count from 1, ranges such as "2-65", and names."""
    found: set[int] = set()
    for each in wanted:
        if each in names:
            found |= {index for index, name in enumerate(names) if name == each}
            continue
        numbers = re.fullmatch(r"(\d+)(?: *- *(\d+))?", str(each))
        if not numbers:
            raise InputError(unknown("column", each, names[:50]))
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        if not 1 <= first <= last <= width:
            raise InputError(f"columns count from 1 to {width}; found {each}")
        found.update(range(first - 1, last))
    return found


class Looks(NamedTuple):
    """Of each column."""

    low: Array
    high: Array
    is_whole: Array
    rises: Array  # from each row to the next
    ends: Array  # all the values of the first column and of the last


def refuse_names(columns: Sequence[int], names: Sequence[str]) -> None:
    for column in columns if names else ():
        if _NO_DATA.fullmatch(names[column]):
            raise _no_data(column, names, "has the name of an index or a label")


def refuse_index_or_label(looks: Looks, columns: Sequence[int], names: Sequence[str]) -> None:
    count, varies = len(looks.ends), looks.low < looks.high
    counts_rows = looks.is_whole & (looks.high - looks.low == count - 1) & (count > 2)
    for index in np.flatnonzero(looks.rises & (counts_rows | (count >= _RISES_BY_DESIGN))).tolist():
        raise _no_data(columns[index], names, "rises from row to row, as an index does")
    ends = dict(zip((0, len(columns) - 1), looks.ends.T, strict=True))
    whole = np.flatnonzero(looks.is_whole & varies).tolist()
    if len(whole) <= min(3, varies.sum() / 2):
        for index in whole:
            # A measurement may be whole too. It has many values, and a name or a place inside.
            has_few = (
                looks.low[index] in (0, 1) or looks.high[index] - looks.low[index] < _FEW_CLASSES
            )
            if has_few or (index in ends and (not names or _names_rows(ends[index]))):
                cause = "has whole numbers among fractions, as a label has"
                raise _no_data(columns[index], names, cause)
    # Among pixels: most columns reach the same top value, or else a far higher one.
    top = np.median(looks.high[varies])
    is_shared = np.mean(looks.high[varies] == top) >= 0.5
    for index, values in ends.items():
        differs = looks.high[index] != top if is_shared else 4 * looks.high[index] < top
        if index in whole and differs and _names_rows(values):
            raise _no_data(columns[index], names, "has other values than the rest, as a label has")


def _names_rows(values: Array) -> bool:
    """Whether whole numbers are all distinct, or name some classes that none dominates."""
    classes, sizes = np.unique(values, return_counts=True)
    is_numbering = classes[0] in (0, 1) and (np.diff(classes) == 1).all()
    most = _MOST_CLASSES if is_numbering else min(_FEW_CLASSES, values.size / 10)
    are_classes = classes.size <= most and sizes.max() <= 0.75 * values.size
    return bool(are_classes or classes.size == values.size >= _RISES_BY_DESIGN)


def _no_data(column: int, names: Sequence[str], cause: str) -> InputError:
    return InputError(
        f"{column_label(column, names)} {cause}. Leave it out with `skip: [{column + 1}]`. If it "
        "is data, name the `columns` to take, or say `columns: all`"
    )
