"""What a run makes of one sweep, by a plain script on one core: stores, analyses, figures, report.

It has no plan, no tiles, no cluster and no safe writes, and it draws from the Datasets in memory.
Its argument is JSON: the model's name, the keywords of its theory, and each simulation's options.
"""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import saddlesweep
from saddlesweep.analysis.derived import derive
from saddlesweep.analysis.solver import Solver
from saddlesweep.compute.questions import Questions
from saddlesweep.plots import figure_style
from saddlesweep.plots.every import every_figure
from saddlesweep.plots.parts.files import save
from saddlesweep.sweep.report.page import page


def main(name: str, keywords: dict, simulations: dict, folder: Path) -> None:
    model, stores = getattr(saddlesweep, name), {}
    for method, options in simulations.items():
        stores[method] = getattr(model, method)(**keywords, **options)
    solver = None
    if "theory" in model.methods:
        stores = {"theory": model.theory(**keywords), **stores}
        solver = Solver.of(stores["theory"])
    analyses = dict(derive(model, stores, solver, Questions()))
    for where, datasets in [(folder, stores), (folder / "analysis", analyses)]:
        for stem, dataset in datasets.items():
            dataset.to_zarr(where / f"{stem}.zarr", zarr_format=2)

    (folder / "figures").mkdir()
    with figure_style("default"):
        figures = every_figure(model, stores, analyses)
        files = [path for stem, each in figures for path in save(each, folder / "figures" / stem)]

    outputs = SimpleNamespace(
        model=model,
        stores=[folder / f"{method}.zarr" for method in stores],
        open_stores=lambda: stores,
        open_analyses=lambda: analyses,
        figures=SimpleNamespace(folder=folder / "figures", files=lambda: files),
    )
    text = page("", json.dumps(keywords), {folder.name: outputs}, failures=[], partial=False)
    (folder.parent / "report.html").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if sys.platform == "linux":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    main(*json.loads(sys.argv[1]), folder=Path("script/bench"))
