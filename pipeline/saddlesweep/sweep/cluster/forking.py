"""A machine's workers are forked from one process, which imports their libraries once for all.

That is the standard library's fork server. It runs no user's code, no JAX and no thread, which is
what makes a fork safe. A worker that died is replaced from it in a moment.
"""

import multiprocessing.forkserver
import multiprocessing.util
import os
import shutil
import sys
import tempfile
from contextlib import suppress

import psutil

from saddlesweep.sweep.cluster import fork_server
from saddlesweep.sweep.cluster.hardware import ONE_BLAS_THREAD

# The server's socket lies in the temporary folder, and a socket's path has at most 107 bytes.
_LONGEST_FOLDER = 70
FOR_TILES = ["saddlesweep.sweep.cluster.worker", "saddlesweep.sweep.execution.dispatch"]
FOR_FIGURES = [
    "dask.array",  # which xarray asks for
    "zarr",
    "saddlesweep.sweep.outputs",
    "saddlesweep.plots.every",
    "saddlesweep.plots.parts.files",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
]


def start_method() -> str:
    """macOS's own libraries do not survive a fork."""
    can_fork = sys.platform == "linux" and len(tempfile.gettempdirb()) <= _LONGEST_FOLDER
    return "forkserver" if can_fork else "spawn"


def prepare_workers(to_draw: bool) -> None:
    """Start the imports. They go on in the background."""
    # Read as a process starts. Dask would set them for each worker, which is too late here.
    os.environ.update(ONE_BLAS_THREAD)
    os.environ.setdefault("PYTHONHASHSEED", "6640")
    if start_method() == "forkserver":
        modules = [*FOR_TILES, *FOR_FIGURES] if to_draw else FOR_TILES
        os.environ[fork_server.MODULES] = " ".join(modules)
        multiprocessing.forkserver.set_forkserver_preload([fork_server.__name__])
        multiprocessing.forkserver.ensure_running()
        del os.environ[fork_server.MODULES]


def kill_workers() -> None:
    """With their server, and whatever the user's code has started in them."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            # That one frees the workers' semaphores once they are gone.
            if "resource_tracker" not in " ".join(process.cmdline()):
                process.kill()
    shutil.rmtree(multiprocessing.util.get_temp_dir(), ignore_errors=True)
