"""Finite-size scaling: the curves, their collapse, and the distribution over the trials."""

from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.grids import parameters, require
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.errors import InputError
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, add_legend
from saddlesweep.plots.single import with_legend

_MAX_FIGURES = 12
_MARKERS = "osD^vP<>X*"
_WHY_NOT = {
    "undecided": "these data do not decide",
    "no_collapse": "the curves do not collapse",
    "no_size_effect": "no two sizes differ",
    "too_few_data": "too few sizes, points or solved trials",
}


def finite_size_scaling(
    scaling: xr.Dataset, kind: str = "collapse", ax: Axes | None = None
) -> Axes:
    """One panel of a finite-size scaling.

    Args:
        scaling: From `analysis.finite_size_scaling`, at one point of the other axes.
        kind: `collapse`, the raw `curves`, or the `distribution` over trials at the critical point.
        ax: Where to draw; by default in a new figure.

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
    if kind not in _PANELS:
        raise InputError(f"expected one of {', '.join(_PANELS)}; found {kind!r}", "kind")
    for dim, size in scaling.outcome.sizes.items():
        if size > 1:
            raise InputError(f"{purpose} draws one panel: choose a value of {dim}, with .sel")
    one = scaling.squeeze(scaling.outcome.dims).compute()
    return with_legend(ax, lambda ax: _PANELS[kind](ax, one))


def scaling_figures(name: str, scaling: xr.Dataset) -> Iterator[tuple[str, Figure]]:
    """A figure for each point of the other axes, or for some of them: `name`, `name_2`, …."""
    dims, points = scaling.outcome.dims, list(np.ndindex(scaling.outcome.shape))
    for page, at in enumerate(evenly_spaced(points, _MAX_FIGURES), start=1):
        one = scaling.isel(dict(zip(dims, at, strict=True)))
        figure = Figure(figsize=(13.5, 4.6), layout="constrained")
        legend: Legend = {}
        for ax, panel in zip(figure.subplots(1, len(_PANELS)), _PANELS.values(), strict=True):
            legend |= panel(ax, one)
        setting = style.point_label(
            one, [n for n in dict.fromkeys([*parameters(one), *dims]) if not one[n].ndim]
        )
        if len(points) > _MAX_FIGURES:
            setting += "  (a selection of the swept values)"
        figure.suptitle(f"Finite-size scaling: {_estimates(one)}\n{setting}")
        add_legend(figure, legend)
        yield name if page == 1 else f"{name}_{page}", figure


def _curves(ax: Axes, scaling: xr.Dataset) -> Legend:
    along = scaling[scaling.attrs["along"]]
    legend = _sizes(ax, scaling, along.name, "mean", "error")
    if _collapses(scaling):
        critical, error = (scaling[_critical(scaling) + end].item() for end in ("", "_error"))
        ax.axvspan(critical - error, critical + error, color="0.8", zorder=0)
        legend["critical point"] = ax.axvline(critical, color="0.3", lw=0.8, ls="--", gid="2")
    ax.set(xlabel=style.axis_label(along), ylabel=style.plain(f"mean of {scaling.attrs['of']}"))
    return legend


def _collapse(ax: Axes, scaling: xr.Dataset) -> Legend:
    symbol = _tex(scaling)
    ax.set(xlabel=rf"$({symbol} - {{{symbol}}}_c)\,d^{{1/\nu}}$", ylabel=_scaled(scaling))
    if not _collapses(scaling):
        return _blank(ax, scaling)
    reach = np.abs(scaling.scaled_x.where(scaling.in_window)).max()
    near = scaling.assign(scaled_mean=scaling.scaled_mean.where(abs(scaling.scaled_x) <= reach))
    ax.axvline(0, color="0.3", lw=0.8, ls="--")
    return _sizes(ax, near, "scaled_x", "scaled_mean", "scaled_error")


def _distribution(ax: Axes, scaling: xr.Dataset) -> Legend:
    ax.set(xlabel=f"{_scaled(scaling)} at the critical point", ylabel="share of the trials below")
    if not _collapses(scaling):
        return _blank(ax, scaling)
    if scaling.scaled_quantile.isnull().all():
        return _blank(ax, scaling, "no trials close to the critical point")
    legend: Legend = {}
    for one, label, look in _each_size(scaling):
        if one.scaled_quantile.notnull().any():
            (legend[label],) = ax.plot(one.scaled_quantile, one.probability, lw=1, **look)
    ax.set_ylim(0, 1)
    return legend


_PANELS: dict[str, Callable[[Axes, xr.Dataset], Legend]] = {
    "curves": _curves,
    "collapse": _collapse,
    "distribution": _distribution,
}


def _sizes(ax: Axes, scaling: xr.Dataset, *names: object) -> Legend:
    """Error bars for each size from the x, y and error that `names` give."""
    legend: Legend = {}
    for one, label, look in _each_size(scaling):
        x, y, error = (one[name].values for name in names)
        fitted = one.in_window.values | (not _collapses(scaling))
        for where, face in [(fitted, look["color"]), (~fitted, "w")]:
            where = where & np.isfinite(y) & np.isfinite(x)
            if where.any():
                ax.errorbar(x[where], y[where], error[where], ls="", lw=0.8, mfc=face, **look)
        legend[label] = Line2D([], [], ls="", **look)
        if (~fitted & np.isfinite(y)).any():
            hollow = Line2D([], [], ls="", marker="o", ms=4, color="0.3", mfc="w", gid="1")
            legend["outside the fit's window"] = hollow
    return legend


def _each_size(scaling: xr.Dataset) -> Iterator[tuple[xr.Dataset, str, style.Look]]:
    count = scaling.sizes["d"]
    for index, colour in enumerate(colormaps["viridis"](np.linspace(0.85, 0, count))):
        one = scaling.isel(d=index)
        marker = _MARKERS[index % len(_MARKERS)]
        look = {"color": colour, "marker": marker, "ms": 3, "mew": 0.6, "gid": f"0 {index:04}"}
        yield one, style.value_label(one.d, one.d.item()), look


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


def _scaled(scaling: xr.Dataset) -> str:
    return style.plain(scaling.attrs["of"]) + r"$\,\cdot\,d^{\beta/\nu}$"


def _estimates(scaling: xr.Dataset) -> str:
    if not _collapses(scaling):
        return _WHY_NOT[flag_names(scaling.outcome).item()]
    symbols = {
        _critical(scaling): f"{{{_tex(scaling)}}}_c",
        "beta_exponent": r"\beta",
        "nu_exponent": r"\nu",
    }
    return ",  ".join(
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
