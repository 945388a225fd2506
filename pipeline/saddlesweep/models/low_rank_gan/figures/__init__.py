"""The low-rank GAN's figures."""

import xarray as xr

from saddlesweep.datasets.described import described
from saddlesweep.datasets.panels import Results
from saddlesweep.models.low_rank_gan.figures.answers import answer_figures
from saddlesweep.models.low_rank_gan.figures.modes import phase_figures
from saddlesweep.models.low_rank_gan.figures.pictures import picture_figures
from saddlesweep.models.low_rank_gan.figures.spectrum import spectrum_figures
from saddlesweep.plots.defaults import curve_figures, trajectory_figures
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.observable import lay_out
from saddlesweep.plots.parts.panels import Figures

_CURVES = ("norm2", "cov_gain", "value", "mode_norm2", "mode_cos2")


def draw(results: Results, analyses: Results) -> Figures:
    results = described(results)
    if "theory" in results:
        yield from phase_figures(results, analyses, outcomes)
        yield from spectrum_figures(results["theory"])
    yield from _curves(results)
    if "answers" in analyses:
        yield from answer_figures(described({"": analyses["answers"]})[""])
    yield from picture_figures(results)
    yield from trajectory_figures(results)


def _curves(results: Results) -> Figures:
    """All along the same parameter. Where none is swept, those of the modes run along `mode`."""
    x = lay_out(results, "norm2").axes[0]
    is_swept = any(x in data.dims for data in results.values())
    rank = max(data["rank"].max().item() for data in results.values())
    learnable = {method: data.sel(mode=slice(rank)) for method, data in results.items()}
    for name in _CURVES:
        if owners := {method: data for method, data in learnable.items() if name in data}:
            yield from curve_figures(f"{name}_curves", owners, name, x=x if is_swept else None)


def outcomes(simulation: xr.Dataset) -> dict[str, tuple[xr.DataArray, str]]:
    if "modes_learned" not in simulation:
        return {"solved": (simulation.n_solved > 0, style.BLUE)}
    usual = simulation.modes_learned.median("trial").round()
    colours = ("white", *style.LINE_COLOURS)
    labels = [f"m = {count}" for count in range(len(colours) - 1)] + [f"m ≥ {len(colours) - 1}"]
    usual = usual.clip(max=len(colours) - 1)
    return {label: (usual == count, colours[count]) for count, label in enumerate(labels)}
