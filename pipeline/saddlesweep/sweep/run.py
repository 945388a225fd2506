"""One run of the workflow: what the Snakefile's rules and handlers call.

The plan decides what is to do, because Snakemake's rerun triggers do not see what results depend
on. A job's only Snakemake output is a receipt that belongs to this run. So Snakemake never deletes
a result, and a killed run leaves it no lock and no incomplete file to complain about.
"""

import atexit
import gc
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from saddlesweep.errors import SaddlesweepError, exit_on_error, explain
from saddlesweep.sweep import engine
from saddlesweep.sweep.cluster.hardware import return_freed_memory, usable_cores
from saddlesweep.sweep.cluster.launch import HOST
from saddlesweep.sweep.config.invocation import SOME_FAILED, StudySource
from saddlesweep.sweep.consistency import set_aside_dropped_stores
from saddlesweep.sweep.execution import routes
from saddlesweep.sweep.execution.dispatch import Dispatcher
from saddlesweep.sweep.execution.frozen import compute_frozen
from saddlesweep.sweep.options import plan_as_asked
from saddlesweep.sweep.paths import ResultPaths
from saddlesweep.sweep.plan import Job, Plan
from saddlesweep.sweep.storage.failed import failures
from saddlesweep.sweep.storage.products import Products
from saddlesweep.sweep.storage.run_folder import RECEIPTS
from saddlesweep.sweep.storage.store import has_gaps
from saddlesweep.sweep.storage.visibility import NETWORK_DISK_SECONDS
from saddlesweep.sweep.targets import Targets
from saddlesweep.sweep.tidying import clear_drafts, mend_released_stores, prune_theory_tiles

_NO_PATH = "(?!)"
_MAX_LISTED = 20


class _ExplainedAboveError(Exception):
    pass


def receipt(rule: str) -> str:
    return str(RECEIPTS / "{run}" / rule / "{job}")


def _raise_for(failed: list[str]) -> None:
    if failed:
        lines = failed[:_MAX_LISTED]
        if len(failed) > _MAX_LISTED:
            lines.append(f"and {len(failed) - _MAX_LISTED} more: see the report")
        raise SaddlesweepError("\n  ".join([SOME_FAILED, *lines]))


