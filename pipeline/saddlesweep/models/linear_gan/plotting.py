"""What this model adds to `saddlesweep.plots`."""

from collections.abc import Sequence
from typing import Any

import xarray as xr
from matplotlib.axes import Axes

from saddlesweep.datasets.described import described
from saddlesweep.datasets.grids import is_numeric, require, swept
from saddlesweep.datasets.trials import with_fresh_means
from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan import paper_figure
from saddlesweep.models.linear_gan.ratio_figure import ratio_panel
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.choices import either, one_of
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.one_panel import LegendChoice, draw_panel
from saddlesweep.plots.parts.pen import Pen
from saddlesweep.plots.single import refuse_other_axes


def paper_curve(
    theory: xr.Dataset,
    exact: xr.Dataset | None = None,
    x: str = "alpha",
    r: Sequence[float] = (),
    ax: Axes | None = None,
    *,
    y: str = "eps_norm",
    label: Any = None,
    color: Any = None,
    legend: LegendChoice = True,
    **keywords: Any,
) -> Axes:
    """The paper's Figure 1.

    Args:
        theory: It must hold the paper's setting: the quadratic loss, and η, η̃, ρ, λ, λ̃ = 1.
        exact: Made with `stationary=True`, it adds the stationary points of finite games.
        x: "alpha" for the left panel, or "r" for the right one, at the largest α.
        r: The curves of the left panel.
        ax: Where to draw; by default in a new figure.
        y: "eps_norm", as in the paper, or "overlap" for the same generators' overlap.
        label: For the legend: a text, a list with one for each curve, or a dict by r.
        color: One for all, a list with one for each curve, or a dict by r.
        legend: False for none, a place such as "upper left", or keywords for `Axes.legend`.
        **keywords: Matplotlib's for lines and error bars, such as `lw`; those for axes, such as
            `xlim` or `yscale`; `figsize`; and `title`, which may be True for the fixed values.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import linear_gan
        >>> paper_curve(linear_gan.theory(alpha=[1, 10, 100], r=[0.5, 1])).get_yscale()
        'log'
    """
    if x not in ("alpha", "r"):
        raise InputError(f"expected 'alpha' or 'r'; found {x!r}", "x")
    one_of(y, ("eps_norm", "overlap"), "y")
    require(theory, "paper_curve", "branch_eps_norm", "alpha", "r", swept=(x,))
    given = {"theory": theory}
    if exact is not None:
        require(exact, "paper_curve (from `stationary=True`)", "branch_eps_norm_mean")
        given["exact"] = with_fresh_means(exact, "paper_curve", f"branch_{y}")
    results = {}
    for method, dataset in described(given).items():
        part = paper_figure.in_setting(dataset)
        if part is None:
            raise InputError(f"{method} lacks the paper's setting: quadratic, η, η̃, ρ, λ, λ̃ = 1")
        refuse_other_axes("paper_curve", part, ("alpha", "r", "q_max"))
        results[method] = part.expand_dims([n for n in ("alpha", "r") if n not in part.dims])
    if lacking := [value for value in r if value not in theory.r.values]:
        raise InputError(f"the theory's grid lacks {lacking[0]}", "r")
    largest = {theory.alpha.values.max().item(): style.palette()[0]}
    colours = paper_figure.ratio_colours(results, list(r)) if x == "alpha" else largest
    panel = paper_figure.paper_curve if y == "eps_norm" else paper_figure.paper_overlap

    def draw(ax: Axes, pen: Pen) -> Legend:
        return panel(ax, results, x, pen.colours(colours), pen)

    return draw_panel(draw, ax, [paper_figure.TITLE], label, color, legend, keywords)


def best_ratio(
    best: xr.Dataset,
    name: str | None = None,
    ax: Axes | None = None,
    *,
    x: str = "alpha",
    y: str | None = None,
    label: Any = None,
    color: Any = None,
    legend: LegendChoice = True,
    **keywords: Any,
) -> Axes:
    """The best ratio of fake to real data against α, for each reading.

    Args:
        best: From `analysis.best_ratio`.
        name: `r_best`, the default, `error` or `exponent`.
        ax: Where to draw; by default in a new figure.
        x: The parameter along the horizontal axis.
        y: The same as `name`.
        label: For the legend: a text, a list with one for each reading, or a dict by name.
        color: One for all, a list with one for each reading, or a dict by name.
        legend: False for none, a place such as "upper left", or keywords for `Axes.legend`.
        **keywords: Matplotlib's for lines and error bars, such as `lw`; those for axes, such as
            `xlim` or `yscale`; `figsize`; and `title`, which may be True for the fixed values.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import analysis, linear_gan
        >>> best = analysis.best_ratio(linear_gan.theory(alpha=[100, 1000], r=[0.5, 2]))
        >>> best_ratio(best, "error").get_yscale()
        'log'
    """
    name = either(name, y) or "r_best"
    require(best, "plots.best_ratio", "r_best", name, swept=(x,))
    one_of(x, [each for each in swept(best) if is_numeric(best[each])], "x")
    refuse_other_axes("plots.best_ratio", best, (x,))
    best = best if "reading" in best.dims else xr.concat([best], "reading")
    best = described({"best": best.compute()})["best"]

    def draw(ax: Axes, pen: Pen) -> Legend:
        return ratio_panel(ax, best, name, x, pen)

    return draw_panel(draw, ax, style.fixed_labels(best), label, color, legend, keywords)
