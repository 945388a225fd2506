"""Keeps a Dask cluster supplied with tiles, however few jobs Snakemake runs at a time."""

import threading
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.isolation import attempt, compute_around_failures, death
from saddlesweep.sweep.tiles import Tile


class Dispatcher:
    def __init__(self, marks: Path) -> None:
        self._marks = marks
        self._futures: dict[Path, Future[None]] = {}
        self._stopped: Future[None] = Future()
        self._lock = threading.RLock()  # reentrant, because a signal handler stops us too

    def start(
        self,
        client: Any,
        tiles: Iterable[Tile],
        workers: Mapping[str | None, int],
        on_done: Callable[[Tile, float], None],
    ) -> None:
        """`workers` has the most that each pool can have. The pool None stands for any worker."""
        self._client, self._on_done = client, on_done
        # Twice the workers: each has its next tile at hand.
        threads = {pool: ThreadPoolExecutor(2 * count) for pool, count in workers.items() if count}
        for tile in tiles:
            pool = (
                None if None in threads else "gpu" if tile.wants_gpu and "gpu" in threads else "cpu"
            )
            self._futures[tile.path] = threads[pool].submit(self._compute, tile, pool)

    @property
    def is_sound(self) -> bool:
        return not self._stopped.done()

    def wait_for(self, tiles: Iterable[Tile]) -> None:
        for tile in tiles:
            self._result(self._futures[tile.path])

    def stop(self, cause: str | BaseException) -> None:
        """Fail all that waits. The first cause stands."""
        with self._lock:
            if not self._stopped.done():
                error = SaddlesweepError(cause) if isinstance(cause, str) else cause
                self._stopped.set_exception(error)

    def _result(self, future: Future) -> Any:
        wait([future, self._stopped], return_when=FIRST_COMPLETED)
        return (self._stopped if self._stopped.done() else future).result()

    def _compute(self, tile: Tile, pool: str | None) -> None:
        try:
            self._on_done(tile, compute_around_failures(tile, partial(self._attempt, pool)))
        except BaseException as error:
            self.stop(error)
            raise

    def _attempt(self, pool: str | None, tile: Tile) -> float:
        from distributed import KilledWorker

        while not self._stopped.done():
            mark = self._marks / uuid.uuid4().hex
            # The dashboard groups tasks by what stands before the first hyphen.
            key = f"{tile.label.replace('-', '_')}-{mark.name}"
            task = self._client.submit(attempt, tile, mark, key=key, resources=pool and {pool: 1})
            ready: Future[None] = Future()
            task.add_done_callback(lambda _, ready=ready: ready.set_result(None))
            self._result(ready)
            try:
                return task.result()
            except KilledWorker:
                # Dask blames every task that the worker held, also those that had not begun.
                if mark.exists():
                    raise death() from None
            except CancelledError:
                raise SaddlesweepError("the Dask cluster has stopped") from None
            finally:
                mark.unlink(missing_ok=True)
        return self._result(self._stopped)
