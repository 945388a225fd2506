"""Stores, figures and a report from the tiles that exist so far, in a folder of their own."""

from pathlib import Path

from saddlesweep.sweep.config.study import PARTIAL, Study
from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.report import Report
from saddlesweep.sweep.storage.run_folder import RunFolder
from saddlesweep.sweep.storage.store import Store


def collect_partial(study: Study) -> Path:
    """Safe beside a live run: it only reads tiles. Returns the report's path."""
    top, outputs = study.results / PARTIAL, {}
    no_run = RunFolder(study.results).path
    for sweep in study.sweeps:
        folder = study.results / sweep.name
        stores = [Store(request, folder, no_run, study.tile_seconds) for request in sweep.requests]
        for store in stores:
            store.path = top / sweep.name / store.path.name
            if not store.is_current():
                store.collect(partial=True)
        outputs[sweep.name] = Outputs.of(stores)
        # Without the analyses that would solve more theory.
        outputs[sweep.name].analyse(theory=None)
        outputs[sweep.name].draw()
    report = Report(study, outputs, top)
    report.is_current()  # refuses to replace a stranger's file
    report.write([])
    return report.path
