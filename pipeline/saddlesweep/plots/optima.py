"""The optimum of a variable, against the axes that are left."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.grids import parameters, swept
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, add_legend

# Points whose best value must not be taken at its word, and how each kind is marked.
_CAVEATS = {
    "in_doubt": ("the theory failed on the axis", "X"),
    "tied": ("other values do as well", "s"),
    "at_end": ("held by an end of the axis", "^"),
}


def optimum_figure(best: xr.Dataset) -> Figure:
    """The best value of the parameter, and the variable there."""
    figure = Figure(figsize=(11.5, 4.4), layout="constrained")
    legend: Legend = {}
    for ax, name in zip(figure.subplots(1, 2), (f"{best.along}_best", best.of), strict=True):
        legend |= optimum_panel(ax, best, name)
    fixed = [name for name in parameters(best) if best[name].size == 1]
    title = style.plain(f"The {best.goal} {best.of} over {best.along}")
    figure.suptitle(f"{title}\n{style.point_label(best, fixed)}")
    add_legend(figure, legend)
    return figure


def optimum_panel(ax: Axes, best: xr.Dataset, name: str) -> Legend:
    """`name` against the longest axis, with a line for some of the points of the others."""
    axes = [n for n in swept(best) if best[n].dtype.kind in "iuf" and np.isfinite(best[n]).all()]
    others = [dim for dim, size in best[name].sizes.items() if size > 1 and [dim] != axes[:1]]
    points = list(np.ndindex(*(best.sizes[dim] for dim in others)))
    chosen = evenly_spaced(points, len(style.LINE_COLOURS))
    legend: Legend = {}
    for order, (at, colour) in enumerate(zip(chosen, style.LINE_COLOURS, strict=False)):
        line = best.isel(dict(zip(others, at, strict=True))).squeeze()
        x = line[axes[0]].values if axes else np.array([order])
        legend |= _line(ax, line, name, x, colour)
        if others:
            label = ",  ".join(_label(line[dim]) for dim in others)
            legend[label] = Line2D([], [], color=colour, gid=f"0 {order}")
    if len(chosen) < len(points):
        legend["(a selection of the swept values)"] = Line2D([], [], ls="", gid="2")

    if not axes:
        ax.set_xticks([])
    else:
        ax.set_xlabel(style.axis_label(best[axes[0]]))
        ax.set_xscale("log" if is_logarithmic(np.sort(best[axes[0]].values)) else "linear")
    shown = np.concatenate([line.get_ydata() for line in ax.lines])
    shown = shown[np.isfinite(shown)]
    if not shown.size:
        style.note(ax, style.plain(f"no finite {name}"))
    elif 0 < 30 * shown.min() < shown.max():
        ax.set_yscale("log")
    symbol = best[f"{best.along}_best"].attrs["symbol"]
    at_best = f"{style.plain(best.of)} at ${symbol}$"
    ax.set_ylabel(at_best if name == best.of else f"best value, ${symbol}$")
    return legend


def _line(ax: Axes, line: xr.Dataset, name: str, x: np.ndarray, colour: str) -> Legend:
    y, legend = np.atleast_1d(line[name]), {}
    plain = np.ones(y.size, dtype=bool)
    for flag, (meaning, marker) in _CAVEATS.items():
        marked = plain & np.atleast_1d(line[flag]) & np.isfinite(y)
        if marked.any():
            look: style.Look = {"ls": "", "marker": marker, "mfc": "w", "ms": 4, "mew": 0.7}
            ax.plot(x[marked], y[marked], color=colour, **look)
            legend[meaning] = Line2D([], [], color="0.3", gid=f"1 {flag}", **look)
        plain &= ~marked
    ax.plot(x, np.where(plain, y, np.nan), color=colour, marker=".", ms=6 if x.size < 20 else 2)
    return legend


def _label(coordinate: xr.DataArray) -> str:
    if "symbol" in coordinate.attrs:
        return style.value_label(coordinate, coordinate.item())
    return style.plain(f"{coordinate.name} = {coordinate.item()}")
