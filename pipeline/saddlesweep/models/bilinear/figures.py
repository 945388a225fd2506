"""The figures that every sweep of the bilinear game gets."""

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from saddlesweep.datasets.described import described
from saddlesweep.datasets.grids import swept
from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import choose_plane
from saddlesweep.plots.defaults import phase_figures
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.lines import COARSE
from saddlesweep.plots.parts.maps import map_figures, place
from saddlesweep.plots.parts.panels import Figures, facet_figures
from saddlesweep.plots.parts.sizes import size_figure

_BETAS = ("beta_min", "beta_max")
_FILLS_A_MAP = 4  # values along each β
_NO_GAP = "0.88"
_ORDER = "The gap between the min-max and the max-min free energy. It is grey where they agree."
_BOTH = "The free energy at d = ∞ for min-max and for max-min, and the gap between them."
_SIZES = "The exact free energy of finite games against d, and its distance from the theorem."


def draw(results: Results, analyses: Results) -> Figures:
    results = described(results)
    theory = results["theory"]
    if {*choose_plane(theory)} == {*_BETAS}:
        theory.attrs["plane"] = " ".join(_BETAS)  # the same way round as the maps
    if any(theory[name].size > 1 for name in choose_plane(theory)):
        yield from phase_figures(results, analyses, None)
    longest = swept(theory)
    if len(longest) < 2:
        yield from _both_orders(theory, (*longest, *choose_plane(theory))[0])
    else:
        plane = _BETAS if set(longest[:2]) == set(_BETAS) else (longest[0], longest[1])
        over_betas = min(theory.sizes.get(name, 1) for name in _BETAS) >= _FILLS_A_MAP
        yield from map_figures(
            "free_energy",
            "Free energy at $d = \\infty$",
            theory.value,
            _BETAS if over_betas else plane,
            colormaps["viridis"],
            caption="The free energy per bit of x at d = ∞, for min over x of max over y.",
        )
        colours = colormaps["plasma_r"].with_extremes(bad=_NO_GAP)
        zero: Legend = {"no gap: the orders agree": Patch(color=_NO_GAP)}
        gap = theory.gap.assign_attrs(long_name="min-max less max-min")
        title = "Where the order of min and max matters"
        yield from map_figures("order", title, gap, plane, colours, zero, _ORDER)
    if "exact" in results:
        yield (
            "finite_size",
            size_figure(results["exact"], "value", "Finite games against Theorem 3.1", _SIZES),
        )


def _both_orders(theory: xr.Dataset, x: str) -> Figures:
    def lines(ax: Axes, panel: Results) -> Legend:
        data = panel["theory"]
        at = place(ax.xaxis, data[x])
        value, max_min = (np.atleast_1d(data[name]) for name in ("value", "max_min"))
        first, second = ("o", "x") if at.size <= COARSE else ("", "")
        ax.set_ylabel("free energy per bit of $x$")
        return {
            "min-max": ax.plot(at, value, color=style.palette()[0], marker=first)[0],
            "max-min": ax.plot(at, max_min, "--", color=style.palette()[4], marker=second)[0],
            "gap": ax.fill_between(at, max_min, value, color=_NO_GAP),
        }

    title = "Free energy at $d = \\infty$, in both orders"
    return facet_figures("free_energy", title, {"theory": theory}, (x,), lines, caption=_BOTH)
