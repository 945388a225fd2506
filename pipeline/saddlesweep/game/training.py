"""From rows to batches of trials, and from where their training stops to their results."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.game import loop, rivals, second_order
from saddlesweep.game.board import Board, V, W, norms
from saddlesweep.game.loop import Schedule, State
from saddlesweep.game.options import GameOptions
from saddlesweep.game.programs import programs_for
from saddlesweep.game.rules import Rules
from saddlesweep.game.simulation import Status
from saddlesweep.game.trials import Form, Trial, model_settings, trials
from saddlesweep.numerics.arrays import Array, Points, Table
from saddlesweep.numerics.devices import computing_on, find_device
from saddlesweep.numerics.steps import Steps
from saddlesweep.numerics.threads import one_blas_thread

_LARGEST_BATCH = 64
# A batch's data are held twice while they are stacked, and the game's own arrays come on top.
_MEMORY_SHARE = 0.1
_LEAST_LEFT = 1e-9  # of its start: a player that ends smaller is reported as 0

Member = tuple[int, Form, Trial]


def train(rules: Rules, p: Points) -> Table:
    options = GameOptions.model_construct(**{x: getattr(p, x) for x in GameOptions.model_fields})
    device, program = find_device(options.device), programs_for(rules, model_settings(p))
    results: Table = {}
    with one_blas_thread(), computing_on(device):
        for members in _batches(trials(rules, p), device):
            rows, (form, *_), each = zip(*members, strict=True)
            batch = stacked(each)
            played = _play(partial(program(form).run, batch), batch, options)
            for name, values in played.items():
                if name not in results:
                    results[name] = np.empty((p.d.size, *values.shape[1:]), values.dtype)
                results[name][list(rows)] = values[: len(rows)]
    return results


def batch_size(device: jax.Device, trial: Trial) -> int:
    """A power of two. A CPU takes one trial at a time, whose data can then stay in its cache."""
    if device.platform == "cpu":
        return 1
    needed = sum(leaf.nbytes for leaf in jax.tree.leaves(trial))
    room = _MEMORY_SHARE * device.memory_stats()["bytes_limit"] / needed
    return 2 ** int(np.log2(np.clip(room, 1, _LARGEST_BATCH)))


def _batches(members: Iterator[Member], device: jax.Device) -> Iterator[list[Member]]:
    for _, same_form in groupby(members, key=lambda member: member[1]):
        for first in same_form:
            yield [first, *islice(same_form, batch_size(device, first[2]) - 1)]  # noqa: B031


def stacked(each: tuple[Trial, ...]) -> Trial:
    """Copies of the last trial fill it up to a power of two, as each size is compiled anew."""
    each += each[-1:] * (2 ** (len(each) - 1).bit_length() - len(each))
    batch = jax.tree.map(lambda *x: np.stack(x), *(trial._replace(data=None) for trial in each))
    data = [trial.data for trial in each]
    return batch._replace(
        data=jax.tree.map(lambda *x: jnp.stack(x), *data) if len(each) > 1 else data[0]
    )


def _play(run: Any, batch: Trial, options: GameOptions) -> Table:
    def for_each(value: Any) -> Array:
        return np.broadcast_to(value, (len(batch.start[0]), *np.shape(value)))

    numbers = options.inner_steps, Steps.of(dict(options)), options.tol, options.max_steps
    schedule = jax.tree.map(for_each, Schedule(*numbers))

    state, path = run(loop.begin, fixed=(options.optimizer,)), []
    for stop in options.checkpoints or [options.max_steps]:
        state = run(loop.advance, state, schedule, for_each(stop), fixed=(options.optimizer,))
        if options.trajectories:
            path.append(jax.device_get(run(_observed, state)))
    steps, gradient_norm = np.asarray(state.steps), np.asarray(state.gradient_norm)
    at_rest, is_finite = gradient_norm <= options.tol, np.isfinite(gradient_norm)

    state, safe_steps, observed = run(_settled, state, schedule.tol)
    status, top = np.full(at_rest.shape, Status.not_converged), np.full(at_rest.shape, np.nan)
    if at_rest.any():
        status, top = second_order.judge(run, state, batch.probes, at_rest, options.tol)
    status = np.select([at_rest, is_finite], [status, Status.not_converged], Status.diverged)
    # A gradient can be 0 where the value itself is not a number.
    status[at_rest & ~np.isfinite(observed["value"])] = Status.diverged
    if options.rivals and (status == Status.solved).any():
        flat = for_each(second_order.flatness(options.tol))
        is_beaten = run(rivals.is_beaten, state, flat, fixed=(options.rivals,))
        status[(status == Status.solved) & np.asarray(is_beaten)] = Status.beaten

    results = {"status": status, "steps": steps, "gradient_norm": gradient_norm}
    results["curvature"] = top / np.asarray(safe_steps)[:, V]
    averaged = options.max_steps - options.max_steps // 2
    for name, values in observed.items():
        results[name] = _only(status == Status.solved, values)
        sums = _only(is_finite & ~at_rest, state.sums[name])
        results[f"{name}_time_average"] = sums / averaged
        if path:
            # A run that came to rest stays there.
            is_alive = is_finite[:, None] | (np.array(options.checkpoints) < steps[:, None])
            course = np.stack([each[name] for each in path], axis=1)
            results[f"trajectory_{name}"] = _only(is_alive, course)
    return results


def _observed(board: Board, state: State) -> dict[str, jax.Array]:
    return board.observe(*state.at)


def _settled(board: Board, state: State, tol: jax.Array) -> tuple[State, jax.Array, dict[str, Any]]:
    """One plain step puts the players exactly on their faces, which Adam's steps do not."""
    steps = loop.safe_steps(state)
    w, v = at = board.stepped(state.at, state.gradients, steps)
    # What is left of a player that has fallen to 0 measures only `tol`.
    is_left = norms(at) > jnp.minimum(tol, _LEAST_LEFT) * norms(board.trial.start)
    observed = board.observe(jnp.where(is_left[W], w, 0), jnp.where(is_left[V], v, 0))
    return state._replace(at=at), steps, observed


def _only(where: Array, values: Any) -> Array:
    """NaN elsewhere. `where` runs along the first axes."""
    return np.where(where.T, np.asarray(values).T, np.nan).T
