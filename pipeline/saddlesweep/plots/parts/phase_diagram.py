"""Phases over two parameters, with the simulations' outcomes on top."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from saddlesweep.datasets.flags import flag_looks
from saddlesweep.datasets.grids import values_in
from saddlesweep.datasets.planes import choose_plane, is_logarithmic, leading
from saddlesweep.datasets.regions import BLANK, phase_regions
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.boundary_lines import draw_boundaries
from saddlesweep.plots.parts.outcomes import Solutions, draw_outcomes
from saddlesweep.plots.parts.panels import Legend, Results

# These stand in for the axes that a model with fewer than two parameters lacks.
NO_AXES = ("_x", "_y")
_MAX_TICKS = 7


def with_plane(results: Results) -> tuple[Results, tuple[str, str]]:
    """The two axes of a diagram, and results that have both."""
    plane = choose_plane(leading(results))
    lacking = dict.fromkeys(NO_AXES[len(plane) :], 0.0)
    x, y = *plane, *lacking
    return {method: data.assign_coords(lacking) for method, data in results.items()}, (x, y)


def phase_panel(
    results: Results,
    plane: tuple[str, str],
    boundaries: xr.Dataset | None,
    solutions: Solutions | None,
) -> Callable[[Axes, Results], Legend]:
    """What draws each panel of `results`, so that a simulation has one marker in all."""
    methods = [method for method in results if method != "theory"]

    def draw(ax: Axes, panel: Results) -> Legend:
        legend: Legend = {}
        for name, axis in zip(plane, (ax.xaxis, ax.yaxis), strict=True):
            if is_logarithmic(np.sort(np.ravel(results["theory"][name]))):
                style.use_log_scale(axis)
        if "theory" in panel:
            legend |= _draw_phases(ax, panel, plane, boundaries)
        else:
            style.note(ax, "outside the theory's grid")
        for order, method in enumerate(methods):
            if method in panel:
                legend |= draw_outcomes(ax, panel[method], plane, solutions, order)
        for name, axis in zip(plane, (ax.xaxis, ax.yaxis), strict=True):
            values = values_in(results.values(), name)
            if name in NO_AXES:
                axis.set_ticks([])
                continue
            axis.set_label_text(style.axis_label(results["theory"][name]))
            if results["theory"][name].size == 1 and len(values) <= _MAX_TICKS:
                axis.set_ticks(values)
        return legend

    return draw


def _draw_phases(
    ax: Axes,
    results: Results,
    plane: tuple[str, str],
    boundaries: xr.Dataset | None,
) -> Legend:
    theory = results["theory"]
    looks = flag_looks(theory.phase)
    regions = phase_regions(theory, plane, boundaries, results.values())
    colours = {code: look.colour for code, look in looks.items()} | {BLANK: "white"}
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

    legend: Legend = {}
    for code in {region.code for region in regions} - {BLANK}:
        name, meaning, colour = looks[code]
        patch = Patch(facecolor=colour, edgecolor="0.3", linewidth=0.5, gid=f"0 {code:03}")
        legend[style.plain(style.wrapped(f"{name}: {meaning}" if meaning else name))] = patch
    if boundaries is not None:
        legend |= draw_boundaries(ax, boundaries, theory, plane, frame)
    return legend
