"""From where training stops to a row's results. Columns end in the axes (draws, points)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.error import eps
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.linear_gan.training.rules import Schedule, from_origin
from saddlesweep.numerics.arrays import Array, Table


def conclude(
    point: Table,
    end: Table,
    judge: Callable[[Table], Table],
    schedule: Schedule,
    checkpoints: tuple[int, ...],
) -> Table:
    """`end` is as `loop.descend` returns it, and `judge` as `Game.judge`."""
    end["finite"] = point["used"] & np.isfinite(end["gradient_norm"])
    end["at_rest"] = end["finite"] & (end["gradient_norm"] <= schedule.tol)
    # What is left of a run that has fallen to the origin measures only `tol`.
    with np.errstate(over="ignore"):
        distance = from_origin(np, point, end["order"][0], end["order"][2])
    end["at_origin"] = end["at_rest"] & ~point["tilted"] & (distance <= schedule.tol)
    for name in ("u", "p"):
        end[name] = np.where(end["finite"][..., None], end[name], 1)
    verdict = judge(end)

    status = np.where(end["at_rest"], verdict["status"], Status.not_converged)
    status = np.where(end["finite"], status, Status.diverged).astype(np.int8)
    value = np.where(end["at_origin"], point["at_zero"], verdict["value"])
    order = np.where(end["at_origin"], 0, end["order"])
    results = {
        "status": status,
        "steps": end["steps"].astype(np.int32),
        "gradient_norm": np.where(end["finite"], end["gradient_norm"], np.inf),
        "curvature": np.where(end["finite"], verdict["curvature"], np.nan),
        "value": np.where(status == Status.solved, value, np.nan),
    }
    named = partial(_named, point["rho"])
    results |= named("{}", order, status == Status.solved)
    # A lazy draw that runs out of room stops short.
    ran_to_the_end = end["finite"] & ~end["at_rest"] & (end["steps"] == schedule.max_steps)
    results |= named("{}_time_average", end["averages"], ran_to_the_end)
    if checkpoints:
        # A run that came to rest stays there.
        reached = np.reshape(checkpoints, (-1, 1, 1)) < end["steps"] + end["finite"]
        results |= named("trajectory_{}", np.moveaxis(end["path"], 1, 0), reached | end["at_rest"])
        del results["trajectory_norm2"]
    return results


def sample_ratios(draw: Draw, shape: tuple[int, ...]) -> Table:
    counts = {"n_over_d": draw.n, "n_fake_over_d": draw.n_fake}
    return {name: np.full(shape, count / draw.d) for name, count in counts.items()}


def weights(end: Table, teacher: Array, components: int) -> Table:
    """The last w and v, and w*, along a first axis that is NaN from d on."""
    d, found = teacher.shape[-1], {}
    players = (np.where(end["finite"][..., None], end[name], np.nan) for name in ("u", "p"))
    for name, vector in zip(("w", "v", "w_star"), (*players, teacher), strict=True):
        found[name] = np.full((components, *end["finite"].shape), np.nan)
        found[name][:d] = np.moveaxis(np.sqrt(d) * vector, -1, 0)
    return found


def store(result: Table, count: int, where: Array, columns: Table) -> None:
    """Put `columns` into the rows `where` of a table of `count` rows."""
    for name, values in columns.items():
        if name not in result:
            result[name] = np.empty((*values.shape[:-1], count), values.dtype)
        result[name][..., where] = values


def _named(rho: Array, pattern: str, order: Array, where: Array) -> Table:
    norm2, overlap, q = np.where(where, order, np.nan)
    values = {"eps": eps(norm2, overlap, rho), "norm2": norm2, "overlap": overlap, "q": q}
    return {pattern.format(name): value for name, value in values.items()}
