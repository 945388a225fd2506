"""A panel's labels, ticks and markers, fitted to its size. Lengths are in points."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec, SubplotParams
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.lines import Line2D

from saddlesweep.plots.parts import style, text, ticks

# The room that ticks and a label take beside and below the axes, in font sizes.
BESIDE, BELOW = 5, 3.2
_WIDTH_FOR_FULL_MARKERS = 250


def fit_panel(ax: Axes, width: float, height: float) -> None:
    """`width` and `height` are about those that the layout will leave to the axes."""
    for axis, length in [(ax.xaxis, width), (ax.yaxis, height)]:
        ticks.fit(axis, length)
        label = axis.label
        label.set_text(text.axis_text(label.get_text(), length, _size(label)))
        label.set_linespacing(text.LINE_SPACING)
    for each in (ax.title, *(each for each in ax.texts if each.get_gid() == style.NOTE)):
        each.set_text(text.wrapped(each.get_text(), width, _size(each)))
        each.set_linespacing(text.LINE_SPACING)


def shrink_markers(artists: Iterable[Artist], width: float) -> None:
    """In a narrow panel they would hide each other."""
    factor = np.clip(width / _WIDTH_FOR_FULL_MARKERS, 0.5, 1)
    for line in {artist for artist in artists if isinstance(artist, Line2D)}:
        line.set_markersize(factor * line.get_markersize())
        line.set_markeredgewidth(factor**0.5 * line.get_markeredgewidth())


class RefittingLayout(ConstrainedLayoutEngine):
    """Calls `refit` if the figure has been resized since."""

    def __init__(self, figure: Figure, refit: Callable[[], None]) -> None:
        super().__init__()
        self.size, self.refit = tuple(figure.get_size_inches()), refit

    def execute(self, fig: Figure) -> Any:
        if self.size != tuple(fig.get_size_inches()):
            self.size = tuple(fig.get_size_inches())
            self.refit()
        return super().execute(fig)


class YieldingLayout(TightLayoutEngine):
    """For a user's figure that has no layout. It stops once the user sets the margins by hand."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(pad=0.4)
        self.margins = _margins(figure.subplotpars)

    def execute(self, fig: Figure) -> None:
        if self.margins == _margins(fig.subplotpars):
            super().execute(fig)
            self.margins = _margins(fig.subplotpars)


def lay_out(figure: Figure) -> bool:
    """Whether a layout makes room around the axes. A figure gets one, unless it was set by hand."""
    if figure.get_layout_engine() is None:
        grids = [ax.get_gridspec() if ax.figure is figure else None for ax in figure.axes]
        by_hand = any(
            isinstance(g, GridSpec) and g.locally_modified_subplot_params() for g in grids
        )
        if by_hand or not all(grids) or _margins(figure.subplotpars) != _margins(SubplotParams()):
            return False
        figure.set_layout_engine(YieldingLayout(figure))
    return True


def _margins(given: SubplotParams) -> dict[str, float]:
    names = ("left", "right", "bottom", "top", "wspace", "hspace")
    return {name: getattr(given, name) for name in names}


def _size(label: Any) -> float:
    return label.get_fontproperties().get_size_in_points()
