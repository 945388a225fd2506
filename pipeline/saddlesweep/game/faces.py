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
ACROSS = 2.0  # the curvature that stands for the directions across the face
_COLUMNS_AT_ONCE = 128
_SIGNS = (1, -1)  # w descends, and v ascends
_CG_TOL, _CG_STEPS = 1e-10, 2000


def face_hessian(board: Board, state: State) -> Callable[[int, jax.Array], Pair]:
    """Its product with a change of one player, in units in which each player's safe step is 1."""
    gradients, responses = board.hessian(state.at)
    steps = safe_steps(state)

    def derivative(side: int) -> Callable[[jax.Array], jax.Array]:
        short = _SHORT * steps[side]
        before = state.at[side] - _SIGNS[side] * short * gradients[side]
        return jax.linearize(partial(board.prox, side, step=short), before)[1]

    maps, scales = [derivative(W), derivative(V)], jnp.sqrt(steps)

    def apply(side: int, change: jax.Array) -> Pair:
        along = maps[side](change)
        response = responses[side](scales[side] * along)
        images = [maps[each](scales[each] * response[each]) for each in (W, V)]
        across = change - along
        twice = maps[side](across)
        images[side] += _SIGNS[side] * (twice / _SHORT + ACROSS * (across - twice))
        return images[W], images[V]

    return apply


def blocks(board: Board, state: State) -> tuple[jax.Array, ...]:
    """V_ww, V_vw and V_vv of `face_hessian`, as matrices."""
    apply, (w, v) = face_hessian(board, state), state.at
    for_each = partial(jax.lax.map, batch_size=_COLUMNS_AT_ONCE)
    in_w = for_each(lambda x: apply(W, x)[W], jnp.eye(w.size))
    return in_w, *for_each(partial(apply, V), jnp.eye(v.size))


def in_v(board: Board, state: State, x: jax.Array) -> jax.Array:
    return face_hessian(board, state)(V, x)[V]


def in_w(board: Board, state: State, x: jax.Array, drag: jax.Array) -> jax.Array:
    """V_ww + V_wv (drag − V_vv)⁻¹ V_vw: the Hessian in w, with v following against a drag.

    It is NaN if v's response was not found.
    """
    apply = face_hessian(board, state)

    def resistance(y: jax.Array) -> jax.Array:
        return drag * y - apply(V, y)[V]

    own, pull = apply(W, x)
    response = cg(resistance, pull, tol=_CG_TOL, maxiter=_CG_STEPS)[0]
    through_v, left = apply(V, response)
    residual = pull + left - drag * response
    is_found = jnp.linalg.norm(residual) <= 1e3 * _CG_TOL * jnp.linalg.norm(pull)
    return jnp.where(is_found, own + through_v, jnp.nan)
