"""An observable along one axis: the theory's lines under the simulations' error bars."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from saddlesweep.datasets.grids import SOLVED_SHARE, is_numeric, parameters, values_in
from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic, leading
from saddlesweep.datasets.trials import error_meaning, mean_and_error, status_prefix, total_error
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.legends import Label, Legend, sample
from saddlesweep.plots.parts.lines import jumps_in, theory_line, with_signs_of_jumps
from saddlesweep.plots.parts.pen import USUAL, Pen

Colours = Mapping[Any, str]  # by the value of the parameter that tells the lines apart
Markers = Mapping[tuple[str, int | None], str]  # by method and d

_MARKERS = "soD^vP<>X*"
_MAX_SIZES = 5
_MAX_MARKERS = 30  # on one curve along a dimension such as time
_CLOSE = 0.1  # the share of a simulated value by which the theory's line for it may be off
_GREY = "0.2"
_HALF_FILLED: style.Look = {"fillstyle": "left", "markerfacecoloralt": "w", "markersize": 7}


def line_colours(results: Results, hue: str | None) -> dict[Any, str]:
    """The values of `hue` to draw: those that were simulated, or else some of the theory's.

    A simulated number that is far from the theory's grid brings in the nearest value of that grid.
    """
    palette = style.palette()
    if hue is None:
        return {None: palette[0]}
    simulated = values_in((data for method, data in results.items() if method != "theory"), hue)
    values = values_in(results.values(), hue)
    is_choice = isinstance(values[0], str)
    most = len(palette) if simulated or is_choice else 6
    chosen = evenly_spaced(simulated if simulated and not is_choice else values, most)
    if not is_choice and hue in results.get("theory", ()):
        grid = results["theory"][hue]
        lonely = [value for value in chosen if line_for(grid, value, chosen) is None]
        further = dict.fromkeys([*chosen, *(_nearest(grid, value) for value in lonely)])
        chosen = sorted(list(further)[:most])
    return dict(zip(chosen, palette, strict=False))


def line_for(grid: xr.DataArray, value: Any, drawn: Collection[Any]) -> Any:
    """The value on the theory's `grid` that stands for `value`: itself, one close by, or None."""
    if value in np.ravel(grid).tolist():
        return value
    if isinstance(value, str) or not is_numeric(grid) or not np.isfinite(value):
        return None
    nearest = _nearest(grid, value)
    return nearest if nearest not in drawn and abs(nearest - value) <= _CLOSE * abs(value) else None


def series_label(coordinate: xr.DataArray, value: Any, line: Any, drawn: Collection[Any]) -> Label:
    """One entry for a simulated `value` and for the theory's `line`, which may be a little off."""
    label = style.value_label(coordinate, value, drawn)
    if line is not None and line != value and abs(line - value) > 1e-9 * abs(value):
        label += f" (line at ${style.tex_number(style.rounded(line, [value]))}$)"
    return Label(label, series=True, key=value)


def size_markers(results: Results, in_use: dict[Any, str] | None = None) -> Markers:
    """A marker for each simulation method and d. Those that are new are added to `in_use`."""
    in_use = {} if in_use is None else in_use
    series = [
        (method, d)
        for method, data in results.items()
        if method != "theory"
        for d in evenly_spaced(values_in([data], "d"), _MAX_SIZES) or [None]
    ]
    return {key: in_use.setdefault(key, _MARKERS[len(in_use) % len(_MARKERS)]) for key in series}


