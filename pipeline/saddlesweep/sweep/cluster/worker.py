"""Workers: one a core, or one a GPU. As a program, those of one batch job."""

import argparse
import asyncio
import logging
import os
from pathlib import Path
from typing import Any

import dask
import numpy as np
from distributed import Nanny

from saddlesweep.numerics.environment import WORKER_BYTES
from saddlesweep.sweep.cluster import forking
from saddlesweep.sweep.cluster.credentials import credentials
from saddlesweep.sweep.cluster.hardware import (
    ONE_CORE,
    ONE_GPU,
    collect_garbage_rarely,
    raise_descriptor_limit,
)
from saddlesweep.sweep.cluster.site import LOOPBACK
from saddlesweep.sweep.surroundings import shield_from_surroundings

DASK_CONFIG = {
    "distributed.worker.multiprocessing-method": forking.start_method(),
    # Dask's value hands each NumPy temporary back to the system, at a page fault a page.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # A long LAPACK call holds the GIL, and must not be taken for a dead worker.
    "distributed.scheduler.worker-ttl": "30 minutes",
    "distributed.admin.tick.limit": "1 day",
    # At Dask's own rates, watching the workers takes 6% of their cores.
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.worker.profile.interval": "100ms",
    "distributed.worker.profile.cycle": "5s",
    "distributed.worker.memory.monitor-interval": "250ms",
    # Dask would also blame the tasks that a dead worker had not begun. Ours count their own starts.
    "distributed.scheduler.allowed-failures": 10**9,
    # A worker that holds no second tile is free for a figure, and keeps none from an idle worker.
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.scheduler.work-stealing-interval": "100ms",
    # A user's own Dask settings may name a disk of other nodes, or give up while our jobs wait.
    "temporary-directory": None,
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.no-workers-timeout": None,
    # Results go to files, so there is nothing to spill. A worker past its limit is restarted.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
}


def dask_setup(worker: Any) -> None:
    """Dask calls this in each worker that preloads this module."""
    collect_garbage_rarely()
    # Or forked workers would all draw the same numbers from NumPy's global generator.
    np.random.seed()
    if limit := worker.memory_manager.memory_limit:
        os.environ[WORKER_BYTES] = str(limit)


def nannies(
    address: str, private: Path, name: str, cpus: int, gpus: int, **options: Any
) -> list[Nanny]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = visible.split(",") if visible else [str(index) for index in range(gpus)]
    kinds = [("cpu", ONE_CORE | {"JAX_PLATFORMS": "cpu"})] * cpus
    kinds += [("gpu", ONE_GPU | {"CUDA_VISIBLE_DEVICES": card}) for card in cards[:gpus]]
    return [
        Nanny(
            address,
            name=f"{name}-{index}",
            nthreads=1,
            preload=["saddlesweep.sweep.cluster.worker"],
            resources={pool: 1},
            # A forked worker would have the environment that its server began with.
            env=os.environ | environment,
            security=credentials(private),
            protocol="tls",
            # HTTP servers listen on every interface unless they have an address of their own.
            dashboard_address=f"{LOOPBACK}:0",
            **options,
        )
        for index, (pool, environment) in enumerate(kinds)
    ]


async def _serve_job(job: argparse.Namespace) -> None:
    dask.config.set(DASK_CONFIG)
    shield_from_surroundings()
    raise_descriptor_limit(job.cpus + job.gpus)
    forking.prepare_workers(to_draw=False)
    workers = nannies(
        job.scheduler,
        job.private,
        job.name,
        cpus=job.cpus,
        gpus=job.gpus,
        interface=job.interface,
        memory_limit=job.memory_limit,
        death_timeout=job.death_timeout,
        local_directory=job.local_directory,
        lifetime=job.lifetime,
        silence_logs=logging.WARNING,
    )
    await asyncio.gather(*workers)
    await asyncio.gather(*(worker.finished() for worker in workers))


if __name__ == "__main__":
    # dask-jobqueue writes the first seven arguments, and `queue.py` the others.
    parser = argparse.ArgumentParser()
    parser.add_argument("scheduler")
    for flag in ("--name", "--memory-limit", "--death-timeout", "--local-directory", "--interface"):
        parser.add_argument(flag)
    for flag in ("--nthreads", "--cpus", "--gpus", "--lifetime"):
        parser.add_argument(flag, type=int)
    parser.add_argument("--private", type=Path)
    arguments = parser.parse_args()
    # The folder is gone if the job waited in the queue until after its run.
    if arguments.private.exists():
        asyncio.run(_serve_job(arguments))
