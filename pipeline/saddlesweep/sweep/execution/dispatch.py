"""Hands a run's tiles to a Dask cluster all at once, and lets Snakemake's jobs wait for theirs."""

import itertools
import math
import signal
import threading
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from saddlesweep.compute.request import Request
from saddlesweep.errors import SaddlesweepError
from saddlesweep.numerics.arrays import slices
from saddlesweep.sweep.execution.isolation import attempt, narrow_down
from saddlesweep.sweep.execution.progress import Progress
from saddlesweep.sweep.execution.tasks import LIVES, Shelved, TileFailedError, run_task, shelve
from saddlesweep.sweep.storage.tiles import Tile

# A tile that is waiting takes some kilobytes, both here and in the scheduler.
_MOST_WAITING, _BATCH = 100_000, 1_000
# Failed tiles that are narrowed down at a time.
_SEARCHES = 16
_AHEAD_OF_TILES = 1

_Outcome = Callable[[], Any]  # returns a task's result, or raises its error


class _Task(NamedTuple):
    label: str  # of its bar on the dashboard
    pool: str
    function: Shelved
    argument: Shelved
    on_end: Callable[[_Outcome], None]  # called in the one thread that Dask keeps for callbacks
    lives: int = LIVES
    is_tile: bool = True


class Dispatcher:
    def __init__(self, folder: Path, progress: Progress) -> None:
        """`folder` is the run's own, which the workers can see."""
        self._folder, self._progress = folder, progress
        self._workers: Mapping[str, int] = {}
        # It begins with a digit, or the dashboard could take it for a part of a task's name.
        self._token, self._numbers = f"0{uuid.uuid4().hex[:12]}", itertools.count()
        self._requests: dict[tuple[Path, int], tuple[Request, Shelved]] = {}
        self._seconds: dict[str, float] = {}  # as the workers announce them
        self._done: set[Path] = set()
        self._counts: Counter[str] = Counter()  # of those, in each pool
        self._failed: list[Any] = []  # their futures, which keeps them red on the dashboard
        self._cause: BaseException | None = None
        # Its lock is reentrant, which it must be because a signal handler stops us too.
        self._changed = threading.Condition()
        self._searches = ThreadPoolExecutor(_SEARCHES)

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

    def start(self, client: Any, tiles: Sequence[Tile], workers: Mapping[str, int]) -> None:
        """`workers` has the most that the pools "cpu" and "gpu" can have."""
        from saddlesweep.sweep.cluster.dashboard import LastingBars

        self._client, self._workers = client, workers
        pools: dict[str, list[Tile]] = defaultdict(list)
        for tile in tiles:
            pools[self._pool_of(tile)].append(tile)
        self._has_two_pools = "gpu" in pools
        planned = Counter(_bar(tile.label) for tile in tiles)
        client.register_plugin(LastingBars(client.id, self._token, planned))
        client.subscribe_topic(self._token, lambda event: self._seconds.update([event[1]]))
        for pool, own in pools.items():
            threading.Thread(target=self._feed, args=[pool, own], daemon=True).start()

    @property
    def is_sound(self) -> bool:
        return self._cause is None

    @property
    def cpu_workers(self) -> int:
        """The most that there will be."""
        return self._workers.get("cpu", 0)

    def wait_for(self, tiles: Iterable[Tile]) -> None:
        for tile in tiles:
            self._wait_until(partial(self._done.__contains__, tile.path))

    def map(self, label: str, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        """Further work for the CPU workers, ahead of the tiles. What kills them is done here."""
        ended: dict[int, _Outcome] = {}

        def on_end(index: int, outcome: _Outcome) -> None:
            self._progress.part_finished(label)
            with self._telling():
                ended[index] = outcome

        shelved, *arguments = shelve(self._folder, [function, *items])
        self._progress.expect_parts(label, len(items))
        tasks = [
            _Task(label, "cpu", shelved, argument, partial(on_end, index), is_tile=False)
            for index, argument in enumerate(arguments)
        ]
        self._submit(tasks, _AHEAD_OF_TILES)
        results = []
        for index, item in enumerate(items):
            self._wait_until(partial(ended.__contains__, index))
            try:
                results.append(ended.pop(index)())
            except TileFailedError:
                results.append(function(item))
        return results

    def stop(self, cause: str | BaseException) -> None:
        """Fail all that waits. The first cause stands."""
        with self._telling():
            self._cause = self._cause or (
                SaddlesweepError(cause) if isinstance(cause, str) else cause
            )

    def _feed(self, pool: str, tiles: Sequence[Tile]) -> None:
        # Dask keeps a queue only of tasks that may run on any worker. It would give all others to
        # the first worker that comes, so those are held back here.
        room = 2 * self._workers[pool] if self._has_two_pools else _MOST_WAITING

        def has_room(batch: slice) -> bool:
            return batch.stop - self._counts[pool] <= room

        with self._stopping_on_errors():
            for rank, batch in enumerate(slices(len(tiles), min(math.ceil(room / 4), _BATCH))):
                self._wait_until(partial(has_room, batch))
                ends = [partial(self._tile_ended, tile) for tile in tiles[batch]]
                self._submit(self._tasks_for(tiles[batch], ends, LIVES), priority=-rank)

    def _tasks_for(
        self, tiles: Sequence[Tile], ends: Sequence[Callable[[_Outcome], None]], lives: int
    ) -> list[_Task]:
        functions, arguments = [], []
        for tile in tiles:
            # These tiles have one model, method and options, which may be large.
            if (kin := (tile.scratch, id(tile.request.identity))) not in self._requests:
                (shelved,) = shelve(self._folder, [partial(_attempt_with, tile.request)])
                self._requests[kin] = tile.request, shelved
            request, function = self._requests[kin]
            grid = {"axes": tile.request.axes, "followers": tile.request.followers}
            functions.append(function)
            arguments.append(
                (vars(tile) | {"request": None}, {} if tile.request is request else grid)
            )
        columns = zip(tiles, functions, shelve(self._folder, arguments), ends, strict=True)
        return [
            _Task(tile.label, self._pool_of(tile), function, argument, on_end, lives)
            for tile, function, argument, on_end in columns
        ]

    def _pool_of(self, tile: Tile) -> str:
        return "gpu" if tile.wants_gpu and self._workers.get("gpu") else "cpu"

    def _submit(self, tasks: Sequence[_Task], priority: int) -> None:
        for pool in ("gpu", "cpu"):
            own = [task for task in tasks if task.pool == pool]
            if not own or not self.is_sound:
                continue
            futures = self._client.map(
                run_task,
                [task.function for task in own],
                [task.argument for task in own],
                [task.lives for task in own],
                [self._token if task.is_tile else None for task in own],
                key=[f"{_bar(task.label)}-{self._token}-{next(self._numbers)}" for task in own],
                pure=False,
                resources={pool: 1} if self._has_two_pools else None,
                priority=priority,
            )
            for task, future in zip(own, futures, strict=True):
                future.add_done_callback(partial(self._task_ended, task, priority))

    def _task_ended(self, task: _Task, priority: int, future: Any) -> None:
        from distributed import KilledWorker

        with self._stopping_on_errors():
            if not self.is_sound:
                return
            # From a scheduler of the user's own, which also blames the tasks that had not begun.
            if future.status == "error" and isinstance(future.exception(), KilledWorker):
                future.release()
                self._submit([task], priority)
            elif task.is_tile and future.status in ("finished", "lost"):
                seconds = self._seconds.pop(task.argument.name)
                future.release()
                task.on_end(lambda: seconds)
            else:
                if future.status == "error":
                    self._failed.append(future)
                task.on_end(partial(self._result, future))

    def _tile_ended(self, tile: Tile, outcome: _Outcome) -> None:
        try:
            self._finish(tile, outcome())
        except TileFailedError as failure:
            self._searches.submit(self._search, tile, failure)

    def _search(self, tile: Tile, failure: TileFailedError) -> None:
        with self._stopping_on_errors():
            self._finish(tile, narrow_down(tile, failure, self._attempt_once))

    def _attempt_once(self, tile: Tile) -> float:
        ended: list[_Outcome] = []

        def on_end(outcome: _Outcome) -> None:
            with self._telling():
                ended.append(outcome)

        self._submit(self._tasks_for([tile], [on_end], lives=1), _AHEAD_OF_TILES)
        self._wait_until(lambda: bool(ended))
        return ended.pop()()

    def _finish(self, tile: Tile, seconds: float) -> None:
        self._progress.finished(tile, seconds)
        with self._telling():
            self._done.add(tile.path)
            self._counts[self._pool_of(tile)] += 1

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except CancelledError:
            raise self._cause or SaddlesweepError("the Dask cluster has stopped") from None

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._cause or condition())
        if self._cause:
            raise self._cause

    @contextmanager
    def _telling(self) -> Iterator[None]:
        """For a change that others may be waiting for."""
        with self._changed:
            yield
            self._changed.notify_all()

    @contextmanager
    def _stopping_on_errors(self) -> Iterator[None]:
        """For the threads that nobody asks for a result."""
        try:
            yield
        except BaseException as error:
            self.stop(error)


def _bar(label: str) -> str:
    """The dashboard groups tasks by what stands before the first hyphen."""
    return label.replace("-", "_")


def _attempt_with(request: Request, own: tuple[dict[str, Any], dict[str, Any]]) -> float:
    fields, grid = own
    fields["request"] = replace(request, **grid)
    return attempt(Tile(**fields))
