"""The generator's error."""

from saddlesweep.numerics.arrays import Array


def eps(norm2: Array, overlap: Array, rho: Array | float) -> Array:
    """‖w − √ρ w*‖²/d for the better sign of w, from ‖w‖²/d and |w·w*|/d."""
    return rho + norm2 - 2 * rho**0.5 * overlap
