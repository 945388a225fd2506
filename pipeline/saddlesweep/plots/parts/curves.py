"""An observable along one parameter: the theory's lines under the simulations' error bars."""

import itertools
from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from saddlesweep.datasets.grids import SOLVED_SHARE
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic, on_plane
from saddlesweep.datasets.trials import error_meaning, total_error
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, Results

_MARKERS = "soD^vP<>X*"
_MAX_SIZES = 5
_SAMPLE: style.Look = {"linestyle": "", "color": "0.2", "markersize": 5}


def line_colours(results: Results, hue: str) -> dict[float, str]:
    """The values of `hue` to draw: those that were simulated, or else some of the theory's.

    A simulated value that the theory's grid lacks shares its colour with the nearest on that grid.
    """
    simulated = [np.atleast_1d(data[hue]) for method, data in results.items() if method != "theory"]
    values = np.unique(np.concatenate(simulated)) if simulated else results["theory"][hue].values
    chosen = evenly_spaced(
        np.atleast_1d(values).tolist(), len(style.LINE_COLOURS) if simulated else 6
    )
    colours = dict(zip(chosen, style.LINE_COLOURS, strict=False))
    grid = np.atleast_1d(results["theory"][hue]) if "theory" in results else np.array(chosen)
    for value in np.setdiff1d(chosen, grid):
        colours.setdefault(grid[np.abs(grid - value).argmin()].item(), colours[value])
    return dict(sorted(colours.items()))


def size_markers(results: Results) -> dict[tuple[str, int], str]:
    """A marker for each simulation method and d."""
    series = [
        (method, d)
        for method, data in results.items()
        if method != "theory"
        for d in evenly_spaced(data.d.values.tolist(), _MAX_SIZES)
    ]
    return dict(zip(series, itertools.cycle(_MARKERS)))


def curves(
    ax: Axes,
    results: Results,
    name: str,
    x: str,
    hue: str,
    colours: Mapping[float, str],
    markers: Mapping[tuple[str, int], str],
) -> Legend:
    """Draw the observable `name` against `x`, a colour for each value of `hue`."""
    legend: Legend = {}
    any_result = next(iter(results.values()))
    for order, (value, colour) in enumerate(colours.items()):
        label = style.value_label(any_result[hue], value)
        line = _at(results["theory"][name], x, hue, value) if "theory" in results else None
        if "theory" in results:
            only_points: style.Look = {"linestyle": "", "marker": "s"} if line is None else {}
            legend[label] = Line2D([], [], color=colour, gid=f"0 {order:03}", **only_points)
        if line is not None:
            ax.plot(line[x], line, color=colour, marker="." if line.size < 20 else "")
        for (method, d), marker in markers.items():
            if method in results:
                simulation = results[method].sel(d=d)
                legend |= _error_bars(ax, simulation, name, (x, hue, value), colour, marker)
                if line is None and f"theory_{name}" in simulation:
                    legend |= _theory_dashes(
                        ax, simulation[f"theory_{name}"], x, hue, value, colour
                    )

    if is_logarithmic(np.atleast_1d(any_result[x])):
        ax.set_xscale("log")
    # Also for a panel that stays empty.
    ax.update_datalim([(end, 1) for end in np.atleast_1d(any_result[x])[[0, -1]]], updatey=False)
    ax.autoscale(axis="x")
    ax.set_xlabel(style.axis_label(any_result[x]))
    return legend


def _at(values: xr.DataArray, x: str, hue: str, value: float) -> xr.DataArray | None:
    if value not in np.atleast_1d(values[hue]):
        return None
    return on_plane(values.sel({hue: value}) if hue in values.dims else values, x)


def _error_bars(
    ax: Axes,
    simulation: xr.Dataset,
    name: str,
    cut: tuple[str, str, float],
    colour: str,
    marker: str,
) -> Legend:
    error = total_error(simulation, name)
    mean, sem, count = (
        _at(v, *cut) for v in (simulation[f"{name}_mean"], error, simulation.n_solved)
    )
    if mean is None or sem is None or count is None:
        return {}
    share = count.values / simulation.sizes["trial"]
    legend = mean_markers(ax, mean[cut[0]].values, mean.values, sem.values, share, colour, marker)
    if share.any():
        method, d = simulation.attrs["method"], simulation.d.item()
        label = f"{method}, {style.value_label(simulation.d, d)}: "
        label += f"mean ± {error_meaning(simulation, name)}"
        legend[label] = Line2D([], [], marker=marker, gid=f"1 {method} {d:020}", **_SAMPLE)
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


def _theory_dashes(
    ax: Axes, theory: xr.DataArray, x: str, hue: str, value: float, colour: str
) -> Legend:
    """Where the theory's grid misses a simulation, the theory is known at its points alone."""
    points = _at(theory, x, hue, value)
    if points is None or points.isnull().all():
        return {}
    look: style.Look = {"linestyle": "", "marker": "_", "markersize": 16}
    ax.plot(points[x], points, color=colour, **look)
    return {"theory at a simulated point": Line2D([], [], color="0.2", gid="3", **look)}
