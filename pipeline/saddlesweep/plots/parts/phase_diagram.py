"""Phases over two parameters, with the simulations' outcomes on top."""

import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox, TransformedBbox

from saddlesweep.datasets.flags import flag_codes
from saddlesweep.datasets.grids import SOLVED_SHARE
from saddlesweep.datasets.planes import is_logarithmic, on_plane
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, Results
from saddlesweep.plots.parts.regions import BLANK, boundaries_at, phase_regions

_MARKERS: list[style.Look] = [
    {"marker": "o", "markersize": 6.5, "markeredgecolor": "black", "markeredgewidth": 0.7},
    {"marker": "D", "markersize": 8.5, "markeredgecolor": "black", "markeredgewidth": 0.7},
]
_MAX_TICKS = 7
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
    boundaries: xr.Dataset | None = None,
) -> Legend:
    """`solutions` tells solved points apart; `methods` fixes which simulation has which marker."""
    legend: Legend = {}
    if "theory" in results:
        legend |= _draw_phases(ax, results, (x, y), phases, boundaries)
    else:
        style.note(ax, "outside the theory's grid")
    for order, method in enumerate(methods):
        if method in results:
            largest = results[method].isel(d=-1)
            legend |= _draw_outcomes(ax, largest, x, y, _outcomes(largest, solutions), order)
    any_result = next(iter(results.values()))
    ax.set(xlabel=style.axis_label(any_result[x]), ylabel=style.axis_label(any_result[y]))
    return legend


def _draw_boundaries(
    ax: Axes, boundaries: xr.Dataset, theory: xr.Dataset, plane: tuple[str, str], frame: Bbox
) -> Legend:
    """Only within `frame`, which the theory covers."""
    points = boundaries_at(boundaries, theory)
    points = points.isel(point=np.isin(points.along, plane))
    if not points.sizes["point"]:
        return {}
    x, y = (points[name].values for name in plane)
    searched = np.atleast_1d(boundaries.attrs["plane"])
    if all(name in searched and theory[name].size > 1 for name in plane):
        breaks = np.flatnonzero(np.diff(points.curve)) + 1
        x, y = np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)
    elif theory[plane[1]].size == 1:
        x, y = np.repeat(x, 3), np.resize([*frame.intervaly, np.nan], 3 * x.size)
    elif theory[plane[0]].size == 1:
        x, y = np.resize([*frame.intervalx, np.nan], 3 * y.size), np.repeat(y, 3)
    else:
        return {}
    line = Line2D(x, y, color="0.1", linewidth=0.9, gid="0 z")
    # The boundaries may reach beyond a selection of the theory, and must not widen the axes.
    ax.add_artist(line).set_clip_box(TransformedBbox(frame, ax.transData))
    return {"boundary, by root finding": line}


def _draw_phases(
    ax: Axes,
    results: Results,
    plane: tuple[str, str],
    styles: Mapping[str, PhaseStyle],
    boundaries: xr.Dataset | None,
) -> Legend:
    theory = results["theory"]
    names = {code: name for name, code in flag_codes(theory.phase).items()}
    for name, set_scale in zip(plane, (ax.set_xscale, ax.set_yscale), strict=True):
        if is_logarithmic(np.sort(np.atleast_1d(theory[name]))):
            set_scale("log")
    regions = phase_regions(theory, plane, boundaries, results.values())
    colours = {code: styles[name].colour for code, name in names.items()} | {BLANK: "white"}
    polygons = PolyCollection(
        [region.corners for region in regions],
        facecolors=[colours[region.code] for region in regions],
        linewidths=0,
        antialiased=False,
        rasterized=True,
    )
    corners = np.concatenate([region.corners for region in regions])
    frame = Bbox([corners.min(axis=0), corners.max(axis=0)])
    polygons.sticky_edges.x[:], polygons.sticky_edges.y[:] = frame.intervalx, frame.intervaly
    ax.add_collection(polygons, autolim=False)
    ax.update_datalim(frame.get_points())
    ax.autoscale()
    for name, axis in zip(plane, (ax.xaxis, ax.yaxis), strict=True):
        values = np.unique(np.hstack([data[name].values for data in results.values()]))
        if theory[name].size == 1 and values.size <= _MAX_TICKS:
            axis.set_ticks(values)

    legend: Legend = {}
    for code in {region.code for region in regions} - {BLANK}:
        colour, meaning = styles[names[code]]
        patch = Patch(facecolor=colour, edgecolor="0.3", linewidth=0.5, gid=f"0 {code:03}")
        legend[f"{names[code]}: {meaning}"] = patch
    if boundaries is not None:
        legend |= _draw_boundaries(ax, boundaries, theory, plane, frame)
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
