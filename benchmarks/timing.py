"""Timers, and a row of the table."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple


class Row(NamedTuple):
    case: str
    ours: float  # seconds
    baseline: float
    target: float | None = None
    accuracy: str = ""

    def __str__(self) -> str:
        ratio = self.baseline / self.ours
        target = (
            f"{self.target:,g}×{'' if ratio >= self.target else ' MISSED'}" if self.target else ""
        )
        times = f"{_duration(self.ours)} | {_duration(self.baseline)}"
        factor = f"{ratio:,.{0 if ratio > 20 else 2}f}×"
        return f"| {self.case} | {times} | {factor} | {target} | {self.accuracy} |"


def _least(clock: Callable[[], float], function: Callable[[], Any], repeats: int = 1) -> tuple:
    """The least time over `repeats` calls, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        began = clock()
        result = function()
        best = min(best, clock() - began)
    return best, result


# The processor time of all threads is the time on one idle core, however busy the machine is.
on_one_core = partial(_least, time.process_time)
on_the_clock = partial(_least, time.perf_counter)


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


class Limit(NamedTuple):
    """A quantity that has a bound instead of a baseline."""

    case: str
    measured: float
    bound: float
    unit: str = ""
    at_least: bool = False

    def __str__(self) -> str:
        met = self.measured >= self.bound if self.at_least else self.measured <= self.bound
        bound = (
            f"{'≥' if self.at_least else '≤'} {self.bound:,g}{self.unit}{'' if met else ' MISSED'}"
        )
        measured = f"{self.measured:,.0f}" if self.measured >= 100 else f"{self.measured:.3g}"
        return f"| {self.case} | {measured}{self.unit} |  |  | {bound} |  |"
