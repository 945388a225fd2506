"""Vectorised root finding between two points of opposite sign."""

from collections.abc import Callable

import numpy as np

from saddlesweep.numerics.arrays import Array

# At worst every third step halves the bracket.
_MAX_ITERATIONS = 200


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
