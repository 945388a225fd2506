"""Training with the quadratic loss, at a cost that grows with neither d nor α.

The steps stay in the Krylov space of the teacher, y and the two starting vectors. A run is played
on the game's projection to a finite depth, and again at twice that if its gradient reaches outside,
or if an eigenvalue that decides its status may still rise.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.models.linear_gan.draws import Draw, draws
from saddlesweep.models.linear_gan.phases import OBSERVABLES
from saddlesweep.models.linear_gan.quadratic import finite_game, train
from saddlesweep.models.linear_gan.quadratic.exact import may_rise_by, truncation_errors
from saddlesweep.models.linear_gan.quadratic.finite_game import Spectra
from saddlesweep.models.linear_gan.quadratic.samplers import KrylovStart, Projection
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.linear_gan.training.ending import conclude, sample_ratios, store
from saddlesweep.models.linear_gan.training.game import Lane
from saddlesweep.models.linear_gan.training.loop import descend
from saddlesweep.models.linear_gan.training.rules import Schedule
from saddlesweep.models.linear_gan.training.sampling import by_size, krylov_bytes
from saddlesweep.numerics.arrays import Array, Table, take
from saddlesweep.numerics.devices import computing_on, find_device
from saddlesweep.numerics.memory import free_bytes
from saddlesweep.numerics.threads import one_blas_thread

# The first depth only tells how far the second has settled.
DEPTHS = (64, 128, 256, 512, 1024, 2048)
_EXACT_TOL = 1e-3  # as in `exact`


def solve(rows: Table, **options: Any) -> Table:
    return by_size(rows, options, train.solve, _solve_lazily)


@dataclass(frozen=True)
class InKrylovSpace(train.InEigenbasis):
    def unseen(self, lane: Lane, p: jax.Array) -> jax.Array:
        return jnp.linalg.norm(lane.data["outside"] @ p)


def _solve_lazily(
    rows: Table, seed: int, device: str, precision: str, checkpoints: tuple, **options: Any
) -> Table:
    schedule, dtype = Schedule.of(options), np.dtype(precision).type
    result: Table = {}
    with one_blas_thread(), computing_on(find_device("gpu" if device == "gpu" else "cpu")):
        for draw, members in draws(rows, seed, "train"):
            game = KrylovStart(draw)
            half = game.project(min(DEPTHS[0], draw.d))
            for depth in DEPTHS[1:]:
                if depth > DEPTHS[1] and krylov_bytes(min(depth, draw.d)) > free_bytes():
                    break
                now, waiting = game.project(min(depth, draw.d)), []
                for row in members[:, None]:
                    columns, settled = play(
                        draw, now, half, take(rows, row), schedule, dtype, checkpoints
                    )
                    store(result, rows["d"].size, row, columns | sample_ratios(draw, (1,)))
                    if not settled:
                        waiting.append(row.item())
                members, half = np.array(waiting), now
                if not waiting:
                    break
    return result


def play(
    draw: Draw,
    now: Projection,
    half: Projection,
    row: Table,
    schedule: Schedule,
    dtype: type,
    checkpoints: tuple[int, ...],
) -> tuple[Table, bool]:
    """One row's columns on the projection `now`, and whether a deeper one would confirm them."""
    game, spectra = InKrylovSpace(), now.spectra
    data = {name: x[0] for name, x in spectra._asdict().items()} | {"outside": now.outside}
    point = train.bounds(spectra, row) | {"used": np.ones(1, dtype=bool)}
    lanes = Lane(
        {name: x.astype(dtype) for name, x in data.items()},
        (),
        {name: (x if x.dtype == bool else x.astype(dtype))[None] for name, x in point.items()},
    )
    end = descend(game, lanes, now.start[None], schedule, (1,), checkpoints)
    verdict: Table = {}

    def judge(end: Table) -> Table:
        verdict.update(game.judge(lanes, end, schedule.tol))
        return verdict

    columns = conclude(lanes.point, end, judge, schedule, checkpoints)
    columns = {name: values[..., 0] for name, values in columns.items()}

    best, error, ceilings = _global_solution(now, half, row, whole=spectra.beta.size == draw.d)
    for name in ("eps", "norm2"):
        columns[f"exact_{name}"] = np.where(error <= _EXACT_TOL, best[name], np.nan)
    # A projection's eigenvalues lie below the true ones, so only `solved` can be mistaken.
    ceiling = ceilings["top" if end["at_origin"].item() else "beta_2"]
    in_doubt = (columns["status"] == Status.solved) & (ceiling > row["lam"] + verdict["multiplier"])
    if in_doubt.item():
        columns["status"][:] = Status.not_converged
        for name in OBSERVABLES:
            columns[name][:] = np.nan
    return columns, not (end["too_shallow"] | in_doubt | (error > _EXACT_TOL)).item()


def _global_solution(
    now: Projection, half: Projection, row: Table, whole: bool
) -> tuple[Table, Array, Table]:
    """The solution, its relative error, and how high `top` and `beta_2` may really be."""

    def solution(spectra: Spectra) -> Table:
        return finite_game.solve(spectra, *(row[name] for name in finite_game.PARAMETERS))

    best = solution(now.spectra)
    if whole:
        return best, np.zeros(1), best
    earlier = solution(half.spectra)
    residuals = np.linalg.norm(now.outside[:, :2], axis=0)[None]
    best["beta_1"] = now.spectra.beta[:, 0]
    errors = truncation_errors(OBSERVABLES, best, earlier, residuals, row, _EXACT_TOL)
    ceilings = {name: best[name] + x for name, x in may_rise_by(best, earlier, residuals).items()}
    return best, np.where(np.isnan(best["eps"]), 0, errors["truncation_error"]), ceilings
