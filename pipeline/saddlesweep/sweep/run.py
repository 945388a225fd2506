"""One run of the workflow: what the Snakefile's rules and handlers call.

The plan decides what is to do, because Snakemake's rerun triggers do not see what results depend
on. A job's only Snakemake output is a receipt that belongs to this run. So Snakemake never deletes
a result, and a killed run leaves it no lock and no incomplete file to complain about.
"""

import atexit
import shutil
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from snakemake.logging import logger
from snakemake.settings.enums import Quietness

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep import atomic
from saddlesweep.sweep.config import load_study
from saddlesweep.sweep.invocation import config_path
from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.progress import Progress
from saddlesweep.sweep.store import TILES
from saddlesweep.sweep.tiles import SUFFIX, compute_tile

# Lines that Snakemake prints for each job, however quiet it is told to be.
_CHATTER = ("Select jobs to execute", "Execute ", "Touching output file")


class Run:
    def __init__(self, workflow: Any) -> None:
        with _no_traceback():
            self.plan = Plan(load_study(config_path(workflow)))
        self._workflow = workflow
        if Quietness.PROGRESS in (workflow.output_settings.quiet or ()):
            logger.addFilter(lambda record: not str(record.msg).startswith(_CHATTER))
        self._receipts = Path(".snakemake", "saddlesweep", uuid.uuid4().hex)
        self._resources = ExitStack()

    def receipt(self, rule: str) -> str:
        return str(self._receipts / rule / "{job}")

    def receipts(self, rule: str, jobs: Iterable[str]) -> list[str]:
        return [self.receipt(rule).format(job=job) for job in jobs]

    @cached_property
    def goal(self) -> list[str]:
        """Snakemake sets its other options only after it has read the Snakefile, so ask late."""
        if self._workflow.dag_settings.forceall:
            self.plan = Plan(self.plan.study, force=True)
        logger.info(self.plan.summary())
        # Snakemake would run a rule with no input at all, so it gets a file that is already there.
        return [__file__] if self.plan.is_empty else self.receipts("report", ["run"])

    def start(self) -> None:
        # Snakemake calls neither of its closing handlers after some errors.
        atexit.register(self._resources.close)
        with _no_traceback():
            if not self._workflow.execution_settings.use_threads:
                raise SaddlesweepError("jobs share a Dask client: add --force-use-threads")
            self._lock()
            self._resources.callback(shutil.rmtree, self._receipts, ignore_errors=True)
            self._clear_leftovers()
            if self.plan.tiles:
                self._start_cluster(workers=min(self._workflow.cores, len(self.plan.tiles)))

    def compute(self, job: str) -> None:
        tile, label = self.plan.tiles[job], self.plan.labels[job]
        began = time.monotonic()
        # The dashboard groups tasks by what stands before the first hyphen.
        key = f"{label.replace('-', '_')}-{job.rpartition('-')[2]}"
        self._client.submit(compute_tile, tile, key=key).result()
        self._progress.finished(label, tile.seconds, time.monotonic() - began)

    def finish(self, success: bool) -> None:
        if success:
            self._prune_theory_tiles()
            logger.info(f"Done. Open {self.plan.report.path}")
        else:
            logger.error("The run stopped early. Finished tiles are kept: run it again to go on.")
        self._resources.close()

    def _lock(self) -> None:
        results = self.plan.study.results
        results.mkdir(parents=True, exist_ok=True)
        try:
            self._resources.enter_context(FileLock(results / ".lock", timeout=0))
        except Timeout:
            raise SaddlesweepError(f"another run is writing to {results}") from None

    def _start_cluster(self, workers: int) -> None:
        from saddlesweep.sweep.cluster import local_cluster

        cluster = local_cluster(workers, self.plan.study.cluster.dashboard_port)
        self._client, dashboard = self._resources.enter_context(cluster)
        logger.info(f"Dask dashboard: {dashboard}")
        costs = [(self.plan.labels[job], tile.seconds) for job, tile in self.plan.tiles.items()]
        self._progress = Progress(costs, workers, logger.info)

    def _clear_leftovers(self) -> None:
        atomic.clear_leftovers(self.plan.study.results)
        for sweep in {store.path.parent for store in self.plan.all_stores}:
            for folder in (sweep, sweep / "figures", *sweep.glob(f"{TILES}/*")):
                atomic.clear_leftovers(folder)

    def _prune_theory_tiles(self) -> None:
        """Theory is bulky and quick to recompute, so only this study's tiles are kept."""
        stores = self.plan.all_stores
        used = {tile.path for store in stores if store.theory for _, tile in store.theory.boxes}
        for sweep in {store.path.parent for store in stores}:
            for path in set(sweep.glob(f"{TILES}/theory-*/*{SUFFIX}")) - used:
                path.unlink()


@contextmanager
def _no_traceback() -> Iterator[None]:
    try:
        yield
    except (SaddlesweepError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
