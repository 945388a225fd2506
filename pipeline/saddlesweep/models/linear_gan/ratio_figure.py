"""The best ratio of fake to real data, and the error there."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.described import described
from saddlesweep.datasets.planes import is_logarithmic
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Legend, Results, facet_figures

_COLOURS = {"paper": style.ORANGE, "game": style.BLUE, "bounded": style.GREEN}
_LABELS = {
    "r_best": r"best ratio $r^*$",
    "error": r"error $\varepsilon$ at $r^*$",
    "exponent": r"local exponent $-\mathrm{d}\log\varepsilon/\mathrm{d}\log\alpha$",
}


def ratio_figures(best: xr.Dataset) -> Iterator[tuple[str, Figure]]:
    results = described({"theory": best})
    titles = {
        "r_best": "The best ratio of fake to real data",
        "error": "The error at the best ratio",
    }
    for name, file in [("r_best", "best_ratio"), ("error", "best_error")]:

        def draw(ax: Axes, panel: Results, name: str = name) -> Legend:
            return ratio_panel(ax, panel["theory"], name)

        yield from facet_figures(file, titles[name], results, ("alpha",), draw)


def ratio_panel(ax: Axes, best: xr.Dataset, name: str) -> Legend:
    best = best.squeeze([dim for dim, size in best.sizes.items() if size == 1 and dim != "reading"])
    legend: Legend = {}
    for reading, colour in _COLOURS.items():
        # The paper's error is 0 wherever the norm is 1, which a log scale cannot show.
        if reading not in best.reading or (reading == "paper" and name != "r_best"):
            continue
        line = best.sel(reading=reading)
        label = f"the game, $q_\\mathrm{{max}} = {style.tex_number(line.q_max.item())}$"
        label = "the paper's curve: noise\nbranch, norm-only error" if reading == "paper" else label
        marker = "." if line.alpha.size < 20 else ""
        (legend[label],) = ax.plot(
            line.alpha, line[name].where(~line.at_end), color=colour, marker=marker
        )
        if line.at_end.any():
            ax.plot(line.alpha, line[name].where(line.at_end), ":", color=colour, marker=marker)
            legend["held by an end of the r axis"] = Line2D([], [], ls=":", color="0.3", gid="z")
    if name == "error":
        if "pca_error" in best:
            (legend["plain PCA on the real data"],) = ax.plot(
                best.alpha, best.pca_error, "k--", lw=1
            )
        ax.set_yscale("log")
    if is_logarithmic(np.sort(best.alpha.values)):
        ax.set_xscale("log")
    ax.set(xlabel=style.axis_label(best.alpha), ylabel=_LABELS.get(name, name))
    return legend
