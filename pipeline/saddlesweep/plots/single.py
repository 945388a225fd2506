"""The panels of the workflow's figures, as functions for users."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import xarray as xr
from matplotlib.axes import Axes

from saddlesweep.datasets.described import described, method_name
from saddlesweep.datasets.grids import is_numeric, parameters, require, swept
from saddlesweep.datasets.observables import further_dims, observables
from saddlesweep.datasets.panels import Results, reduce, setting_of, swept_beside
from saddlesweep.datasets.planes import choose_plane, leading, within_axes
from saddlesweep.datasets.trials import on_its_branch, with_fresh_means
from saddlesweep.errors import InputError
from saddlesweep.model.loading import builtin_model_of
from saddlesweep.plots import comparisons
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.choices import either, one_of
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.observable import lay_out, observable_panel
from saddlesweep.plots.parts.one_panel import LegendChoice, draw_panel, settings_on
from saddlesweep.plots.parts.pen import Pen
from saddlesweep.plots.parts.phase_diagram import NO_AXES, phase_panel, with_plane
from saddlesweep.plots.parts.roots import draw_roots

if TYPE_CHECKING:
    from saddlesweep.model.model import Model


def phase_diagram(
    theory: xr.Dataset,
    *simulations: xr.Dataset,
    boundaries: xr.Dataset | None = None,
    model: "Model | None" = None,
    ax: Axes | None = None,
    x: str | None = None,
    y: str | None = None,
    label: Any = None,
    color: Any = None,
    legend: LegendChoice = True,
    **keywords: Any,
) -> Axes:
    """The theory's phases over two parameters, with the simulations' outcomes on top.

    Args:
        theory: A Dataset with a `phase`, and at most two swept parameters.
        *simulations: Each is shown at its largest size.
        boundaries: From `analysis.phase_boundaries`. Without them, the space between grid
            points stays white if they are far apart or differ in phase.
        model: A model of your own, if its `outcomes` should tell solved points apart.
        ax: Where to draw; by default in a new figure.
        x: The parameter along the horizontal axis.
        y: The parameter along the vertical axis.
        label: A dict of texts by phase, a list of them, or one text for the boundaries.
        color: A dict of colours by phase, a list of them, or one for the boundaries.
        legend: False for none, a place such as "upper left", or keywords for `Axes.legend`.
        **keywords: Matplotlib's for lines and error bars, such as `lw`; those for axes, such as
            `xlim` or `yscale`; `figsize`; and `title`, which may be True for the fixed values.

    Returns:
        The axes.

    Example:
        >>> import numpy as np
        >>> from saddlesweep import Model
        >>> theory = lambda p: {"phase": np.where(p.T < p.J, "ordered", "free")}
        >>> ranges = {"T": (0, 2), "J": (0, 2)}
        >>> model = Model(parameters=ranges, phases=("ordered", "free"), theory=theory)
        >>> phase_diagram(model.theory(T=np.linspace(0, 2, 40), J=[0.5, 1])).get_xlabel()
        '$T$'
    """
    require(theory, "phase_diagram", "phase")
    if boundaries is not None:
        require(boundaries, "boundaries", "curve")
        boundaries = boundaries.compute()
    model = model or builtin_model_of(theory)
    results = _by_method("phase_diagram", [theory, *simulations], model)
    results, plane = with_plane(results, _chosen_plane(results["theory"], x, y))
    panel = within_axes(_one_panel("phase_diagram", results, plane), plane)[0]

    def draw(ax: Axes, pen: Pen) -> Legend:
        outcomes = model.outcomes if model else None
        return phase_panel(panel, plane, boundaries, outcomes, pen)(ax, panel)

    return draw_panel(draw, ax, _setting(panel, plane), label, color, legend, keywords)


def learning_curves(
    theory: xr.Dataset,
    *simulations: xr.Dataset,
    name: str | None = None,
    ax: Axes | None = None,
    x: str | None = None,
    y: str | None = None,
    hue: str | None = None,
    label: Any = None,
    color: Any = None,
    legend: LegendChoice = True,
    **keywords: Any,
) -> Axes:
    """An observable along the first axis: the theory's lines under the simulations' error bars.

    Colours stand for a second swept parameter or setting. An observable with a further dimension,
    such as time, is drawn along that. Further calls on the same `ax` take new colours, and the
    legend says what sets each apart.

    Args:
        theory: A theory or, for a model without one, a simulation.
        *simulations: One Dataset of each method.
        name: The observable; by default the model's headline. For one such as "branch_q", select
            the branch first.
        ax: Where to draw; by default in a new figure.
        x: The parameter, setting or further dimension along the horizontal axis.
        y: The same as `name`.
        hue: The one that colours stand for.
        label: For the legend: a text, a list with one for each curve, or a dict by value.
        color: One for all, a list with one for each curve, or a dict by value.
        legend: False for none, a place such as "upper left", or keywords for `Axes.legend`.
        **keywords: Matplotlib's for lines and error bars, such as `lw`; those for axes, such as
            `xlim` or `yscale`; `figsize`; and `title`, which may be True for the fixed values.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import Model
        >>> model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"square": p.x**2})
        >>> learning_curves(model.theory(x=[1, 2, 3])).lines[0].get_ydata()
        array([1., 4., 9.])
    """
    datasets = [theory, *simulations]
    for dataset in datasets:
        require(dataset, "learning_curves")
    # The last, since a simulation may lack what the theory has first.
    name = either(name, y)
    name = name or next(iter(observables(described({"": datasets[-1]})[""])), "an observable")
    parts = [on_its_branch(dataset, name) for dataset in datasets]
    name = parts[0][1]
    for dataset, _ in parts:
        require(dataset, "learning_curves", name)
    results = _by_method("learning_curves", [dataset for dataset, _ in parts], None, name)
    first = leading(results)
    known = [n for data in results.values() for n in (*swept(data), *further_dims(data, name))]
    x = x and one_of(
        x, dict.fromkeys([*swept(first), *further_dims(first, name)]) or parameters(first), "x"
    )
    axes = lay_out(results, name, x).axes
    if hue is not None:
        axes = axes[0], one_of(hue, [n for n in dict.fromkeys(known) if n != axes[0]], "hue")
    panel = _one_panel("learning_curves", results, axes, name)
    layout = lay_out(panel, name, *axes)._replace(axes=axes)
    variable = style.symbol(first[name])

    def draw(ax: Axes, pen: Pen) -> Legend:
        entries = observable_panel(layout, name, pen)(ax, layout.results)
        if any(variable not in earlier for earlier in settings_on(ax)):
            ax.set_ylabel("")  # there are several observables, and the legend names them
        return entries

    setting = [variable, *_setting(panel, axes)]
    return draw_panel(draw, ax, setting, label, color, legend, keywords)


def branches(
    theory: xr.Dataset,
    name: str | None = None,
    ax: Axes | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    label: Any = None,
    color: Any = None,
    legend: LegendChoice = True,
    **keywords: Any,
) -> Axes:
    """Every root of a free energy along a line: solid if selected, dashed if metastable.

    Args:
        theory: The theory of a `FreeEnergy`, with one swept parameter.
        name: An order parameter, an observable, "value" or "stable". By default each root's f
            minus that of the solution.
        ax: Where to draw; by default in a new figure.
        x: The parameter along the horizontal axis.
        y: The same as `name`.
        label: For the legend: a text, a list with one for each branch, or a dict by name.
        color: One for all, a list with one for each branch, or a dict by name.
        legend: False for none, a place such as "upper left", or keywords for `Axes.legend`.
        **keywords: Matplotlib's for lines and error bars, such as `lw`; those for axes, such as
            `xlim` or `yscale`; `figsize`; and `title`, which may be True for the fixed values.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import FreeEnergy, Model
        >>> landau = FreeEnergy(
        ...     lambda x, p: x.m**4 + p.a * x.m**2,
        ...     order={"m": (0, 9)},
        ...     extremum="min m",
        ...     branches={"ordered": {}, "free": {"m": 0}},
        ... )
        >>> theory = Model(parameters={"a": (-2, 2)}, theory=landau).theory(a=[-2, -1, 1, 2])
        >>> branches(theory, "m").get_xlabel()
        '$a$'
    """
    name = either(name, y)
    require(theory, "plots.branches", "branch_verdict", f"branch_{name or 'value'}")
    line = described({"theory": theory})["theory"]
    along = [each for each in choose_plane(line) if each in swept(line)][:1]
    along = [one_of(x, swept(line), "x")] if x else along
    if not along:
        raise InputError("plots.branches needs a swept parameter; the Dataset has none")
    line = _only_point("plots.branches", line, tuple(along)).compute()

    def draw(ax: Axes, pen: Pen) -> Legend:
        return draw_roots(ax, line, along[0], name, pen)

    return draw_panel(draw, ax, style.fixed_labels(line), label, color, legend, keywords)


def agreement(
    comparison: xr.Dataset,
    kind: str = "z",
    ax: Axes | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    label: Any = None,
    color: Any = None,
    legend: LegendChoice = True,
    **keywords: Any,
) -> Axes:
    """How a simulation and the theory agree.

    Args:
        comparison: From `analysis.compare`.
        kind: `z` for the z-scores, `approach` for the means against the size, or `shares` for the
            statuses of the trials.
        ax: Where to draw; by default in a new figure.
        x: For the kind `z`: "theory", which is its value there, or a parameter.
        y: For the kind `z`: "z_limit", after extrapolation in d, or "z", at the largest d.
        label: For the legend: a text, a list with one for each verdict, or a dict by name.
        color: One for all, a list with one for each verdict, or a dict by name.
        legend: False for none, a place such as "upper left", or keywords for `Axes.legend`.
        **keywords: Matplotlib's for lines and error bars, such as `lw`; those for axes, such as
            `xlim` or `yscale`; `figsize`; and `title`, which may be True for the fixed values.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import Model, analysis
        >>> trial = lambda p, d, rng: {"m": rng.normal(p.x, size=d).mean()}
        >>> model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"m": p.x}, simulate=trial)
        >>> runs = model.simulate(x=[1, 2], d=[10, 100], trials=8)
        >>> agreement(analysis.compare(runs)).get_xlabel()
        '$m$ in theory'
    """
    require(comparison, "plots.agreement (from analysis.compare)", "verdict", "z_limit", "share")
    comparison = comparison if "d" in comparison.dims else _with_one_size(comparison)
    comparison = described({"comparison": comparison.compute()})["comparison"]
    panel, axes = comparisons.PANELS[one_of(kind, comparisons.PANELS, "kind")], {}
    for axis, name, known in [("x", x, ["theory", *swept(comparison)]), ("y", y, ["z_limit", "z"])]:
        if name is not None and kind != "z":
            raise InputError(
                f"only the kind `z` takes it; {kind!r} is drawn against the size", axis
            )
        if name is not None:
            axes[axis] = one_of(name, known, axis)

    def draw(ax: Axes, pen: Pen) -> Legend:
        return panel(ax, comparison, pen, **axes)

    setting = [style.words(method_name(comparison)), *style.fixed_labels(comparison)]
    return draw_panel(draw, ax, setting, label, color, legend, keywords)


def refuse_other_axes(purpose: str, dataset: xr.Dataset, plane: tuple[str, ...]) -> None:
    for name in swept_beside(dataset, plane):
        if dataset.sizes[name] > 1:
            example = f".sel({name}={_as_typed(dataset[name].values.tolist()[0])})"
            raise InputError(
                f"{purpose} draws one panel: choose a value of {name}, as in {example}"
            )


def _chosen_plane(theory: xr.Dataset, x: str | None, y: str | None) -> tuple[str, ...]:
    """The axis that is not given is one of the usual two."""
    if x is None and y is None:
        return ()
    known = [name for name in parameters(theory) if is_numeric(theory[name])]
    known = [name for name in known if theory[name].dims in ((), (name,))]
    for axis, name in {"x": x, "y": y}.items():
        if name is not None:
            one_of(name, [each for each in known if axis == "x" or each != x], axis)
    others = [name for name in choose_plane(theory) if name not in (x, y)]
    if others:
        return x or others[0], y or others[0]
    return (x, y) if x and y else (str(x or y),)


def _setting(panel: Results, axes: tuple[str, ...]) -> list[str]:
    """Labels for all that is fixed in a panel."""
    labels = []
    for dataset in panel.values():
        values = setting_of(dataset, axes).items()
        labels += [style.value_label(dataset[n], x) for n, x in values if n not in NO_AXES]
        labels += style.option_labels(dataset)
    return list(dict.fromkeys(labels))


def _by_method(
    purpose: str, datasets: Sequence[xr.Dataset], model: "Model | None", *names: str
) -> Results:
    """With the means of `names`, or of all observables, over the trials that are left."""
    results: dict[str, xr.Dataset] = {}
    for dataset in datasets:
        require(dataset, purpose)
        if "trial" in dataset.coords:
            dataset = with_fresh_means(dataset, purpose, *(names or observables(dataset)))
        is_simulation = "trial" in dataset.coords or "d" in dataset.coords
        method = dataset.attrs.get("method", "simulation") if is_simulation else "theory"
        if method in results:
            raise InputError(f"{purpose} takes one Dataset of each method; {method} is there twice")
        results[method] = dataset
    if len({dataset.attrs.get("model") for dataset in datasets} - {None}) > 1:
        raise InputError(f"{purpose} takes the Datasets of one model")
    return described(results, model)


def _one_panel(purpose: str, results: Results, plane: tuple[str, ...], name: str = "") -> Results:
    """The first Dataset, and the part of each other one that has its setting."""
    if name:
        # Along a further dimension, the simulations' points are those that are drawn.
        results = lay_out(results, name, *plane).results
    first = _only_point(purpose, leading(results), plane)
    setting, panel = setting_of(first, plane), {}
    for method, dataset in results.items():
        part = reduce(dataset, setting)
        if part is not None:
            part = _only_point(purpose, part, plane)
            own = setting_of(part, plane)
        if part is None or any(own.get(key, value) != value for key, value in setting.items()):
            where = ", ".join(f"{key}={_as_typed(value)}" for key, value in setting.items())
            raise InputError(f"{method} has no points at the theory's {where}")
        panel[method] = part
    return panel


def _only_point(purpose: str, dataset: xr.Dataset, plane: tuple[str, ...]) -> xr.Dataset:
    refuse_other_axes(purpose, dataset, plane)
    return dataset.squeeze(swept_beside(dataset, plane))


def _as_typed(value: Any) -> str:
    return repr(value) if isinstance(value, str | bool) else f"{value:g}"


def _with_one_size(comparison: xr.Dataset) -> xr.Dataset:
    sized = comparison[["mean", "error", "z", "share"]]
    return comparison.drop_vars([*sized.data_vars, "d"]).assign(sized.expand_dims("d").data_vars)
