"""The panels of the workflow's figures, as functions for users."""

from collections.abc import Callable, Sequence

import xarray as xr
from matplotlib.axes import Axes

from saddlesweep.datasets.grids import parameters, require
from saddlesweep.datasets.planes import within_axes
from saddlesweep.datasets.trials import on_its_branch, with_fresh_means
from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan import figures, paper_figure
from saddlesweep.plots import comparisons, ratios
from saddlesweep.plots.parts.panels import Legend, Results, panels, reduce_all, sorted_entries


def phase_diagram(
    theory: xr.Dataset,
    *simulations: xr.Dataset,
    boundaries: xr.Dataset | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The linear GAN's phases, with the simulations' outcomes and `analysis.phase_boundaries`."""
    if boundaries is not None:
        require(boundaries, "boundaries", "curve")
        boundaries = boundaries.compute()
    panel = _panel("phase_diagram", theory, simulations, "phase", "overlap", "norm2")
    # A search for the best place would look at every cell.
    return _draw(ax, lambda ax: figures.phase_panel(panel, boundaries)(ax, panel), "lower right")


def learning_curves(
    theory: xr.Dataset, *simulations: xr.Dataset, name: str = "eps", ax: Axes | None = None
) -> Axes:
    """The observable `name` against α, for the simulations' values of r, or some others."""
    simulations = tuple(on_its_branch(simulation, name)[0] for simulation in simulations)
    theory, name = on_its_branch(theory, name)
    panel = _panel("learning_curves", theory, simulations, name, name)
    return _draw(ax, lambda ax: figures.error_panel(panel, name)(ax, panel))


def paper_curve(
    theory: xr.Dataset,
    exact: xr.Dataset | None = None,
    x: str = "alpha",
    r: Sequence[float] = (),
    ax: Axes | None = None,
) -> Axes:
    """The paper's Figure 1: its left panel, or with `x="r"` its right one, at the largest α.

    `exact`, made with `stationary=True`, adds finite games' stationary points. `r` chooses the
    curves of the left panel.
    """
    if x not in ("alpha", "r"):
        raise InputError(f"expected 'alpha' or 'r'; found {x!r}", "x")
    require(theory, "paper_curve", "branch_eps_norm", "alpha", "r", swept=(x,))
    given = {"theory": theory}
    if exact is not None:
        require(exact, "paper_curve (from `stationary=True`)", "branch_eps_norm_mean")
        given["exact"] = with_fresh_means(exact, "paper_curve", "branch_eps_norm")
    results = {}
    for method, dataset in given.items():
        part = paper_figure.in_setting(_with_labels_read(dataset))
        if part is None or dataset.attrs.get("loss") != "quadratic":
            raise InputError(f"{method} lacks the paper's setting: quadratic, η = η̃ = λ = λ̃ = 1")
        results[method] = part.expand_dims([n for n in ("alpha", "r") if n not in part.dims])
    if lacking := [value for value in r if value not in theory.r.values]:
        raise InputError(f"the theory's grid lacks {lacking[0]}", "r")
    largest = {theory.alpha.values.max().item(): "C0"}
    colours = paper_figure.ratio_colours(results, list(r)) if x == "alpha" else largest
    return _draw(ax, lambda ax: paper_figure.paper_curve(ax, results, x, colours))


def best_ratio(best: xr.Dataset, name: str = "r_best", ax: Axes | None = None) -> Axes:
    """`r_best`, `error` or `exponent` of `analysis.best_ratio` against α, for each reading."""
    require(best, "plots.best_ratio", "r_best", name, swept=("alpha",))
    _refuse_other_axes("plots.best_ratio", best, ("alpha",))
    best = best if "reading" in best.dims else xr.concat([best], "reading")
    return _draw(ax, lambda ax: ratios.ratio_panel(ax, best.compute(), name))


def agreement(comparison: xr.Dataset, kind: str = "z", ax: Axes | None = None) -> Axes:
    """From `analysis.compare`: `z`-scores, the `approach` to d = ∞, or the `shares` of statuses."""
    require(comparison, "plots.agreement (from analysis.compare)", "verdict", "z_limit", "share")
    comparison = comparison if "d" in comparison.dims else _with_one_size(comparison)
    if kind not in comparisons.PANELS:
        raise InputError(f"expected one of {', '.join(comparisons.PANELS)}; found {kind!r}", "kind")
    return _draw(ax, lambda ax: comparisons.PANELS[kind](ax, comparison.compute()))


def _panel(
    purpose: str, theory: xr.Dataset, simulations: Sequence[xr.Dataset], name: str, *simulated: str
) -> Results:
    """The theory, and the part of each simulation that has its setting."""
    require(theory, purpose, name, "alpha", "r")
    results = {"theory": theory}
    for simulation in simulations:
        simulation = with_fresh_means(simulation, purpose, *simulated)
        method = simulation.attrs.get("method", "simulation")
        if method in results:
            raise InputError(f"{purpose} takes one Dataset of each method; {method} is there twice")
        if simulation.attrs.get("loss") != theory.attrs.get("loss"):
            raise InputError(f"{method} and the theory have different losses")
        results[method] = simulation
    results = {method: _with_labels_read(dataset) for method, dataset in results.items()}
    plane = figures.plane_of(results)
    _refuse_other_axes(purpose, theory, plane)
    results, _ = within_axes(figures.without_plain_eta_fake(results), plane)
    (setting,) = (panel.setting for panel in panels({"theory": results["theory"]}, plane)[0])
    panel = reduce_all(results, setting, plane)
    if lacking := results.keys() - panel.keys():
        where = ", ".join(f"{name}={value:g}" for name, value in setting.items())
        raise InputError(f"{' and '.join(lacking)} has no points at the theory's {where}")
    return panel


def _with_one_size(comparison: xr.Dataset) -> xr.Dataset:
    sized = comparison[["mean", "error", "z", "share"]]
    return comparison.drop_vars([*sized.data_vars, "d"]).merge(sized.expand_dims("d"))


def _with_labels_read(dataset: xr.Dataset) -> xr.Dataset:
    """`open_zarr` leaves even scalar coordinates to Dask."""
    return dataset.assign_coords(
        {
            name: c.variable.compute()
            for name, c in dataset.coords.items()
            if name not in dataset.dims
        }
    )


def _refuse_other_axes(purpose: str, dataset: xr.Dataset, plane: tuple[str, ...]) -> None:
    for name in parameters(dataset):
        if name not in plane and dataset.sizes.get(name, 1) > 1:
            example = f".sel({name}={dataset[name].values[0]:g})"
            raise InputError(
                f"{purpose} draws one panel: choose a value of {name}, as in {example}"
            )


def _draw(ax: Axes | None, draw: Callable[[Axes], Legend], corner: str = "best") -> Axes:
    own = ax is None
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(8, 4), layout="constrained")
    if legend := draw(ax):
        # Beside a figure of our own; in a user's, there may be no room beside the axes.
        place: dict = (
            {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
            if own
            else {"loc": corner}
        )
        ax.legend(*sorted_entries(legend), fontsize="small", **place)
    return ax