class Run:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._resources = ExitStack()
        self._reported: set[str] = set()
        self._drawn: set[str] = set()
        self._targets: Targets | None = None
        self._dag: Any = None
        self._has_started = False
        self.is_included = len(workflow.included_stack) > 1
        self.result_pattern = _NO_PATH
        logger.addFilter(lambda record: _ExplainedAboveError.__name__ not in str(record.msg))
        # An executor's job reads the Snakefile again, but neither the config nor the results.
        if workflow.is_main_process:
            with exit_on_error():
                self._source = StudySource.of(workflow, config, self.is_included)
                self.plan = Plan(self._source.load())
            self.result_pattern = ResultPaths(self.plan.study).pattern
            engine.default_cores(workflow)
            if not self.is_included:
                engine.quieten(workflow)

    @property
    def targets(self) -> Targets:
        """Snakemake sets its other options only after it has read the Snakefile, so ask late."""
        workflow = self._workflow
        if self._targets is None or self._dag is not workflow.dag:
            # For --report-after-run, Snakemake builds a second graph.
            is_second, self._dag = self._targets is not None, workflow.dag
            only_looks = is_second or workflow.execution_settings is None
            with exit_on_error():
                self._source.check(workflow)
                if is_second:
                    self.plan = Plan(self.plan.study)
                else:
                    self.plan = plan_as_asked(self.plan, workflow)
                if not only_looks:
                    engine.prepare_execution(workflow, self.is_included)
                    engine.add_handlers(workflow, self.start, self.finish)
            self._targets = Targets(workflow, self.plan, self._receipt, only_looks)
            if workflow.scheduler and not only_looks:
                # We are first asked after a checkpoint, too late for `start`.
                self.plan.keep_only(())
        return self._targets

    def _receipt(self, job: Job) -> str:
        return receipt(job[0]).format(run=self.plan.run.name, job=job[1])

    def receipts(self, rule: str, jobs: Iterable[str]) -> list[str]:
        return [self._receipt((rule, job)) for job in jobs]

    def urgency(self, wildcards: Any) -> int:
        """Jobs go in the cluster's order, so that a sweep is drawn while the next is computed."""
        return self._urgencies[wildcards.job] if self._workflow.is_main_process else 0

    @cached_property
    def _urgencies(self) -> dict[str, int]:
        # The plan's names of jobs, in the order of their tiles, and all other jobs before those.
        tiles = {job: rank for rank, job in enumerate(reversed(self.plan.jobs), start=1)}
        return dict.fromkeys(self.plan.needs, len(tiles) + 1) | tiles

    def minutes(self, wildcards: Any, attempt: int) -> int:
        """The time to ask of a queue for a `tile` job. Estimates are rough, hence the margin."""
        if not self._workflow.is_main_process:
            return 1
        seconds = sum(tile.seconds for tile in self.plan.jobs[wildcards.job])
        return attempt * (10 + math.ceil(4 * seconds / 60))

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        if not self._workflow.is_main_process:
            return 1
        memory = max(tile.memory for tile in self.plan.jobs[wildcards.job])
        return attempt * (1000 + math.ceil(1.5 * memory / 1e6))

    def start(self) -> None:
        outputs = (Path(file) for job in self._workflow.dag.needrun_jobs() for file in job.output)
        ours = [path for path in outputs if path.parent.parent == self.plan.run.receipts]
        self.plan.keep_only({(path.parent.name, path.name) for path in ours})
        if not ours or self._workflow.touch:
            HOST.close()
            return
        self._has_started = True
        # Or each run would leave a record of each of its jobs.
        self._resources.callback(engine.forget, self._workflow, ours)
        # Snakemake calls neither of its closing handlers after some errors.
        atexit.register(self._resources.close)
        # Python's last collection of garbage would take most of a second.
        atexit.register(gc.freeze)
        plan, workflow = self.plan, self._workflow
        with exit_on_error():
            self._resources.enter_context(plan.run.claimed())
            plan.leave_large_parcels()
            clear_drafts(plan)
            mend_released_stores(plan)
            self._resources.callback(clear_drafts, plan)
            self._progress = routes.progress_of(plan, workflow.non_local_exec, logger.info)
            self._resources.enter_context(self._progress.ticking())
            self._dispatcher = Dispatcher(plan.run.path, self._progress)
            self._resources.enter_context(self._dispatcher.stopping_on_signals())
            self._route = self._resources.enter_context(ExitStack())
            if workflow.non_local_exec:
                workflow.execution_settings.latency_wait = int(self._patience)
                engine.prepare_queued_jobs(workflow, self.is_included)
                self._route.enter_context(routes.through_executor(plan, workflow, self._progress))
                HOST.close()
                return
            # It protects queues. Here its timer would only hold up the exit, by a second.
            workflow.scheduler.job_rate_limiter = None
            if plan.tiles or plan.has_slow_analysis or (plan.figures and self._is_local):
                route = routes.through_dask(
                    plan, usable_cores(workflow.cores), self._dispatcher, logger.info
                )
                self._route.enter_context(route)
            else:
                HOST.close()

    def compute(self, wildcards: Any) -> None:
        with self._job():
            if self._workflow.is_main_process:
                if self._workflow.non_local_exec:
                    raise SaddlesweepError("tiles must not be local rules under an executor")
                self._dispatcher.wait_for(self.plan.jobs[wildcards.job])
            else:
                compute_frozen(wildcards.job, RECEIPTS / wildcards.run)

    def collect(self, job: str) -> None:
        with self._job(), self._progress.stage(f"writing {self.plan.stores[job].label}"):
            self.plan.stores[job].collect(patience=self._patience)
            return_freed_memory()

    def analyse(self, job: str) -> None:
        with self._job(), self._stage(self.plan.analyses[job].analysis) as label:
            theory = self.plan.theories[job]
            self.plan.analyses[job].analyse(
                theory, *self._helpers(label, wanted=bool(theory and theory.is_slow()))
            )

    def draw(self, job: str) -> None:
        with self._job(), self._stage(self.plan.figures[job].figures) as label:
            # Batch workers may have gone back to their queue, and be long in coming again.
            run_each, workers = self._helpers(label, wanted=self._is_local)
            sweeps_left = len(self.plan.figures) - len(self._drawn)
            shares = min(math.ceil(workers / sweeps_left), routes.MAX_SHARES)
            self.plan.figures[job].draw(run_each, shares)
            self._drawn.add(job)

    def export(self, job: str) -> None:
        with self._job(), self._stage(self.plan.exports[job].exports):
            self.plan.exports[job].export()

    def conclude(self) -> None:
        """Write the report. Fails the run, now that all else is done, if a point has failed."""
        with self._job(), self._progress.stage("the report"):
            failed = failures(self.plan.run.path)
            with ThreadPoolExecutor(1) as beside:
                written = beside.submit(self.plan.report.write, failed)
                self._route.close()
                written.result()
            _raise_for(failed)

    def deliver(self, job: str) -> None:
        """A store with failed points is written, but no rule of the user's gets to read it."""
        with self._job():
            result = self.targets.delivery(job)
            if any(has_gaps(store.path) for store in self.targets.stores_behind(result)):
                _raise_for(failures(self.plan.run.path))
            self.targets.require(result)

    def finish(self, success: bool) -> None:
        if not self._has_started:
            return
        if success:
            prune_theory_tiles(self.plan)
            for number, stores in enumerate(self.plan.stores_by_sweep):
                if self.plan.writes_report or self.plan.sweep_job(number) in self.plan.figures:
                    set_aside_dropped_stores(stores)
        self._resources.close()
        if success:
            logger.info(
                f"Done. Open {self.plan.report.path}" if self.plan.writes_report else "Done."
            )
        else:
            logger.error("Finished tiles are kept: the same command computes only the rest.")

    @property
    def _is_local(self) -> bool:
        return self.plan.study.site.kind == "local"

    @property
    def _patience(self) -> float:
        """How long a file from a worker may take to become visible here."""
        if self._is_local and not self._workflow.non_local_exec:
            return 0
        return max(self._workflow.execution_settings.latency_wait, NETWORK_DISK_SECONDS)

    def _helpers(self, label: str, wanted: bool) -> tuple[Callable[..., Any], int]:
        """A `map`, and the number of workers behind it."""
        workers = self._dispatcher.cpu_workers
        return (partial(self._dispatcher.map, label), workers) if wanted and workers else (map, 1)

    @contextmanager
    def _stage(self, products: Products) -> Iterator[str]:
        """Name the work on a sweep's folder, in the terminal and on the dashboard."""
        label = f"{products.folder.parent.name}.{products.folder.name}"
        with self._progress.stage(label):
            yield label

    @contextmanager
    def _job(self) -> Iterator[None]:
        """Print each cause once, without the trace that Snakemake would add."""
        try:
            yield
        except (SaddlesweepError, OSError) as error:
            if (message := explain(error)) not in self._reported:
                self._reported.add(message)
                print(message, file=sys.stderr)
            raise _ExplainedAboveError from None