def curves(
    ax: Axes,
    results: Results,
    name: str,
    x: str,
    hue: str | None,
    colours: Colours,
    markers: Markers,
    pen: Pen = USUAL,
) -> Legend:
    """Draw the observable `name` against `x`, a colour for each value of `hue`."""
    legend: Legend = {}
    theory = with_signs_of_jumps(results["theory"], name, x) if "theory" in results else None
    simulations = {
        (method, d): _summary(results[method], name, d)
        for method, d in markers
        if method in results
    }
    # Along a further dimension, a simulation holds the theory's whole line at each of its points.
    holds_lines = x not in parameters(leading(results)) and f"theory_{name}" in leading(results)
    has_lines = theory is not None or holds_lines
    pen = replace(pen, has_lines_and_markers=has_lines and bool(simulations))
    owner = next((data[hue] for data in results.values() if hue in data.coords), None)
    # One line serves all colours where the theory does not know the setting, such as a step size.
    is_shared = theory is not None and hue is not None and hue not in theory.coords
    if is_shared:
        legend["theory"] = _line(ax, _at(theory, x, None, None), x, pen.line(color=_GREY, gid="0"))

    for order, (value, colour) in enumerate(colours.items()):
        look, line, on_grid = pen.line(order, color=colour, gid=f"0 {order:03}"), None, None
        if theory is not None and not is_shared:
            on_grid = line_for(theory[hue], value, colours) if hue else None
            if on_grid is not None or not hue:
                line = _line(ax, _at(theory, x, hue, on_grid), x, look)
        is_known = is_shared or (line is not None and on_grid == value)
        points = {key: _at(summary, x, hue, value) for key, summary in simulations.items()}
        for index, (key, point) in enumerate(points.items()):
            if point is None:
                continue
            legend |= _means(ax, point, x, colour, markers[key], index, pen)
            if is_known or "_theory" not in point or point["_theory"].isnull().all():
                continue
            if x in parameters(point):
                legend |= _theory_at_points(ax, point, x, colour)
            elif line is None:
                line = _line(ax, point.rename(_theory="_value"), x, look)
        if line is not None and hue and simulations:
            legend["theory"] = sample("1", pen.line(color=_GREY))
        if owner is not None:
            label = series_label(owner, value, on_grid, colours)
        else:
            label = Label("" if line is None else "theory", series=True)
        legend[label] = line or sample(f"0 {order:03}", pen.points(color=colour, marker="s"))

    axis = leading(results)[x]
    if is_numeric(axis):
        values = np.sort(np.ravel(axis))
        if is_logarithmic(values) and ax.get_xscale() != "log":
            ax.set_xscale("log")
        # Also for a panel that stays empty.
        ax.update_datalim([(end, 1) for end in values[[0, -1]]], updatey=False)
        ax.autoscale_view(scaley=False)
    ax.set_xlabel(style.axis_label(axis))
    return legend


def mean_markers(
    ax: Axes,
    x: Array,
    mean: Array,
    sem: Array,
    share: Array,
    colour: str,
    marker: str,
    pen: Pen = USUAL,
) -> Legend:
    """Error bars, hollow where the `share` of solved trials is low, and absent where it is 0."""
    legend: Legend = {}
    look = pen.bars(color=colour, marker=marker, markersize=4.5, zorder=3)
    if (where := share >= SOLVED_SHARE).any():
        # Markers at one point overlap, and an outline keeps them apart.
        outline = style.Look(markeredgecolor="0.15", markeredgewidth=0.5)
        ax.errorbar(x[where], mean[where], sem[where], **outline | look)
    if (where := (share > 0) & (share < SOLVED_SHARE)).any():
        ax.errorbar(x[where], mean[where], sem[where], **look | style.Look(markerfacecolor="w"))
        label = f"under {SOLVED_SHARE:.0%} solved"
        legend[Label(f"hollow: {label}", label)] = _sample("2", marker="o", markerfacecolor="w")
    return legend


def _sample(order: str, **look: Any) -> Line2D:
    return sample(order, style.Look(linestyle="", color=_GREY, markersize=5) | look)


def _nearest(grid: xr.DataArray, value: float) -> float:
    values = np.ravel(grid)
    return values[np.abs(values - value).argmin()].item()


