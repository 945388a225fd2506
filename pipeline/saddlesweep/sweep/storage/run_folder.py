"""What a run keeps on disk while it lives, and the clearing up after one that was killed."""

import json
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from saddlesweep import atomic
from saddlesweep.datasets.stores import read_json
from saddlesweep.errors import SaddlesweepError

# In the working directory, where an executor's jobs find it without the config.
RECEIPTS = Path(".snakemake", "saddlesweep")
_RUNS, _LOCK, _STATE = ".run", ".lock", "state.json"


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
        """Hold the results' lock. The system lets go of it when its holder dies."""
        self.results.mkdir(parents=True, exist_ok=True)
        try:
            # `saddlesweep status` may hold it for a moment.
            lock = FileLock(self.results / _LOCK).acquire(timeout=1)
        except Timeout:
            raise SaddlesweepError(f"another run is writing to {self.results}") from None
        with lock:
            for dead in _runs(self.results):
                dead.remove()
            try:
                self.path.mkdir(parents=True)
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

    def remove(self) -> None:
        # By their unique name: a job's number could by now be another's, on another cluster.
        if name := self.state().get("slurm_jobs"):
            with suppress(FileNotFoundError):
                subprocess.run(["scancel", "--quiet", f"--name={name}"], check=False)
        for folder in (self.receipts, self.temporary, self.path):
            shutil.rmtree(folder, ignore_errors=True)


def latest_run(results: Path) -> tuple[dict[str, Any], bool] | None:
    """The state of a run that has not cleared up, and whether it is alive."""
    for run in _runs(results):
        try:
            with FileLock(results / _LOCK, timeout=0):
                return run.state(), False
        except Timeout:
            return run.state(), True
    return None


def _runs(results: Path) -> list[RunFolder]:
    return [RunFolder(results, path.name) for path in results.glob(f"{_RUNS}/{'[0-9a-f]' * 32}")]
