"""The two ways in which a run's tiles get computed: a Dask cluster, or Snakemake's executor."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from saddlesweep import atomic
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster.connection import Order, connect, performance_report
from saddlesweep.sweep.cluster.hardware import count_gpus
from saddlesweep.sweep.config.study import LOGS
from saddlesweep.sweep.execution.dispatch import Dispatcher
from saddlesweep.sweep.execution.frozen import freeze, seconds_spent
from saddlesweep.sweep.execution.progress import Progress
from saddlesweep.sweep.plan import Plan

Show = Callable[[str], None]
_POLL_SECONDS = 5
# Workers that share the figures of one sweep, of which there are a handful.
MAX_SHARES = 4
# Dask's performance report takes a second to make, and says little about a shorter run.
REPORTED_SECONDS = 60


def progress_of(plan: Plan, queued: bool, show: Show) -> Progress:
    """Its lines also go to the run's folder, for `saddlesweep status`."""

    def both(line: str) -> None:
        show(line)
        plan.run.update(progress=line)

    # An executor's jobs may each hold a tile that two stores need.
    return Progress(itertools.chain(*plan.jobs.values()) if queued else plan.tiles.values(), both)


@contextmanager
def through_dask(plan: Plan, cores: int, dispatcher: Dispatcher, show: Show) -> Iterator[None]:
    site, run, tiles = plan.study.site, plan.run, list(plan.tiles.values())
    workers = _workers(plan, cores)
    name = f"saddlesweep-{run.name[:12]}"
    if site.kind == "slurm":
        run.update(slurm_jobs=name)
    private = run.temporary if site.kind == "local" else run.path / ".private"
    order = Order(site, name, private, workers.get("cpu", 0), workers.get("gpu", 0))

    began = time.time()
    with connect(order, on_failure=dispatcher.stop) as (client, dashboard), ExitStack() as stack:
        show(dashboard)
        run.update(dashboard=dashboard)
        stack.callback(dispatcher.stop, "the run has ended")
        dispatcher.start(client, tiles, workers)
        yield

        if dispatcher.is_sound and time.time() - began > REPORTED_SECONDS:
            path = plan.study.results / LOGS / f"dask-{time.strftime('%Y-%m-%d-%H%M%S')}.html"
            # The results are safe, and a missing page must not fail the run.
            with suppress(OSError), atomic.replacing(path) as draft:
                draft.write_text(performance_report(client, since=began), encoding="utf-8")


@contextmanager
def through_executor(plan: Plan, workflow: Any, progress: Progress) -> Iterator[None]:
    if plan.study.site.kind != "local":
        raise SaddlesweepError("use either `cluster` in the config or --executor, not both")
    freeze(plan.jobs, plan.run.receipts)
    queued = next((job for job in workflow.dag.jobs if not job.is_local), None)
    # The SLURM plugin names all its jobs after this.
    if queued and (name := getattr(workflow.scheduler.get_executor(queued), "run_uuid", None)):
        plan.run.update(slurm_jobs=name)

    stop = threading.Event()

    def follow() -> None:
        left = {job: iter(tiles) for job, tiles in plan.jobs.items()}
        seen = dict.fromkeys(left, 0)
        while not stop.wait(_POLL_SECONDS):
            for job, tiles in left.items():
                for seconds in seconds_spent(job, plan.run.receipts)[seen[job] :]:
                    seen[job] += 1
                    progress.finished(next(tiles), seconds)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        stop.set()
        follower.join()


def _workers(plan: Plan, cores: int) -> dict[str, int]:
    """The most workers that each pool will have."""
    site, tiles = plan.study.site, plan.tiles.values()
    if site.kind == "address":
        return {"cpu": 256}
    if site.kind == "local":
        for_gpu = sum(tile.wants_gpu for tile in tiles)
        gpus = min(count_gpus(), for_gpu) if for_gpu else 0
        pieces = len(tiles) - for_gpu if gpus else len(tiles)
        pieces = cores if plan.has_slow_analysis else max(pieces, MAX_SHARES * len(plan.figures))
        workers = {"gpu": gpus, "cpu": min(cores, pieces)}
        cure = "JAX finds none here. Install saddlesweep's `gpu` extra"
    else:
        workers = {name: p.jobs.max_jobs * p.workers_per_job for name, p in site.pools.items()}
        cure = "`cluster` has no `gpu` pool. Add one"
    for tile in tiles:
        if tile.request.device == "gpu" and not workers.get("gpu"):
            raise SaddlesweepError(
                f"{tile.label} asks for a GPU, but {cure}, or use `device: auto`."
            )
    return workers
