"""The three answers for real data, side by side."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from saddlesweep.datasets.grids import SOLVED_SHARE, is_numeric, parameters
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic
from saddlesweep.models.low_rank_gan.answers import ANSWERS
from saddlesweep.models.low_rank_gan.figures.points import point_at, titles
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.panels import Figures

_ROWS = 3
_SHOWN = ("level", "norm2", "mode_cos2")
_LOOKS: dict[str, style.Look] = {
    "formula": {"color": "black", "marker": "_", "markersize": 12},
    "gaussian": {"color": style.BLUE, "marker": "o", "markerfacecolor": "none"},
    "rows": {"color": style.VERMILION, "marker": "s", "markersize": 3.5},
}
_CAPTION = (
    "Three answers for the same data. The gap from the formula to the Gaussian game is finite "
    "size, and that from there to the game on the rows is what the data have beyond their "
    "covariance. Bars are standard errors. A mean is drawn where 90% of its trials are solved."
)


def answer_figures(answers: xr.Dataset) -> Figures:
    """Along the longest axis, with a row of panels for a few values of the others."""
    numeric = [name for name in parameters(answers) if is_numeric(answers[name])]
    along = max(
        (x for x in numeric if x in answers.dims), key=lambda x: answers.sizes[x], default="alpha"
    )
    answers = answers if along in answers.dims else answers.expand_dims(along)
    others = answers.formula_applies.isel({along: 0}, missing_dims="ignore")
    lines = [point_at(answers, others, i) for i in evenly_spaced(range(others.size), _ROWS)]
    following = [name for name in answers.coords if along in answers[name].dims]
    shared, own = titles(
        [line.drop_vars(following) for line in lines], answers.drop_vars(following)
    )

    figure, axes = page.new_page(len(lines) * len(_SHOWN), len(_SHOWN))
    legend: Legend = {}
    for index, ax in enumerate(axes):
        row, column = divmod(index, len(_SHOWN))
        legend |= _panel(ax, lines[row].isel(mode=0), _SHOWN[column], along)
        page.set_title(ax, own[row])
    selection = "(a selection of the swept values)" if others.size > _ROWS else ""
    title = page.heading(
        "The formula, and the game on Gaussian draws and on the rows", shared, selection
    )
    yield "answers", page.finish(figure, title, legend, _CAPTION)


def _panel(ax: Axes, line: xr.Dataset, name: str, along: str) -> Legend:
    x, legend = line[along].values, Legend()
    for order, (answer, look) in enumerate(_LOOKS.items()):
        own = line.sel(answer=answer)
        means = own[name].where(~(own.solved_share < SOLVED_SHARE))
        ax.errorbar(x, means, own[f"{name}_error"].fillna(0), linestyle="", elinewidth=1, **look)
        legend[ANSWERS[answer]] = Line2D([], [], linestyle="", gid=f"0 {order}", **look)
    for value in x[~np.broadcast_to(line.formula_applies, x.shape)]:
        ax.axvline(value, color="0.88", linewidth=9, zorder=0)
        legend["the formula does not apply"] = Patch(color="0.88", gid="1")
    label = style.axis_label(line[name])
    if name == "mode_cos2":
        label = r"$\cos^2_1$, squared overlap with the first mode"
    ax.set(xlabel=style.axis_label(line[along]), ylabel=label)
    ax.set_xscale("log" if is_logarithmic(x) else "linear")
    # Also where there is no value, so that all panels have the same range.
    ax.update_datalim(np.column_stack([x, x]), updatey=False)
    ax.margins(x=0.1)
    return legend
