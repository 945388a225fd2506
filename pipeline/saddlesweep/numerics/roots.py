"""Vectorised root finding."""

from collections.abc import Callable

import numpy as np

from saddlesweep.numerics.arrays import Array

# Leaving a pole or meeting a double root gains about one bit a step.
_MAX_ITERATIONS = 300


def monotone_newton(
    step: Callable[..., Array], start: Array, *args: Array, tol: float, rising: bool = False
) -> Array:
    """Newton's method for positive roots that it approaches from one side.

    `step(x, *args)` is f/f'. The iterates must fall (or rise) all the way, as they do on a convex
    increasing function from the right. A step the other way is then rounding noise, so no second
    tolerance is needed. Each element stops on its own, once its step is below `tol`·x, and so never
    depends on the rest of the batch.
    """
    root = np.array(start, dtype=float)
    x, active = root, np.arange(root.size)
    for _ in range(_MAX_ITERATIONS):
        if not active.size:
            return root
        change = step(x, *args)
        x = x - change
        moving = change < -tol * x if rising else change > tol * x
        if not moving.all():
            root[active] = x
            keep = np.flatnonzero(moving)
            x, active, *rest = (each.take(keep, axis=0, mode="clip") for each in (x, active, *args))
            args = tuple(rest)
    raise ArithmeticError(f"Newton's method did not converge at {active.size} points")
