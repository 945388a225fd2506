"""A panel's labels, ticks and markers, fitted to its size. Lengths are in points."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotParams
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
        self.margins = margins(figure.subplotpars)

    def execute(self, fig: Figure) -> None:
        if self.margins == margins(fig.subplotpars):
            super().execute(fig)
            self.margins = margins(fig.subplotpars)


def margins(given: SubplotParams) -> dict[str, float]:
    names = ("left", "right", "bottom", "top", "wspace", "hspace")
    return {name: getattr(given, name) for name in names}


def _size(label: Any) -> float:
    return label.get_fontproperties().get_size_in_points()
