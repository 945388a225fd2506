"""Vectorised Newton's method, kept inside a bracket."""

from collections.abc import Callable

import numpy as np

from saddlesweep.numerics.arrays import Array

_MAX_ITERATIONS = 300
_TOL = 1e-14


def bracketed_newton(
    function: Callable[[Array, Array], tuple[Array, Array]], low: Array, high: Array, start: Array
) -> Array:
    """A point in each [low, high] where f turns from negative to positive, to 1e-14·(1 + |x|).

    `function(x, active)` gives f and f′ for the elements with the indices `active`. Each element
    stops on its own. SciPy's `elementwise.find_root` takes no derivative, and its cost for each
    iteration adds up when one search runs inside another.
    """
    root = np.array(start, dtype=float)
    x, active = root, np.arange(root.size)
    last = before_last = np.full(root.size, np.inf)
    for _ in range(_MAX_ITERATIONS):
        if not active.size:
            return root
        value, slope = function(x, active)
        low, high = np.where(value < 0, x, low), np.where(value < 0, high, x)
        with np.errstate(all="ignore"):
            newton = np.where(value == 0, x, x - value / slope)
        useful = (low <= newton) & (newton <= high) & (np.abs(newton - x) < before_last / 2)
        # An infinite slope stands still without being at a root.
        ahead = np.where(useful & (np.isfinite(slope) | (value == 0)), newton, (low + high) / 2)
        x, last, before_last = ahead, np.abs(ahead - x), last
        root[active] = x
        keep = np.flatnonzero(last > _TOL * (1 + np.abs(x)))
        x, active, low, high, last, before_last = (
            each[keep] for each in (x, active, low, high, last, before_last)
        )
    raise ArithmeticError(f"Newton's method did not converge at {active.size} points")
