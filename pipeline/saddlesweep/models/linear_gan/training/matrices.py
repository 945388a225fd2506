"""A draw's data as training holds it: (blocks, rows, d), padded with zeros to one of few shapes."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.models.linear_gan.data import draw_data
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.training.game import Arrays, Layout
from saddlesweep.numerics.arrays import Array

# A draw with at least this many numbers is made by JAX, on the device that uses it. That costs a
# compilation, but NumPy would keep a GPU waiting ten times as long as it trains.
LARGE = 2**25
_SMALL = 2**22  # numbers in a matrix
_ALIGNMENT = 64  # bytes; JAX takes such an array without a copy


def draw_matrices(draw: Draw, layout: Layout, dtype: type) -> Arrays:
    d, n, n_fake, rng = draw.d, int(draw.n), int(draw.n_fake), draw.rng
    real_shape, noise_shape = (_shape(count, d, layout, dtype) for count in (n, n_fake))
    teacher: Array = np.full(d, d**-0.5).astype(dtype)
    if (n + n_fake) * d < LARGE:
        real, noise = _zeros(real_shape, dtype), _zeros(noise_shape, dtype)
        latent = draw_data(draw, flat(real), flat(noise)).latent
    else:
        signal = rng.standard_normal(n) * (np.sqrt(draw.rho) * d**-0.5)
        real = _normal_rows(rng, draw.eta, signal, real_shape, dtype)
        noise = _normal_rows(rng, draw.eta_fake, np.zeros(n_fake), noise_shape, dtype)
        latent = rng.standard_normal(n_fake)
    latent = _by_block(latent, noise_shape).astype(dtype)
    return {"teacher": teacher, "real": real, "noise": noise, "latent": latent}


def flat(blocks: Any) -> Any:
    return blocks.reshape(-1, *blocks.shape[2:])


def _shape(n: int, d: int, layout: Layout, dtype: type) -> tuple[int, int, int]:
    if layout.block_bytes is None:
        grain = 2 ** max(n.bit_length() - 3, 0)
        return 1, -(-n // grain) * grain, d
    rows = int(np.clip(layout.block_bytes // (d * np.dtype(dtype).itemsize) // 16 * 16, 32, 256))
    # Small matrices train in less time than they compile, so they are padded to fewer shapes.
    blocks, growth = 4, 4 if n * d < _SMALL else 2
    while blocks * rows < n:
        blocks *= growth
    return blocks, rows, d


def _zeros(shape: tuple[int, ...], dtype: type) -> Array:
    """Spare blocks are never touched, and take no memory."""
    size = int(np.prod(shape))
    spare: Array = np.zeros(size + _ALIGNMENT, dtype)
    first = -spare.ctypes.data % _ALIGNMENT // spare.itemsize
    return spare[first : first + size].reshape(shape)


def _by_block(values: Array, shape: tuple[int, ...]) -> Array:
    return np.pad(values, (0, shape[0] * shape[1] - values.size)).reshape(shape[:2])


def _normal_rows(
    rng: np.random.Generator, variance: float, means: Array, shape: tuple[int, ...], dtype: type
) -> Any:
    key, (blocks, rows, d) = rng.integers(2**32, size=2, dtype="u4"), shape
    deviations, centres = (_by_block(x, shape) for x in (np.full(means.size, variance**0.5), means))

    def block(index: int) -> jax.Array:
        return _normal_block(key, index * rows, centres[index], deviations[index], d, dtype)

    if blocks == 1:
        return block(0)
    matrix = _zeros(shape, dtype)
    for index in range(-(-means.size // rows)):
        matrix[index : index + 1] = block(index)
    return matrix


@partial(jax.jit, static_argnames=("d", "dtype"))
def _normal_block(
    key: jax.Array, first: int, centres: jax.Array, deviations: jax.Array, d: int, dtype: type
) -> jax.Array:
    """Each row has a key of its own and is drawn in float64, so every layout has the same data."""
    root = jax.random.wrap_key_data(key, impl="threefry2x32")

    def row(number: jax.Array, centre: jax.Array, deviation: jax.Array) -> jax.Array:
        normal = jax.random.normal(jax.random.fold_in(root, number), (d,), jnp.float64)
        return (centre + deviation * normal).astype(dtype)

    return jax.vmap(row)(first + jnp.arange(centres.size), centres, deviations)[None]
