"""The lines of a phase diagram, in a style for each kind of boundary."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, TransformedBbox

from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.regions import boundaries_at, boundary_points
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.legends import Label, Legend
from saddlesweep.plots.parts.pen import USUAL, Pen

_PLAIN: style.Look = {"color": "0.1", "linewidth": 0.9}
# For each kind: its label, a short one, and its look.
_KINDS: dict[str, tuple[str, str, style.Look]] = {
    "": ("boundary, by root finding", "boundary", {}),
    "continuous": ("continuous transition", "continuous", {}),
    "first_order": ("first-order transition", "first order", {"linewidth": 2.4}),
    "edge": ("end of the solution", "", {"linestyle": "-.", "linewidth": 1.2}),
    "spinodal": ("spinodal", "", {"linestyle": "--", "linewidth": 1.2}),
    "stability": ("limit of stability", "", {"linestyle": ":", "linewidth": 1.6}),
    "jump": ("$f$ jumps: a solution is missing", "$f$ jumps", {"color": "red", "marker": "x"}),
}


def draw_boundaries(
    ax: Axes,
    boundaries: xr.Dataset,
    theory: xr.Dataset,
    plane: tuple[str, str],
    frame: Bbox,
    pen: Pen = USUAL,
) -> Legend:
    """Only within `frame`, which the theory covers."""
    points = boundaries_at(boundaries, theory)
    points = points.isel(point=np.isin(points.along, plane))
    searched = np.atleast_1d(boundaries.attrs["plane"])
    is_curved = all(name in searched and theory[name].size > 1 for name in plane)
    legend: Legend = {}
    for order, kind, own in _by_kind(points):
        x, y = boundary_points(points, plane)
        if is_curved:
            # Where a curve changes its kind, the first part reaches the second.
            reached = own | np.append(False, own[:-1] & (np.diff(points.curve) == 0))
            breaks = np.flatnonzero(np.diff(points.curve)) + 1
            x, y = (np.insert(np.where(reached, each, np.nan), breaks, np.nan) for each in (x, y))
        elif theory[plane[1]].size == 1:
            x, y = np.repeat(x[own], 3), np.resize([*frame.intervaly, np.nan], 3 * own.sum())
        elif theory[plane[0]].size == 1:
            x, y = np.resize([*frame.intervalx, np.nan], 3 * own.sum()), np.repeat(y[own], 3)
        else:
            return {}
        label, short, look = _KINDS[kind]
        look = _PLAIN | ({"color": pen.color} if pen.has_one_colour else {}) | look
        line = Line2D(x, y, **pen.line(gid=f"0 z{order}", **look))
        legend[Label(label, short, series=True)] = line
        # The boundaries may reach beyond a selection of the theory, and must not widen the axes.
        ax.add_artist(line).set_clip_box(TransformedBbox(frame, ax.transData))
    return legend


def _by_kind(points: xr.Dataset) -> Iterator[tuple[int, str, Array]]:
    """The kinds that occur, each with its rank in the legend and a mask of its points."""
    has_kinds = "kind" in points.data_vars
    kinds = flag_names(points["kind"]).values if has_kinds else np.full(points.sizes["point"], "")
    for order, kind in enumerate(_KINDS):
        if (own := kinds == kind).any():
            yield order, kind, own
