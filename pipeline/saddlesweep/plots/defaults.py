"""The figures that any model gets from its Datasets alone."""

from collections.abc import Callable

import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes

from saddlesweep.datasets.described import described
from saddlesweep.datasets.grids import listed, parameters, swept
from saddlesweep.datasets.observables import further_dims, observables
from saddlesweep.datasets.panels import MAX_PANELS, Results
from saddlesweep.datasets.planes import choose_plane, leading, within_axes
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.maps import map_figures
from saddlesweep.plots.parts.observable import lay_out, observable_panel
from saddlesweep.plots.parts.outcomes import Solutions
from saddlesweep.plots.parts.panels import (
    PANELS_PER_PAGE,
    Figures,
    facet_figures,
)
from saddlesweep.plots.parts.phase_diagram import phase_panel, with_plane
from saddlesweep.plots.parts.roots import roots_figure
from saddlesweep.plots.parts.sizes import size_figure
from saddlesweep.plots.parts.trajectories import PREFIX, trajectories

_MAX_OBSERVABLES = 24
_FILLS_A_MAP = 4  # values along each axis


def default_figures(
    results: Results, analyses: Results | None = None, outcomes: Solutions | None = None
) -> Figures:
    """The figures of a model that has none of its own. A model's `figures` may add to them.

    Args:
        results: A sweep's Datasets, by method.
        analyses: Its analyses by name. The phase diagram takes the `boundaries`.
        outcomes: As the argument of `Model` with that name.

    Returns:
        Pairs of a name and a Matplotlib Figure, made as they are asked for.

    Example:
        >>> from saddlesweep import Model
        >>> model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"square": p.x**2})
        >>> [name for name, _ in default_figures({"theory": model.theory(x=[1, 2, 3])})]
        ['square_curves']
    """
    results = described(results)
    has_phases = "phase" in results.get("theory", ())
    if has_phases:
        yield from phase_figures(results, analyses or {}, outcomes)
    if "branch_verdict" in results.get("theory", ()):
        yield from roots_figure(results["theory"])
    names = dict.fromkeys(name for data in results.values() for name in observables(data))
    for name in list(names)[:_MAX_OBSERVABLES]:
        owners = {method: data for method, data in results.items() if name in data}
        yield from curve_figures(f"{name}_curves", owners, name)
        if not has_phases:
            yield from _maps(leading(owners), name)
        for method, data in owners.items():
            is_exact = data.sizes.get("d", 0) > 1 and "trial" not in data.dims
            if is_exact and not further_dims(data, name):
                title = f"{style.words(method)}, by size"
                yield f"{method}_{name}_by_size", size_figure(data, name, title)
    yield from trajectory_figures(results)


def phase_figures(
    results: Results,
    analyses: Results,
    outcomes: Solutions | None,
    overlay: Callable[[Axes, xr.Dataset, tuple[str, str]], Legend] | None = None,
) -> Figures:
    """The pages of the phase diagram. `overlay` adds to a panel, from its theory and its axes."""
    results, plane = with_plane(results)
    shown, left_out = within_axes(results, plane)
    phases = phase_panel(shown, plane, analyses.get("boundaries"), outcomes)

    def draw(ax: Axes, panel: Results) -> Legend:
        legend = phases(ax, panel)
        if overlay and "theory" in panel:
            legend |= overlay(ax, panel["theory"], plane)
        return legend

    title = "Phases" + _remark(results, left_out)
    return facet_figures("phase_diagram", title, shown, plane, draw)


def curve_figures(
    file: str, results: Results, name: str, title: str = "", caption: str = "", x: str | None = None
) -> Figures:
    """The pages of one observable's curves."""
    layout = lay_out(results, name, x)
    title = title or style.symbol(leading(layout.results)[name])
    title += _remark(results, layout.left_out)
    is_on_grid = layout.axes[0] in parameters(leading(layout.results))
    most = MAX_PANELS if is_on_grid else PANELS_PER_PAGE
    draw = observable_panel(layout, name)
    return facet_figures(file, title, layout.results, layout.axes, draw, most, caption)


def trajectory_figures(results: Results) -> Figures:
    """A figure for each simulation that kept the course of its trials."""
    kept = {
        method: data
        for method, data in results.items()
        if {"step", "trial"} <= {*data.dims} and any(str(n).startswith(PREFIX) for n in data)
    }
    for method, data in kept.items():
        is_usual = "optimizer" in data.attrs and "optimizer" not in listed(data, "chosen_options")
        optimiser = f", {data.attrs['optimizer']}" if is_usual else ""
        name = "trajectories" if len(kept) == 1 else f"{method}_trajectories"
        yield name, trajectories(data, style.words(f"Course of the trials: {method}{optimiser}"))


def _maps(dataset: xr.Dataset, name: str) -> Figures:
    """Of the theory or, without one, of a simulation's means at its largest size."""
    plane = choose_plane(dataset)
    filling = [each for each in swept(dataset) if dataset.sizes[each] >= _FILLS_A_MAP]
    if len(plane) < 2 or not {*plane} <= {*filling} or further_dims(dataset, name):
        return
    largest = dataset.isel(d=-1, missing_dims="ignore")
    values = largest[f"{name}_mean" if "trial" in dataset.dims else name]
    values = values.rename(name).assign_attrs(dataset[name].attrs)
    title = f"{style.symbol(values)}: {style.method_label(largest)}"
    title = page.heading(title, style.option_labels(dataset))
    yield from map_figures(f"{name}_map", title, values, plane, colormaps["viridis"])


def _remark(results: Results, left_out: list[tuple[str, float]]) -> str:
    coords = {name: data[name] for data in results.values() for name in data.coords}
    labels = ", ".join(style.value_label(coords[name], value) for name, value in left_out)
    return f" (off the axes: {labels})" if labels else ""
