"""A whole figure: panels, a title and a legend, as wide as they need or as the style says.

Lengths are in points, and the constants in font sizes.
"""

import math
from collections.abc import Iterable
from contextvars import ContextVar
from functools import partial

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from saddlesweep.plots.parts import legends, style, text, ticks
from saddlesweep.plots.parts.fitting import (
    BESIDE,
    RefittingLayout,
    fit_panel,
    shrink_markers,
)
from saddlesweep.plots.parts.legends import Legend

# In inches, if the style fixes it.
WIDTH: ContextVar[float | None] = ContextVar("width", default=None)

# The axes of a panel: their usual width, the least one, and their height as a share of it.
_USUAL, _LEAST, _SHAPE = 23, 11, 0.75
_COLOUR_BAR = 6


def most_columns(shared: bool = False, least: float = _LEAST + 2) -> int:
    """How many panels fit side by side. Those with `shared` axes need only one label a row."""
    width = WIDTH.get()
    if width is None:
        return 12
    room = 72 * width / text.font_size()
    return max(int((room - BESIDE) / _LEAST if shared else room / (least + BESIDE)), 1)


def new_page(
    count: int, columns: int, shared: bool = False, least: float = _LEAST + 2
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, row by row, in as many of the `columns` as fit.

    `least` is the narrowest that a panel with axes of its own may be.
    """
    columns = min(columns, count, most_columns(shared, least))
    figure = Figure(layout="constrained")
    grid = figure.add_gridspec(math.ceil(count / columns), columns)
    axes: list[Axes] = []
    for index in range(count):
        first = axes[0] if shared and axes else None
        axes.append(figure.add_subplot(grid[index], sharex=first, sharey=first))
    return figure, axes


def label_outer(axes: list[Axes], x: bool = True, y: bool = True) -> None:
    """For panels with shared axes: only the lowest of a column and the first of a row say them."""
    columns = _shape(axes)[1]
    for index, ax in enumerate(axes):
        if x and index + columns < len(axes):
            ax.set_xlabel("")
            ax.tick_params(which="both", labelbottom=False)
        if y and index % columns:
            ax.set_ylabel("")
            ax.tick_params(which="both", labelleft=False)


def set_title(ax: Axes, title: str) -> None:
    # With a height of its own, a title spares the measuring of all that is on the axes.
    ax.set_title(title, fontsize="medium", y=1)


def heading(*lines: str | Iterable[str]) -> str:
    """A title from its lines, each a text or the labels of values."""
    joined = (line if isinstance(line, str) else style.SEPARATOR.join(line) for line in lines)
    return "\n".join(filter(None, joined))


def finish(
    figure: Figure,
    title: str,
    legend: Legend,
    caption: str = "",
    colour_bar: tuple[ScalarMappable, str] | None = None,
    shape: float = _SHAPE,
) -> Figure:
    """Size a figure from `new_page` to what is on it.

    `caption` is plain text for the report, and `shape` the height of a panel over its width.
    """
    axes, em = list(figure.axes), text.font_size()
    legend = {} if [*legend] == ["theory"] else legends.in_order(legend)
    rows, columns = _shape(axes)
    beside = (_COLOUR_BAR * em if colour_bar else 0) + _labels_beside(axes)
    width = 72 * (WIDTH.get() or 0) or columns * _USUAL * em + beside + _side_width(legend)

    arranged, is_beside = _legend_in(legend, width - beside, columns, width)
    panel = (width - beside - (arranged.width if arranged and is_beside else 0)) / columns
    tall = min(max(shape * panel, 0.9 * _LEAST * em), 1.2 * _USUAL * em)
    for ax in axes:
        fit_panel(ax, panel, tall)
    shrink_markers([*(line for ax in axes for line in ax.lines), *legend.values()], panel)

    top = text.height(_set_heading(figure, title, width), _title_size()) + em
    height = rows * tall + _labels_between(axes) + top
    if arranged:
        # At the side it is centred, and must stay clear of the title.
        height = max(height, arranged.height + 2 * top) if is_beside else height + arranged.height
        _add_legend(figure, arranged, is_beside)
    if colour_bar:
        bar = figure.colorbar(colour_bar[0], ax=axes, aspect=20 * rows, pad=0.02)
        bar.set_label(text.axis_text(colour_bar[1], rows * tall, em))
        ticks.fit(bar.ax.yaxis, rows * tall)
    figure.set_size_inches(width / 72, height / 72)
    figure.set_layout_engine(RefittingLayout(figure, partial(_refit, figure, axes, legend)))
    figure.set_label(caption)
    return figure


def _refit(figure: Figure, axes: list[Axes], legend: Legend) -> None:
    """The panels keep their places, and the texts make do with the new size."""
    width, height = 72 * figure.get_size_inches()
    rows, columns = _shape(axes)
    room = width - _labels_beside(axes)
    height -= text.height(_set_heading(figure, figure.get_suptitle(), width), _title_size())
    arranged, is_beside = _legend_in(legend, room, columns, width, 0.3 * height)
    if arranged and figure.legends:
        figure.legends[0].remove()
        _add_legend(figure, arranged, is_beside)
        room -= arranged.width if is_beside else 0
        height -= 0 if is_beside else arranged.height
    for ax in axes:
        fit_panel(ax, room / columns, (height - _labels_between(axes)) / rows)


def _legend_in(
    legend: Legend, room: float, columns: int, width: float, height: float | None = None
) -> tuple[legends.Arranged | None, bool]:
    """The legend, and whether it is beside the panels: so if `room` leaves them nearly whole."""
    if not any(legend):
        return None, False
    em = text.font_size()
    if room - _side_width(legend) >= 0.95 * _USUAL * em * columns:
        return legends.as_column(legend), True
    return legends.as_rows(legend, width - em, height or 8 * em), False


def _side_width(legend: Legend) -> float:
    return legends.as_column(legend).width if any(legend) else 0


def _add_legend(figure: Figure, arranged: legends.Arranged, is_beside: bool) -> None:
    place = "outside right center" if is_beside else "outside lower center"
    legends.add(figure, loc=place, **arranged.keywords)


def _set_heading(figure: Figure, title: str, width: float) -> str:
    title = text.wrapped(title, width - text.font_size(), _title_size())
    if title:
        figure.suptitle(title, linespacing=text.LINE_SPACING)
    return title


def _title_size() -> float:
    return text.font_size(rcParams["figure.titlesize"])


def _shape(axes: list[Axes]) -> tuple[int, int]:
    grid = axes[0].get_gridspec()
    assert grid
    return grid.get_geometry()


def _labels_beside(axes: list[Axes]) -> float:
    """The width that is not the panels' own."""
    first_row = axes[: _shape(axes)[1]]
    has_ticks = (ax.yaxis.get_tick_params().get("labelleft", True) for ax in first_row)
    return text.font_size() * sum(BESIDE if each else 1 for each in has_ticks)


def _labels_between(axes: list[Axes]) -> float:
    """The height that is not the panels' own."""
    em, columns, total = text.font_size(), _shape(axes)[1], 0.0
    for start in range(0, len(axes), columns):
        row = axes[start : start + columns]
        total += max(text.height(ax.get_title(), em) for ax in row) + em
        total += max(
            text.height(ax.get_xlabel(), em) + 1.2 * em * bool(ax.get_xlabel()) for ax in row
        )
    return total
