"""The paper's Figure 1 under its own name, beside the error of the game itself."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.grids import swept
from saddlesweep.datasets.panels import Results, panels, reduce
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.datasets.trials import on_its_branch
from saddlesweep.models.linear_gan import paper
from saddlesweep.models.linear_gan.phases import Phase
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.curves import curves, line_colours, size_markers
from saddlesweep.plots.parts.legends import Label, Legend
from saddlesweep.plots.parts.pen import USUAL, Pen

_PLANE = ("alpha", "r")
_SETTING = {"loss": "quadratic", **paper.SETTING}
_RATIOS = (0.25, 0.5, 0.75, 1, 1.5)
_MIN_POINTS = 10
_MAX_BOUNDS = 3
_ASYMPTOTE: style.Look = {"linestyle": "--", "linewidth": 1.1, "color": "black", "zorder": 2.5}
_LIMIT: style.Look = _ASYMPTOTE | {"linestyle": "-."}
_CONTINUED: style.Look = {"linestyle": ":", "linewidth": 2.5}
TITLE = r"Quadratic loss, $\eta = \tilde\eta = \lambda = \tilde\lambda = 1$"
_BESIDE_THE_GAME = (
    "The paper's Figure 1, which is the norm-only error on the noise branch, beside the true error "
    "of the game's solution: against α, and against r at the largest α."
)
_THE_TEST = (
    "Stationary points of finite games lie on the paper's curve, "
    "and their generators have no overlap with the teacher."
)


def paper_figures(results: Results) -> Iterator[tuple[str, Figure]]:
    """None unless the theory sweeps α and r in the paper's setting."""
    results = {m: part for m, data in results.items() if (part := in_setting(data)) is not None}
    # A simulation that sweeps settings of its own has no one place in these panels.
    results = {m: data for m, data in results.items() if {*swept(data)} <= {*_PLANE, "q_max"}}
    if (
        "theory" in results
        and min(results["theory"].sizes.get(n, 1) for n in _PLANE) >= _MIN_POINTS
    ):
        yield "paper_figure_1", _beside_the_game(results)
        if "branch_status" in results.get("exact", ()):
            yield "paper_test", _put_to_the_test(results)


def _beside_the_game(results: Results) -> Figure:
    games = [panel for panel in panels(results, _PLANE)[0] if "theory" in panel.results]
    games = evenly_spaced(games[::-1], _MAX_BOUNDS)
    colours, markers = ratio_colours(results), size_markers(results)

    count = 1 + len(games)
    if count <= page.most_columns():
        figure, axes = page.new_page(2 * count, count)
        top, bottom = axes[:count], axes[count:]
    else:
        figure, axes = page.new_page(2 * count, 2, least=9)
        top, bottom = axes[::2], axes[1::2]
    for first, *others in (top, bottom):
        for ax in others:
            ax.sharex(first)
            ax.sharey(first)
    theory = games[0].results["theory"]
    largest = theory.alpha.values[-1]
    legend = paper_curve(top[0], {"theory": theory}, "alpha", colours)
    legend |= paper_curve(bottom[0], {"theory": theory}, "r", {largest: "0.55"})
    legend[r"the game's limit as $\alpha \to \infty$"] = Line2D([], [], gid="4 z", **_LIMIT)
    page.set_title(
        top[0], "The paper's Figure 1: noise branch\n(no overlap; it does not solve the game)"
    )
    for panel, upper, lower in zip(games, top[1:], bottom[1:], strict=True):
        q_max = panel.setting["q_max"]
        legend |= curves(upper, panel.results, "eps", "alpha", "r", colours, markers)
        curves(lower, panel.results, "eps", "r", "alpha", {largest: "0.55"}, markers)
        r = theory.r.values
        lower.plot(r, paper.limit_of_eps(r, np.isfinite(q_max)), **_LIMIT)
        remark = "no line where it is unbounded" if np.isinf(q_max) else "bounded discriminator"
        page.set_title(upper, f"The game, {style.value_label(theory.q_max, q_max)}\n{remark}")
        for ax in (upper, lower):
            ax.set_ylabel(r"true error, $\|w - w^*\|^2/d$")

    for ax in bottom:
        page.set_title(ax, f"at {style.value_label(theory.alpha, largest)}")
    bottom[0].set_ylim(-0.05, 1.6)
    return page.finish(figure, TITLE, legend, _BESIDE_THE_GAME)


