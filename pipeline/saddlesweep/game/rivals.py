"""Whether a v that starts elsewhere beats the trained one, against the same w."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.game.board import TINY, Board, V
from saddlesweep.game.loop import SMALL, State, safe_steps, start_norms

# Along each direction, in units of v's norm.
_LENGTHS = 0.5 * 3.0 ** np.arange(7)
_MAX_STEPS = 200
# A rival is given up if it would not catch up in this many steps at its recent pace.
_PATIENCE = 30
_RECENT = 0.3  # the weight of the latest step in that pace
_HOME = 0.1  # a rival that comes within this share of v's norm is returning to it
_ROUNDING = 1e-12


class _Climb(NamedTuple):
    at: jax.Array
    gradient: jax.Array
    rate: jax.Array
    best: jax.Array  # the most that it has led v by
    pace: jax.Array
    steps: jax.Array


def is_beaten(board: Board, count: int, state: State, flat: jax.Array) -> jax.Array:
    """`count` rivals start along −v, along v, and along further draws of the game's start."""
    w, v = state.at
    safe_step, norm = safe_steps(state)[V], jnp.linalg.norm
    own_size = jnp.maximum(norm(v), SMALL * start_norms(board, state)[V])
    size = jnp.maximum(own_size, norm(board.trial.start[V]))
    size = jnp.where(size > TINY, size, 1)
    smooth = jax.value_and_grad(board.smooth, V)
    own_value, own_penalty = board.smooth(w, v), board.penalty(V, v)

    def lead(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Over v, less what a flat direction could give for v's being not quite at rest."""
        value, gradient = smooth(w, x)
        gain = value - own_value - (board.penalty(V, x) - own_penalty)
        doubt = flat * (norm(x - v) ** 2 + own_size**2) / safe_step
        doubt += _ROUNDING * (abs(own_value) + abs(own_penalty))
        return jnp.where(jnp.isnan(gain), -jnp.inf, gain - doubt), gradient

    def scanned(direction: jax.Array) -> tuple[jax.Array, jax.Array]:
        """A start on the outermost hump along a direction, and its lead."""
        unit = direction / jnp.maximum(norm(direction), TINY)
        points = jax.vmap(lambda length: board.prox(V, length * size * unit, 0.0))(_LENGTHS)
        leads = jax.vmap(lead)(points)[0]
        rises = jnp.append(True, leads[1:] > leads[:-1])
        last = jnp.where(rises, jnp.arange(_LENGTHS.size), 0).max()
        chosen = jnp.where(leads.max() > 0, leads.argmax(), last)
        return points[chosen], leads[chosen]

    def goes_on(climb: _Climb) -> jax.Array:
        has_hope = (climb.best <= 0) & (climb.best + _PATIENCE * climb.pace > 0)
        return has_hope & (norm(climb.at - v) > _HOME * own_size) & (climb.steps < _MAX_STEPS)

    def ascend(climb: _Climb) -> _Climb:
        """With Barzilai and Borwein's steps, and by at most half of the rival's norm."""
        longest = jnp.maximum(norm(climb.at), size) / 2 / jnp.maximum(norm(climb.gradient), TINY)
        rate = jnp.minimum(climb.rate, longest)
        at = board.prox(V, climb.at + rate * climb.gradient, rate)
        (value, gradient), move = lead(at), at - climb.at
        bend = move @ (climb.gradient - gradient)
        best = jnp.maximum(climb.best, value)
        pace = (1 - _RECENT) * climb.pace + _RECENT * (best - climb.best)
        rate = jnp.where(bend > 0, move @ move / bend, jnp.inf)
        return _Climb(at, gradient, rate, best, pace, climb.steps + 1)

    def best_lead(start: tuple[jax.Array, jax.Array]) -> jax.Array:
        at, best = start
        first = _Climb(at, lead(at)[1], safe_step, best, -best, jnp.array(0))
        return jax.lax.while_loop(goes_on, ascend, first).best

    # Where v is 0, a random direction stands in for its own.
    along = jnp.where(norm(v) > 0, v, board.trial.probes[V])
    directions = jnp.vstack([-along, along, board.trial.rivals])[:count]
    return (jax.lax.map(best_lead, jax.vmap(scanned)(directions)) > 0).any()
