"""What this model adds to `saddlesweep.plots`."""

from collections.abc import Sequence

import xarray as xr
from matplotlib.axes import Axes

from saddlesweep.datasets.described import described
from saddlesweep.datasets.grids import require
from saddlesweep.datasets.trials import with_fresh_means
from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan import paper_figure
from saddlesweep.models.linear_gan.ratio_figure import ratio_panel
from saddlesweep.plots.single import refuse_other_axes, with_legend


def paper_curve(
    theory: xr.Dataset,
    exact: xr.Dataset | None = None,
    x: str = "alpha",
    r: Sequence[float] = (),
    ax: Axes | None = None,
) -> Axes:
    """The paper's Figure 1.

    Args:
        theory: It must hold the paper's setting: the quadratic loss, and η, η̃, ρ, λ, λ̃ = 1.
        exact: Made with `stationary=True`, it adds the stationary points of finite games.
        x: "alpha" for the left panel, or "r" for the right one, at the largest α.
        r: The curves of the left panel.
        ax: Where to draw; by default in a new figure.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import linear_gan
        >>> paper_curve(linear_gan.theory(alpha=[1, 10, 100], r=[0.5, 1])).get_yscale()
        'log'
    """
    if x not in ("alpha", "r"):
        raise InputError(f"expected 'alpha' or 'r'; found {x!r}", "x")
    require(theory, "paper_curve", "branch_eps_norm", "alpha", "r", swept=(x,))
    given = {"theory": theory}
    if exact is not None:
        require(exact, "paper_curve (from `stationary=True`)", "branch_eps_norm_mean")
        given["exact"] = with_fresh_means(exact, "paper_curve", "branch_eps_norm")
    results = {}
    for method, dataset in described(given).items():
        part = paper_figure.in_setting(dataset)
        if part is None:
            raise InputError(f"{method} lacks the paper's setting: quadratic, η, η̃, ρ, λ, λ̃ = 1")
        refuse_other_axes("paper_curve", part, ("alpha", "r", "q_max"))
        results[method] = part.expand_dims([n for n in ("alpha", "r") if n not in part.dims])
    if lacking := [value for value in r if value not in theory.r.values]:
        raise InputError(f"the theory's grid lacks {lacking[0]}", "r")
    largest = {theory.alpha.values.max().item(): "C0"}
    colours = paper_figure.ratio_colours(results, list(r)) if x == "alpha" else largest
    return with_legend(ax, lambda ax: paper_figure.paper_curve(ax, results, x, colours))


def best_ratio(best: xr.Dataset, name: str = "r_best", ax: Axes | None = None) -> Axes:
    """The best ratio of fake to real data against α, for each reading.

    Args:
        best: From `analysis.best_ratio`.
        name: `r_best`, `error` or `exponent`.
        ax: Where to draw; by default in a new figure.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import analysis, linear_gan
        >>> best = analysis.best_ratio(linear_gan.theory(alpha=[100, 1000], r=[0.5, 2]))
        >>> best_ratio(best, "error").get_yscale()
        'log'
    """
    require(best, "plots.best_ratio", "r_best", name, swept=("alpha",))
    refuse_other_axes("plots.best_ratio", best, ("alpha",))
    best = best if "reading" in best.dims else xr.concat([best], "reading")
    return with_legend(ax, lambda ax: ratio_panel(ax, best.compute(), name))