def _summary(simulation: xr.Dataset, name: str, d: int | None) -> xr.Dataset:
    """The `mean`, its `error`, the `share` of solved trials and the `theory`, at one size."""
    simulation = simulation.sel(d=d) if "d" in simulation.dims else simulation
    label = Label(style.method_label(simulation))
    if "trial" in simulation.dims:
        mean, error = simulation[f"{name}_mean"].variable, total_error(simulation, name).variable
        share = (
            simulation.variables[f"{status_prefix(simulation, name)}n_solved"]
            / simulation.sizes["trial"]
        )
        bars = f"mean ± {error_meaning(simulation, name)}"
        label = Label(f"{label}: {bars}", short=label)
    else:
        mean = simulation[name].variable
        error, share = xr.full_like(mean, np.nan, float), xr.ones_like(mean)
    # A parameter may be called `mean` or `error`, but no name of a model's starts with "_".
    found = {"_mean": mean, "_error": error, "_share": share.set_dims(mean.sizes)}
    if f"theory_{name}" in simulation:
        found["_theory"] = simulation[f"theory_{name}"].variable.set_dims(mean.sizes)
    if "trial" in simulation.dims and f"{name}_time_average" in simulation:
        moving = simulation.variables[f"{name}_time_average"].transpose(..., "trial").compute()
        summaries = mean_and_error(moving.values, np.isfinite(moving.values))
        for key, summary in zip(("_average", "_average_error"), summaries, strict=True):
            found[key] = xr.Variable(moving.dims[:-1], summary)
    return xr.Dataset(found, simulation[name].coords, {"label": label}).compute()


def _at(data: Any, x: str, hue: str | None, value: Any) -> Any:
    """A DataArray or Dataset at one value of `hue`, or None if it has only others."""
    if hue in data.coords:
        values = np.ravel(data[hue]).tolist()
        if value not in values:
            return None
        if data[hue].ndim:
            data = data.isel({data[hue].dims[0]: values.index(value)})
    return data if x in data.dims else data.expand_dims(x)


def _positions(axis: xr.DataArray) -> Array:
    if is_numeric(axis):
        return axis.values
    return np.array([style.words(str(label)) for label in axis.values])


def _line(ax: Axes, line: xr.Dataset, x: str, look: style.Look) -> Line2D:
    if not is_numeric(line[x]):
        return theory_line(ax, _positions(line[x]), line["_value"].values, **look)
    line = line if line.indexes[x].is_monotonic_increasing else line.sortby(x)
    return theory_line(ax, line[x].values, line["_value"].values, jumps_in(line, x), **look)


def _means(
    ax: Axes, point: xr.Dataset, x: str, colour: str, marker: str, order: int, pen: Pen
) -> Legend:
    if x not in parameters(point):
        point = point.isel({x: evenly_spaced(range(point.sizes[x]), _MAX_MARKERS)})
    mean, error, share = (point[name].values for name in ("_mean", "_error", "_share"))
    legend = mean_markers(ax, _positions(point[x]), mean, error, share, colour, marker, pen)
    has_averages = "_average" in point and bool(point["_average"].notnull().any())
    if has_averages:
        legend |= _time_averages(ax, point, x, pen.bars(color=colour, marker=marker))
    if share.any() or has_averages:
        legend[point.attrs["label"]] = _sample(f"1 {order:03}", **pen.points(marker=marker))
    return legend


def _time_averages(ax: Axes, point: xr.Dataset, x: str, look: style.Look) -> Legend:
    """Of the trials that never came to rest, which are no solutions and must not look like any."""
    known = point["_average"].notnull().values
    mean, error = (point[name].values[known] for name in ("_average", "_average_error"))
    ax.errorbar(_positions(point[x])[known], mean, error, **look | _HALF_FILLED)
    label = Label("half filled: time average, not at rest", "time average")
    return {label: _sample("2", marker="o", **_HALF_FILLED)}


def _theory_at_points(ax: Axes, point: xr.Dataset, x: str, colour: str) -> Legend:
    """Where the theory's grid misses a simulation, the theory is known at its points alone."""
    look: style.Look = {"linestyle": "", "marker": "x", "markersize": 10, "markeredgewidth": 1}
    ax.plot(_positions(point[x]), point["_theory"].values, color=colour, **look)
    return {
        Label("theory at a simulated point", "theory at the point"): _sample(
            "3", **look | {"markersize": 7}
        )
    }
