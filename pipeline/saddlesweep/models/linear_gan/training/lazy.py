"""Training for any loss without the data matrices (docs/training.md)."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np

from saddlesweep.losses.pair import Loss
from saddlesweep.models.linear_gan.draws import Draw, draws
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.linear_gan.training import on_data, restarts, rules, second_order
from saddlesweep.models.linear_gan.training.bounds import constants, curvature, has_one_maximum
from saddlesweep.models.linear_gan.training.ending import conclude, sample_ratios, store
from saddlesweep.models.linear_gan.training.lazy_game import LazyData, LazyGame
from saddlesweep.models.linear_gan.training.rules import Schedule
from saddlesweep.models.linear_gan.training.sampling import by_size, room_for
from saddlesweep.numerics.arrays import Array, Table, take
from saddlesweep.numerics.devices import computing_on, find_device
from saddlesweep.numerics.memory import NoRoomError
from saddlesweep.numerics.optimisers import OPTIMISERS, repeat_in_python
from saddlesweep.numerics.threads import one_blas_thread


def solve(rows: Table, **options: Any) -> Table:
    return by_size(rows, options, on_data.solve, _solve_lazily)


def _solve_lazily(
    rows: Table,
    loss: Loss,
    seed: int,
    device: str,
    precision: str,
    max_memory: float,
    checkpoints: tuple[int, ...],
    **options: Any,
) -> Table:
    schedule, dtype = Schedule.of(options), np.dtype(precision).type
    place = find_device("gpu" if device == "gpu" else "cpu")
    xp = namespace(place)
    result: Table = {}
    with one_blas_thread(), computing_on(place), np.errstate(all="ignore"):
        for draw, members in draws(rows, seed, "train"):
            room = int(room_for(draw.d, draw.n + draw.n_fake, precision, max_memory))
            points = constants(loss, draw, take(rows, members))
            for index in range(members.size):
                # Points share the random numbers, but each has a basis of its own: in a common
                # one, a point's results would depend on its companions.
                data = partial(LazyData.of, xp, deepcopy(draw), room, dtype)
                point = take(points, index)  # type: ignore[arg-type]
                columns = play(xp, draw, data, loss, point, schedule, checkpoints)
                columns = {name: values[..., 0] for name, values in columns.items()}
                store(result, rows["d"].size, members[[index]], columns | sample_ratios(draw, (1,)))
    return result


def namespace(place: Any) -> Any:
    """NumPy's products are quicker on a CPU, and need no compilation as the basis grows."""
    return np if place.platform == "cpu" else jnp


def play(
    xp: Any,
    draw: Draw,
    make_data: Callable[[], LazyData],
    loss: Loss,
    point: Table,
    schedule: Schedule,
    checkpoints: tuple[int, ...],
) -> Table:
    """One run. Columns end in the axes (1, 1), as those of a batch with one draw and one point."""
    lane = {name: np.reshape(value, (1, 1)) for name, value in (point | {"used": True}).items()}
    run = _Run(schedule, checkpoints)
    try:
        data = make_data()
        game = LazyGame(xp, draw, data, loss, point)
        run.descend(game, point, data)
    except NoRoomError:
        return conclude(lane, run.end(float), _unjudged, schedule, checkpoints)
    judge = partial(_judge, game, data, lane, schedule.tol)
    return conclude(lane, run.end(data.latent.dtype), judge, schedule, checkpoints)


