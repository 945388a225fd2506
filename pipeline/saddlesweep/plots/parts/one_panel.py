"""What all plot functions share: their keywords, their axes, and one legend for several calls.

Lengths are in points.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import to_hex
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.legend import Legend as DrawnLegend
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from saddlesweep.errors import InputError
from saddlesweep.plots.parts import fitting, legends, page, style, text
from saddlesweep.plots.parts.legends import Label, Legend
from saddlesweep.plots.parts.pen import OF_BARS, Pen, one_each
from saddlesweep.settings import unknown

Draw = Callable[[Axes, Pen], Legend]
LegendChoice = bool | str | Mapping[str, Any]

# Scales come before ticks and limits, which they would reset.
_OF_AXES = [x + what for what in ("scale", "ticks", "lim", "label") for x in "xy"]
_OF_LINES = [name.removeprefix("set_") for name in dir(Line2D) if name.startswith("set_")]
_OF_LINES = [name for name in _OF_LINES if name not in ("data", "xdata", "ydata", "figure")]
_OWN_SIZE = (8, 4)


@dataclass
class _Call:
    legend: Legend
    setting: Sequence[str]  # labels for what was drawn, to tell it from other calls
    is_named: bool  # by the user
    markers: dict[Any, str]


class _Sample(Container):
    """Holds a call on its axes, or an entry for `ax.legend()` and `figure.legend()` to find."""

    call: _Call | None = None


def draw_panel(
    draw: Draw,
    ax: Axes | None,
    setting: Sequence[str],
    label: Any,
    color: Any,
    legend: LegendChoice,
    keywords: style.Look,
) -> Axes:
    """Draw on `ax`, or in a new figure. `setting` has labels for the values that are fixed."""
    keywords = normalize_kwargs(keywords, Line2D)
    title, size = keywords.pop("title", None), keywords.pop("figsize", None)
    color = keywords.pop("color", color)  # given as `c`
    of_axes = {name: keywords.pop(name) for name in _OF_AXES if name in keywords}
    _check(ax, size, legend, keywords)
    is_own = ax is None
    ax = _new_axes(size) if ax is None else ax

    earlier, before = _calls(ax), {*ax.lines}
    markers = earlier[-1].markers if earlier else {}
    taken = {to_hex(line.get_color()) for line in before}
    scales = _users_scales(ax)
    drawn = legends.in_order(draw(ax, Pen(color, keywords, taken, markers)))
    for name, value in (scales | of_axes).items():
        if not (name.endswith("scale") and getattr(ax, f"get_{name}")() == value):
            getattr(ax, f"set_{name}")(value)
    if title:
        page.set_title(ax, page.heading(setting) if title is True else title)

    named = _named(drawn, label)
    holder = _Sample([], label="_nolegend_")
    holder.call = _Call(named, setting, label is not None, markers)
    ax.add_container(holder)
    _label_artists(ax)
    if "markersize" not in keywords:
        new = [*({*ax.lines} - before), *drawn.values()]
        fitting.shrink_markers(new, _room(ax)[0] - fitting.BESIDE * text.font_size())
    _fit(ax, legend)
    if is_own:
        figure = _figure(ax)
        figure.set_layout_engine(fitting.RefittingLayout(figure, partial(_refit, ax, legend)))
    return ax


def settings_on(ax: Axes) -> list[Sequence[str]]:
    """The `setting` of each call so far."""
    return [call.setting for call in _calls(ax)]


def _check(ax: Any, size: Any, legend: Any, keywords: style.Look) -> None:
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"expected one Matplotlib Axes; found {type(ax).__name__}", "ax")
    if ax is not None and size is not None:
        raise InputError("only a new figure takes a size: leave out `ax` or `figsize`", "figsize")
    if isinstance(legend, str) and legend not in DrawnLegend.codes:
        raise InputError(unknown("place", legend, list(DrawnLegend.codes)), "legend")
    for name in keywords:
        if name not in (*_OF_LINES, *OF_BARS):
            usual = ["linewidth", "linestyle", "marker", "markersize", "zorder", *OF_BARS]
            known = ["label", "color", "legend", "title", "figsize", *_OF_AXES, *usual]
            raise InputError(unknown("keyword", name, known) + " Any other of a Line2D does too.")


def _new_axes(size: Any) -> Axes:
    from matplotlib import pyplot

    if size is None and rcParams["figure.figsize"] == rcParamsDefault["figure.figsize"]:
        size = _OWN_SIZE
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def _calls(ax: Axes) -> list[_Call]:
    return [each.call for each in ax.containers if isinstance(each, _Sample) and each.call]


def _users_scales(ax: Axes) -> dict[str, str]:
    """Those that were chosen before any of our calls."""
    shared = {"xscale": ax.get_shared_x_axes(), "yscale": ax.get_shared_y_axes()}
    scales = {"xscale": ax.get_xscale(), "yscale": ax.get_yscale()}
    return {
        name: scale
        for name, scale in scales.items()
        if scale != "linear" and not any(map(_calls, shared[name].get_siblings(ax)))
    }


def _named(legend: Legend, label: Any) -> Legend:
    """With the user's `label`, which may hold maths."""
    if label is None:
        return legend
    ours = [each for each in legend if isinstance(each, Label)]
    series = [each for each in ours if each.series]
    if isinstance(label, Mapping | list | tuple | np.ndarray):
        keyed = {each.key: each for each in ours if each.key is not None}
        keyed = keyed or {str(each): each for each in series}
        names = {keyed[key]: str(x) for key, x in one_each(label, list(keyed), "label").items()}
    elif len(series) == 1:
        names = {series[0]: str(label)}
    elif series:
        names = {each: f"{label}, {each}" for each in series}
    else:
        return {f"{label}:": Line2D([], [], linestyle="")} | legend
    renamed = {old: Label(new, series=old.series) for old, new in names.items()}
    return {renamed.get(each, each): handle for each, handle in legend.items()}  # type: ignore[call-overload]


