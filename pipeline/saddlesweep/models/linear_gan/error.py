"""The generator's error."""

from saddlesweep.numerics.arrays import Array


def eps(norm2: Array, overlap: Array) -> Array:
    """‖w − w*‖²/d for the better sign of w, from ‖w‖²/d and |w·w*|/d."""
    return 1 + norm2 - 2 * overlap
