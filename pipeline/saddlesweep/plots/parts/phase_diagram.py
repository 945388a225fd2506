"""Phases over two parameters, with the simulations' outcomes on top."""

import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from saddlesweep.datasets.flags import flag_codes
from saddlesweep.datasets.grids import SOLVED_SHARE, parameters
from saddlesweep.datasets.planes import is_logarithmic, on_plane
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.maps import borders, thinned
from saddlesweep.plots.parts.panels import Legend, Results

_MARKERS: list[style.Look] = [
    {"marker": "o", "markersize": 6.5, "markeredgecolor": "black", "markeredgewidth": 0.7},
    {"marker": "D", "markersize": 8.5, "markeredgecolor": "black", "markeredgewidth": 0.7},
]
_FAILURE_COLOURS = {"unbounded": style.BLACK, "diverged": style.VERMILION}
_OTHER_COLOURS = (style.ORANGE, style.PURPLE, style.GREEN, style.SKY)


class PhaseStyle(NamedTuple):
    colour: str
    meaning: str


class Outcome(NamedTuple):
    label: str
    colour: str
    where: xr.DataArray


def phase_diagram(
    ax: Axes,
    results: Results,
    x: str,
    y: str,
    phases: Mapping[str, PhaseStyle],
    solutions: Callable[[xr.Dataset], list[Outcome]],
    methods: list[str],
) -> Legend:
    """`solutions` tells solved points apart; `methods` fixes which simulation has which marker."""
    legend: Legend = {}
    if "theory" in results:
        legend |= _draw_phases(ax, results["theory"].phase, (x, y), phases)
    else:
        style.note(ax, "outside the theory's grid")
    for order, method in enumerate(methods):
        if method in results:
            largest = results[method].isel(d=-1)
            legend |= _draw_outcomes(ax, largest, x, y, _outcomes(largest, solutions), order)
    any_result = next(iter(results.values()))
    ax.set(xlabel=style.axis_label(any_result[x]), ylabel=style.axis_label(any_result[y]))
    return legend


def draw_boundaries(ax: Axes, boundaries: xr.Dataset, theory: xr.Dataset, x: str, y: str) -> Legend:
    """Those of the panel that shows `theory`."""
    if not {*boundaries.attrs["plane"]} <= {x, y}:
        return {}
    here = np.ones(boundaries.sizes["point"], dtype=bool)
    for name in parameters(theory):
        if not theory[name].ndim:
            here &= boundaries[name].values == theory[name].item()
    look: style.Look = {"color": "0.1", "linewidth": 0.9}
    across, up, curve = (boundaries[name].values[here] for name in (x, y, "curve"))
    if not curve.size:
        return {}
    # They may reach beyond a selection of the theory.
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    if len(boundaries.attrs["plane"]) == 1:
        for value in boundaries[boundaries.attrs["plane"][0]].values[here]:
            (ax.axvline if boundaries.attrs["plane"][0] == x else ax.axhline)(value, **look)
    else:
        breaks = np.flatnonzero(np.diff(curve)) + 1
        ax.plot(np.insert(across, breaks, np.nan), np.insert(up, breaks, np.nan), **look)
    ax.set(**limits)
    return {"boundary, by root finding": Line2D([], [], gid="0 z", **look)}


def _draw_phases(
    ax: Axes, phase: xr.DataArray, plane: tuple[str, str], styles: Mapping[str, PhaseStyle]
) -> Legend:
    names = {code: name for name, code in flag_codes(phase).items()}
    phase = thinned(on_plane(phase, *plane[::-1]).load(), plane)
    x, y = (phase[dim].values for dim in plane)
    for values, set_scale, axis in [(x, ax.set_xscale, ax.xaxis), (y, ax.set_yscale, ax.yaxis)]:
        if is_logarithmic(values):
            set_scale("log")
        elif values.size == 1:
            axis.set_ticks(values)
    colours = ListedColormap([styles[names[code]].colour for code in range(len(names))])
    limits: style.Look = {"vmin": -0.5, "vmax": len(names) - 0.5}
    mesh = borders(ax.xaxis, x), borders(ax.yaxis, y)
    ax.pcolormesh(*mesh, phase.values, cmap=colours, rasterized=True, **limits)

    legend: Legend = {}
    for code in np.unique(phase.values):
        colour, meaning = styles[names[code]]
        patch = Patch(facecolor=colour, edgecolor="0.3", linewidth=0.5, gid=f"0 {code:03}")
        legend[f"{names[code]}: {meaning}"] = patch
    return legend


def status_colours(statuses: list[str]) -> dict[str, str]:
    """For those that are failures."""
    others = itertools.cycle(_OTHER_COLOURS)
    failures = (name for name in statuses if name not in ("solved", "not_computed"))
    return {name: _FAILURE_COLOURS.get(name) or next(others) for name in failures}


def _outcomes(
    simulation: xr.Dataset, solutions: Callable[[xr.Dataset], list[Outcome]]
) -> list[Outcome]:
    status, codes = simulation.status.load(), flag_codes(simulation.status)
    share = simulation.n_solved / status.sizes["trial"]
    solved, missing = share >= SOLVED_SHARE, (status == codes["not_computed"]).any("trial")
    outcomes = [each._replace(where=each.where & solved) for each in solutions(simulation)]
    outcomes.append(
        Outcome(f"under {SOLVED_SHARE:.0%} solved", style.YELLOW, ~solved & (share > 0))
    )

    failures = status_colours(list(codes))
    counts = xr.concat([(status == codes[name]).sum("trial") for name in failures], "failure")
    commonest = counts.argmax("failure")
    for index, (name, colour) in enumerate(failures.items()):
        outcomes.append(Outcome(name, colour, (share == 0) & (commonest == index)))
    outcomes = [each._replace(where=each.where & ~missing) for each in outcomes]
    return [*outcomes, Outcome("trials missing", "none", missing)]


def _draw_outcomes(
    ax: Axes, simulation: xr.Dataset, x: str, y: str, outcomes: list[Outcome], order: int
) -> Legend:
    legend: Legend = {}
    prefix = f"{simulation.attrs['method']}, {style.value_label(simulation.d, simulation.d.item())}"
    for index, (label, colour, where) in enumerate(outcomes):
        where = on_plane(where, x, y)
        i, j = np.nonzero(where.values)
        if i.size:
            look: style.Look = _MARKERS[order % len(_MARKERS)] | {"linestyle": "", "color": colour}
            if colour == "none":
                look["marker"] = "x"
            # The larger marker goes behind, so that both show at a shared point.
            ax.plot(where[x][i], where[y][j], zorder=5 - order, clip_on=False, **look)
            legend[f"{prefix}: {label}"] = Line2D([], [], gid=f"1 {order} {index:03}", **look)
    return legend