class _Run:
    """`loop.descend` for one lane, on the host. What it has reached outlives a lack of room."""

    def __init__(self, schedule: Schedule, checkpoints: tuple[int, ...]) -> None:
        self._schedule, self._checkpoints = schedule, checkpoints
        self._at: Any = np.ones((2, 1))
        self._steps, self._size, self._order, self._sums = 0, 1.0, np.full(3, np.nan), np.zeros(3)
        self._path: dict[int, Array] = {}

    def descend(self, game: LazyGame, point: Table, data: LazyData) -> None:
        schedule, teacher = self._schedule, data.samples.vector(1.0)
        optimiser = OPTIMISERS[schedule.optimizer]
        self._at = rules.starting_point(point, *data.start)
        memory: Any = (0 * teacher,) * optimiser.memories

        def gradients(u: Array, p: Array, call: int = 0) -> Any:
            bound, unit = curvature(np, point, u @ u), point["scale"] * np.sqrt(p @ p)

            def may_lack(known: Array) -> float:
                return unit * rules.may_lack(np, schedule, rules.pull(np, point, p, known, bound))

            return game.gradients(u, p, may_lack)

        for step in range(schedule.max_steps + 1):
            u, p = self._at
            self._record(step, rules.order_parameters(np, u, p, teacher))
            bound, here = curvature(np, point, u @ u), gradients(u, p)
            size = self._gradient_norm(point, here, bound)
            if size <= schedule.tol or step == schedule.max_steps:
                # A run ends on the gradient of the whole game.
                here = game.gradients(u, p)
                size = self._gradient_norm(point, here, bound)
            self._size = size
            if not schedule.tol < size < np.inf or step == schedule.max_steps:
                return
            problem = rules.problem_at(np, point, schedule, step, p, bound, gradients)
            problem = problem._replace(repeat=repeat_in_python)
            self._at, memory = optimiser.step(problem, self._at, here, memory)

    def end(self, dtype: Any) -> Table:
        path = [self._path.get(step, self._order) for step in self._checkpoints]
        return {
            "u": self._at[0].astype(dtype)[None, None],
            "p": self._at[1].astype(dtype)[None, None],
            "steps": np.full((1, 1), self._steps),
            "gradient_norm": np.full((1, 1), self._size),
            "order": self._order[:, None, None],
            "path": np.reshape(path, (len(path), 3, 1, 1)),
            "averages": self._sums[:, None, None] / self._schedule.averaged,
        }

    def _gradient_norm(self, point: Table, here: Any, bound: float) -> float:
        pull = rules.pull(np, point, self._at[1], here[1], bound)
        return float(rules.gradient_norm(np, point, self._at, here[0], pull))

    def _record(self, step: int, order: Array) -> None:
        self._steps, self._order = step, order
        if step in self._checkpoints:
            self._path[step] = order
        if step >= self._schedule.first_averaged:
            self._sums += order


def _judge(game: LazyGame, data: LazyData, lane: Table, tol: float, end: Table) -> Table:
    verdict = _unjudged(end)
    if not end["finite"].item():
        return verdict
    u, p = (end[name][0, 0].astype(float) for name in ("u", "p"))
    teacher, random, rank = data.samples.vector(1.0), data.start[0], data.samples.rank

    def hessian(du: Array, dp: Array) -> Array:
        return product(du[0, 0], dp[0, 0])[:, None, None]

    def evaluate(rivals: Array, going: Array | None = None) -> tuple[Array, Array]:
        values, slopes = np.full(rivals.shape[:-1], np.nan), np.zeros(rivals.shape)
        for at in np.ndindex(values.shape):
            if going is None or going[at]:
                values[at], slopes[at] = game.value_and_slope(u, rivals[at], going is not None)
        return values, slopes

    try:
        value, slope = (np.array([[each]]) for each in game.value_and_slope(u, p, climbing=False))
        product = game.hessian_at(u, p)
        # An outlier lies near the teacher or p, and a random vector has only d^−½ of those.
        probe = (random + teacher + p / (2 * np.linalg.norm(p) + 1e-300))[None, None]
        verdict = second_order.verdict(hessian, lane, end | {"start": probe}, slope, tol)
        verdict["value"] = value
        # The rivals meet a continuation of their own, which halves the time and the memory.
        data.samples.forget(rank)
        one_maximum, end = has_one_maximum(lane, u @ u), end | {"start": random[None, None]}
        return restarts.challenged(evaluate, lane, end, teacher, verdict, one_maximum, tol)
    except NoRoomError:
        return verdict | {"status": _unjudged(end)["status"]}


def _unjudged(end: Table) -> Table:
    unknown = np.full(end["finite"].shape, np.nan)
    status = np.full(unknown.shape, Status.not_converged)
    return {"status": status, "curvature": unknown, "value": unknown}
