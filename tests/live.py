"""A run in the background, to be disturbed, and the study that it runs."""

import os
import signal
import subprocess
import time
import uuid
from contextlib import suppress
from functools import cache

import psutil

from saddlesweep import linear_gan
from support import SADDLESWEEP, assert_same

STUDY = """\
tile_seconds: 0.2
cluster: {dashboard_port: 0}
sweeps:
  night:
    model: linear_gan
    grid: {alpha: [2, 10], r: 0.5, q_max: 1}
    exact: {d: 1e6, trials: 80}
"""
_GRID = {"alpha": [2, 10], "r": 0.5, "q_max": 1}


@cache
def _undisturbed():
    return linear_gan.theory(**_GRID), linear_gan.exact(**_GRID, d=10**6, trials=80)


def assert_undisturbed(folder):
    """The numbers are right, and no run has left anything behind."""
    for name, expected in zip(["theory", "exact"], _undisturbed(), strict=True):
        assert_same(folder / f"results/night/{name}.zarr", expected)
    assert not list(folder.glob("results/.run/*"))
    assert not list(folder.rglob("*.partial"))


def tiles(folder):
    return {
        path: path.stat().st_mtime_ns for path in folder.glob("results/*/.tiles/exact-*/*.tile")
    }


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


class LiveRun:
    """`saddlesweep run`. Its processes are told from all others by a variable that they inherit."""

    def __init__(self, folder, *arguments, command=(*SADDLESWEEP, "run")):
        self.folder, self._tag = folder, uuid.uuid4().hex
        self._log = folder / f"{self._tag}.log"
        # Where the tests are a background job, the run would inherit an ignored Ctrl-C.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *arguments],
                cwd=folder,
                env=os.environ | {"TEST_RUN": self._tag},
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.output)
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()

    @property
    def output(self):
        return self._log.read_text()

    def processes(self, word=""):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("TEST_RUN") == self._tag
                if ours and word in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def workers(self):
        """They are forked from a server, and have its command line."""
        forked = self.processes("forkserver")
        return [p for p in forked if p.parent() in forked] or self.processes("spawn_main")

    def until(self, condition, seconds=180):
        """Wait for `condition`, which must come about while the run lasts."""

        def check():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, "the run ended first"
            return result

        return until(check, seconds)

    def until_tiles(self, count):
        self.until(lambda: len(tiles(self.folder)) >= count)

    def end(self, seconds=300):
        """The exit status, once every process of the run is gone."""
        status = self.process.wait(seconds)
        until(lambda: not self.processes(), 60)
        return status
