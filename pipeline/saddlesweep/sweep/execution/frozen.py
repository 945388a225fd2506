"""Jobs under a Snakemake executor: each reads its tiles from a file, not the config."""

import os
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

import cloudpickle

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster.hardware import ONE_CORE, ONE_GPU
from saddlesweep.sweep.execution.isolation import attempt, compute_around_failures
from saddlesweep.sweep.execution.tasks import death
from saddlesweep.sweep.storage.tiles import Tile


def freeze(jobs: Mapping[str, list[Tile]], folder: Path) -> None:
    for name, tiles in jobs.items():
        (folder / f"{name}.pickle").write_bytes(cloudpickle.dumps(tiles))


def compute_frozen(job: str, folder: Path) -> None:
    """Compute a job's tiles in a child process, which may die."""
    path = folder / f"{job}.pickle"
    if not path.exists():
        raise SaddlesweepError("the run of this job has ended")
    os.environ.update(ONE_GPU if job.endswith("-gpu") else ONE_CORE)
    child = _Child()
    try:
        # A job that is tried again goes on where it stopped.
        for tile in cloudpickle.loads(path.read_bytes())[len(seconds_spent(job, folder)) :]:
            seconds = compute_around_failures(tile, child.attempt)
            with (folder / f"{job}.done").open("a") as file:
                print(seconds, file=file)
    finally:
        child.pool.shutdown()


def seconds_spent(job: str, folder: Path) -> list[float]:
    """On each of the job's tiles that is done."""
    path = folder / f"{job}.done"
    return [float(line) for line in path.read_text().split()] if path.exists() else []


class _Child:
    def __init__(self) -> None:
        self.pool = ProcessPoolExecutor(1, get_context("spawn"))

    def attempt(self, tile: Tile) -> float:
        try:
            return self.pool.submit(_attempt_pickled, cloudpickle.dumps(tile)).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1, get_context("spawn"))
            raise death() from None


def _attempt_pickled(tile: bytes) -> float:
    return attempt(cloudpickle.loads(tile))
