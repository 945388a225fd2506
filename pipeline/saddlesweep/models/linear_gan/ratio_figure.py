"""The best ratio of fake to real data, and the error there."""

from collections.abc import Iterator

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from saddlesweep.datasets.described import described
from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import is_logarithmic
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.legends import Label, Legend
from saddlesweep.plots.parts.lines import theory_line
from saddlesweep.plots.parts.panels import facet_figures
from saddlesweep.plots.parts.pen import USUAL, Pen

_COLOURS = {"paper": 1, "game": 0, "bounded": 2}  # places in the palette
_LABELS = {
    "r_best": r"best ratio $r^*$",
    "error": r"error $\varepsilon$ at $r^*$",
    "exponent": r"local exponent, $-\mathrm{d}\log\varepsilon/\mathrm{d}\log\alpha$",
}
_FIGURES = {
    "best_ratio": (
        "r_best",
        "The best ratio of fake to real data",
        "The ratio r of fake to real samples with the least error in theory, for each reading of "
        "the game. It is dotted where an end of the r axis holds it.",
    ),
    "best_error": (
        "error",
        "The error at the best ratio",
        "The error in theory at the best ratio r, beside that of plain PCA on the real data.",
    ),
}


def ratio_figures(best: xr.Dataset) -> Iterator[tuple[str, Figure]]:
    results = described({"theory": best})
    for file, (name, title, caption) in _FIGURES.items():

        def draw(ax: Axes, panel: Results, name: str = name) -> Legend:
            return ratio_panel(ax, panel["theory"], name)

        yield from facet_figures(file, title, results, ("alpha",), draw, caption=caption)


def ratio_panel(
    ax: Axes, best: xr.Dataset, name: str, x: str = "alpha", pen: Pen = USUAL
) -> Legend:
    best = best.squeeze([dim for dim, size in best.sizes.items() if size == 1 and dim != "reading"])
    best, palette = best.sortby(x), style.palette()
    # The norm-only error is 0 wherever the norm is 1, which a log scale cannot show.
    shown = [each for each in best.reading.values if each != "paper" or name == "r_best"]
    colours = pen.colours({str(reading): palette[_COLOURS[reading]] for reading in shown})
    legend: Legend = {}
    for order, (reading, colour) in enumerate(colours.items()):
        line, look = best.sel(reading=reading), pen.line(order, color=colour, gid=f"0 {order}")
        free, held = line[name].where(~line.at_end), line[name].where(line.at_end)
        legend[_label(line, reading)] = theory_line(ax, line[x], free, **look)
        if line.at_end.any():
            theory_line(ax, line[x], held, **look | style.Look(linestyle=":"))
            label = Label("held by an end of the $r$ axis", "at an end of $r$")
            legend[label] = Line2D([], [], ls=":", color="0.3", gid="2")
    if name == "error":
        if "pca_error" in best:
            pca = best.pca_error.broadcast_like(best[x])
            label = Label("plain PCA on the real data", "PCA")
            (legend[label],) = ax.plot(best[x], pca, "k--", lw=1, gid="1")
        ax.set_yscale("log")
    if is_logarithmic(best[x].values):
        ax.set_xscale("log")
    ax.set(xlabel=style.axis_label(best[x]), ylabel=_LABELS.get(name) or style.words(name))
    return legend


def _label(line: xr.Dataset, reading: str) -> Label:
    if reading != "paper":
        bound = rf"$q_\mathrm{{max}} = {style.tex_number(line.q_max.item())}$"
        return Label(f"the game, {bound}", bound, series=True, key=reading)
    # The paper has a curve for the quadratic loss alone.
    start = "the paper's curve: " if line.loss.item() == "quadratic" else ""
    return Label(f"{start}noise branch, norm-only error", "noise branch", series=True, key=reading)
