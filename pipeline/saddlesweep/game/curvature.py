"""Step sizes from the measured curvature. They follow any change of the units of w, v and V."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from saddlesweep.game.board import TINY, Board, V, W, norms
from saddlesweep.numerics.optimisers import Pair

# Rounds of power iteration: at the start, and later from where the last ones ended.
FIRST_ROUNDS, LATER_ROUNDS = 10, 2
# This much of a random vector lets an iteration leave a direction that is no longer the top one.
_STIR = 0.1
# Where V flattens out, growing steps would run on until its gradient is rounded to 0.
_LEAST_SHARE = 1e-8


class Curvature(NamedTuple):
    """The first three hold norms of the blocks V_ww, V_vv and V_wv of the Hessian."""

    measured: jax.Array
    assumed: jax.Array  # at least as large: it rises at once, and falls slowly
    highest: jax.Array
    directions: Pair  # for each player: the top one of its own block, and that of the mixed one

    @classmethod
    def unknown(cls, board: Board) -> "Curvature":
        w, v = (jnp.stack([probe, probe]) for probe in board.trial.probes)
        return cls(jnp.zeros(3), jnp.zeros(3), jnp.zeros(3), (w, v))


def measure(board: Board, at: Pair, last: Curvature, rounds: jax.Array) -> tuple[Pair, Curvature]:
    """The gradients, and the curvature."""
    gradients, responses = board.hessian(at)

    def iterate(_: jax.Array, state: tuple[jax.Array, Pair]) -> tuple[jax.Array, Pair]:
        by_w, by_v = (jax.vmap(responses[side])(state[1][side]) for side in (W, V))
        images = jnp.stack([by_w[W][0], by_v[W][1]]), jnp.stack([by_v[V][0], by_w[V][1]])
        (ww, wv), (vv, vw) = (jnp.linalg.norm(each, axis=1) for each in images)
        return jnp.stack([ww, vv, jnp.maximum(wv, vw)]), (_units(images[W]), _units(images[V]))

    pairs = zip(last.directions, board.trial.probes, strict=True)
    stirred = tuple(_units(direction + _STIR * probe) for direction, probe in pairs)
    measured, directions = jax.lax.fori_loop(0, rounds, iterate, (last.measured, stirred))
    # The Hessian may be NaN at a single point, as that of a norm is at 0.
    measured = jnp.where(jnp.isfinite(measured), measured, last.measured)
    highest = jnp.maximum(last.highest, measured)
    assumed = jnp.maximum(measured, jnp.maximum(last.assumed / 2, _LEAST_SHARE * highest))
    return gradients, Curvature(measured, assumed, highest, directions)


def stiffness(blocks: jax.Array, gradients: Pair, reach: jax.Array) -> jax.Array:
    """For w and v: the inverse of a safe step. `reach` is the largest norm that each has had."""
    own, mixed = jnp.maximum(blocks[:2], TINY), blocks[2]
    size = jnp.where(reach > 0, reach, 1)
    # A player also feels the other's response. Where the other has no curvature to limit that
    # response, as in a bilinear game, the players' sizes set the ratio of their steps.
    felt = jnp.maximum(own, mixed * jnp.minimum(mixed / own[::-1], size[::-1] / size))
    # w alone pays for the coupling: where V is not convex in w, only a quick v holds it.
    felt = felt.at[W].multiply(1 + mixed / jnp.sqrt(felt).prod())
    # No step is longer than its player has ever been.
    return jnp.maximum(felt, norms(gradients) / size)


def _units(rows: jax.Array) -> jax.Array:
    lengths = jnp.linalg.norm(rows, axis=1, keepdims=True)
    return jnp.where((lengths > 0) & (lengths < jnp.inf), rows / lengths, 0)
