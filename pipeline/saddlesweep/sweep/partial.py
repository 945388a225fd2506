"""Stores, figures and a report from the tiles that exist so far, in a folder of their own."""

from pathlib import Path

from saddlesweep.sweep.config.study import PARTIAL, Study
from saddlesweep.sweep.consistency import keep_consistent
from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.report import Report
from saddlesweep.sweep.storage.run_folder import RunFolder
from saddlesweep.sweep.storage.store import Store


def collect_partial(study: Study) -> Path:
    """Safe beside a live run: it only reads tiles. Returns the report's path."""
    top, no_run = study.results / PARTIAL, RunFolder(study.results).path
    stores = {}
    for sweep in study.sweeps:
        folder = study.results / sweep.name
        stores[sweep.name] = [Store(f, folder, no_run, study.tile_seconds) for f in sweep.families]
        for store in stores[sweep.name]:
            store.path = top / sweep.name / store.path.name
    outputs = {
        sweep.name: Outputs.of(stores[sweep.name], sweep.questions, appearance=study.figures)
        for sweep in study.sweeps
    }
    report = Report(study, outputs, top)
    report.is_current()  # refuses to replace a stranger's file
    for name in stores:
        keep_consistent(stores[name], outputs[name], report, force=False)
        for store in stores[name]:
            if store.why_out_of_date():
                store.collect(partial=True)
        # Without the analyses that would solve more theory.
        outputs[name].analyse(theory=None)
        outputs[name].draw()
    report.write([], partial=True)
    return report.path
