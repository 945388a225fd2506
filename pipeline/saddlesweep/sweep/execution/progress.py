"""A line of progress with the time left, from each tile's estimated cost."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from datetime import timedelta

from saddlesweep.sweep.storage.tiles import Tile

# Lines come this often at first, and ever more rarely through a long night.
_INTERVAL, _SHARE_OF_RUN = 3.0, 0.02
_RECENT_TILES = 200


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
        self._began = self._next_line = clock()
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT_TILES)
        self._lock = threading.Lock()

    def finished(self, tile: Tile, spent: float) -> None:
        with self._lock:
            now = self._clock()
            self._done += 1
            self._left[tile.label] -= tile.seconds
            self._estimated[tile.label] += tile.seconds
            self._spent[tile.label] += spent
            self._recent.append((now - spent, spent))
            count = f"{self._done}/{self._total} tiles computed"
            if self._done == self._total:
                self._show(f"{count} in {sum(self._spent.values()):,.1f} worker-seconds")
            elif now >= self._next_line:
                self._next_line = now + max(_INTERVAL, _SHARE_OF_RUN * (now - self._began))
                left = timedelta(seconds=max(round(self._seconds_left(now)), 1))
                self._show(f"{count}, about {left} left")

    def _seconds_left(self, now: float) -> float:
        # Estimates are corrected kind by kind. An added second keeps a tiny tile in check.
        work = sum(
            left * (self._spent[label] + 1) / (self._estimated[label] + 1)
            for label, left in self._left.items()
        )
        starts, spent = zip(*self._recent, strict=True)
        busy_workers = sum(spent) / max(now - min(starts), 1e-3)
        return work / max(busy_workers, 1)
