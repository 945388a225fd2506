"""The spectrum of the discriminator's Hessian, with its water level."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.models.low_rank_gan.figures.points import point_at, titles
from saddlesweep.models.low_rank_gan.flags import Phase
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.panels import Figures

_PANELS = 6
_NARROWEST = 9  # of a panel, in font sizes
_CAPTION = (
    "The outliers of the discriminator's Hessian, at one point for each outcome. The generator "
    "takes off what stands above the water level. An outlier above λ that it leaves is a "
    "dropped mode."
)


def spectrum_figures(theory: xr.Dataset) -> Figures:
    """At the middle one of the points that share a phase and a number of learned modes."""
    phases, counts = theory.phase.values.ravel(), theory.modes_learned.fillna(0).values.ravel()
    is_known = ~np.isin(phases, [Phase.not_computed, Phase.no_formula])
    outcomes = np.where(is_known, 100 * counts + phases, np.nan)
    kinds = evenly_spaced(np.unique(outcomes[is_known]), _PANELS)
    if not kinds:
        return
    places = (np.flatnonzero(outcomes == kind) for kind in kinds)
    points = [point_at(theory, theory.phase, each[each.size // 2]) for each in places]
    shared, own = titles(points, theory)
    figure, axes = page.new_page(len(points), 3, least=_NARROWEST)
    legend: Legend = {}
    for ax, point, title in zip(axes, points, own, strict=True):
        legend |= _panel(ax, point)
        page.set_title(ax, page.heading(title, style.words(flag_names(point.phase).item())))
    yield "spectrum", page.finish(figure, page.heading("Water-filling", shared), legend, _CAPTION)


def _panel(ax: Axes, point: xr.Dataset) -> Legend:
    mode, outlier = point["mode"].values, point.outlier.values
    lam, level = point.lam.item(), point.level.item()
    edge = point.edge.item() if "edge" in point else np.nan
    marks = np.array([*outlier, edge, lam])
    low, high = np.nanmin(marks), np.nanmax(marks)
    room = high - low or abs(high) or 1
    bottom = low - 0.25 * room
    legend: Legend = {}

    def bars(label: str, start: float, end: Array, colour: str) -> None:
        heights = end - start
        if (shown := heights > 0).any():
            ax.bar(mode[shown], heights[shown], 0.6, start, color=colour)
            legend[label] = Patch(color=colour, gid=f"0 {label}")

    if not np.isnan(edge):
        legend["bulk"] = ax.axhspan(bottom, edge, color="0.85", zorder=0, gid="1")
    bars("outlier", bottom, np.where(outlier > level, level, outlier), "0.45")
    bars(
        "outlier, above λ but dropped",
        lam,
        np.where(outlier <= level, outlier, np.nan),
        style.ORANGE,
    )
    bars("outlier, taken off by the generator", level, outlier, style.BLUE)
    if not np.isnan(level):
        legend[r"water level $\ell$"] = ax.axhline(level, color=style.SKY, gid="2")
    legend[r"ridge $\lambda$"] = ax.axhline(lam, color="black", ls="--", lw=0.8, gid="3")
    ax.set(xlabel="mode", ylabel="eigenvalue", xlim=(0.3, mode.size + 0.7))
    ax.set_ylim(bottom, high + 0.08 * room)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    return legend
