"""From rows to batches of draws and points that train together."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan.draws import Draw, draws
from saddlesweep.models.linear_gan.training import ending
from saddlesweep.models.linear_gan.training.game import Arrays, Game, Lane, Layout
from saddlesweep.models.linear_gan.training.loop import descend
from saddlesweep.models.linear_gan.training.rules import Schedule
from saddlesweep.numerics.arrays import Array, Table, powers_of_two, slices, take
from saddlesweep.numerics.devices import computing_on, find_device
from saddlesweep.numerics.memory import require_room
from saddlesweep.numerics.threads import one_blas_thread

# Of a GPU's memory. While its draws are being stacked, a batch takes twice its size.
_MEMORY_SHARE = 0.4
_GPU_LANES = (1, 4, 16, 64)
_CACHE_BYTES = 2**18
# With more points than this, a pass is limited by arithmetic rather than by memory, and is quicker
# on blocks with more rows.
_FEW_POINTS, _TALLER = 4, 4
# The draws of a GPU's batch are made side by side, if each has few enough numbers.
_DRAWING_THREADS, _MOST_IN_A_THREAD = 8, 2**25

Member = tuple[Draw, Array]  # a draw, and the rows on it


def layout_for(device: jax.Device, cpu_lanes: tuple[int, ...]) -> Layout:
    if device.platform == "cpu":
        return Layout(cpu_lanes, _CACHE_BYTES, None)
    return Layout(_GPU_LANES, None, _MEMORY_SHARE * device.memory_stats()["bytes_limit"])


def train(
    game: Game,
    cpu_lanes: tuple[int, ...],
    rows: Table,
    *,
    seed: int,
    device: str,
    precision: str,
    checkpoints: tuple[int, ...],
    weights: int,
    **options: Any,
) -> Table:
    schedule = Schedule.of(options)
    place, dtype = find_device(device), np.dtype(precision).type
    layout = layout_for(place, cpu_lanes)
    result: Table = {}
    with one_blas_thread(), computing_on(place):
        for batch in _batches(game, draws(rows, seed, "train"), layout, dtype):
            run = partial(play, game, schedule, checkpoints, weights)
            for where, columns in _train(game, batch, rows, run, layout, dtype, place):
                ending.store(result, rows["d"].size, where, columns)
    return result


def _batches(
    game: Game, members: Iterator[Member], layout: Layout, dtype: type
) -> Iterator[list[Member]]:
    """Draws of one size, as many as fit."""
    for _, same_size in groupby(members, key=lambda member: member[0][:3]):
        waiting, room = list(same_size), 1
        draw, lanes = waiting[0][0], _width(layout, max(rows.size for _, rows in waiting))
        needed = game.bytes_of(draw, lanes) * np.dtype(dtype).itemsize / 8
        if layout.memory is None:
            require_room(needed, f"a whole draw at d = {draw.d}")
        else:
            if needed > 2 * layout.memory:
                raise InputError(
                    f"one draw at d = {draw.d} needs {needed / 1e9:.3g} GB, more than the GPU has "
                    "to spare. Use `precision: float32`, or `device: cpu`."
                )
            room = max(1, int(layout.memory / needed))
        yield from (waiting[part] for part in powers_of_two(len(waiting), room))


def _width(layout: Layout, points: int) -> int:
    return min((lanes for lanes in layout.lanes if lanes >= points), default=layout.lanes[-1])


def _train(
    game: Game,
    batch: list[Member],
    rows: Table,
    run: Callable[[Lane, Array, Layout], Table],
    layout: Layout,
    dtype: type,
    place: jax.Device,
) -> Iterator[tuple[Array, Table]]:
    sizes = np.array([members.size for _, members in batch])
    if layout.block_bytes is not None and _width(layout, sizes.max()) > _FEW_POINTS:
        layout = layout._replace(block_bytes=_TALLER * layout.block_bytes)

    def prepare(member: Member) -> tuple[Arrays, Table, Array]:
        draw, members = member
        # JAX's settings belong to a thread.
        with computing_on(place):
            data = game.draw(draw, layout, dtype)
            point = game.constants(draw, data, take(rows, members))
            start = draw.rng.standard_normal((2, draw.d)) / np.sqrt(draw.d)
            data["key"] = draw.rng.integers(2**32, size=2, dtype="u4")
            return jax.device_put(data), point, start

    draw = batch[0][0]
    if len(batch) == 1 or draw.d * (draw.d + draw.n + draw.n_fake) > _MOST_IN_A_THREAD:
        prepared = list(map(prepare, batch))
    else:
        with ThreadPoolExecutor(_DRAWING_THREADS) as threads:
            prepared = list(threads.map(prepare, batch))
    datas, points, starts = zip(*prepared, strict=True)
    stacked: Arrays = datas[0] if len(batch) == 1 else jax.tree.map(lambda *x: jnp.stack(x), *datas)
    del datas, prepared
    counts = (np.float64(draw.n), np.float64(draw.n_fake))

    for block in slices(sizes.max(), layout.lanes[-1]):
        index = block.start + np.arange(_width(layout, block.stop - block.start))
        used, index = index < sizes[:, None], np.minimum(index, sizes[:, None] - 1)
        point = {
            name: np.stack([each[name][i] for each, i in zip(points, index, strict=True)])
            for name in points[0]
        }
        results = {name: point.pop(name) for name in list(point) if name.startswith("exact_")}
        point = {name: x if x.dtype == bool else x.astype(dtype) for name, x in point.items()}
        lanes = Lane(stacked, counts, point | {"used": used})
        results |= run(lanes, np.array(starts), layout) | ending.sample_ratios(draw, used.shape)
        where = np.stack([members[i] for (_, members), i in zip(batch, index, strict=True)])
        yield where[used], {name: values[..., used] for name, values in results.items()}


def play(
    game: Game,
    schedule: Schedule,
    checkpoints: tuple[int, ...],
    weights: int,
    lanes: Lane,
    start: Array,
    layout: Layout,
) -> Table:
    """Train a batch and judge where it ends. Columns end in the axes (draws, points)."""
    end = descend(game, lanes, start, schedule, layout.lanes, checkpoints)
    end["start"] = np.broadcast_to(start[:, :1], end["u"].shape)
    judge = partial(game.judge, lanes, tol=schedule.tol)
    results = ending.conclude(lanes.point, end, judge, schedule, checkpoints)
    if weights:
        teacher = np.asarray(lanes.data["teacher"], float).reshape(len(start), 1, -1)
        results |= ending.weights(end, teacher, weights)
    return results
