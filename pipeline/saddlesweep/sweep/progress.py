"""A line of progress with the time left, from each tile's estimated cost."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import timedelta

_INTERVAL = 3.0


class Progress:
    def __init__(
        self, tiles: Iterable[tuple[str, float]], workers: int, show: Callable[[str], None]
    ) -> None:
        """`tiles` has each tile's label and estimated seconds."""
        self._workers, self._show = workers, show
        self._left: dict[str, float] = defaultdict(float)
        self._estimated: dict[str, float] = defaultdict(float)
        self._spent: dict[str, float] = defaultdict(float)
        self._total = self._done = 0
        for label, seconds in tiles:
            self._left[label] += seconds
            self._total += 1
        self._shown = -_INTERVAL
        self._lock = threading.Lock()

    def finished(self, label: str, estimated: float, spent: float) -> None:
        with self._lock:
            self._done += 1
            self._left[label] -= estimated
            self._estimated[label] += estimated
            self._spent[label] += spent
            now = time.monotonic()
            if self._done == self._total:
                self._show(f"{self._done}/{self._total} tiles computed")
            elif now - self._shown >= _INTERVAL:
                self._shown = now
                left = timedelta(seconds=max(round(self.seconds_left()), 1))
                self._show(f"{self._done}/{self._total} tiles computed, about {left} left")

    def seconds_left(self) -> float:
        """Estimates are corrected kind by kind. An added second keeps a tiny tile in check."""
        return sum(
            left * (self._spent[label] + 1) / (self._estimated[label] + 1)
            for label, left in self._left.items()
        ) / min(self._workers, self._total - self._done)
