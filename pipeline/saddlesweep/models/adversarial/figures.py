"""The default figures, and the trade-off between the two errors."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from saddlesweep.datasets.described import described
from saddlesweep.datasets.grids import SOLVED_SHARE, values_in
from saddlesweep.datasets.panels import Results, reduce
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.datasets.trials import total_error
from saddlesweep.plots import default_figures
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.curves import Colours, line_colours, line_for, series_label
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.panels import Figures, facet_figures

_ERRORS = ("error", "adversarial_error")
_LABELS_ON_A_CURVE = 4
_LEAST_DISTANCE = 0.12  # between two of those, as a share of all that is drawn
_CAPTION = (
    "The error under attack against that on fresh samples. Lines are the theory, with the attack "
    "in training written along them, and markers are the means of simulations."
)

_Mark = tuple[np.ndarray, float, str]  # a point, the attack there, and its colour


def draw(results: Results, analyses: Results) -> Figures:
    results = described(results)
    yield from default_figures(results, analyses, outcomes)
    theory = results.get("theory", xr.Dataset())
    if theory.sizes.get("attack", 1) > 1:
        hue = "alpha" if theory.sizes.get("alpha", 1) > 1 else None
        panel = partial(_trade_off, hue=hue, colours=line_colours(results, hue))
        title = r"The two errors, as the attack $\varepsilon$ in training grows"
        plane = ("attack", hue) if hue else ("attack",)
        yield from facet_figures("trade_off", title, results, plane, panel, caption=_CAPTION)


def outcomes(simulation: xr.Dataset) -> dict[str, tuple[xr.DataArray, str]]:
    is_zero = (simulation.q == 0).mean("trial") > 0.5
    return {"w ≠ 0": (~is_zero, style.BLUE), "mostly w = 0": (is_zero, "white")}


def _trade_off(ax: Axes, panel: Results, hue: str | None, colours: Colours) -> Legend:
    legend: Legend = {}
    marks = []
    for order, (value, colour) in enumerate(colours.items()):
        on_grid = (
            line_for(panel["theory"][hue], value, colours) if hue and "theory" in panel else None
        )
        for method, data in panel.items():
            own = on_grid if method == "theory" else value
            if hue and own not in values_in([data], hue):
                continue
            line = reduce(data, {hue: own} if hue else {})
            assert line is not None
            if method == "theory":
                marks += _theory(ax, line.compute(), colour)
            else:
                legend |= _simulation(ax, line, colour)
            if hue:
                label = series_label(data[hue], value, on_grid, colours)
                legend[label] = Line2D([], [], color=colour, gid=f"0 {order:03}")
    _write_attacks(ax, marks)
    ax.set(xlabel="error on fresh samples", ylabel="error under the test attack")
    return legend


def _theory(ax: Axes, line: xr.Dataset, colour: str) -> list[_Mark]:
    x, y, attack = (np.ravel(line[name]) for name in (*_ERRORS, "attack"))
    ax.plot(x, y, color=colour)
    chosen = evenly_spaced(np.flatnonzero(np.isfinite(x + y)).tolist(), _LABELS_ON_A_CURVE)
    return [(np.array([x[at], y[at]]), attack[at], colour) for at in chosen]


def _write_attacks(ax: Axes, marks: list[_Mark]) -> None:
    """At those points that have room for it."""
    ax.margins(0.1)
    written: list[np.ndarray] = []
    for point, attack, colour in marks:
        reach = np.multiply(_LEAST_DISTANCE, ax.dataLim.size)
        if not any((np.abs(point - other) <= reach).all() for other in written):
            written.append(point)
            ax.plot(*point, ".", color=colour)
            place: style.Look = {"xytext": (0, -6), "textcoords": "offset points"}
            place |= {"ha": "center", "va": "top", "size": "small"}
            ax.annotate(f"{attack:.2g}", tuple(point), color=colour, **place)


def _simulation(ax: Axes, line: xr.Dataset, colour: str) -> Legend:
    """At the largest size, where nearly all trials are solved."""
    line = line.isel(d=-1, missing_dims="ignore").compute()
    solved = line.n_solved >= SOLVED_SHARE * line.sizes["trial"]
    x, y = (np.ravel(line[f"{name}_mean"].where(solved)) for name in _ERRORS)
    x_error, y_error = (np.ravel(total_error(line, name)) for name in _ERRORS)
    look: style.Look = {"linestyle": "", "marker": "s", "markersize": 3.5}
    ax.errorbar(x, y, y_error, x_error, color=colour, elinewidth=1, **look)
    return {f"{style.method_label(line)}: mean ± s.e.": Line2D([], [], c="0.2", gid="1", **look)}
