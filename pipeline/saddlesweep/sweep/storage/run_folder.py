"""What a run keeps on disk while it lives, and the clearing up after one that was killed."""

import json
import math
import os
import shutil
import socket
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from saddlesweep import atomic
from saddlesweep.datasets.stores import read_json
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster import slurm
from saddlesweep.sweep.storage.heartbeat import ENDED, beating, last_beat

# In the working directory, where an executor's jobs find it without the config.
RECEIPTS = Path(".snakemake", "saddlesweep")
_RUNS, _STATE, _HEARTBEAT = ".run", "state.json", "heartbeat"
# A run on another node is dead when its last beat is this old.
_SILENT_SECONDS = 60
# Clocks may disagree, so an old beat is still watched for this long.
_WATCH_SECONDS = 5


class RunFolder:
    def __init__(self, results: Path, name: str | None = None) -> None:
        self.results = results
        self.name = name or uuid.uuid4().hex
        self.path = results / _RUNS / self.name
        self.receipts = RECEIPTS / self.name
        self.temporary = Path(tempfile.gettempdir(), f"saddlesweep-{self.name}")
        self._state: dict[str, Any] = {}

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only run that writes to the results.

        A run first shows itself and then looks for others, so of two at least one sees the other.
        """
        try:
            self.update(
                host=socket.gethostname(),
                machine=_this_machine(),
                pid=os.getpid(),
                born=psutil.Process().create_time(),
                started=time.ctime(),
            )
            with beating(self.path / _HEARTBEAT):
                others = [run for run in _runs(self.results) if run.name != self.name]
                for other in others:
                    if other.is_alive(wait=True):
                        raise SaddlesweepError(
                            f"another run is writing to {self.results}: {other.describe()}"
                        )
                for dead in others:
                    dead.remove()
                self.receipts.mkdir(mode=0o700, parents=True)
                yield
        finally:
            self.remove()

    def update(self, **state: Any) -> None:
        self._state |= state
        with atomic.replacing(self.path / _STATE) as draft:
            draft.write_text(json.dumps(self._state))

    def state(self) -> dict[str, Any]:
        return read_json(self.path / _STATE)

    def describe(self) -> str:
        state = dict.fromkeys(["started", "pid", "host"], "?") | self.state()
        return "since {started}, as process {pid} on {host}".format_map(state)

    def is_alive(self, wait: bool) -> bool:
        """With `wait`, a run that has only just fallen silent is watched until that is clear."""
        heartbeat = self.path / _HEARTBEAT
        first = last_beat(heartbeat)
        if first == ENDED:
            return False
        if (is_running := _is_running_here(self.state())) is not None:
            return is_running

        left = min(_SILENT_SECONDS - _age(first), _SILENT_SECONDS)
        if left > 0 and not wait:
            return True
        began, is_announced = time.monotonic(), False
        while (waited := time.monotonic() - began) < max(left, _WATCH_SECONDS):
            time.sleep(0.1)
            if not self.path.exists():
                return False
            if (beat := last_beat(heartbeat)) != first:
                return beat not in (ENDED, None)
            if waited > _WATCH_SECONDS and not is_announced:
                is_announced = True
                print(
                    f"The run {self.describe()} is silent. Unless it answers within "
                    f"{left - waited:.0f} s, this one takes over.",
                    file=sys.stderr,
                )
        return False

    def remove(self) -> None:
        slurm.cancel_named(str(self.state().get("slurm_jobs", "")))
        slurm.cancel_recorded(self.path / ".private")
        for folder in (self.receipts, self.temporary, self.path):
            shutil.rmtree(folder, ignore_errors=True)


def describe_runs(results: Path) -> str:
    """Whether a run is going, and how far it is."""
    runs = _runs(results)
    for run in runs:
        if run.is_alive(wait=False):
            news = filter(None, map(run.state().get, ["dashboard", "progress"]))
            return "\n".join([f"Running {run.describe()}.", *map(str, news)])
    if any(run.path.exists() for run in runs):
        return "The last run was killed; the same command resumes it."
    return "No run is going."


def _runs(results: Path) -> list[RunFolder]:
    return [RunFolder(results, path.name) for path in results.glob(f"{_RUNS}/{'[0-9a-f]' * 32}")]


def _age(beat: str | None) -> float:
    try:
        return time.time() - float(beat or "")
    except ValueError:
        return math.inf


def _this_machine() -> str:
    """Where process numbers mean the same. Containers may share a host name and still differ."""
    parts = [socket.gethostname()]
    with suppress(OSError):  # only Linux has these
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
        parts.append(os.readlink("/proc/self/ns/pid"))
    return " ".join(parts)


def _is_running_here(state: dict[str, Any]) -> bool | None:
    """None if this machine cannot tell."""
    if state.get("machine") != _this_machine():
        return None
    try:
        os.kill(state["pid"], 0)
        process = psutil.Process(state["pid"])
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        # Otherwise the number is another process's by now, or the clock was set.
        return True if abs(process.create_time() - state["born"]) < 1 else None
    except ProcessLookupError:
        return False
    except (PermissionError, psutil.Error):
        return None
