"""A legend's entries, and how to fit them into the room that there is. Lengths are in points."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.plots.parts import style, text

# Handles by their labels. They are listed by their `gid`, so not in the order of first use.
Legend = dict[str, Artist]
Entries = list[tuple[str, Artist]]

_LEAST_FONT = 6  # the smallest that journals print
# In font sizes.
_SPACING = {"handlelength": 1.6, "handletextpad": 0.5, "columnspacing": 1.0, "labelspacing": 0.3}
_SPACING |= {"borderpad": 0.1, "borderaxespad": 0.3}
_HANDLE = _SPACING["handlelength"] + _SPACING["handletextpad"]
_WIDEST_LABEL = 22
_BLANK = Line2D([], [], linestyle="")


class Label(str):
    """A label that knows more about itself. Any other text does as well.

    Where room is short, `short` stands in for it, and labels of one `group` share that as a
    heading. A `series` is what a user's `label=` names, and `key` is what a mapping finds it by.
    """

    short: str
    group: str
    series: bool
    key: Any

    def __new__(
        cls, full: str, short: str = "", group: str = "", series: bool = False, key: Any = None
    ) -> Self:
        label = super().__new__(cls, full)
        label.short, label.group, label.series, label.key = short or full, group, series, key
        return label


class Arranged(NamedTuple):
    keywords: style.Look  # for Matplotlib's `legend`
    width: float
    height: float


def sample(order: str, look: style.Look) -> Line2D:
    """A handle that stands for lines or markers, and is listed by `order`."""
    return Line2D([], [], **look | style.Look(gid=order))


def add(parent: Axes | Figure, **keywords: Any) -> None:
    for each in parent.legend(**keywords).get_texts():
        each.set_linespacing(text.LINE_SPACING)


def in_order(legend: Legend) -> Legend:
    return dict(sorted(legend.items(), key=lambda entry: entry[1].get_gid() or ""))


def as_column(legend: Legend, short: bool = False) -> Arranged:
    """For the side of a figure, or a corner of a panel."""
    size, entries = _usual_size(), _short_entries(legend) if short else _entries(legend)
    return _arranged(entries, size, (_WIDEST_LABEL + _HANDLE) * size, most_columns=1)


def as_rows(legend: Legend, width: float, height: float) -> Arranged:
    """Within `width`. To keep within `height` too, labels get shorter and then smaller."""
    for entries, size in _ever_smaller(legend):
        arranged = _arranged(entries, size, width, len(entries))
        if arranged.height <= height:
            break
    return arranged


def _ever_smaller(legend: Legend) -> Iterator[tuple[Entries, float]]:
    size = _usual_size()
    yield _entries(legend), size
    for smaller in (*np.arange(size, _LEAST_FONT, -1), min(size, _LEAST_FONT)):
        yield _short_entries(legend), smaller


def _usual_size() -> float:
    size = rcParams["legend.fontsize"]
    return text.font_size("small" if size == "medium" else size)


def _entries(legend: Legend) -> Entries:
    return [(str(label), handle) for label, handle in legend.items() if label]


def _short_entries(legend: Legend) -> Entries:
    labels = [label if isinstance(label, Label) else Label(label) for label in legend if label]
    entries: Entries = []
    for before, label in zip([Label(""), *labels], labels, strict=False):
        if label.group and [other.group for other in labels].count(label.group) == 1:
            entries.append((str(label), legend[label]))
            continue
        if label.group and label.group != before.group:
            entries.append((f"{label.group}:", _BLANK))
        entries.append((label.short, legend[label]))
    return entries


def _arranged(entries: Entries, size: float, room: float, most_columns: int) -> Arranged:
    """The lowest legend that fits. Labels are wrapped only where that makes it much lower."""
    choices = []
    for label_room in {room, room / min(most_columns, 2)}:
        longest = label_room - (_HANDLE + _SPACING["columnspacing"] / 2) * size
        wrapped = [(text.wrapped(label, longest, size), handle) for label, handle in entries]
        breaks = sum(label.count("\n") for label, _ in wrapped)
        for rows in range(math.ceil(len(entries) / most_columns), len(entries) + 1):
            for by_group in (True, False):
                columns = _columns(wrapped, rows, by_group)
                width, height = _extent(columns, size)
                if len(columns) == 1 or (width <= room and len(columns) <= most_columns):
                    cost = height + size * (0.7 * breaks + 1.5 * (not by_group))
                    choices.append((round(cost), len(columns), width, height, columns))
    _, count, width, height, columns = min(choices, key=lambda choice: choice[:2])
    labels, handles = zip(*itertools.chain(*columns), strict=True)
    keywords = {"handles": handles, "labels": labels, "ncols": count, "fontsize": size}
    return Arranged(keywords | {"frameon": False, **_SPACING}, width, height)


def _columns(entries: Entries, rows: int, by_group: bool) -> list[Entries]:
    """No column ends in a heading, and `by_group` each heading starts one."""
    columns: list[Entries] = [[]]
    for label, handle in entries:
        filled, is_heading = len(columns[-1]), label.endswith(":")
        if filled >= rows or (filled and is_heading and (by_group or filled == rows - 1)):
            columns.append([])
        columns[-1].append((label, handle))
    # Matplotlib deals the entries out evenly, with the odd ones first.
    for column in columns if len(columns) > 1 else ():
        column += [(" ", _BLANK)] * (rows - len(column) - (column is columns[-1]))
    return columns


def _extent(columns: list[Entries], size: float) -> tuple[float, float]:
    widths = [max(text.width(label, size) for label, _ in column) for column in columns]
    around = (_HANDLE + _SPACING["columnspacing"]) * len(columns) - _SPACING["columnspacing"]
    heights = [sum(text.height(label, size) + 0.1 * size for label, _ in each) for each in columns]
    return sum(widths) + (around + 2 * _SPACING["borderpad"]) * size, max(heights)
