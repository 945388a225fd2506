"""The optimum of a variable, against the axes that are left."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.described import described
from saddlesweep.datasets.grids import is_numeric, require, swept
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic, spans_decades
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.choices import either, one_of
from saddlesweep.plots.parts.legends import Label, Legend
from saddlesweep.plots.parts.lines import theory_line
from saddlesweep.plots.parts.one_panel import LegendChoice, draw_panel
from saddlesweep.plots.parts.pen import USUAL, Pen

# Points whose best value must not be taken at its word, and how each kind is marked.
_CAVEATS = {
    "in_doubt": ("the theory failed on the axis", "X"),
    "tied": ("other values do as well", "s"),
    "at_end": ("held by an end of the axis", "^"),
}


def optimum(
    best: xr.Dataset,
    name: str | None = None,
    ax: Axes | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    label: Any = None,
    color: Any = None,
    legend: LegendChoice = True,
    **keywords: Any,
) -> Axes:
    """An optimum against the longest of the axes that are left, with a line for the others.

    Args:
        best: From `analysis.optimum`.
        name: The variable to show at its optimum; by default the best value of the parameter.
        ax: Where to draw; by default in a new figure.
        x: The parameter along the horizontal axis.
        y: The same as `name`.
        label: For the legend: a text, a list with one for each line, or a dict by value.
        color: One for all, a list with one for each line, or a dict by value.
        legend: False for none, a place such as "upper left", or keywords for `Axes.legend`.
        **keywords: Matplotlib's for lines and error bars, such as `lw`; those for axes, such as
            `xlim` or `yscale`; `figsize`; and `title`, which may be True for the fixed values.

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
    best = described({"best": best.compute()})["best"]
    name = one_of(either(name, y) or _names(best)[0], _names(best), "y" if y else "name")
    along = x and one_of(x, _axes(best), "x")

    def draw(ax: Axes, pen: Pen) -> Legend:
        return _panel(ax, best, name, pen, along)

    return draw_panel(draw, ax, style.fixed_labels(best), label, color, legend, keywords)


def optimum_figure(best: xr.Dataset) -> Figure:
    """The best value of the parameter, and the variable there."""
    figure, axes = page.new_page(2, 2)
    legend: Legend = {}
    for ax, name in zip(axes, _names(best), strict=True):
        legend |= _panel(ax, best, name)
    parameter = style.symbol(best[_names(best)[0]]).replace("^*", "")
    title = f"The {best.attrs['goal']} {style.symbol(best[best.attrs['of']])} over {parameter}"
    return page.finish(figure, page.heading(title, style.fixed_labels(best)), legend)


def _axes(best: xr.Dataset) -> list[str]:
    """The longest first."""
    return [n for n in swept(best) if is_numeric(best[n]) and np.isfinite(best[n]).sum() > 1]


def _names(best: xr.Dataset) -> tuple[str, str]:
    return f"{best.attrs['along']}_best", best.attrs["of"]


def _panel(
    ax: Axes, best: xr.Dataset, name: str, pen: Pen = USUAL, along: str | None = None
) -> Legend:
    """`name` along the longest axis, with a line for some of the points of the others."""
    axes = [along] if along else _axes(best)
    others = [dim for dim, size in best[name].sizes.items() if size > 1 and [dim] != axes[:1]]
    points = list(np.ndindex(*(best.sizes[dim] for dim in others)))
    chosen = evenly_spaced(points, len(style.LINE_COLOURS))
    lines = [best.isel(dict(zip(others, at, strict=True))).squeeze() for at in chosen]
    keys = [tuple(line[dim].item() for dim in others) for line in lines]
    keys = [key[0] if len(key) == 1 else key for key in keys]
    colours = pen.colours(dict(zip(keys, style.palette(), strict=False)))
    legend: Legend = {}
    for order, (line, (key, colour)) in enumerate(zip(lines, colours.items(), strict=True)):
        line = line.sortby(axes[0]) if axes else line
        x = line[axes[0]].values if axes else np.array([order])
        label = Label(style.point_label(line, others, best), series=True, key=key)
        legend |= _line(ax, line, name, x, label, pen.line(order, color=colour, gid=f"0 {order}"))
    if len(chosen) < len(points):
        legend["(a selection of the swept values)"] = Line2D([], [], ls="", gid="2")

    if not axes:
        ax.set_xticks([])
    else:
        ax.set_xlabel(style.axis_label(best[axes[0]]))
        x = np.sort(best[axes[0]].values)
        if is_logarithmic(x[np.isfinite(x)]):
            ax.set_xscale("log")
    shown = np.concatenate([line.get_ydata() for line in ax.lines])
    shown = shown[np.isfinite(shown)]
    if not shown.size:
        style.note(ax, f"no finite {style.symbol(best[name])}")
    elif spans_decades(shown):
        ax.set_yscale("log")
    parameter, variable = (style.symbol(best[each]) for each in _names(best))
    is_parameter = name == _names(best)[0]
    ax.set_ylabel(f"best value, {parameter}" if is_parameter else f"{variable} at {parameter}")
    return legend


def _line(
    ax: Axes, line: xr.Dataset, name: str, x: np.ndarray, label: Label, line_look: style.Look
) -> Legend:
    y, legend = np.atleast_1d(line[name]), Legend()
    plain = np.ones(y.size, dtype=bool)
    for flag, (meaning, marker) in _CAVEATS.items():
        marked = plain & np.atleast_1d(line[flag]) & np.isfinite(y)
        if marked.any():
            look: style.Look = {"ls": "", "marker": marker, "mfc": "w", "ms": 4, "mew": 0.7}
            ax.plot(x[marked], y[marked], color=line_look["color"], **look)
            legend[meaning] = Line2D([], [], color="0.3", gid=f"1 {flag}", **look)
        plain &= ~marked
    legend[label] = theory_line(ax, x, np.where(plain, y, np.nan), **line_look)
    return legend
