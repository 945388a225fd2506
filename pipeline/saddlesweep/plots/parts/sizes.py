"""A simulation without trials, size by size, against the theory."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.described import method_name
from saddlesweep.datasets.grids import swept
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.legends import Legend

_MARKERS = "os^vD<>x"
# A distance below this share of the limit is rounding, and would stretch the axis over nothing.
_ROUNDING = 1e-13


def size_figure(simulation: xr.Dataset, name: str, title: str, caption: str = "") -> Figure:
    """`name` against d at a few points and, if there is a theory, its distance from that."""
    has_theory = f"theory_{name}" in simulation
    figure, axes = page.new_page(1 + has_theory, 2)
    left, right = axes[0], axes[-1]
    varying = swept(simulation)
    shape = [simulation.sizes[each] for each in varying]
    count = int(np.prod(shape))
    method = style.words(method_name(simulation))
    legend: Legend = {}
    chosen = evenly_spaced(range(count), len(style.LINE_COLOURS))
    for index, colour, marker in zip(chosen, style.palette(), _MARKERS, strict=False):
        point = simulation.isel(dict(zip(varying, np.unravel_index(index, shape), strict=True)))
        values = point[name].values.ravel()
        limit = point[f"theory_{name}"].values.item() if has_theory else np.nan
        # Hollow, because curves may lie on top of each other.
        look: style.Look = {"color": colour, "marker": marker, "fillstyle": "none", "linewidth": 1}
        label = style.point_label(point, varying, simulation) or method
        if has_theory and np.isnan(limit):
            label += " (no theory)"
        (legend[label],) = left.plot(simulation.d, values, **look)
        if np.isfinite(limit):
            left.axhline(limit, color=colour, linestyle="--", linewidth=1)
            distance = np.abs(values - limit)
            distance[distance <= _ROUNDING * abs(limit)] = np.nan
            right.plot(simulation.d, distance, **look)
            legend["theory"] = Line2D([], [], color="0.2", linestyle="--", gid="last")

    size = style.axis_label(simulation.d)
    left.set(xscale="log", xlabel=size, ylabel=style.axis_label(simulation[name]))
    if has_theory:
        right.set(
            xscale="log",
            xlim=left.get_xlim(),
            xlabel=size,
            ylabel=f"{style.BAR}{method} − theory{style.BAR}",
        )
        if any(np.isfinite(line.get_ydata()).any() for line in right.lines):
            right.set_yscale("log")
        else:
            style.note(right, "no difference beyond rounding" if right.lines else "no theory here")
    if count > len(chosen):
        title += f" ({len(chosen)} of {count:,} points)"
    return page.finish(figure, page.heading(title, style.fixed_labels(simulation)), legend, caption)
