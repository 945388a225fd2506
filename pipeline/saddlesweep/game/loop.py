"""The training of one trial. What it does at a step depends on that trial's state alone."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from saddlesweep.game.board import TINY, Board, V, W, differences, norms
from saddlesweep.game.curvature import FIRST_ROUNDS, LATER_ROUNDS, Curvature, measure, stiffness
from saddlesweep.numerics.optimisers import OPTIMISERS, Memory, Pair, Problem, step_sizes
from saddlesweep.numerics.steps import Steps

STEP = 0.8  # as a share of the largest safe one
# The curvature is measured again after this many steps, or a move by this share of a player.
_FRESH_STEPS, _FRESH_MOVE = 100, 0.25
# A player is at rest if its step is below `tol` times its norm, or times `_LEAST` of its start.
# One that falls to 0 is at rest once it is itself below `tol` times `SMALL` of its start.
SMALL, _LEAST = 1e-3, 1e-6
_BLOW_UP = 1e12


class Schedule(NamedTuple):
    """The options that can change without another compilation."""

    inner_steps: Any
    steps: Steps
    tol: Any
    max_steps: Any


class State(NamedTuple):
    at: Pair
    gradients: Pair
    memory: Memory
    steps: jax.Array
    reach: jax.Array  # the largest norms that w and v have had
    gradient_norm: jax.Array  # infinite once the run has diverged
    curvature: Curvature
    measured_at: Pair
    next_measure: jax.Array  # the step
    sums: dict[str, jax.Array]  # of the observables over the second half of `max_steps`


def begin(board: Board, optimizer: str) -> State:
    w, v = at = board.prox_both(board.trial.start, (0.0, 0.0))
    zeros = 0 * w, 0 * v
    # An optimiser keeps as many vectors for w as for v: first those of w.
    memory = tuple(zero for zero in zeros for _ in range(OPTIMISERS[optimizer].memories // 2))
    sums = {name: jnp.zeros(shape) for name, shape in board.rules.shapes.items()}
    step, unknown = jnp.zeros((), int), Curvature.unknown(board)
    return State(at, zeros, memory, step, norms(at), jnp.ones(()), unknown, at, step, sums)


def advance(board: Board, optimizer: str, state: State, schedule: Schedule, stop: Any) -> State:
    """Train until step `stop`, or until the run has come to rest or diverged."""

    def goes_on(state: State) -> jax.Array:
        is_moving = (state.gradient_norm > schedule.tol) & (state.gradient_norm < jnp.inf)
        return is_moving & (state.steps < stop)

    def is_fresh(state: State) -> jax.Array:
        return state.steps < state.next_measure

    def stretch(state: State) -> State:
        # Two loops, so that a batch does not pay for a measurement at each step.
        state = jax.lax.cond(is_fresh(state), lambda x: x, lambda x: _measured(board, x), state)
        return jax.lax.while_loop(
            lambda state: goes_on(state) & is_fresh(state),
            lambda state: _step(board, optimizer, schedule, state),
            state,
        )

    return jax.lax.while_loop(goes_on, stretch, state)


def safe_steps(state: State) -> jax.Array:
    """For w and v, by the latest measurement."""
    return 1 / stiffness(state.curvature.measured, state.gradients, state.reach)


def start_norms(board: Board, state: State) -> jax.Array:
    """Of w and v. For a start at 0, the largest norm since stands in."""
    start = norms(board.trial.start)
    return jnp.where(start > 0, jnp.minimum(start, state.reach), state.reach) + TINY


def _measured(board: Board, state: State) -> State:
    rounds = jnp.where(state.steps == 0, FIRST_ROUNDS, LATER_ROUNDS)
    gradients, curvature = measure(board, state.at, state.curvature, rounds)
    state = state._replace(gradients=gradients, curvature=curvature, measured_at=state.at)
    return _with_gradient_norm(board, state._replace(next_measure=state.steps + _FRESH_STEPS))


def _step(board: Board, optimizer: str, schedule: Schedule, state: State) -> State:
    stiff = stiffness(state.curvature.assumed, state.gradients, state.reach)
    safe, size = STEP / stiff, jnp.where(state.reach > 0, state.reach, 1)
    automatic = (safe[W], safe[V]), (size[W], size[V])
    rates, strides = step_sizes(optimizer, schedule.steps, state.steps, *automatic, noisy=False)
    problem = Problem(
        gradients=lambda w, v, _: board.gradients(w, v),
        project=lambda v: v,
        rates=rates,
        strides=strides,
        step=state.steps,
        inner_steps=schedule.inner_steps,
        prox=board.prox_both,
    )
    at, memory = OPTIMISERS[optimizer].step(problem, state.at, state.gradients, state.memory)
    gradients, steps = board.gradients(*at), state.steps + 1

    # The gradients have changed by more than the curvature allows, or a player has moved far.
    change = (norms(differences(gradients, state.gradients)) ** 2 / stiff).sum()
    is_stale = change > (norms(differences(at, state.at)) ** 2 * stiff).sum()
    is_stale |= (norms(differences(at, state.measured_at)) > _FRESH_MOVE * state.reach).any()
    sums = jax.lax.cond(
        steps > schedule.max_steps // 2,
        lambda: jax.tree.map(jnp.add, state.sums, board.observe(*at)),
        lambda: state.sums,
    )
    state = state._replace(
        at=at,
        gradients=gradients,
        memory=memory,
        steps=steps,
        reach=jnp.maximum(state.reach, norms(at)),
        next_measure=jnp.where(is_stale, steps, state.next_measure),
        sums=sums,
    )
    return _with_gradient_norm(board, state)


def _with_gradient_norm(board: Board, state: State) -> State:
    moves = differences(board.stepped(state.at, state.gradients, safe_steps(state)), state.at)
    move, now, start = norms(moves), norms(state.at), start_norms(board, state)
    # Relative to the players, so that a slow escape from 0 is not taken for rest.
    relative = move / jnp.maximum(now, _LEAST * start)
    size = jnp.minimum(relative, (now + move) / (SMALL * start)).max()
    is_sound = (now < _BLOW_UP * jnp.maximum(norms(board.trial.start), 1)).all()
    is_sound &= jnp.isfinite(norms(state.gradients)).all() & jnp.isfinite(size)
    return state._replace(gradient_norm=jnp.where(is_sound, size, jnp.inf))
