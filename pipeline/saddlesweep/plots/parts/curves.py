"""An observable along one axis: the theory's lines under the simulations' error bars."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from saddlesweep.datasets.grids import SOLVED_SHARE, is_numeric, parameters, values_in
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic, leading, on_plane
from saddlesweep.datasets.trials import error_meaning, mean_and_error, status_prefix, total_error
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, Results

Colours = Mapping[Any, str]  # by the value of the parameter that tells the lines apart
Markers = Mapping[tuple[str, int | None], str]  # by method and d

_MARKERS = "soD^vP<>X*"
_MAX_SIZES = 5
_MAX_MARKERS = 30  # on one curve along a dimension such as time
_FEW_POINTS = 20
_SAMPLE: style.Look = {"linestyle": "", "color": "0.2", "markersize": 5}
_HALF_FILLED: style.Look = {"fillstyle": "left", "markerfacecoloralt": "w", "markersize": 7}


def line_colours(results: Results, hue: str | None) -> dict[Any, str]:
    """The values of `hue` to draw: those that were simulated, or else some of the theory's.

    A simulated number that the theory's grid lacks shares its colour with the nearest on that grid.
    """
    if hue is None:
        return {None: style.BLUE}
    simulated = values_in((data for method, data in results.items() if method != "theory"), hue)
    values = values_in(results.values(), hue)
    is_choice = isinstance(values[0], str)
    most = len(style.LINE_COLOURS) if simulated or is_choice else 6
    chosen = evenly_spaced(simulated if simulated and not is_choice else values, most)
    colours = dict(zip(chosen, style.LINE_COLOURS, strict=False))
    if is_choice or hue not in results.get("theory", ()):
        return colours
    grid = np.ravel(results["theory"][hue])
    for value in np.setdiff1d(chosen, grid):
        colours.setdefault(grid[np.abs(grid - value).argmin()].item(), colours[value])
    return dict(sorted(colours.items()))


def size_markers(results: Results) -> Markers:
    """A marker for each simulation method and d."""
    series = [
        (method, d)
        for method, data in results.items()
        if method != "theory"
        for d in evenly_spaced(values_in([data], "d"), _MAX_SIZES) or [None]
    ]
    return dict(zip(series, itertools.cycle(_MARKERS)))


def curves(
    ax: Axes,
    results: Results,
    name: str,
    x: str,
    hue: str | None,
    colours: Colours,
    markers: Markers,
) -> Legend:
    """Draw the observable `name` against `x`, a colour for each value of `hue`."""
    legend: Legend = {}
    theory = results["theory"][name].compute() if "theory" in results else None
    simulations = {
        (method, d): _summary(results[method], name, d)
        for method, d in markers
        if method in results
    }
    # One line serves all colours where the theory does not know the setting, such as a step size.
    is_shared = theory is not None and hue not in theory.coords
    if theory is not None and is_shared:
        colour = "0.2" if hue else next(iter(colours.values()))
        legend["theory"] = _line(ax, on_plane(theory, x), color=colour, gid="0")

    for order, (value, colour) in enumerate(colours.items()):
        line = None if theory is None or is_shared else _at(theory, x, hue, value)
        entry: style.Look = {"linestyle": "", "marker": "s"} if line is None else {}
        if line is not None:
            _line(ax, line, color=colour)
        points = {key: _at(summary, x, hue, value) for key, summary in simulations.items()}
        for index, (key, point) in enumerate(points.items()):
            if point is not None:
                legend |= _means(ax, point, x, colour, markers[key], index)
                if line is None and not is_shared and "_theory" in point:
                    legend |= _theory_at_points(ax, point, x, colour)
        owner = next((data for data in results.values() if hue in data.coords), None)
        if owner is not None:
            label = style.value_label(owner[hue], value)
            legend[label] = Line2D([], [], color=colour, gid=f"0 {order:03}", **entry)

    axis = leading(results)[x]
    if is_numeric(axis):
        values = np.sort(np.ravel(axis))
        if is_logarithmic(values):
            style.use_log_scale(ax.xaxis)
        # Also for a panel that stays empty.
        ax.update_datalim([(end, 1) for end in values[[0, -1]]], updatey=False)
        ax.autoscale(axis="x")
    ax.set_xlabel(style.axis_label(axis))
    return legend


def mean_markers(
    ax: Axes, x: Array, mean: Array, sem: Array, share: Array, colour: str, marker: str
) -> Legend:
    """Error bars, hollow where the `share` of solved trials is low, and absent where it is 0."""
    legend: Legend = {}
    for where, face in [
        (share >= SOLVED_SHARE, colour),
        ((share > 0) & (share < SOLVED_SHARE), "w"),
    ]:
        if not where.any():
            continue
        look: style.Look = {
            "marker": marker,
            "markersize": 4.5,
            "markerfacecolor": face,
            "capsize": 4,
        }
        if face == colour:
            # Markers at one point overlap, and an outline keeps them apart.
            look |= {"markeredgecolor": "0.15", "markeredgewidth": 0.5}
        points = x[where], mean[where], sem[where]
        ax.errorbar(*points, linestyle="", color=colour, elinewidth=1, zorder=3, **look)
        if face == "w":
            hollow = Line2D([], [], marker="o", markerfacecolor="w", gid="2", **_SAMPLE)
            legend[f"hollow: under {SOLVED_SHARE:.0%} solved"] = hollow
    return legend


def _summary(simulation: xr.Dataset, name: str, d: int | None) -> xr.Dataset:
    """The `mean`, its `error`, the `share` of solved trials and the `theory`, at one size."""
    simulation = simulation.sel(d=d) if "d" in simulation.dims else simulation
    label = style.method_label(simulation)
    if "trial" in simulation.dims:
        mean, error = simulation[f"{name}_mean"].variable, total_error(simulation, name).variable
        share = (
            simulation.variables[f"{status_prefix(simulation, name)}n_solved"]
            / simulation.sizes["trial"]
        )
        label += f": mean ± {error_meaning(simulation, name)}"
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
    return np.array([style.plain(str(label)) for label in axis.values])


def _line(ax: Axes, line: xr.DataArray, **look: Any) -> Line2D:
    axis = line[line.dims[0]]
    line = line.sortby(axis) if is_numeric(axis) else line
    marker = "." if line.size < _FEW_POINTS else ""
    return ax.plot(_positions(line[axis.name]), line.values, marker=marker, **look)[0]


def _means(ax: Axes, point: xr.Dataset, x: str, colour: str, marker: str, order: int) -> Legend:
    if x not in parameters(point):
        point = point.isel({x: evenly_spaced(range(point.sizes[x]), _MAX_MARKERS)})
    mean, error, share = (point[name].values for name in ("_mean", "_error", "_share"))
    legend = mean_markers(ax, _positions(point[x]), mean, error, share, colour, marker)
    has_averages = "_average" in point and bool(point["_average"].notnull().any())
    if has_averages:
        legend |= _time_averages(ax, point, x, colour, marker)
    if share.any() or has_averages:
        legend[point.attrs["label"]] = Line2D([], [], marker=marker, gid=f"1 {order:03}", **_SAMPLE)
    return legend


def _time_averages(ax: Axes, point: xr.Dataset, x: str, colour: str, marker: str) -> Legend:
    """Of the trials that never came to rest, which are no solutions and must not look like any."""
    known = point["_average"].notnull().values
    mean, error = (point[name].values[known] for name in ("_average", "_average_error"))
    look: style.Look = {"linestyle": "", "color": colour, "elinewidth": 1, "capsize": 4}
    ax.errorbar(_positions(point[x])[known], mean, error, marker=marker, **_HALF_FILLED, **look)
    sample = Line2D([], [], marker="o", gid="2", **_SAMPLE | _HALF_FILLED)
    return {"half filled: time average, not at rest": sample}


def _theory_at_points(ax: Axes, point: xr.Dataset, x: str, colour: str) -> Legend:
    """Where the theory's grid misses a simulation, the theory is known at its points alone."""
    if point["_theory"].isnull().all():
        return {}
    if x not in parameters(point):
        _line(ax, point["_theory"], color=colour)
        return {"theory": Line2D([], [], color="0.2", gid="3")}
    look: style.Look = {"linestyle": "", "marker": "_", "markersize": 16}
    ax.plot(_positions(point[x]), point["_theory"].values, color=colour, **look)
    return {"theory at a simulated point": Line2D([], [], color="0.2", gid="3", **look)}
