"""All the figures of a sweep: its model's, then those of its analyses."""

from typing import TYPE_CHECKING

import xarray as xr
from matplotlib.figure import Figure

from saddlesweep.datasets.described import described
from saddlesweep.datasets.panels import Results
from saddlesweep.plots.comparisons import agreement_figure
from saddlesweep.plots.defaults import default_figures
from saddlesweep.plots.optima import optimum_figure
from saddlesweep.plots.parts.panels import Figures
from saddlesweep.plots.scaling import scaling_figures
from saddlesweep.settings import named_files

if TYPE_CHECKING:
    from saddlesweep.model.model import Model


def every_figure(model: "Model", results: Results, analyses: Results) -> Figures:
    results = described(results, model)
    if model.figures:
        yield from named_files(model.figures(results, analyses) or (), Figure, "figures")
    else:
        yield from default_figures(results, analyses, model.outcomes)
    for name, dataset in analyses.items():
        yield from _of_analysis(name, dataset, model)


def _of_analysis(name: str, dataset: xr.Dataset, model: "Model") -> Figures:
    if "verdict" in dataset.data_vars:
        yield name, agreement_figure(described({name: dataset.load()}, model)[name])
    elif dataset.attrs.get("method") == "optimum":
        yield name, optimum_figure(described({name: dataset.load()}, model)[name])
    elif dataset.attrs.get("method") == "scaling":
        yield from scaling_figures(name, described({name: dataset.load()}, model)[name])
