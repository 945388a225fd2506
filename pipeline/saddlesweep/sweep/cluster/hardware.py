"""What a tile computes on."""

import gc
import importlib.util
import os
import subprocess
import sys
from functools import cache

from saddlesweep.numerics.environment import GPU_WORKER

ONE_BLAS_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# The environment of a process that is to use one core.
ONE_CORE = ONE_BLAS_THREAD | {"PJRT_NPROC": "1"}
# That of one that is to use a GPU. PJRT_NPROC would also leave XLA one thread in which to compile
# the many kernels that it tries out on the card.
ONE_GPU = ONE_BLAS_THREAD | {GPU_WORKER: "1"}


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
