"""Starting and ending the host. It imports little, so that it can come first in a run."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress


class Host:
    """The process of a cluster of our own: see host.py."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start_early(self) -> None:
        """The workers' imports take longer than a run's plan, so they begin on another core."""
        if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
            self.start()

    def close(self) -> None:
        if process := self._process:
            assert process.stdin
            self._process = None
            # It may be importing, or a fork of this process may keep its input open.
            process.terminate()
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.wait()

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process is None:
            # -P: a user's random.py in the working directory must not stand in for the library's.
            command = [sys.executable, "-P", "-m", "saddlesweep.sweep.cluster.host"]
            # The host kills its workers, and Python then frees their semaphores, with a warning.
            environment = os.environ | {"PYTHONWARNINGS": "ignore:resource_tracker"}
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
            atexit.register(self.close)
        return self._process


# That of this process's run.
HOST = Host()
