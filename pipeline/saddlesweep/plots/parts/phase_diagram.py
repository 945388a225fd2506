"""Phases over two parameters, with the simulations' outcomes on top."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from saddlesweep.datasets.flags import flag_looks
from saddlesweep.datasets.grids import values_in
from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import as_points, choose_plane, is_logarithmic, leading
from saddlesweep.datasets.regions import BLANK, BRIDGED, phase_regions
from saddlesweep.plots.parts import style, ticks
from saddlesweep.plots.parts.boundary_lines import draw_boundaries
from saddlesweep.plots.parts.legends import Label, Legend, sample
from saddlesweep.plots.parts.lines import COARSE
from saddlesweep.plots.parts.outcomes import Solutions, draw_outcomes
from saddlesweep.plots.parts.pen import USUAL, Pen

# These stand in for the axes that a model with fewer than two parameters lacks.
NO_AXES = ("_x", "_y")
_MAX_TICKS = 7
_COMPUTED = Label("computed in theory", "computed")
_UNKNOWN = Label("not resolved by the grid", "not resolved")


def with_plane(results: Results, plane: tuple[str, ...] = ()) -> tuple[Results, tuple[str, str]]:
    """The two axes of a diagram, and results that have both."""
    plane = plane or choose_plane(leading(results))
    lacking = dict.fromkeys(NO_AXES[len(plane) :], 0.0)
    x, y = *plane, *lacking
    return {method: data.assign_coords(lacking) for method, data in results.items()}, (x, y)


def phase_panel(
    results: Results,
    plane: tuple[str, str],
    boundaries: xr.Dataset | None,
    solutions: Solutions | None,
    pen: Pen = USUAL,
) -> Callable[[Axes, Results], Legend]:
    """What draws each panel of `results`, so that a simulation has one marker in all."""
    methods = [method for method in results if method != "theory"]
    pen = replace(pen, has_lines_and_markers=True)

    def draw(ax: Axes, panel: Results) -> Legend:
        legend: Legend = {}
        for name, scale in zip(plane, ("xscale", "yscale"), strict=True):
            if is_logarithmic(np.sort(np.ravel(results["theory"][name]))):
                ax.set(**{scale: "log"})
        if "theory" in panel:
            legend |= _draw_phases(ax, panel, plane, boundaries, pen)
        else:
            ax.set_title("outside the theory's grid")
        for order, method in enumerate(methods):
            if method in panel:
                legend |= draw_outcomes(ax, panel[method], plane, solutions, order, pen)
        for name, axis in zip(plane, (ax.xaxis, ax.yaxis), strict=True):
            values = values_in(results.values(), name)
            if name in NO_AXES:
                axis.set_ticks([])
                continue
            axis.set_label_text(style.axis_label(results["theory"][name]))
            if results["theory"][name].size == 1 and len(values) <= _MAX_TICKS:
                ticks.at(axis, values)
        return legend

    return draw


def _draw_phases(
    ax: Axes,
    results: Results,
    plane: tuple[str, str],
    boundaries: xr.Dataset | None,
    pen: Pen,
) -> Legend:
    theory = results["theory"]
    looks = flag_looks(theory.phase)
    regions = phase_regions(theory, plane, boundaries, results.values())
    present = sorted({region.code for region in regions} - {BLANK})
    # A dict may name any phase of the model, and a list has one colour for each that is shown.
    named = looks if isinstance(pen.color, Mapping) else present
    chosen = pen.chosen_colours([looks[code].name for code in named])
    colours = {code: chosen.get(look.name, look.colour) for code, look in looks.items()}
    colours[BLANK] = "white"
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
    ax.autoscale_view()

    legend: Legend = {}
    for code in present:
        name, meaning, _ = looks[code]
        short = style.words(name)
        label = Label(f"{short}: {style.typeset(meaning)}" if meaning else short, short, key=name)
        legend[label] = Patch(fc=colours[code], ec="0.3", linewidth=0.5, gid=f"0 {code:03}")
    if any(region.code == BLANK for region in regions):
        legend[_UNKNOWN] = Patch(fc="white", ec="0.3", linewidth=0.5, gid="0 z")
    if boundaries is None:
        return legend | (_draw_points(ax, theory, plane, colours) or _draw_grid(ax, theory, plane))
    legend |= draw_boundaries(ax, boundaries, theory, plane, frame, pen)
    return legend | _draw_grid(ax, theory, plane)


def _draw_points(
    ax: Axes, theory: xr.Dataset, plane: tuple[str, str], colours: Mapping[int, Any]
) -> Legend:
    """Without boundaries, all that a very coarse grid knows is the phase at each of its points."""
    fewer, more = sorted(theory[name].size for name in plane)
    if not (1 < fewer <= 1 + 1 / BRIDGED and more <= COARSE):
        return {}
    x, y, codes = as_points(theory.phase, plane)
    look = style.Look(marker="s", edgecolors="0.25", linewidths=0.4, clip_on=False, zorder=1.5)
    ax.scatter(x, y, s=16, facecolors=[colours[code] for code in codes.tolist()], **look)
    dot = style.Look(ls="", marker="s", ms=4, mfc="w", mec="0.25", mew=0.4)
    return {_COMPUTED: sample("0 zz", dot)}


def _draw_grid(ax: Axes, theory: xr.Dataset, plane: tuple[str, str]) -> Legend:
    """Where a coarse grid was computed: at its points or, if one axis is fine, along its lines."""
    x, y = (np.ravel(theory[name]) for name in plane)
    if not any(1 < axis.size <= COARSE for axis in (x, y)):
        return {}
    if max(x.size, y.size) <= 2 * COARSE:
        across, up = np.meshgrid(x, y)
        ax.scatter(across, up, s=3, color="0.25", linewidths=0, clip_on=False, zorder=1.5)
        return {_COMPUTED: Line2D([], [], ls="", marker=".", ms=4, color="0.25", gid="0 zz")}
    if x.size > y.size:
        lines = [[(x.min(), at), (x.max(), at)] for at in y]
    else:
        lines = [[(at, y.min()), (at, y.max())] for at in x]
    ax.add_collection(LineCollection(lines, color="0.45", lw=0.3, zorder=1.5), autolim=False)
    return {_COMPUTED: Line2D([], [], color="0.45", lw=0.3, gid="0 zz")}
