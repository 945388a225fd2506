"""The figures that every sweep of the linear GAN gets."""

import xarray as xr

from saddlesweep.datasets.described import described
from saddlesweep.datasets.panels import Results
from saddlesweep.models.linear_gan.paper_figure import paper_figures
from saddlesweep.models.linear_gan.ratio_figure import ratio_figures
from saddlesweep.plots.defaults import curve_figures, phase_figures, trajectory_figures
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.panels import Figures

_LEARNED = 0.1
_LEAST_NORM2, _LEAST_COS = 0.05, 0.4
_CURVES = (
    "The generator's error. Lines are the theory, where the game has a solution, "
    "and markers are the means of simulations."
)


def draw(results: Results, analyses: Results) -> Figures:
    results = described(results)
    yield from phase_figures(results, analyses, outcomes)
    yield from curve_figures("learning_curves", results, "eps", "Learning curves", _CURVES)
    yield from paper_figures(results)
    yield from trajectory_figures(results)
    if "best_ratio" in analyses and analyses["best_ratio"].sizes.get("alpha", 0) > 1:
        yield from ratio_figures(analyses["best_ratio"].load())


def outcomes(simulation: xr.Dataset) -> dict[str, tuple[xr.DataArray, str]]:
    overlap, norm2 = simulation.overlap_mean, simulation.norm2_mean
    # The thresholds are shares of what a perfect generator has.
    rho = simulation.coords.get("rho", xr.DataArray(1))
    overlap, norm2 = overlap / rho**0.5, norm2 / rho
    root, whole = ("", "") if (rho == 1).all() else (" √ρ", " ρ")
    if simulation.loss == "quadratic":
        return {
            f"solved, overlap ≥ {_LEARNED}{root}": (overlap >= _LEARNED, style.BLUE),
            f"solved, overlap < {_LEARNED}{root}": (overlap < _LEARNED, "white"),
        }
    # A long generator that points anywhere has some overlap at finite d, so go by its angle.
    grown, aligned = norm2 >= _LEAST_NORM2, overlap >= _LEAST_COS * norm2**0.5
    return {
        f"solved, cos ≥ {_LEAST_COS}": (grown & aligned, style.BLUE),
        f"solved, cos < {_LEAST_COS}": (grown & ~aligned, "#7b3294"),
        f"solved, |w|²/d < {_LEAST_NORM2}{whole}": (~grown, "white"),
    }
