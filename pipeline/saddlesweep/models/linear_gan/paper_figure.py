"""The paper's Figure 1 under its own name, beside the error of the game itself."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.models.linear_gan import paper
from saddlesweep.plots import style
from saddlesweep.plots.curves import curves, line_colours, size_markers
from saddlesweep.plots.panels import Legend, Results, add_legend, panels, spread

_PLANE = ("alpha", "r")
_MIN_POINTS = 10
_MAX_BOUNDS = 3
_ASYMPTOTE: style.Look = {"linestyle": "--", "linewidth": 1.1, "color": "black", "zorder": 2.5}


def paper_figure(results: Results) -> Figure | None:
    """None unless the theory sweeps α and r in the paper's setting."""
    results = {m: part for m, data in results.items() if (part := _in_setting(data)) is not None}
    if "theory" not in results or min(results["theory"][n].size for n in _PLANE) < _MIN_POINTS:
        return None
    games = [panel for panel in panels(results, _PLANE)[0] if "theory" in panel.results]
    games = spread(games[::-1], _MAX_BOUNDS)
    colours, markers = line_colours(results, "r"), size_markers(results)

    figure = Figure(figsize=(4 * len(games) + 7, 7.6), layout="constrained")
    top, bottom = figure.subplots(2, 1 + len(games), sharex="row", sharey="row")
    theory = games[0].results["theory"]
    largest = theory.alpha.values[-1]
    legend = _noise_branch(top[0], bottom[0], theory, colours)
    for panel, upper, lower in zip(games, top[1:], bottom[1:], strict=True):
        q_max = panel.setting["q_max"]
        legend |= curves(upper, panel.results, "eps", "alpha", "r", colours, markers)
        curves(lower, panel.results, "eps", "r", "alpha", {largest: "0.55"}, markers)
        r = theory.r.values
        lower.plot(r, paper.limit_of_eps(r, np.isfinite(q_max)), **_ASYMPTOTE)
        remark = "no line where it is unbounded" if np.isinf(q_max) else "bounded discriminator"
        upper.set_title(f"The game, {style.value_label(theory.q_max, q_max)}\n{remark}")
        for ax in (upper, lower):
            ax.set_ylabel(r"true error $\|w - w^*\|^2/d$")

    for ax in bottom:
        ax.set_title(f"at {style.value_label(theory.alpha, largest)}", fontsize="medium")
    # Where the norm passes 1 the norm-only error dips without limit.
    top[0].set(yscale="log", ylim=(min(1 / largest, 0.01), 100))
    bottom[0].set_ylim(-0.05, 1.6)
    figure.suptitle(r"Quadratic loss, $\eta = \tilde\eta = \lambda = \tilde\lambda = 1$")
    add_legend(figure, legend)
    return figure


def _in_setting(dataset: xr.Dataset) -> xr.Dataset | None:
    for name, value in paper.SETTING.items():
        if name in dataset.coords:
            if value not in np.atleast_1d(dataset[name]):
                return None
            dataset = dataset.sel({name: value}) if name in dataset.dims else dataset
    return dataset.drop_vars(paper.SETTING, errors="ignore")


def _noise_branch(
    upper: Axes, lower: Axes, theory: xr.Dataset, colours: dict[float, str]
) -> Legend:
    error = theory.branch_eps_norm.sel(branch="noise").load()
    alpha, r = error.alpha.values, error.r.values

    def draw(ax: Axes, x: np.ndarray, values: xr.DataArray, colour: str) -> None:
        ax.plot(x, values, color=colour)
        ax.plot(x, np.where(values.isnull(), 1, np.nan), color=colour, linestyle=":", linewidth=2.5)

    for value, colour in colours.items():
        if value in r:
            draw(upper, alpha, error.sel(r=value), colour)
            large = alpha[alpha >= 100]
            # At r = ½ both terms vanish, which a log scale cannot show.
            if value < 1 and value != 0.5:
                terms = paper.asymptote(large, value)
                upper.plot(large, np.where(terms > 0, terms, np.nan), **_ASYMPTOTE)
    draw(lower, r, error.isel(alpha=-1), "0.55")
    lower.plot(r, paper.asymptote(alpha[-1], r), **_ASYMPTOTE)

    upper.set_title("The paper's Figure 1: noise branch\n(no overlap; it does not solve the game)")
    for ax, x in [(upper, error.alpha), (lower, error.r)]:
        ax.set(xlabel=style.axis_label(x), ylabel=r"norm-only error $(\|w\|/\sqrt{d} - 1)^2$")
    return {
        "lower panels: theory": Line2D([], [], color="0.55", gid="0 z"),
        "left: the paper's asymptote\nelsewhere: the limit $\\alpha \\to \\infty$": Line2D(
            [], [], gid="4", **_ASYMPTOTE
        ),
        "no noise branch: continued by 1": Line2D(
            [], [], color="0.4", linestyle=":", linewidth=2.5, gid="5"
        ),
    }