def _entries(ax: Axes) -> Legend:
    """Of all calls: their series first, each named by what sets its call apart."""
    calls = _calls(ax)
    if len(calls) == 1:
        return calls[0].legend
    common = set.intersection(*({*call.setting} for call in calls))
    series: Legend = {}
    others: Legend = {}
    for number, call in enumerate(calls, start=1):
        own = [] if call.is_named else [each for each in call.setting if each not in common]
        for label, handle in call.legend.items():
            if not getattr(label, "series", False):
                others.setdefault(label, handle)
                continue
            parts = own if own and label in ("", "theory") else [*own, label]
            name = ", ".join(filter(None, parts))
            is_told_apart = name and name not in series
            series[name if is_told_apart else f"{name} ({number})".strip()] = handle
    return series | others


def _label_artists(ax: Axes) -> None:
    ax.containers[:] = [c for c in ax.containers if not isinstance(c, _Sample) or c.call]
    for label, handle in _entries(ax).items():
        if handle.axes is ax:
            handle.set_label(label)
        elif label:
            ax.add_container(_Sample([handle], label=label))


def _refit(ax: Axes, choice: LegendChoice) -> None:
    _fit(ax, choice if ax.get_legend() else False)


def _fit(ax: Axes, choice: LegendChoice) -> None:
    """The legend goes beside or below the axes, where it covers nothing, unless it is placed."""
    em, (width, height) = text.font_size(), _room(ax)
    legend = _entries(ax)
    for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
        legend = legend if label in legend else legend | {label: handle}  # the user's own
    inner_width = width - fitting.BESIDE * em
    inner_height = height - fitting.BELOW * em - text.height(ax.get_title(), em)
    can_grow = bool(ax.get_gridspec()) and ax.get_in_layout() and fitting.lay_out(_figure(ax))
    if not choice or not any(legend):
        fitting.fit_panel(ax, inner_width, inner_height)
        return

    column, wide_enough = legends.as_column(legend), max(1.1 * inner_height, 20 * em)
    if choice is not True or not can_grow:
        fitting.fit_panel(ax, inner_width, inner_height)
        chosen = {"loc": choice} if isinstance(choice, str) else {} if choice is True else choice
        inside = legends.as_column(legend, short=column.width > inner_width / 2)
        legends.add(ax, **inside.keywords | {"frameon": True, "borderpad": 0.3} | dict(chosen))
    elif inner_width - column.width >= wide_enough and column.height <= inner_height:
        fitting.fit_panel(ax, inner_width - column.width, inner_height)
        legends.add(ax, loc="center left", bbox_to_anchor=(1.01, 0.5), **column.keywords)
    else:
        rows = legends.as_rows(legend, width - 1.5 * em, 0.2 * height)
        fitting.fit_panel(ax, inner_width, inner_height - rows.height)
        _add_below(ax, rows, is_centred=rows.width <= inner_width - 4 * em)


def _add_below(ax: Axes, rows: legends.Arranged, is_centred: bool) -> None:
    """A legend wider than the axes reaches under the labels on their left."""
    # A twin has its ticks on the axes that it was made from.
    twins = [x for x in ax.get_shared_x_axes().get_siblings(ax) if x.bbox.bounds == ax.bbox.bounds]
    boxes = filter(None, (each.xaxis.get_tightbbox() for each in twins))
    depth = max((ax.bbox.y0 - box.y0 for box in boxes), default=0) * 72 / ax.figure.dpi
    below = offset_copy(ax.transAxes, _figure(ax), y=-depth - 1, units="points")
    corner, x = ("upper center", 0.5) if is_centred else ("upper right", 1)
    legends.add(ax, loc=corner, bbox_to_anchor=(x, 0), bbox_transform=below, **rows.keywords)


def _room(ax: Axes) -> tuple[float, float]:
    """The part of the figure that belongs to `ax`, with its labels."""
    width, height = np.multiply(ax.figure.bbox.size, 72) / ax.figure.dpi
    cell, em = ax.get_subplotspec(), text.font_size()
    if cell is None:
        width, height = np.multiply(ax.bbox.size, 72) / ax.figure.dpi
        return width + fitting.BESIDE * em, height + fitting.BELOW * em
    while True:
        grid = cell.get_gridspec()
        widths, heights = np.array(grid.get_width_ratios()), np.array(grid.get_height_ratios())
        width *= widths[cell.colspan].sum() / widths.sum()
        height *= heights[cell.rowspan].sum() / heights.sum()
        outer = cell.get_topmost_subplotspec()
        if outer is cell:
            return width, height
        cell = outer


def _figure(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert isinstance(figure, Figure)
    return figure
