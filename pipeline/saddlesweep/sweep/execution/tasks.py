"""What a Dask task is: a function and its argument, both read from the run's folder.

So the scheduler holds a few bytes for a task, and never unpacks a model or imports its libraries.
And a worker reads a function once, however large it is and however many tasks share it.
"""

import hashlib
import pickle
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle

from saddlesweep.errors import SaddlesweepError

# A worker can die through no fault of the task's: a cancelled job, a broken node.
LIVES = 3
# Tasks come in order, so a worker needs few functions at a time.
_KEPT_OPEN = 4


class TileFailedError(Exception):
    """The tile raised as a whole, or the process that ran it died."""

    def __init__(self, cause: str, died: bool = False) -> None:
        super().__init__(cause, died)
        self.cause, self.died = cause, died


def death() -> TileFailedError:
    cause = "its worker died each time, most likely for lack of memory or of walltime"
    return TileFailedError(cause, died=True)


@dataclass(frozen=True, slots=True)
class Shelved:
    """Where a pickled object lies."""

    file: str
    start: int
    size: int
    checksum: bytes

    @property
    def name(self) -> str:
        return f"{Path(self.file).stem}-{self.start}"

    def load(self) -> Any:
        try:
            with open(self.file, "rb") as file:
                file.seek(self.start)
                content = file.read(self.size)
        except FileNotFoundError:
            raise SaddlesweepError(
                f"a worker cannot see {Path(self.file).parent}: "
                "the results must be on a shared disk"
            ) from None
        if hashlib.sha256(content).digest() != self.checksum:
            raise SaddlesweepError(f"{self.file} has changed since the run wrote it")
        return pickle.loads(content)


def shelve(folder: Path, objects: Iterable[Any]) -> list[Shelved]:
    """Put objects in one new file."""
    name, places = str(folder / f"{uuid.uuid4().hex}.tasks"), []
    with open(name, "wb") as file:
        for content in map(cloudpickle.dumps, objects):
            checksum = hashlib.sha256(content).digest()
            places.append(Shelved(name, file.tell(), len(content), checksum))
            file.write(content)
    return places


def run_task(function: Shelved, argument: Shelved, lives: int, topic: str | None) -> Any:
    """On a worker. With a `topic` the result is announced there, which spares fetching it.

    Dask starts a task again whenever its worker dies or retires, so a file counts the starts.
    """
    from distributed import get_worker

    starts = Path(argument.file).with_name(f"{argument.name}.starts")
    try:
        # Where the folder is out of sight, `load` says so.
        if starts.parent.exists():
            with starts.open("ab") as file:
                if file.tell() >= lives:
                    raise death()
                file.write(b".")
        result = _opened(function)(argument.load())
    finally:
        starts.unlink(missing_ok=True)
    if topic:
        get_worker().log_event(topic, [argument.name, result])
    return result


@lru_cache(_KEPT_OPEN)
def _opened(function: Shelved) -> Callable[[Any], Any]:
    return function.load()
