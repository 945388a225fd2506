"""The process that holds a run's Dask cluster.

It prints the cluster's addresses as one line of JSON, and exits when its standard input closes. So
it cannot outlive the run, however that ends.
"""

import contextlib
import json
import logging
import os
import shutil
import sys
import warnings
from pathlib import Path

import dask
from distributed import Nanny, Scheduler, SpecCluster

from saddlesweep.sweep.cluster import credentials

LOOPBACK = "127.0.0.1"
_WORKER_ENVIRONMENT = {
    # One core a worker. Dask itself sees to BLAS.
    "PJRT_NPROC": "1",
    # Workers share a GPU, so none may take most of its memory in advance.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}


def serve(private: Path, workers: int, dashboard_port: int) -> None:
    os.environ.update(_WORKER_ENVIRONMENT)
    warnings.filterwarnings("ignore", r"Port \d+ is already in use")
    dask.config.set(
        {
            "temporary-directory": str(private),
            # Dask's value hands each NumPy temporary back to the system, at a page fault a page.
            "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
            # A long LAPACK call holds the GIL, and would be taken for a dead worker.
            "distributed.scheduler.worker-ttl": None,
            "distributed.admin.tick.limit": "1d",
        }
    )
    common = {"host": LOOPBACK, "protocol": "tls://", "security": credentials(private)}
    # HTTP servers listen on every interface unless they have an address of their own.
    scheduler = common | {"port": 0, "dashboard_address": f"{LOOPBACK}:{dashboard_port}"}
    worker = common | {
        "nthreads": 1,
        "dashboard_address": f"{LOOPBACK}:0",
        # Results go to files, so there is nothing that Dask could spill.
        "memory_limit": 0,
        "silence_logs": logging.ERROR,
    }
    with SpecCluster(
        scheduler={"cls": Scheduler, "options": scheduler | {"dashboard": True}},
        workers={number: {"cls": Nanny, "options": worker} for number in range(workers)},
        security=common["security"],
        silence_logs=logging.ERROR,
    ) as cluster:
        addresses = {"scheduler": cluster.scheduler_address, "dashboard": cluster.dashboard_link}
        print(json.dumps(addresses), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    try:
        with contextlib.suppress(KeyboardInterrupt):
            serve(folder, workers=int(sys.argv[2]), dashboard_port=int(sys.argv[3]))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
