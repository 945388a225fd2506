"""The panels of one observable: which axis it runs along, and what tells its lines apart."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from saddlesweep.datasets.grids import is_numeric, listed, parameters, swept, values_in
from saddlesweep.datasets.observables import further_dims
from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import choose_plane, leading, spans_decades, within_axes
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.curves import curves, line_colours, size_markers
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.pen import USUAL, Pen


class Layout(NamedTuple):
    results: Results  # those that have the observable, without the values that are off the axis
    axes: tuple[str, ...]  # the horizontal one and, if there is one, the parameter in colour
    left_out: list[tuple[str, float]]


def lay_out(results: Results, name: str, x: str | None = None, hue: str | None = None) -> Layout:
    """By default `name` runs along its first further dimension, such as time, or a parameter."""
    results = {method: data for method, data in results.items() if name in data}
    further = further_dims(leading(results), name)
    results = {m: data for m, data in results.items() if further_dims(data, name) == further}
    if further:
        results = _along(results, name, further, x or further[0])
    plane = choose_plane(leading(results))
    x = x or (*further, _first_axis(results, plane))[0]
    results = {method: data for method, data in results.items() if x in data.coords}
    left_out: list[tuple[str, float]] = []
    if is_numeric(leading(results)[x]) and np.isfinite(leading(results)[x].values).any():
        results, left_out = within_axes(results, (x,))
    return Layout(results, (x, hue) if hue else (x, *_second_axis(results, plane, x)), left_out)


def observable_panel(
    layout: Layout, name: str, pen: Pen = USUAL
) -> Callable[[Axes, Results], Legend]:
    """What draws each panel, so that all have the same colours, markers and scale."""
    x, hue = layout.axes[0], layout.axes[1] if len(layout.axes) > 1 else None
    colours = pen.colours(line_colours(layout.results, hue))
    markers = size_markers(layout.results, None if pen is USUAL else pen.markers)
    variable = leading(layout.results)[name]

    def draw(ax: Axes, panel: Results) -> Legend:
        legend = curves(ax, panel, name, x, hue, colours, markers, pen)
        ax.set_ylabel(style.axis_label(variable))
        if not _heights(ax).size:
            style.note(ax, "no values on these curves")
            return legend
        # Panels share their scale, and a later one may bring values that a log scale would hide.
        drawn = _heights(*ax.get_shared_y_axes().get_siblings(ax))
        is_log = variable.attrs.get("scale") == "log" or spans_decades(drawn)
        if (scale := "log" if is_log and drawn.min() > 0 else "linear") != ax.get_yscale():
            ax.set_yscale(scale)
        ax.autoscale_view(scalex=False)
        return legend

    return draw


def _heights(*axes: Axes) -> np.ndarray:
    """Of lines and markers. An error bar's caps may reach below 0 where no value does."""
    lines = [line for ax in axes for line in ax.lines if line.get_marker() != "_"]
    heights = np.hstack([[], *(np.asarray(line.get_ydata(), dtype=float) for line in lines)])
    return heights[np.isfinite(heights)]


def _along(results: Results, name: str, further: list[str], x: str) -> Results:
    """With the further dimensions other than `x` as parameters: they get colours or panels."""
    if x in further and any(f"theory_{name}" in data for data in results.values()):
        # These hold the theory's whole curve at each of their points, which its grid may miss.
        results = {method: data for method, data in results.items() if method != "theory"}
    others = [dim for dim in further if dim != x]
    return {
        method: data.assign_coords({dim: data[dim].assign_attrs(symbol="") for dim in others})
        for method, data in results.items()
    }


def _first_axis(results: Results, plane: tuple[str, ...]) -> str:
    """A swept parameter of the theory or of a simulation, else a swept setting, else any."""
    everything = list(results.values())
    axes = [(data, name) for data in everything for name in choose_plane(data)]
    axes += [(data, name) for data in everything for name in swept(data)]
    return next(
        (name for data, name in axes if data[name].size > 1),
        (*plane, *parameters(leading(results)))[0],
    )


def _second_axis(results: Results, plane: tuple[str, ...], x: str) -> list[str]:
    """The model's other usual axis if that varies, else a setting, else any other that does."""
    everything = list(results.values())
    dims = [name for data in everything for name in swept(data)]
    usual = [name for name in plane if name in listed(leading(results), "plane")]
    choices = [name for data in everything for name in swept(data) if not is_numeric(data[name])]
    long = [name for name in plane if leading(results)[name].size > len(style.LINE_COLOURS)]
    for name in (*usual, *long, *choices, *plane, *dims):
        count = len(values_in(everything, name))
        has_room = name not in choices or count <= len(style.LINE_COLOURS)
        follows = any(name in data.coords and "formula" in data[name].attrs for data in everything)
        if name != x and count > 1 and has_room and not follows:
            return [name]
    return []
