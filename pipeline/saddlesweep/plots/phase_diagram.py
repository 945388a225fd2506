"""Phases over two parameters, with the simulations' outcomes on top."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from saddlesweep.numerics.arrays import Array
from saddlesweep.plots import style
from saddlesweep.plots.panels import Legend, Results, on_plane, spread

SOLVED_SHARE = 0.9
_MAX_CELLS = 1500  # along an axis: more than a panel has pixels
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
        legend |= _draw_phases(ax, on_plane(results["theory"].phase, y, x), phases)
    else:
        style.note(ax, "outside the theory's grid")
    for order, method in enumerate(methods):
        if method in results:
            largest = results[method].isel(d=-1)
            legend |= _draw_outcomes(ax, largest, x, y, _outcomes(largest, solutions), order)
    any_result = next(iter(results.values()))
    ax.set(xlabel=style.axis_label(any_result[x]), ylabel=style.axis_label(any_result[y]))
    return legend


def _draw_phases(ax: Axes, phase: xr.DataArray, styles: Mapping[str, PhaseStyle]) -> Legend:
    names = dict(zip(phase.flag_values, phase.flag_meanings.split(), strict=True))
    thin = {dim: spread(range(size), _MAX_CELLS) for dim, size in phase.sizes.items()}
    phase = phase.load().isel(thin)
    y, x = (phase[dim].values for dim in phase.dims)
    for values, set_scale, axis in [(x, ax.set_xscale, ax.xaxis), (y, ax.set_yscale, ax.yaxis)]:
        if style.is_logarithmic(values):
            set_scale("log")
        elif values.size == 1:
            axis.set_ticks(values)
    colours = ListedColormap([styles[names[code]].colour for code in range(len(names))])
    limits: style.Look = {"vmin": -0.5, "vmax": len(names) - 0.5}
    ax.pcolormesh(_edges(x), _edges(y), phase.values, cmap=colours, rasterized=True, **limits)

    legend: Legend = {}
    for code in np.unique(phase.values):
        colour, meaning = styles[names[code]]
        patch = Patch(facecolor=colour, edgecolor="0.3", linewidth=0.5, gid=f"0 {code:03}")
        legend[f"{names[code]}: {meaning}"] = patch
    return legend


def _edges(centres: Array) -> Array:
    """Cell borders halfway between the points, on the scale that the axis is drawn in."""
    if centres.size == 1:
        return centres + np.array([-0.1, 0.1]) * (abs(centres[0]) or 1)
    logarithmic = style.is_logarithmic(centres)
    padded = np.pad(np.log(centres) if logarithmic else centres, 1, "reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2
    return np.exp(edges) if logarithmic else edges


def _outcomes(
    simulation: xr.Dataset, solutions: Callable[[xr.Dataset], list[Outcome]]
) -> list[Outcome]:
    status = simulation.status.load()
    share = simulation.n_solved / status.sizes["trial"]
    solved = share >= SOLVED_SHARE
    outcomes = [each._replace(where=each.where & solved) for each in solutions(simulation)]
    outcomes.append(
        Outcome(f"under {SOLVED_SHARE:.0%} solved", style.YELLOW, ~solved & (share > 0))
    )

    codes = dict(zip(status.flag_meanings.split(), status.flag_values, strict=True))
    failures = [name for name in codes if name not in ("solved", "not_computed")]
    counts = xr.concat([(status == codes[name]).sum("trial") for name in failures], "failure")
    commonest = counts.argmax("failure")
    others = iter(_OTHER_COLOURS * len(failures))
    for index, name in enumerate(failures):
        colour = _FAILURE_COLOURS.get(name) or next(others)
        outcomes.append(Outcome(name, colour, (share == 0) & (commonest == index)))
    return outcomes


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
            # The larger marker goes behind, so that both show at a shared point.
            ax.plot(where[x][i], where[y][j], zorder=5 - order, clip_on=False, **look)
            legend[f"{prefix}: {label}"] = Line2D([], [], gid=f"1 {order} {index:03}", **look)
    return legend
