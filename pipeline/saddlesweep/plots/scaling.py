"""Finite-size scaling: the curves, their collapse, and the distribution over the trials."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.described import described
from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.grids import parameters, require
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.errors import InputError
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.choices import one_of
from saddlesweep.plots.parts.legends import Label, Legend
from saddlesweep.plots.parts.one_panel import LegendChoice, draw_panel
from saddlesweep.plots.parts.pen import USUAL, Pen

_MAX_FIGURES = 12
_MARKERS = "osD^vP<>X*"
_WHY_NOT = {
    "undecided": "these data do not decide",
    "no_collapse": "the curves do not collapse",
    "no_size_effect": "no two sizes differ",
    "too_few_data": "too few sizes, points or solved trials",
}


def finite_size_scaling(
    scaling: xr.Dataset,
    kind: str = "collapse",
    ax: Axes | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    label: Any = None,
    color: Any = None,
    legend: LegendChoice = True,
    **keywords: Any,
) -> Axes:
    """One panel of a finite-size scaling.

    Args:
        scaling: From `analysis.finite_size_scaling`, at one point of the other axes.
        kind: `collapse`, the raw `curves`, or the `distribution` over trials at the critical point.
        ax: Where to draw; by default in a new figure.
        x: The parameter or "scaled_x", in place of what `curves` or `collapse` has.
        y: Likewise "mean" or "scaled_mean". Scaled means cross at the critical parameter.
        label: For the legend: a text, a list with one for each size, or a dict by d.
        color: One for all, a list with one for each size, or a dict by d.
        legend: False for none, a place such as "upper left", or keywords for `Axes.legend`.
        **keywords: Matplotlib's for lines and error bars, such as `lw`; those for axes, such as
            `xlim` or `yscale`; `figsize`; and `title`, which may be True for the fixed values.

    Returns:
        The axes.

    Example:
        >>> from saddlesweep import Model, analysis
        >>> trial = lambda p, d, rng: {"below": float(rng.normal() / d**0.5 < p.x)}
        >>> model = Model(parameters={"x": (-1, 1)}, simulate=trial)
        >>> runs = model.simulate(x={"linear": [-0.3, 0.3], "num": 11}, d=[50, 100, 200])
        >>> found = analysis.finite_size_scaling(runs, "below", along="x")
        >>> finite_size_scaling(found, "curves").get_ylabel()
        'mean of below'
    """
    purpose = "plots.finite_size_scaling"
    require(scaling, f"{purpose} (from analysis.finite_size_scaling)", "outcome", swept=("d",))
    panel = _PANELS[one_of(kind, _PANELS, "kind")]
    if x is not None or y is not None:
        if kind == "distribution":
            raise InputError("only the kinds `curves` and `collapse` take `x` and `y`", "kind")
        xs, ys = (scaling.attrs["along"], "scaled_x"), ("mean", "scaled_mean")
        x, y = x or xs[kind == "collapse"], y or ys[kind == "collapse"]
        panel = partial(_means, x=one_of(x, xs, "x"), y=one_of(y, ys, "y"))
    for dim, size in scaling.outcome.sizes.items():
        if size > 1:
            raise InputError(f"{purpose} draws one panel: choose a value of {dim}, with .sel")
    one = described({"one": scaling.squeeze(scaling.outcome.dims).compute()})["one"]
    setting = style.fixed_labels(one)
    return draw_panel(
        lambda ax, pen: panel(ax, one, pen), ax, setting, label, color, legend, keywords
    )


def scaling_figures(name: str, scaling: xr.Dataset) -> Iterator[tuple[str, Figure]]:
    """A figure for each point of the other axes, or for some of them: `name`, `name_2`, …."""
    dims, points = scaling.outcome.dims, list(np.ndindex(scaling.outcome.shape))
    for number, at in enumerate(evenly_spaced(points, _MAX_FIGURES), start=1):
        one = scaling.isel(dict(zip(dims, at, strict=True)))
        figure, axes = page.new_page(len(_PANELS), len(_PANELS))
        legend: Legend = {}
        for ax, panel in zip(axes, _PANELS.values(), strict=True):
            legend |= panel(ax, one, USUAL)
        fixed = [n for n in dict.fromkeys([*parameters(one), *dims]) if not one[n].ndim]
        title = page.heading(
            f"Finite-size scaling: {_estimates(one)}",
            [style.point_label(one, fixed, scaling), *style.option_labels(one)],
            "(a selection of the swept values)" if len(points) > _MAX_FIGURES else "",
        )
        yield name if number == 1 else f"{name}_{number}", page.finish(figure, title, legend)


def _curves(ax: Axes, scaling: xr.Dataset, pen: Pen) -> Legend:
    return _means(ax, scaling, pen, scaling.attrs["along"], "mean")


def _means(ax: Axes, scaling: xr.Dataset, pen: Pen, x: str, y: str) -> Legend:
    symbol, is_scaled = _tex(scaling), x == "scaled_x"
    scaled_x = rf"$({symbol} - {{{symbol}}}_c)\,d^{{1/\nu}}$"
    ax.set_xlabel(scaled_x if is_scaled else style.axis_label(scaling[x]))
    ax.set_ylabel(f"mean of {_observable(scaling)}" if y == "mean" else _scaled(scaling))
    if not _collapses(scaling) and (is_scaled or y != "mean"):
        return _blank(ax, scaling)
    if is_scaled:
        reach = np.abs(scaling.scaled_x.where(scaling.in_window)).max()
        scaling = scaling.assign({y: scaling[y].where(abs(scaling.scaled_x) <= reach)})
        ax.axvline(0, color="0.3", lw=0.8, ls="--")
    legend = _sizes(ax, scaling, pen, x, y, y.replace("mean", "error"))
    if _collapses(scaling) and not is_scaled:
        critical, error = (scaling[_critical(scaling) + end].item() for end in ("", "_error"))
        ax.axvspan(critical - error, critical + error, color="0.8", zorder=0)
        legend["critical point"] = ax.axvline(critical, color="0.3", lw=0.8, ls="--", gid="2")
    return legend


def _distribution(ax: Axes, scaling: xr.Dataset, pen: Pen) -> Legend:
    ax.set(xlabel=f"{_scaled(scaling)} at the critical point", ylabel="share of the trials below")
    if not _collapses(scaling):
        return _blank(ax, scaling)
    if scaling.scaled_quantile.isnull().all():
        return _blank(ax, scaling, "no trials close to the critical point")
    legend: Legend = {}
    for one, label, look in _each_size(scaling, pen):
        if one.scaled_quantile.notnull().any():
            (legend[label],) = ax.plot(
                one.scaled_quantile, one.probability, **pen.line(lw=1, **look)
            )
    ax.set_ylim(0, 1)
    return legend


_PANELS: dict[str, Callable[[Axes, xr.Dataset, Pen], Legend]] = {
    "curves": _curves,
    "collapse": partial(_means, x="scaled_x", y="scaled_mean"),
    "distribution": _distribution,
}


def _sizes(ax: Axes, scaling: xr.Dataset, pen: Pen, *names: str) -> Legend:
    """Error bars for each size from the x, y and error that `names` give."""
    legend: Legend = {}
    for one, label, look in _each_size(scaling, pen):
        x, y, error = (one[name].values for name in names)
        fitted = one.in_window.values | (not _collapses(scaling))
        for where, face in [(fitted, {}), (~fitted, style.Look(markerfacecolor="w"))]:
            where = where & np.isfinite(y) & np.isfinite(x)
            if where.any():
                ax.errorbar(x[where], y[where], error[where], **pen.bars(**look) | face)
        legend[label] = Line2D([], [], **pen.points(**look))
        if (~fitted & np.isfinite(y)).any():
            hollow = Line2D([], [], ls="", marker="o", ms=4, color="0.3", mfc="w", gid="1")
            legend[Label("outside the fit's window", "not fitted")] = hollow
    return legend


def _each_size(scaling: xr.Dataset, pen: Pen) -> Iterator[tuple[xr.Dataset, Label, style.Look]]:
    shades = colormaps["viridis"](np.linspace(0.85, 0, scaling.sizes["d"]))
    colours = pen.colours(dict(zip(scaling.d.values.tolist(), map(to_hex, shades), strict=True)))
    for index, (d, colour) in enumerate(colours.items()):
        marker = _MARKERS[index % len(_MARKERS)]
        look = {"color": colour, "marker": marker, "ms": 3, "mew": 0.6, "gid": f"0 {index:04}"}
        yield (
            scaling.isel(d=index),
            Label(style.value_label(scaling.d, d), series=True, key=d),
            look,
        )


def _collapses(scaling: xr.Dataset) -> bool:
    return flag_names(scaling.outcome).item() == "collapses"


def _blank(ax: Axes, scaling: xr.Dataset, reason: str = "") -> Legend:
    style.note(ax, reason or _WHY_NOT[flag_names(scaling.outcome).item()])
    ax.set(xticks=[], yticks=[])
    return {}


def _critical(scaling: xr.Dataset) -> str:
    return f"{scaling.attrs['along']}_c"


def _tex(scaling: xr.Dataset) -> str:
    """The parameter's symbol, or a plain x for one that Matplotlib cannot set."""
    label = style.symbol(scaling[scaling.attrs["along"]])
    return label[1:-1] if label.startswith("$") else "x"


def _observable(scaling: xr.Dataset) -> str:
    return style.name_label(scaling.attrs["of"], scaling.attrs.get("observable_symbol", ""))


def _scaled(scaling: xr.Dataset) -> str:
    return _observable(scaling) + r" $\cdot\ d^{\beta/\nu}$"


def _estimates(scaling: xr.Dataset) -> str:
    if not _collapses(scaling):
        return _WHY_NOT[flag_names(scaling.outcome).item()]
    symbols = {
        _critical(scaling): f"{{{_tex(scaling)}}}_c",
        "beta_exponent": r"\beta",
        "nu_exponent": r"\nu",
    }
    return style.SEPARATOR.join(
        _with_error(symbol, scaling[name].item(), scaling[f"{name}_error"].item())
        for name, symbol in symbols.items()
    )


def _with_error(symbol: str, value: float, error: float) -> str:
    """Rounded to the second digit of the error."""
    if not error:
        return f"${symbol} = {value:.10g}$ (fixed)"
    digits = 1 - int(np.floor(np.log10(error)))
    value_text, error_text = (f"{round(x, digits):.{max(digits, 0)}f}" for x in (value, error))
    return rf"${symbol} = {value_text} \pm {error_text}$"
