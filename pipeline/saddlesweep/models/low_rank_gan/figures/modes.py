"""The phase diagram, with the number of modes that are learned in each part of it."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import ndimage

from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import on_plane
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots import defaults
from saddlesweep.plots.parts.legends import Label, Legend
from saddlesweep.plots.parts.outcomes import Solutions
from saddlesweep.plots.parts.panels import Figures
from saddlesweep.plots.parts.style import Look

_LEAST_ROOM = 0.03  # around a number, as a share of the axes
_LINE: Look = {"color": "0.25", "linewidth": 0.6, "linestyle": ":"}


def phase_figures(results: Results, analyses: Results, outcomes: Solutions) -> Figures:
    return defaults.phase_figures(results, analyses, outcomes, overlay=_count_modes)


def _count_modes(ax: Axes, theory: xr.Dataset, plane: tuple[str, str]) -> Legend:
    x, y = (np.ravel(theory[name]) for name in plane)
    counts, phases = (on_plane(theory[name], *plane).values for name in ("modes_learned", "phase"))
    has_modes = counts > 0
    for phase in np.unique(phases[has_modes]):
        own = np.ma.masked_where(~has_modes | (phases != phase), counts)
        if own.shape[1] == 1:
            steps = np.flatnonzero(np.ma.diff(own[:, 0]).filled(0))
            for place in (x[steps] + x[steps + 1]) / 2:
                ax.axvline(place, **_LINE)
        elif min(own.shape) > 1 and own.min() < own.max():
            look = {f"{key}s": value for key, value in _LINE.items()}
            ax.contour(x, y, own.T, np.arange(own.min(), own.max()) + 0.5, zorder=1.6, **look)
        for count in np.unique(own.compressed()):
            if place := _middle((own == count).filled(False)):
                column, row = place
                ha = _inwards(column, x.size, "left", "right")
                va = _inwards(row, y.size, "bottom", "top")
                ax.text(x[column], y[row], f"{count:.0f}", ha=ha, va=va)
    label = Label("numbers: modes learned, which change at the dotted lines", "modes learned")
    return {label: Line2D([], [], gid="0 z", **_LINE)} if has_modes.any() else {}


def _inwards(index: int, size: int, first: str, last: str) -> str:
    """The alignment that keeps a number at the end of an axis inside the frame."""
    return {0: first, size - 1: last}.get(index, "center") if size > 1 else "center"


def _middle(region: Array) -> tuple[int, ...] | None:
    """The grid point farthest from the region's rim, if a number has room there."""
    steps = [1 / size for size in region.shape]
    room = ndimage.distance_transform_edt(np.pad(region, 1), steps)[1:-1, 1:-1]
    return np.unravel_index(room.argmax(), room.shape) if room.max() >= _LEAST_ROOM else None