def in_setting(dataset: xr.Dataset) -> xr.Dataset | None:
    """The part of a Dataset that has the paper's loss, η, η̃, ρ, λ and λ̃."""
    setting = {name: value for name, value in _SETTING.items() if name in dataset.coords}
    part = reduce(dataset, setting)
    if part is None or any(np.any(part[name].values != value) for name, value in setting.items()):
        return None
    if any("formula" in part[name].attrs for name in (*_PLANE, "q_max")):
        return None
    return part.drop_vars(setting)


def ratio_colours(results: Results, ratios: Sequence[float] = ()) -> dict[float, str]:
    """For `ratios`, else the simulated ones, else a few round ones from the grid."""
    r = results["theory"].r
    if not ratios and len(results) == 1:
        ratios = np.unique(r.sel(r=list(_RATIOS), method="nearest")).tolist()
    return dict(zip(ratios, itertools.cycle(style.palette()))) or line_colours(results, "r")


def paper_curve(
    ax: Axes, results: Results, x: str, colours: dict[float, str], pen: Pen = USUAL
) -> Legend:
    """The norm-only error on the noise branch against α or r, with any simulations of it."""
    noise, hue = _on_noise_branch(results, "eps_norm"), "r" if x == "alpha" else "alpha"
    legend = curves(ax, noise, "eps_norm", x, hue, colours, size_markers(noise), pen)
    theory = noise["theory"]
    for value, colour in colours.items():
        if value not in theory[hue].values:
            continue
        line = theory.sel({hue: value})
        absent = line.eps_norm.isnull() & (line.phase != Phase.not_computed)
        ax.plot(line[x], np.where(absent, 1, np.nan), color=colour, **_CONTINUED)
        terms = paper.asymptote(line.alpha.values, line.r.values)
        if x == "alpha":
            # At r = ½ both terms vanish, which a log scale cannot show.
            terms = np.where((line.alpha >= 100) & (terms > 0) & (value < 1), terms, np.nan)
        ax.plot(line[x], terms, **_ASYMPTOTE)
    ax.set_ylabel(r"norm-only error, $(\|w\|/\sqrt{d} - 1)^2$")
    if x == "alpha":
        # Where the norm passes 1 this error dips without limit.
        ax.set(yscale="log", ylim=(min(1 / theory.alpha.values[-1], 0.01), 100))
    else:
        page.set_title(ax, ", ".join(f"at {style.value_label(theory.alpha, a)}" for a in colours))
        # The title names the one line.
        legend = {
            Label("", series=True) if getattr(label, "series", False) else label: handle
            for label, handle in legend.items()
        }
    continued = Label("no noise branch: continued by 1", "continued by 1")
    return legend | {
        Label("the paper's asymptote", "asymptote"): Line2D([], [], gid="4", **_ASYMPTOTE),
        continued: Line2D([], [], color="0.4", gid="5", **_CONTINUED),
    }


def paper_overlap(
    ax: Axes, results: Results, x: str, colours: dict[float, str], pen: Pen = USUAL
) -> Legend:
    """The overlap with the teacher of the generators on the paper's curve."""
    noise, hue = _on_noise_branch(results, "overlap"), "r" if x == "alpha" else "alpha"
    legend = curves(ax, noise, "overlap", x, hue, colours, size_markers(noise), pen)
    ax.set(ylabel=style.typeset("overlap, |w·w*|/d"), ylim=(-0.05, 1.05))
    ax.axhline(1, color="0.5", linewidth=0.8)
    ax.annotate("the teacher", (0.04, 0.93), xycoords="axes fraction", color="0.4", va="top")
    return legend


def _put_to_the_test(results: Results) -> Figure:
    figure, (left, right) = page.new_page(2, 2)
    right.sharex(left)
    colours = ratio_colours(results)
    legend = paper_curve(left, results, "alpha", colours)
    paper_overlap(right, results, "alpha", colours)
    page.set_title(left, "The paper's curve, and finite games")
    page.set_title(right, "The same generators' overlap with the teacher")
    return page.finish(figure, f"{TITLE}, noise branch", legend, _THE_TEST)


def _on_noise_branch(results: Results, name: str) -> Results:
    """Datasets in which the noise branch stands where the solution of the game would."""
    reduced = {}
    for method, dataset in results.items():
        if f"branch_{name}" in dataset:
            # The branch does not depend on q_max.
            noise = dataset.sel(branch="noise", drop=True).isel(q_max=0, missing_dims="ignore")
            reduced[method], _ = on_its_branch(noise, f"branch_{name}")
    return reduced
