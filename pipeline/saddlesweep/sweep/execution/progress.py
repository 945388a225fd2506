"""A line of progress: the tiles, with the time left, and the analyses and figures under way."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

from saddlesweep.sweep.storage.tiles import Tile

# Lines come this often at first, and ever more rarely through a long night.
_INTERVAL, _SHARE_OF_RUN = 3.0, 0.02
_RECENT_TILES = 200
_MAX_STAGES_NAMED = 3


@dataclass
class _Stage:
    began: float
    parts: int = 0  # that it has given to the workers so far
    done: int = 0


class Progress:
    def __init__(
        self,
        tiles: Iterable[Tile],
        show: Callable[[str], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._show, self._clock = show, clock
        self._left: dict[str, float] = defaultdict(float)
        self._estimated: dict[str, float] = defaultdict(float)
        self._spent: dict[str, float] = defaultdict(float)
        self._total = self._done = 0
        for tile in tiles:
            self._left[tile.label] += tile.seconds
            self._total += 1
        self._began = clock()
        self._next_line = self._began + _INTERVAL
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT_TILES)
        self._last_finish = self._began
        self._stages: dict[str, _Stage] = {}
        self._lock = threading.Lock()

    def finished(self, tile: Tile, spent: float) -> None:
        with self._lock:
            now = self._last_finish = self._clock()
            self._done += 1
            self._left[tile.label] -= tile.seconds
            self._estimated[tile.label] += tile.seconds
            self._spent[tile.label] += spent
            self._recent.append((now - spent, spent))
            if self._done == self._total:
                self._next_line = now + _INTERVAL
                self._show(f"{self._count} in {sum(self._spent.values()):,.1f} worker-seconds")
            elif self._done == 1 or now >= self._next_line:
                self._show_line(now)

    @contextmanager
    def stage(self, label: str) -> Iterator[None]:
        """Work that follows the tiles, such as a sweep's analyses. It is named if it takes long."""
        with self._lock:
            self._stages[label] = _Stage(self._clock())
        try:
            yield
        finally:
            with self._lock:
                del self._stages[label]

    def expect_parts(self, label: str, count: int) -> None:
        with self._lock:
            if stage := self._stages.get(label):
                stage.parts += count

    def part_finished(self, label: str) -> None:
        with self._lock:
            if stage := self._stages.get(label):
                stage.done += 1

    def tick(self) -> None:
        """Show a line if one is due, although no tile has just finished."""
        with self._lock:
            now = self._clock()
            # While tiles are all there is, a line that repeats the last would say nothing.
            if now >= self._next_line and self._long_stages(now):
                self._show_line(now)

    @contextmanager
    def ticking(self) -> Iterator[None]:
        stop = threading.Event()

        def tick_until_stopped() -> None:
            while not stop.wait(0.5):
                # A full disk is reported by the job that it stops.
                with suppress(OSError):
                    self.tick()

        ticker = threading.Thread(target=tick_until_stopped, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            stop.set()
            ticker.join()

    @property
    def _count(self) -> str:
        return f"{self._done}/{self._total} tiles computed"

    def _show_line(self, now: float) -> None:
        self._next_line = now + max(_INTERVAL, _SHARE_OF_RUN * (now - self._began))
        news = self._long_stages(now)
        if len(news) > _MAX_STAGES_NAMED:
            news[_MAX_STAGES_NAMED:] = [f"{len(news) - _MAX_STAGES_NAMED} more"]
        if 0 < self._done < self._total:
            news.insert(0, f"{self._count}, about {_duration(self._seconds_left())} left")
        self._show("; ".join(news))

    def _long_stages(self, now: float) -> list[str]:
        return [
            f"{label} for {_duration(now - stage.began)}"
            + (f", {stage.done}/{stage.parts} parts done" if stage.parts > 1 else "")
            for label, stage in self._stages.items()
            if now - stage.began >= 1
        ]

    def _seconds_left(self) -> float:
        # Estimates are corrected kind by kind. An added second keeps a tiny tile in check.
        work = sum(
            left * (self._spent[label] + 1) / (self._estimated[label] + 1)
            for label, left in self._left.items()
        )
        starts, spent = zip(*self._recent, strict=True)
        busy_workers = sum(spent) / max(self._last_finish - min(starts), 1e-3)
        return work / max(busy_workers, 1)


def _duration(seconds: float) -> timedelta:
    return timedelta(seconds=max(round(seconds), 1))
