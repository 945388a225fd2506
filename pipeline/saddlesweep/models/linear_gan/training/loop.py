"""The training loop. Each point stops at its own convergence, whatever shares its batch."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.models.linear_gan.training import rules
from saddlesweep.models.linear_gan.training.game import Game, Lane, over_lanes
from saddlesweep.models.linear_gan.training.rules import Schedule
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.optimisers import OPTIMISERS, Memory, Pair, Problem

# Steps between two looks at the full gradient, when training on mini-batches.
_MEASURE_EVERY = 100
_COMPILED_SHAPES = 24
_ROUNDING = 4  # in units of the precision's ε


class _State(NamedTuple):
    u: Any
    p: Any
    memory: Memory
    running: Any
    steps: Any
    gradient_norm: Any
    sums: Any  # of norm2, overlap and q, over the second half of `max_steps`
    too_shallow: Any  # it stopped as its gradient reached too far outside what has been drawn


def descend(
    game: Game,
    lanes: Lane,
    start: Array,
    schedule: Schedule,
    widths: tuple[int, ...],
    checkpoints: tuple[int, ...] = (),
) -> Table:
    """Train every lane from the unit-sized vectors `start`, of shape (draws, 2, d).

    Lanes with a false `point["used"]` only fill the batch. Results have the leading axes (draws,
    points), and `path` has (norm2, overlap, q) at each of the `checkpoints` before those.
    """
    point = lanes.point
    u, p = rules.starting_point(point, start[:, :1], start[:, 1:])
    memory: Any = tuple(np.zeros_like(u) for _ in range(OPTIMISERS[schedule.optimizer].memories))
    shape = u.shape[:2]
    state = _State(
        u,
        p,
        memory,
        point["used"].copy(),
        np.zeros(shape, int),
        np.ones(shape),
        np.zeros((*shape, 3)),
        np.zeros(shape, bool),
    )
    teacher = np.asarray(lanes.data["teacher"]).reshape(len(start), 1, -1)

    step, path = 0, []
    # The pass after the last step only measures.
    for stop in (*checkpoints, schedule.max_steps + 1):
        while step < stop and state.running.any():
            step = _run_some(game, lanes, state, schedule, widths, step, stop)
        with np.errstate(over="ignore", invalid="ignore"):
            at = state.u.astype(float), state.p.astype(float)
            path.append(rules.order_parameters(np, *at, teacher))
    return {
        "u": state.u,
        "p": state.p,
        "steps": state.steps,
        "gradient_norm": state.gradient_norm,
        "order": path[-1],
        "path": np.reshape(path[:-1], (len(checkpoints), 3, *shape)),
        "averages": np.moveaxis(state.sums, -1, 0) / schedule.averaged,
        "too_shallow": state.too_shallow,
    }


def _run_some(
    game: Game,
    lanes: Lane,
    state: _State,
    schedule: Schedule,
    widths: tuple[int, ...],
    step: int,
    stop: int,
) -> int:
    """Advance `state` in place to `stop`, or until its running points fit a narrower batch."""
    busiest = state.running.sum(axis=1).max()
    width = min(each for each in widths if each >= busiest)
    narrower = max((each for each in widths if each < width), default=0)
    order = np.argsort(~state.running, axis=1, kind="stable")[:, :width]
    chosen = np.arange(len(order))[:, None], order
    point, part = jax.tree.map(lambda x: x[chosen], (lanes.point, state))

    lanes = lanes._replace(point=point)
    run = compiled(_run, (game, schedule.optimizer), (lanes, part))
    reached, part = run(lanes, part, schedule[1:], step, stop, narrower)
    for whole, piece in zip(jax.tree.leaves(state), jax.tree.leaves(part), strict=True):
        whole[chosen] = piece
    return int(reached)


def compiled(function: Any, static: tuple[Any, ...], arrays: Any) -> Any:
    """`function` under jit, with `static` first. Only the latest shapes stay in memory."""
    shapes = tuple((np.shape(x), getattr(x, "dtype", None)) for x in jax.tree.leaves(arrays))
    return _jit(function, static, shapes)


@lru_cache(maxsize=_COMPILED_SHAPES)
def _jit(function: Any, static: tuple[Any, ...], shapes: tuple[Any, ...]) -> Any:
    return jax.jit(partial(function, *static))


def _run(
    game: Game,
    optimizer: str,
    lanes: Lane,
    state: _State,
    numbers: tuple[Any, ...],
    step: jax.Array,
    stop: jax.Array,
    narrower: jax.Array,
) -> tuple[jax.Array, _State]:
    def unfinished(carry: tuple[jax.Array, _State]) -> jax.Array:
        return (carry[0] < stop) & (carry[1].running.sum(axis=1).max() > narrower)

    def advance(carry: tuple[jax.Array, _State]) -> tuple[jax.Array, _State]:
        one = partial(_advance, game, Schedule(optimizer, *numbers), carry[0])
        return carry[0] + 1, over_lanes(one, lanes, carry[1])

    return jax.lax.while_loop(unfinished, advance, (step, state))


def _advance(game: Game, schedule: Schedule, step: jax.Array, lane: Lane, state: _State) -> _State:
    at, point, curvature = (state.u, state.p), lane.point, game.curvature(lane, state.u)
    problem = _problem(game, schedule, step, lane, state.p, curvature)
    here = problem.gradients(*at, 0)
    unseen = game.unseen(lane, state.p) / (point["scale"] * jnp.linalg.norm(state.p))

    def measure(gradients: Pair) -> tuple[jax.Array, jax.Array]:
        pull = rules.pull(jnp, point, state.p, gradients[1], curvature)
        allowed = rules.may_lack(jnp, schedule, pull) + _ROUNDING * jnp.finfo(pull.dtype).eps
        size = rules.gradient_norm(jnp, point, at, gradients[0], jnp.hypot(pull, unseen))
        return size, unseen > allowed

    if game.batch_size is None:
        size, too_shallow = measure(here)
    else:
        size, too_shallow = jax.lax.cond(
            (step % _MEASURE_EVERY == 0) | (step == schedule.max_steps),
            lambda: measure(game.gradients(lane, *at, None)),
            lambda: (state.gradient_norm, state.too_shallow),
        )
    goes_on = state.running & (size > schedule.tol) & (size < jnp.inf) & (step < schedule.max_steps)
    goes_on &= ~too_shallow
    moved, memory = OPTIMISERS[schedule.optimizer].step(problem, at, here, state.memory)
    u, p = (jnp.where(goes_on, new, old) for new, old in zip(moved, at, strict=True))
    counted = state.running & (step >= schedule.first_averaged)
    return _State(
        u,
        p,
        memory,
        goes_on,
        state.steps + goes_on,
        jnp.where(state.running, size, state.gradient_norm),
        state.sums + jnp.where(counted, rules.order_parameters(jnp, *at, lane.data["teacher"]), 0),
        jnp.where(state.running, too_shallow, state.too_shallow),
    )


def _problem(
    game: Game, schedule: Schedule, step: jax.Array, lane: Lane, p: jax.Array, curvature: jax.Array
) -> Problem:
    def gradients(u: jax.Array, p: jax.Array, call: jax.Array | int) -> Pair:
        if game.batch_size is None:
            return game.gradients(lane, u, p, None)
        key = jax.random.fold_in(
            jax.random.wrap_key_data(lane.data["key"], impl="threefry2x32"), step
        )
        return game.gradients(lane, u, p, jax.random.fold_in(key, call))

    noisy = game.batch_size is not None
    return rules.problem_at(jnp, lane.point, schedule, step, p, curvature, gradients, noisy)
