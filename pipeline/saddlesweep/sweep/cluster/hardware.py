"""What a tile computes on."""

import ctypes
import gc
import importlib.util
import math
import os
import platform
import resource
import socket
import subprocess
import sys
from functools import cache

from saddlesweep.errors import SaddlesweepError
from saddlesweep.numerics.environment import GPU_WORKER

ONE_BLAS_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# The environment of a process that is to use one core.
ONE_CORE = ONE_BLAS_THREAD | {"PJRT_NPROC": "1"}
# That of one that is to use a GPU. PJRT_NPROC would also leave XLA one thread in which to compile
# the many kernels that it tries out on the card.
ONE_GPU = ONE_BLAS_THREAD | {GPU_WORKER: "1"}

# For each queue, the variable that is set in its jobs, and those that count a job's cores here.
_ALLOCATIONS = {
    "SLURM_JOB_ID": ["SLURM_CPUS_ON_NODE"],
    "PBS_JOBID": ["NCPUS", "PBS_NUM_PPN"],
    "LSB_JOBID": ["LSB_DJOB_NUMPROC"],
    "SGE_TASK_ID": ["NSLOTS"],
}
_FILES_AT_REST, _FILES_A_LOCAL_WORKER, _FILES_A_REMOTE_WORKER = 64, 12, 3


def usable_cores(asked: int) -> int:
    """Snakemake's `--cores all` is every core that we can see. We may be entitled to fewer."""
    from dask.system import cpu_count
    from snakemake.utils import available_cpu_count

    if asked != available_cpu_count():
        return asked
    names = [name for job, names in _ALLOCATIONS.items() if job in os.environ for name in names]
    allocated = [int(count) for name in names if (count := os.environ.get(name, "")).isdecimal()]
    # Dask's count knows a container's quota.
    return max(min(asked, cpu_count(), *allocated), 1)


def raise_descriptor_limit(local: int, remote: int = 0) -> None:
    """Allow enough open files for these numbers of workers: the usual soft limit is 1,024.

    `remote` is only a bound, so it is never refused: see `most_remote_workers`.
    """
    needed = _FILES_AT_REST + _FILES_A_LOCAL_WORKER * local
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and needed > hard:
        raise SaddlesweepError(
            f"{local} workers need about {needed} open files, and {socket.gethostname()} "
            f"allows {hard} (`ulimit -Hn`). Use fewer cores, or have that limit raised."
        )
    # The margin is for the dashboard's visitors, and for workers that overlap their successors.
    wanted = 4 * (needed + _FILES_A_REMOTE_WORKER * remote)
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def most_remote_workers() -> float:
    """That a scheduler in this process has the open files for."""
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return math.inf
    return (soft - _FILES_AT_REST) // _FILES_A_REMOTE_WORKER


def collect_garbage_rarely() -> None:
    """For our own processes: at Python's threshold, collecting takes a tenth of a small run."""
    gc.set_threshold(20_000)


@cache
def count_gpus() -> int:
    """The GPUs that JAX can use here. Asked in another process, which then lets go of them."""
    if importlib.util.find_spec("jax_plugins") is None:
        return 0
    script = "import jax; print(len(jax.devices('gpu')))"
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    answer = subprocess.run(
        [sys.executable, "-P", "-c", script], capture_output=True, env=environment
    )
    return int(answer.stdout.split()[-1]) if answer.returncode == 0 else 0


def return_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, so the next job's would come on top."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
