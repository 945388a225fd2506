"""From rows to batches of draws and points, and from where training stops to a row's results."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan.draws import Draw, draws
from saddlesweep.models.linear_gan.error import eps
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.linear_gan.training.game import Arrays, Game, Lane, Layout
from saddlesweep.models.linear_gan.training.loop import Schedule, descend, from_origin
from saddlesweep.numerics.arrays import Array, Table, powers_of_two, slices, take
from saddlesweep.numerics.devices import computing_on, find_device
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
    **options: Any,
) -> Table:
    schedule = Schedule(*(options[name] for name in Schedule._fields))
    place, dtype = find_device(device), np.dtype(precision).type
    layout = layout_for(place, cpu_lanes)
    result: Table = {}
    with one_blas_thread(), computing_on(place):
        for batch in _batches(game, draws(rows, seed, "train"), layout, dtype):
            for where, columns in _train(
                game, batch, rows, schedule, layout, dtype, checkpoints, place
            ):
                for name, values in columns.items():
                    shape = (*values.shape[:-1], rows["d"].size)
                    result.setdefault(name, np.empty(shape, values.dtype))[..., where] = values
    return result


def _batches(
    game: Game, members: Iterator[Member], layout: Layout, dtype: type
) -> Iterator[list[Member]]:
    """Draws of one size, as many as fit."""
    for _, same_size in groupby(members, key=lambda member: member[0][:3]):
        waiting, room = list(same_size), 1
        if layout.memory is not None:
            draw, lanes = waiting[0][0], _width(layout, max(rows.size for _, rows in waiting))
            needed = game.bytes_of(draw, lanes) * np.dtype(dtype).itemsize / 8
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
    schedule: Schedule,
    layout: Layout,
    dtype: type,
    checkpoints: tuple[int, ...],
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
        results |= play(game, lanes, np.array(starts), schedule, layout, checkpoints)
        results["n_over_d"] = np.full(used.shape, draw.n / draw.d)
        results["n_fake_over_d"] = np.full(used.shape, draw.n_fake / draw.d)
        where = np.stack([members[i] for (_, members), i in zip(batch, index, strict=True)])
        yield where[used], {name: values[..., used] for name, values in results.items()}


def play(
    game: Game,
    lanes: Lane,
    start: Array,
    schedule: Schedule,
    layout: Layout,
    checkpoints: tuple[int, ...],
) -> Table:
    """Train a batch and judge where it ends. Columns end in the axes (draws, points)."""
    end = descend(game, lanes, start, schedule, layout.lanes, checkpoints)
    end["finite"] = lanes.point["used"] & np.isfinite(end["gradient_norm"])
    end["at_rest"] = end["finite"] & (end["gradient_norm"] <= schedule.tol)
    # What is left of a run that has fallen to the origin measures only `tol`.
    with np.errstate(over="ignore"):
        distance = from_origin(np, lanes.point, end["order"][0], end["order"][2])
    end["at_origin"] = end["at_rest"] & ~lanes.point["tilted"] & (distance <= schedule.tol)
    for name in ("u", "p"):
        end[name] = np.where(end["finite"][..., None], end[name], 1)
    end["start"] = np.broadcast_to(start[:, :1], end["u"].shape)
    verdict = game.judge(lanes, end, schedule.tol)

    status = np.where(end["at_rest"], verdict["status"], Status.not_converged)
    status = np.where(end["finite"], status, Status.diverged).astype(np.int8)
    value = np.where(end["at_origin"], lanes.point["at_zero"], verdict["value"])
    order = np.where(end["at_origin"], 0, end["order"])
    results = {
        "status": status,
        "steps": end["steps"].astype(np.int32),
        "gradient_norm": np.where(end["finite"], end["gradient_norm"], np.inf),
        "curvature": np.where(end["finite"], verdict["curvature"], np.nan),
        "value": np.where(status == Status.solved, value, np.nan),
    }
    results |= _named("{}", order, status == Status.solved)
    results |= _named("{}_time_average", end["averages"], end["finite"] & ~end["at_rest"])
    if checkpoints:
        # A run that came to rest stays there.
        alive = end["finite"] | (np.reshape(checkpoints, (-1, 1, 1)) < end["steps"])
        results |= _named("trajectory_{}", np.moveaxis(end["path"], 1, 0), alive)
        del results["trajectory_norm2"]
    return results


def _named(pattern: str, order: Array, where: Array) -> Table:
    norm2, overlap, q = np.where(where, order, np.nan)
    values = {"eps": eps(norm2, overlap), "norm2": norm2, "overlap": overlap, "q": q}
    return {pattern.format(name): value for name, value in values.items()}
