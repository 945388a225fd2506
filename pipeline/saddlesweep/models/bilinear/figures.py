"""The figures that every sweep of the bilinear game gets."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from saddlesweep.datasets.grids import parameters, swept
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.maps import map_figures, place
from saddlesweep.plots.parts.panels import Legend, Results, add_legend, facet_figures

_BETAS = ("beta_min", "beta_max")
_FILLS_A_MAP = 4  # values along each β
_NO_GAP = "0.88"
_MARKERS = "os^vD<>x"


def draw(results: Results, boundaries: object = None) -> Iterator[tuple[str, Figure]]:
    theory = results["theory"]
    longest = swept(theory)
    if len(longest) < 2:
        yield from _both_orders(theory, longest[0] if longest else "beta_min")
    else:
        plane = _BETAS if set(longest[:2]) == set(_BETAS) else (longest[0], longest[1])
        over_betas = min(theory[name].size for name in _BETAS) >= _FILLS_A_MAP
        yield from map_figures(
            "free_energy",
            "Free energy at $d = \\infty$",
            theory.value,
            _BETAS if over_betas else plane,
            colormaps["viridis"],
        )
        colours = colormaps["plasma_r"].with_extremes(bad=_NO_GAP)
        zero: Legend = {"no gap: the\norders agree": Patch(color=_NO_GAP)}
        gap = theory.gap.assign_attrs(long_name="gap: min-max less max-min")
        title = "Where the order of min and max matters"
        yield from map_figures("order", title, gap, plane, colours, zero)
    if "exact" in results:
        yield "finite_size", _finite_size(results["exact"])


def _both_orders(theory: xr.Dataset, x: str) -> Iterator[tuple[str, Figure]]:
    def lines(ax: Axes, panel: Results) -> Legend:
        data = panel["theory"]
        at = place(ax.xaxis, data[x])
        value, max_min = (np.atleast_1d(data[name]) for name in ("value", "max_min"))
        few = at.size < 20
        ax.set_ylabel("free energy per bit of x")
        return {
            "min-max": ax.plot(at, value, color=style.BLUE, marker="o" * few)[0],
            "max-min": ax.plot(at, max_min, "--", color=style.VERMILION, marker="x" * few)[0],
            "gap": ax.fill_between(at, max_min, value, color=_NO_GAP),
        }

    title = "Free energy at $d = \\infty$, in both orders"
    return facet_figures("free_energy", title, {"theory": theory}, (x,), lines)


def _finite_size(exact: xr.Dataset) -> Figure:
    figure = Figure(figsize=(11.5, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    varying = swept(exact)
    shape = [exact.sizes[name] for name in varying]
    count = int(np.prod(shape))
    legend: Legend = {}
    chosen = evenly_spaced(range(count), len(style.LINE_COLOURS))
    for index, colour, marker in zip(chosen, style.LINE_COLOURS, _MARKERS, strict=False):
        point = exact.isel(dict(zip(varying, np.unravel_index(index, shape), strict=True)))
        value, limit = point.value.values.ravel(), point.theory_value.item()
        # Hollow, because the curves of large β lie on top of each other.
        look: style.Look = {"color": colour, "marker": marker, "fillstyle": "none", "linewidth": 1}
        (line,) = left.plot(exact.d, value, **look)
        label = style.point_label(point, varying) or "exact sum"
        legend[label + " (no theory)" * bool(np.isnan(limit))] = line
        if np.isfinite(limit):
            left.axhline(limit, color=colour, linestyle="--", linewidth=1)
            # What is left at the level of rounding would stretch the axis over nothing.
            distance = np.abs(value - limit)
            right.plot(exact.d, np.where(distance > 1e-13 * abs(limit), distance, np.nan), **look)
            legend["Theorem 3.1"] = Line2D([], [], color="0.2", linestyle="--", gid="last")

    if any(np.isfinite(line.get_ydata()).any() for line in right.lines):
        right.set_yscale("log")
    else:
        style.note(right, "no difference beyond rounding" if right.lines else "no theory at β < 0")
    left.set(xscale="log", xlabel=style.axis_label(exact.d), ylabel="free energy per bit of x")
    right.set(xlabel=style.axis_label(exact.d), ylabel="|exact − theory|")
    title = "Finite games against Theorem 3.1"
    if count > len(style.LINE_COLOURS):
        title += f" ({len(style.LINE_COLOURS)} of {count:,} points)"
    fixed = style.point_label(exact, [name for name in parameters(exact) if name not in varying])
    figure.suptitle(f"{title}\n{fixed}")
    add_legend(figure, legend)
    return figure
