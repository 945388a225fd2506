"""The training loop. Each point stops at its own convergence, whatever shares its batch."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.models.linear_gan.training.game import Game, Lane, over_lanes
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.optimisers import OPTIMISERS, Memory, Pair, Problem

# Each step is this share of the inverse of a bound on its player's curvature at the current
# iterate. Fixed steps blow up when the discriminator overshoots early on.
GENERATOR_STEP, DISCRIMINATOR_STEP = 0.8, 0.9
# The generator's step has halved after this many steps, which damps the cycles seen at small α.
SLOWING_STEPS = 3000
START = 0.1
_BLOW_UP = 1e12
# Steps between two looks at the full gradient, when training on mini-batches.
_MEASURE_EVERY = 100
_COMPILED_SHAPES = 24


class Schedule(NamedTuple):
    optimizer: str
    inner_steps: int
    step_scale: float
    tol: float
    max_steps: int


class _State(NamedTuple):
    u: Any
    p: Any
    memory: Memory
    running: Any
    steps: Any
    gradient_norm: Any
    sums: Any  # of norm2, overlap and q, over the second half of `max_steps`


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
    size_u, size_p = (START * size[..., None] for size in _natural_sizes(np, point))
    u, p = (
        (size_u * start[:, :1]).astype(size_u.dtype),
        (size_p * start[:, 1:]).astype(size_p.dtype),
    )
    memory = tuple(np.zeros_like(u) for _ in range(OPTIMISERS[schedule.optimizer].memories))
    shape = u.shape[:2]
    state = _State(
        u,
        p,
        memory,
        point["used"].copy(),
        np.zeros(shape, int),
        np.ones(shape),
        np.zeros((*shape, 3)),
    )
    teacher = np.asarray(lanes.data["teacher"]).reshape(len(start), 1, -1)

    step, path = 0, []
    # The pass after the last step only measures.
    for stop in (*checkpoints, schedule.max_steps + 1):
        while step < stop and state.running.any():
            step = _run_some(game, lanes, state, schedule, widths, step, stop)
        with np.errstate(over="ignore", invalid="ignore"):
            path.append(_order(np, state.u.astype(float), state.p.astype(float), teacher))
    averaged = schedule.max_steps + 1 - schedule.max_steps // 2
    return {
        "u": state.u,
        "p": state.p,
        "steps": state.steps,
        "gradient_norm": state.gradient_norm,
        "order": path[-1],
        "path": np.reshape(path[:-1], (len(checkpoints), 3, *shape)),
        "averages": np.moveaxis(state.sums, -1, 0) / averaged,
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
    at = state.u, state.p
    problem = _problem(game, schedule, step, lane, at)
    here = problem.gradients(*at, 0)
    if game.batch_size is None:
        size = _gradient_norm(game, lane, at, here)
    else:
        size = jax.lax.cond(
            (step % _MEASURE_EVERY == 0) | (step == schedule.max_steps),
            lambda: _gradient_norm(game, lane, at, game.gradients(lane, *at, None)),
            lambda: state.gradient_norm,
        )
    goes_on = state.running & (size > schedule.tol) & (size < jnp.inf) & (step < schedule.max_steps)
    moved, memory = OPTIMISERS[schedule.optimizer].step(problem, at, here, state.memory)
    u, p = (jnp.where(goes_on, new, old) for new, old in zip(moved, at, strict=True))
    counted = state.running & (step >= schedule.max_steps // 2)
    return _State(
        u,
        p,
        memory,
        goes_on,
        state.steps + goes_on,
        jnp.where(state.running, size, state.gradient_norm),
        state.sums + jnp.where(counted, _order(jnp, *at, lane.data["teacher"]), 0),
    )


def _problem(game: Game, schedule: Schedule, step: jax.Array, lane: Lane, at: Pair) -> Problem:
    (u, p), point = at, lane.point

    def gradients(u: jax.Array, p: jax.Array, call: jax.Array | int) -> Pair:
        if game.batch_size is None:
            return game.gradients(lane, u, p, None)
        key = jax.random.fold_in(
            jax.random.wrap_key_data(lane.data["key"], impl="threefry2x32"), step
        )
        return game.gradients(lane, u, p, jax.random.fold_in(key, call))

    scale = jnp.asarray(schedule.step_scale, u.dtype)
    slowed = scale / (1 + step.astype(u.dtype) / SLOWING_STEPS)
    in_u = point["lam_gen"] + jnp.minimum(point["a"] * (p @ p), point.get("coupling", jnp.inf))
    rate_u = GENERATOR_STEP * slowed / in_u
    # The noise of mini-batches dies down only if both players slow.
    rate_p = DISCRIMINATOR_STEP * (scale if game.batch_size is None else slowed)
    rates = rate_u, rate_p / game.curvature(lane, u)
    size_u, size_p = _natural_sizes(jnp, point)
    strides = slowed * size_u, slowed * size_p
    return Problem(gradients, partial(_project, point), rates, strides, step, schedule.inner_steps)


def _gradient_norm(game: Game, lane: Lane, at: Pair, gradients: Pair) -> jax.Array:
    """Relative to the iterate, so that a slow escape from the origin is not taken for rest."""
    (u, p), (grad_u, grad_p), point = at, gradients, lane.point
    norm2, q = u @ u, p @ p
    rate = DISCRIMINATOR_STEP / game.curvature(lane, u)
    pull = (_project(point, p + rate * grad_p) - p) / (rate * point["scale"])
    push = grad_u / point["lam_gen"]
    size = jnp.sqrt(jnp.maximum(push @ push / norm2, pull @ pull / q))
    size = jnp.where(point["tilted"], size, jnp.fmin(size, from_origin(jnp, point, norm2, q)))
    return jnp.where(q < _BLOW_UP * point["large_q"], size, jnp.inf).astype(float)


def from_origin(xp: Any, point: Table, norm2: Any, q: Any) -> Any:
    """The relative distance from u = p = 0, which is a point of rest unless a loss is `tilted`."""
    size_u, size_p = _natural_sizes(xp, point)
    return xp.sqrt(xp.maximum(norm2 / xp.minimum(size_u, 1) ** 2, q / size_p**2))


def _project(point: Table, p: jax.Array) -> jax.Array:
    return p * jnp.minimum(1, jnp.sqrt(point["q_max"] / (p @ p)))


def _natural_sizes(xp: Any, point: Table) -> tuple[Any, Any]:
    """The lengths of u and p at which the game stops being quadratic in them."""
    q = xp.minimum(point["small_q"], point["q_max"])
    return xp.sqrt(point["scale"] / point["a"]), xp.sqrt(q)


def _order(xp: Any, u: Any, p: Any, teacher: Any) -> Any:
    return xp.stack([xp.vecdot(u, u), xp.abs(xp.vecdot(u, teacher)), xp.vecdot(p, p)])
