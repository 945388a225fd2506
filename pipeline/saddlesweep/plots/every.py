"""All the figures of a sweep: its model's own, then those of its analyses."""

import importlib
from collections.abc import Iterator

from matplotlib.figure import Figure

from saddlesweep.plots.comparisons import agreement_figure
from saddlesweep.plots.parts.panels import Results
from saddlesweep.plots.ratios import ratio_figures


def every_figure(model: str, results: Results, analyses: Results) -> Iterator[tuple[str, Figure]]:
    draw = importlib.import_module(f"saddlesweep.models.{model}.figures").draw
    if "boundaries" in analyses:
        yield from draw(results, analyses["boundaries"].load())
    else:
        yield from draw(results)
    for name, dataset in analyses.items():
        if name == "best_ratio" and dataset.sizes.get("alpha", 0) > 1:
            yield from ratio_figures(dataset.load())
        elif "verdict" in dataset:
            yield name, agreement_figure(dataset.load())
