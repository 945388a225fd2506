"""Finite-size scaling: the curves, their collapse, and the distribution over the trials."""

from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.grids import parameters
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, add_legend

_MAX_FIGURES = 12
_MARKERS = "osD^vP<>X*"
_WHY_NOT = {
    "undecided": "these data do not decide",
    "no_collapse": "the curves do not collapse",
    "no_size_effect": "no two sizes differ",
    "too_few_data": "too few sizes, points or solved trials",
}


def scaling_figures(name: str, scaling: xr.Dataset) -> Iterator[tuple[str, Figure]]:
    """A figure for each point of the other axes, or for some of them: `name`, `name_2`, …."""
    dims, points = scaling.outcome.dims, list(np.ndindex(scaling.outcome.shape))
    for page, at in enumerate(evenly_spaced(points, _MAX_FIGURES), start=1):
        one = scaling.isel(dict(zip(dims, at, strict=True)))
        figure = Figure(figsize=(13.5, 4.6), layout="constrained")
        legend: Legend = {}
        for ax, panel in zip(figure.subplots(1, len(PANELS)), PANELS.values(), strict=True):
            legend |= panel(ax, one)
        fixed = [n for n in parameters(one) if not one[n].ndim]
        labels = [style.plain(f"{dim} = {one[dim].item()}") for dim in dims if dim not in fixed]
        if len(points) > _MAX_FIGURES:
            labels.append("(a selection of the swept values)")
        setting = ",  ".join([style.point_label(one, fixed), *labels])
        figure.suptitle(f"Finite-size scaling: {_estimates(one)}\n{setting}")
        add_legend(figure, legend)
        yield name if page == 1 else f"{name}_{page}", figure


def curves_panel(ax: Axes, scaling: xr.Dataset) -> Legend:
    along = scaling[scaling.along]
    legend = _sizes(ax, scaling, along.name, "mean", "error")
    if _collapses(scaling):
        critical, error = (scaling[f"{along.name}_c{end}"].item() for end in ("", "_error"))
        ax.axvspan(critical - error, critical + error, color="0.8", zorder=0)
        legend["critical point"] = ax.axvline(critical, color="0.3", lw=0.8, ls="--", gid="2")
    ax.set(xlabel=style.axis_label(along), ylabel=style.plain(f"mean of {scaling.of}"))
    return legend


def collapse_panel(ax: Axes, scaling: xr.Dataset) -> Legend:
    symbol = scaling[scaling.along].symbol
    ax.set(xlabel=rf"$({symbol} - {{{symbol}}}_c)\,d^{{1/\nu}}$", ylabel=_scaled(scaling))
    if not _collapses(scaling):
        return _blank(ax, scaling)
    reach = np.abs(scaling.scaled_x.where(scaling.in_window)).max()
    near = scaling.assign(scaled_mean=scaling.scaled_mean.where(abs(scaling.scaled_x) <= reach))
    ax.axvline(0, color="0.3", lw=0.8, ls="--")
    return _sizes(ax, near, "scaled_x", "scaled_mean", "scaled_error")


def distribution_panel(ax: Axes, scaling: xr.Dataset) -> Legend:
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


PANELS: dict[str, Callable[[Axes, xr.Dataset], Legend]] = {
    "curves": curves_panel,
    "collapse": collapse_panel,
    "distribution": distribution_panel,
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


def _scaled(scaling: xr.Dataset) -> str:
    return style.plain(scaling.of) + r"$\,\cdot\,d^{\beta/\nu}$"


def _estimates(scaling: xr.Dataset) -> str:
    if not _collapses(scaling):
        return _WHY_NOT[flag_names(scaling.outcome).item()]
    symbols = {
        f"{scaling.along}_c": f"{{{scaling[scaling.along].symbol}}}_c",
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
