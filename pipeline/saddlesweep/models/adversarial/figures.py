"""The default figures, and the trade-off between the two errors."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from saddlesweep.datasets.described import described
from saddlesweep.datasets.grids import SOLVED_SHARE, values_in
from saddlesweep.datasets.panels import reduce
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.datasets.trials import total_error
from saddlesweep.plots import default_figures
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.curves import Colours, line_colours
from saddlesweep.plots.parts.panels import Figures, Legend, Results, facet_figures

_ERRORS = ("error", "adversarial_error")
_LABELS_ON_A_CURVE = 4


def draw(results: Results, analyses: Results) -> Figures:
    results = described(results)
    yield from default_figures(results, analyses, outcomes)
    theory = results.get("theory", xr.Dataset())
    if theory.sizes.get("attack", 1) > 1:
        hue = "alpha" if theory.sizes.get("alpha", 1) > 1 else None
        panel = partial(_trade_off, hue=hue, colours=line_colours(results, hue))
        title = r"The two errors, as the attack $\varepsilon$ in training grows"
        plane = ("attack", hue) if hue else ("attack",)
        yield from facet_figures("trade_off", title, results, plane, panel)


def outcomes(simulation: xr.Dataset) -> dict[str, tuple[xr.DataArray, str]]:
    is_zero = (simulation.q == 0).mean("trial") > 0.5
    return {"w ≠ 0": (~is_zero, style.BLUE), "mostly w = 0": (is_zero, "white")}


def _trade_off(ax: Axes, panel: Results, hue: str | None, colours: Colours) -> Legend:
    legend: Legend = {}
    for order, (value, colour) in enumerate(colours.items()):
        for method, data in panel.items():
            if hue and value not in values_in([data], hue):
                continue
            line = reduce(data, {hue: value} if hue else {})
            assert line is not None
            if method == "theory":
                _theory(ax, line.compute(), colour)
            else:
                legend |= _simulation(ax, line, colour)
            if hue:
                label = style.value_label(data[hue], value)
                legend[label] = Line2D([], [], color=colour, gid=f"0 {order:03}")
    ax.set(xlabel="error on fresh samples", ylabel="error under the test attack")
    return legend


def _theory(ax: Axes, line: xr.Dataset, colour: str) -> None:
    x, y, attack = (np.ravel(line[name]) for name in (*_ERRORS, "attack"))
    ax.plot(x, y, color=colour)
    for at in evenly_spaced(np.flatnonzero(np.isfinite(x)).tolist(), _LABELS_ON_A_CURVE):
        ax.plot(x[at], y[at], ".", color=colour)
        place: style.Look = {"xytext": (-4, -12), "textcoords": "offset points"}
        ax.annotate(f"{attack[at]:.2g}", (x[at], y[at]), color=colour, size="x-small", **place)


def _simulation(ax: Axes, line: xr.Dataset, colour: str) -> Legend:
    """At the largest size, where nearly all trials are solved."""
    line = line.isel(d=-1, missing_dims="ignore").compute()
    solved = line.n_solved >= SOLVED_SHARE * line.sizes["trial"]
    x, y = (np.ravel(line[f"{name}_mean"].where(solved)) for name in _ERRORS)
    x_error, y_error = (np.ravel(total_error(line, name)) for name in _ERRORS)
    look: style.Look = {"linestyle": "", "marker": "s", "markersize": 3.5}
    ax.errorbar(x, y, y_error, x_error, color=colour, elinewidth=1, **look)
    return {f"{style.method_label(line)}: mean ± s.e.": Line2D([], [], c="0.2", gid="1", **look)}
