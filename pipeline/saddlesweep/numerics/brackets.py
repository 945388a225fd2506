"""Vectorised root finding inside a bracket."""

from collections.abc import Callable

import numpy as np

from saddlesweep.numerics.arrays import Array

# At worst every third step halves the bracket.
_MAX_ITERATIONS = 200
_NEWTON_ITERATIONS, _NEWTON_TOL = 300, 1e-14


def split(low: Array, high: Array, share: Array | float = 0.5) -> Array:
    """The point at `share` of each bracket: on a log scale if it spans over a factor of 4.

    A bracket with one infinite end gives that end, and one with two gives 0.
    """
    with np.errstate(all="ignore"):
        ratio = high / low
        is_wide = np.isfinite(ratio) & (ratio > 0) & ((ratio > 4) | (ratio < 1 / 4))
        point = np.where(is_wide, low * ratio**share, (1 - share) * low + share * high)
    return np.where(np.isnan(point), 0, point)


def bisect(
    is_before: Callable[[Array], Array], low: Array, high: Array, halvings: int, log: bool = False
) -> Array:
    """Where `is_before` turns from true to false in each bracket.

    Args:
        is_before: For an array of points, whether each lies before the point that is sought.
        low: The lower ends.
        high: The upper ends.
        halvings: How often to halve each bracket.
        log: Halve on a log scale, which needs positive ends.

    Returns:
        The last point at which `is_before` was true, or `low` if there was none.

    Example:
        >>> bisect(lambda x: x * x < 2, np.zeros(1), np.full(1, 2), 30).round(6)
        array([1.414214])
    """
    for _ in range(halvings):
        middle = np.sqrt(low * high) if log else (low + high) / 2
        before = is_before(middle)
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    return low


def false_position(
    function: Callable[[Array, Array], Array], ends: Array, values: Array, tol: float
) -> tuple[Array, Array]:
    """Anderson and Björck's method, from the two rows of `ends` and the `values` there.

    `function(x, which)` evaluates the elements `which`. Each stops on its own: where the value is
    NaN or within `tol` of 0, or at a jump. Returns the last point evaluated, and its value. Unlike
    SciPy's `find_root`, it does not spend three evaluations on the ends and their midpoint.
    """
    (a, b), (fa, fb) = ends, values
    root, value = b.astype(float), fb.astype(float)
    which = np.arange(b.size)
    slow = np.zeros(b.size, dtype=int)
    for _ in range(_MAX_ITERATIONS):
        if not which.size:
            break
        share = np.where(slow >= 2, 0.5, fb / (fb - fa))
        x = b + share * (a - b)
        fx = function(x, which)
        root[which], value[which] = x, fx

        crossed = (fx > 0) != (fb > 0)
        ratio = np.divide(fx, fb, out=np.ones_like(fx), where=fb != 0)
        slow = np.where((np.abs(ratio) < 0.5) | (slow >= 2), 0, slow + 1)
        a, fa = (
            np.where(crossed, b, a),
            np.where(crossed, fb, fa * np.where(ratio < 1, 1 - ratio, 0.5)),
        )
        going = (np.abs(fx) > tol) & (np.abs(x - a) > 1e-14 * np.maximum(np.abs(x), 1))
        which, a, fa, b, fb, slow = (each[going] for each in (which, a, fa, x, fx, slow))
    return root, value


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
    for _ in range(_NEWTON_ITERATIONS):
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
        keep = np.flatnonzero(last > _NEWTON_TOL * (1 + np.abs(x)))
        x, active, low, high, last, before_last = (
            each[keep] for each in (x, active, low, high, last, before_last)
        )
    raise ArithmeticError(f"Newton's method did not converge at {active.size} points")
