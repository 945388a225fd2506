"""The Hessian at a point of rest, on the face to which constraints and penalties hold a player.

The derivative of a proximal map with a short step t is P = (1 + tM)⁻¹ along the face, where M is
the curvature of the penalty or of the constraint, and 0 across it. So P H P + (P − P²)/t is
P (H + M) P, whose eigenvalues have the signs of those of H + M on the face.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax.scipy.sparse.linalg import cg

from saddlesweep.game.board import Board, V, W
from saddlesweep.game.loop import State, safe_steps
from saddlesweep.numerics.optimisers import Pair

_SHORT = 1e-4  # of a safe step
_ACROSS = 2.0  # the curvature that stands for the directions across the face
_COLUMNS_AT_ONCE = 128
_SIGNS = (1, -1)  # w descends, and v ascends
_CG_TOL, _CG_STEPS = 1e-10, 2000


def face_hessian(board: Board, state: State) -> Callable[[jax.Array, jax.Array], Pair]:
    """Its product with a change of w and v, in units in which a safe step of each player is 1."""
    gradients, product = board.hessian(state.at)
    steps = safe_steps(state)

    def derivative(side: int) -> Callable[[jax.Array], jax.Array]:
        short = _SHORT * steps[side]
        before = state.at[side] - _SIGNS[side] * short * gradients[side]
        return jax.linearize(partial(board.prox, side, step=short), before)[1]

    maps, scales = [derivative(W), derivative(V)], jnp.sqrt(steps)

    def apply(*changes: jax.Array) -> Pair:
        along = [maps[side](changes[side]) for side in (W, V)]
        images = list(product(scales[W] * along[W], scales[V] * along[V]))
        for side in (W, V):
            across = changes[side] - along[side]
            twice = maps[side](across)
            bending = twice / _SHORT + _ACROSS * (across - twice)
            images[side] = maps[side](scales[side] * images[side]) + _SIGNS[side] * bending
        return images[W], images[V]

    return apply


def matrix(board: Board, state: State) -> jax.Array:
    """The whole of `face_hessian`, with w's rows and columns first."""
    apply, (w, v) = face_hessian(board, state), state.at
    return jax.lax.map(
        lambda x: jnp.concatenate(apply(x[: w.size], x[w.size :])),
        jnp.eye(w.size + v.size),
        batch_size=_COLUMNS_AT_ONCE,
    )


def in_v(board: Board, state: State, x: jax.Array) -> jax.Array:
    return face_hessian(board, state)(0 * state.at[W], x)[V]


def in_w(board: Board, state: State, x: jax.Array, drag: jax.Array) -> jax.Array:
    """V_ww + V_wv (drag − V_vv)⁻¹ V_vw: the Hessian in w, with v following against a drag.

    It is NaN if v's response was not found.
    """
    apply, (w, v) = face_hessian(board, state), state.at

    def resistance(y: jax.Array) -> jax.Array:
        return drag * y - apply(0 * w, y)[V]

    pull = apply(x, 0 * v)[V]
    response = cg(resistance, pull, tol=_CG_TOL, maxiter=_CG_STEPS)[0]
    image, left = apply(x, response)
    is_found = jnp.linalg.norm(left - drag * response) <= 1e3 * _CG_TOL * jnp.linalg.norm(pull)
    return jnp.where(is_found, image, jnp.nan)
