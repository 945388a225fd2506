"""Projected nested SGDA on a batch of trials. Call it with JAX's 64-bit mode on.

The discriminator's φ⁻¹ cancels the generator's φ, so all of it works on u = Wz. With `relu` it sees
only the u in the positive orthant. Samples are columns: a batch has the shape (trial, d, BATCH).
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.models.one_layer_gan.recipe import (
    BATCH,
    BURN_IN,
    CHUNK,
    DECAY_STEPS,
    DISCRIMINATOR_RADIUS,
    GENERATOR_RADIUS,
    SPECTRUM,
)
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.quick_normals import quick_normals


class Players(NamedTuple):
    w: jax.Array
    a: jax.Array
    b: jax.Array


def train(
    samples: Sequence[Array], keys: Array, rates: Array, steps: int, inner_steps: int, relu: bool
) -> Array:
    """WWᵀ of each trial, averaged after the burn-in.

    A trial has its real u as rows, two uint32 that seed its fakes, and the first steps of its
    discriminator and generator. `steps` and its burn-in are multiples of CHUNK.
    """
    count, d = len(samples), samples[0].shape[1]
    players = Players(
        jnp.tile(jnp.eye(d), (count, 1, 1)), jnp.zeros((count, d, d)), jnp.zeros(count)
    )
    total, burn_in = np.zeros((count, d, d)), round(BURN_IN * steps)
    for first in range(0, steps, CHUNK):
        # The host cuts the batches, so that n is not a shape and needs no compilation.
        real = real_batches(samples, first, inner_steps)
        players, covariances = advance(players, real, keys, rates, first, relu)
        total += np.asarray(covariances) * (first >= burn_in)
    return total / (steps - burn_in)


def real_batches(samples: Sequence[Array], first: int, inner_steps: int) -> Array:
    """Those of CHUNK outer steps, as (trial, outer step, inner step, BATCH, d).

    They pass through the samples in order. Drawing with replacement would double the noise.
    """
    (n, d), length = samples[0].shape, inner_steps * BATCH
    rows = np.arange(first * length, (first + CHUNK) * length) % n
    batches = np.empty((len(samples), rows.size, d))
    for own, out in zip(samples, batches, strict=True):
        own.take(rows, axis=0, out=out, mode="clip")  # the default mode buffers `out`
    return batches.reshape(-1, CHUNK, inner_steps, BATCH, d)


@partial(jax.jit, static_argnames="relu")
def advance(
    players: Players, real: jax.Array, keys: jax.Array, rates: jax.Array, first: int, relu: bool
) -> tuple[Players, jax.Array]:
    """Take the outer steps that `real` has batches for. Also returns the sum of their WWᵀ."""
    _, steps, inner_steps, _, d = real.shape

    def step(players: Players, inputs: tuple[jax.Array, jax.Array]) -> tuple[Players, jax.Array]:
        t, batches = inputs

        def latents(key: jax.Array) -> jax.Array:
            key = jax.random.fold_in(jax.random.wrap_key_data(key, impl="threefry2x32"), t)
            return quick_normals(key, (inner_steps + 1, d, BATCH))

        z = jax.vmap(latents, out_axes=1)(keys)
        players = outer_step(players, batches, z, rates / jnp.sqrt(1 + t / DECAY_STEPS), relu)
        return players, players.w @ players.w.mT

    inputs = first + jnp.arange(steps), real.transpose(1, 2, 0, 4, 3)
    players, covariances = jax.lax.scan(step, players, inputs)
    return players, covariances.sum(axis=0)


def outer_step(
    players: Players, real: jax.Array, z: jax.Array, rates: jax.Array, relu: bool
) -> Players:
    """An ascent step for each batch in `real`, then a descent step on the last batch in `z`."""
    w = players.w
    rate_d, rate_g = rates.T / BATCH

    def pull(a: jax.Array, b: jax.Array, u: jax.Array, label: jax.Array | float) -> jax.Array:
        """The derivative of a sample's term of L by its score uᵀAu + b."""
        residual = label - jax.nn.sigmoid(((a @ u) * u).sum(axis=1) + b[:, None])
        return residual * (u > 0).all(axis=1) if relu else residual

    def ascend(
        discriminator: tuple[jax.Array, jax.Array], batches: tuple[jax.Array, jax.Array]
    ) -> tuple[tuple[jax.Array, jax.Array], None]:
        a, b = discriminator
        u = jnp.concatenate([batches[0], w @ batches[1]], axis=-1)
        weights = rate_d[:, None] * pull(a, b, u, jnp.repeat(jnp.array([1.0, 0.0]), BATCH))
        a = a + (u * weights[:, None]) @ u.mT
        a = a * jnp.minimum(1, DISCRIMINATOR_RADIUS / _norm(a))[:, None, None]
        b = jnp.clip(b + weights.sum(axis=-1), -DISCRIMINATOR_RADIUS, DISCRIMINATOR_RADIUS)
        return (a, b), None

    (a, b), _ = jax.lax.scan(ascend, (players.a, players.b), (real, z[:-1]))
    u = w @ z[-1]
    weights = rate_g[:, None] * pull(a, b, u, 0.0)
    return Players(project_generator(w - 2 * a @ ((u * weights[:, None]) @ z[-1].mT)), a, b)


def project_generator(w: jax.Array) -> jax.Array:
    """The nearest W with ‖W − I‖ ≤ GENERATOR_RADIUS and its symmetric part within SPECTRUM."""
    identity = jnp.eye(w.shape[-1])
    symmetric, skew = (w + w.mT) / 2 - identity, (w - w.mT) / 2
    low, high = (end - 1 for end in SPECTRUM)
    # Enough to be inside, and it spares most steps the eigenvalues.
    inside = (_norm(symmetric) <= min(-low, high)) & (_norm(w - identity) <= GENERATOR_RADIUS)

    def project() -> jax.Array:
        # The ball's multiplier shrinks W − I by a factor, before the eigenvalues are clipped.
        values, vectors = jnp.linalg.eigh(symmetric)

        def clipped(factor: jax.Array) -> jax.Array:
            return jnp.clip(factor[:, None] * values, low, high)

        def add_bit(bit: int, factor: jax.Array) -> jax.Array:
            larger = factor + 0.5**bit
            squares = (clipped(larger) ** 2).sum(axis=-1) + (larger * _norm(skew)) ** 2
            return jnp.where(squares <= GENERATOR_RADIUS**2, larger, factor)

        factor = jax.lax.fori_loop(1, 51, add_bit, jnp.zeros(len(w)))
        moved = (vectors * clipped(factor)[:, None]) @ vectors.mT + factor[:, None, None] * skew
        return jnp.where(inside[:, None, None], w, identity + moved)

    return jax.lax.cond(inside.all(), lambda: w, project)


def _norm(matrices: jax.Array) -> jax.Array:
    return jnp.linalg.norm(matrices, axis=(-2, -1))
