"""Timers, and a row of the table."""

import time
from collections.abc import Callable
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


def on_one_core(function: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least processor time of all threads over `repeats` calls, and the last result.

    It is the time on one otherwise idle core, however busy the machine is.
    """
    best = float("inf")
    for _ in range(repeats):
        began = time.process_time()
        result = function()
        best = min(best, time.process_time() - began)
    return best, result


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
