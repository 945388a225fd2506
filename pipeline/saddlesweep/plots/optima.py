"""The optimum of a variable, against the axes that are left."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.grids import is_numeric, parameters, require, swept
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic, spans_decades
from saddlesweep.errors import InputError
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, add_legend
from saddlesweep.plots.single import with_legend

# Points whose best value must not be taken at its word, and how each kind is marked.
_CAVEATS = {
    "in_doubt": ("the theory failed on the axis", "X"),
    "tied": ("other values do as well", "s"),
    "at_end": ("held by an end of the axis", "^"),
}


def optimum(best: xr.Dataset, name: str | None = None, ax: Axes | None = None) -> Axes:
    """An optimum against the longest of the axes that are left, with a line for the others.

    Args:
        best: From `analysis.optimum`.
        name: The variable to show at its optimum; by default the best value of the parameter.
        ax: Where to draw; by default in a new figure.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import Model, analysis
        >>> ranges = {"x": (0, 9), "y": (0, 9)}
        >>> model = Model(parameters=ranges, theory=lambda p: {"cost": (p.x - p.y) ** 2})
        >>> best = analysis.optimum(model.theory(x=[0, 9], y=[1, 2]), "cost", "x", model=model)
        >>> optimum(best).lines[0].get_ydata().round(6)
        array([1., 2.])
    """
    require(best, "plots.optimum (from analysis.optimum)", *_CAVEATS)
    if name not in (None, *_names(best)):
        raise InputError(f"expected one of {', '.join(_names(best))}; found {name!r}", "name")
    return with_legend(ax, lambda ax: _panel(ax, best.compute(), name or _names(best)[0]))


def optimum_figure(best: xr.Dataset) -> Figure:
    """The best value of the parameter, and the variable there."""
    figure = Figure(figsize=(11.5, 4.4), layout="constrained")
    legend: Legend = {}
    for ax, name in zip(figure.subplots(1, 2), _names(best), strict=True):
        legend |= _panel(ax, best, name)
    fixed = [name for name in parameters(best) if best[name].size == 1]
    title = style.plain("The {goal} {of} over {along}".format_map(best.attrs))
    figure.suptitle(f"{title}\n{style.point_label(best, fixed)}")
    add_legend(figure, legend)
    return figure


def _names(best: xr.Dataset) -> tuple[str, str]:
    return f"{best.attrs['along']}_best", best.attrs["of"]


def _panel(ax: Axes, best: xr.Dataset, name: str) -> Legend:
    """`name` against the longest axis, with a line for some of the points of the others."""
    axes = [n for n in swept(best) if is_numeric(best[n]) and np.isfinite(best[n]).sum() > 1]
    others = [dim for dim, size in best[name].sizes.items() if size > 1 and [dim] != axes[:1]]
    points = list(np.ndindex(*(best.sizes[dim] for dim in others)))
    chosen = evenly_spaced(points, len(style.LINE_COLOURS))
    legend: Legend = {}
    for order, (at, colour) in enumerate(zip(chosen, style.LINE_COLOURS, strict=False)):
        line = best.isel(dict(zip(others, at, strict=True))).squeeze()
        x = line[axes[0]].values if axes else np.array([order])
        legend |= _line(ax, line, name, x, colour)
        if others:
            label = style.point_label(line, others)
            legend[label] = Line2D([], [], color=colour, gid=f"0 {order}")
    if len(chosen) < len(points):
        legend["(a selection of the swept values)"] = Line2D([], [], ls="", gid="2")

    if not axes:
        ax.set_xticks([])
    else:
        ax.set_xlabel(style.axis_label(best[axes[0]]))
        x = np.sort(best[axes[0]].values)
        if is_logarithmic(x[np.isfinite(x)]):
            style.use_log_scale(ax.xaxis)
    shown = np.concatenate([line.get_ydata() for line in ax.lines])
    shown = shown[np.isfinite(shown)]
    if not shown.size:
        style.note(ax, style.plain(f"no finite {name}"))
    elif spans_decades(shown):
        ax.set_yscale("log")
    parameter, variable = (style.symbol(best[each]) for each in _names(best))
    is_parameter = name == _names(best)[0]
    ax.set_ylabel(f"best value, {parameter}" if is_parameter else f"{variable} at {parameter}")
    return legend


def _line(ax: Axes, line: xr.Dataset, name: str, x: np.ndarray, colour: str) -> Legend:
    y, legend = np.atleast_1d(line[name]), Legend()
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
