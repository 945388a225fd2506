"""Keeps a Dask cluster supplied with tiles, however few jobs Snakemake runs at a time."""

import signal
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.execution.isolation import (
    TileFailedError,
    attempt,
    compute_around_failures,
    death,
)
from saddlesweep.sweep.storage.tiles import Tile

_TRIES = 3


class Dispatcher:
    def __init__(self, marks: Path) -> None:
        self._marks = marks
        self._futures: dict[Path, Future[None]] = {}
        self._workers: Mapping[str | None, int] = {}
        self._cpu_pool: str | None = "cpu"
        self._stopped: Future[None] = Future()
        self._lock = threading.RLock()  # reentrant, because a signal handler stops us too

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """Snakemake waits for its running jobs when it is told to stop, and they wait for us."""
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        # A script's background job ignores Ctrl-C, and must go on doing so.
        handlers = {number: old for number, old in handlers.items() if old != signal.SIG_IGN}

        def stop_first(number: Any, frame: Any) -> None:
            self.stop("the run was interrupted")
            if callable(handler := handlers[number]):
                handler(number, frame)

        for number in handlers:
            signal.signal(number, stop_first)
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def start(
        self,
        client: Any,
        tiles: Iterable[Tile],
        workers: Mapping[str | None, int],
        on_done: Callable[[Tile, float], None],
    ) -> None:
        """`workers` has the most that each pool can have. The pool None stands for any worker."""
        self._client, self._workers, self._on_done = client, workers, on_done
        self._cpu_pool = None if None in workers else "cpu"
        # Twice the workers: each has its next tile at hand.
        threads = {pool: ThreadPoolExecutor(2 * count) for pool, count in workers.items() if count}
        for tile in tiles:
            pool = "gpu" if tile.wants_gpu and "gpu" in threads else self._cpu_pool
            self._futures[tile.path] = threads[pool].submit(self._compute, tile, pool)

    @property
    def is_sound(self) -> bool:
        return not self._stopped.done()

    def wait_for(self, tiles: Iterable[Tile]) -> None:
        for tile in tiles:
            self._result(self._futures[tile.path])

    @property
    def cpu_workers(self) -> int:
        """The most that there will be."""
        return self._workers.get(self._cpu_pool, 0)

    def map(self, label: str, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        """Further work for the CPU workers, ahead of the tiles. What kills them is done here."""

        def call(item: Any) -> Any:
            for _ in range(_TRIES):
                with suppress(TileFailedError):
                    return self._call(self._cpu_pool, label, function, item, priority=1)
            return function(item) if self.is_sound else self._stopped.result()

        with ThreadPoolExecutor(self.cpu_workers) as threads:
            return list(threads.map(call, items))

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
        mark = self._marks / uuid.uuid4().hex
        try:
            while True:
                try:
                    return self._call(pool, tile.label, attempt, tile, mark)
                except TileFailedError as failure:
                    # Dask blames every task that a dead worker held, also those that had not begun.
                    if mark.exists() or not failure.died:
                        raise
        finally:
            mark.unlink(missing_ok=True)

    def _call(
        self,
        pool: str | None,
        label: str,
        function: Callable[..., Any],
        *args: Any,
        priority: int = 0,
    ) -> Any:
        from distributed import KilledWorker

        if not self.is_sound:
            return self._result(self._stopped)
        # The dashboard groups tasks by what stands before the first hyphen.
        key = f"{label.replace('-', '_')}-{uuid.uuid4().hex}"
        task = self._client.submit(
            function, *args, key=key, resources={pool: 1} if pool else None, priority=priority
        )
        ready: Future[None] = Future()
        task.add_done_callback(lambda _: ready.set_result(None))
        self._result(ready)
        try:
            return task.result()
        except KilledWorker:
            raise death() from None
        except CancelledError:
            raise SaddlesweepError("the Dask cluster has stopped") from None
