"""Normal numbers for stochastic gradients, where drawing them would be most of the work."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import ndtri

from saddlesweep.numerics.arrays import Array

_BITS = 16


@cache
def levels() -> Array:
    """2¹⁶ equally likely quantiles, scaled so that their variance is exactly 1."""
    quantiles = ndtri((np.arange(2**_BITS) + 0.5) / 2**_BITS)
    return quantiles / quantiles.std()


def quick_normals(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Independent draws from `levels`. The last axis is a multiple of 4, and JAX in 64-bit mode.

    A random word gives four of them by look-up, and so the very same ones on any device.
    """
    shifts = jnp.arange(0, 64, _BITS, dtype=jnp.uint64)[:, None]
    words = jax.random.bits(key, (*shape[:-1], 1, shape[-1] // len(shifts)), jnp.uint64)
    indices = (words >> shifts).astype(jnp.int32) & (2**_BITS - 1)
    table = jnp.asarray(levels())
    return table.at[indices.reshape(shape)].get(mode="promise_in_bounds")
