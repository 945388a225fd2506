"""Exact Monte Carlo: each game is solved in a Krylov space that grows until the answer settles."""

from itertools import groupby, islice

import numpy as np

from saddlesweep.models.linear_gan.draws import draws
from saddlesweep.models.linear_gan.phases import OBSERVABLES, STATIONARY_BRANCHES
from saddlesweep.models.linear_gan.quadratic import finite_branches, finite_game
from saddlesweep.models.linear_gan.quadratic.finite_game import Spectra
from saddlesweep.models.linear_gan.quadratic.samplers import KrylovGame
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.numerics.arrays import Array, Table, put, slices, take
from saddlesweep.numerics.threads import one_blas_thread

# Each depth is compared with the one two rungs down, its half. The slowest error, that of the
# bulk's edge, falls as 1/depth², so the change overstates what is left about threefold.
LADDER = (24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096)
# Games climb together to share NumPy's overhead, while their matrices fit in this many numbers.
_BATCH_ELEMENTS = 2**18
_RESIDUAL_MARGIN = 8
_THRESHOLDS = ("top", "beta_2")
_MAY_VANISH = ("norm2", "overlap")

Climber = tuple[KrylovGame, Array]  # a game, and its rows that have not settled yet


def solve(rows: Table, seed: int, tol: float, max_steps: int, stationary: bool = False) -> Table:
    def settle(ladder: _Ladder) -> Table:
        games = ((KrylovGame(draw), members) for draw, members in draws(rows, seed, "exact"))
        with one_blas_thread():
            for _, same_d in groupby(games, key=lambda climber: climber[0].d):
                while batch := list(islice(same_d, _BATCH_ELEMENTS // LADDER[2] ** 2)):
                    ladder.climb(batch, rung=0)
        return ladder.result

    result = settle(_Ladder(rows, tol, max_steps))
    if stationary:
        # Each on the same draws, and to its own depth.
        branches = [settle(_Ladder(rows, tol, max_steps, name)) for name in STATIONARY_BRANCHES]
        result |= {f"branch_{name}": np.stack([b[name] for b in branches]) for name in branches[0]}
    return result


class _Ladder:
    """Settles the solution of each game or, given a `branch`, its stationary point on that."""

    def __init__(self, rows: Table, tol: float, max_steps: int, branch: str | None = None) -> None:
        self._rows, self._tol, self._max_steps, self._branch = rows, tol, max_steps, branch
        self._names = finite_branches.OBSERVABLES if branch else OBSERVABLES
        self._own_errors = [f"{name}_truncation_error" for name in _MAY_VANISH]
        count = rows["d"].size
        self.result = {name: np.full(count, np.nan) for name in (*self._names, *self._own_errors)}
        self.result["status"] = np.full(count, Status.not_converged, dtype=np.int8)
        self.result["truncation_error"] = np.full(count, np.inf)
        self.result["depth"] = np.zeros(count, dtype=np.int32)
        # What each row gave on the last even rung and on the last odd one.
        tracked = (*self._names, *_THRESHOLDS)
        self._earlier = [{name: np.full(count, np.nan) for name in tracked} for _ in range(2)]

    def climb(self, climbers: list[Climber], rung: int) -> None:
        """Take games of one d from `rung` up, until each of their rows has settled."""
        if not climbers or rung == len(LADDER):
            return
        d = climbers[0][0].d
        depth = min(LADDER[rung], d)
        if depth > self._max_steps:
            return
        size = max(1, _BATCH_ELEMENTS // depth**2)
        while climbers:
            # Taken off the list, so that a game's memory is freed once it is done.
            batch = [climbers.pop() for _ in range(min(size, len(climbers)))]
            self._solve_at(batch, depth, self._earlier[rung % 2], whole=depth == d)
            status = self.result["status"]
            batch = [(game, rows[status[rows] == Status.not_converged]) for game, rows in batch]
            batch = [(game, rows) for game, rows in batch if rows.size]
            self.climb(batch, rung + 1)

    def _solve_at(self, batch: list[Climber], depth: int, earlier: Table, whole: bool) -> None:
        projections, residuals = zip(*(game.project(depth) for game, _ in batch), strict=True)
        spectra = Spectra(*map(np.concatenate, zip(*projections, strict=True)))
        all_rows = np.concatenate([rows for _, rows in batch])
        owners = np.repeat(np.arange(len(batch)), [rows.size for _, rows in batch])
        for block in slices(all_rows.size, _BATCH_ELEMENTS // depth):
            rows, games = all_rows[block], spectra.take(owners[block])
            point = {name: self._rows[name][rows] for name in finite_game.PARAMETERS}
            if self._branch:
                now = finite_branches.solve(
                    games, point["lam"], point["lam_gen"], self._branch, point["rho"]
                )
            else:
                now = finite_game.solve(games, **point)
            errors = {name: np.zeros(rows.size) for name in ("truncation_error", *self._own_errors)}
            if not whole:
                half, own_residuals = take(earlier, rows), np.array(residuals)[owners[block]]
                errors = truncation_errors(
                    self._names,
                    now | {"beta_1": games.beta[:, 0]},
                    half,
                    own_residuals,
                    point,
                    self._tol,
                )
            put(earlier, rows, now)
            error, now = errors["truncation_error"], now | errors

            none = np.isnan(now["eps"])
            if not self._branch:
                # A projection's eigenvalues lie below the true ones, so `unbounded` is certain.
                error[none] = 0
            settled = error <= self._tol
            put(self.result, rows, {"truncation_error": error, "depth": depth})
            kept = (*self._names, *self._own_errors)
            put(self.result, rows[settled], {name: now[name][settled] for name in kept})
            self.result["status"][rows[settled]] = Status.solved
            lacking = Status.absent if self._branch else Status.unbounded
            self.result["status"][rows[settled & none]] = lacking


def truncation_errors(
    names: tuple[str, ...], now: Table, half: Table, residuals: Array, point: Table, tol: float
) -> Table:
    """The largest relative change of an observable, infinite if the phase may still change.

    Also the absolute errors of norm2 and overlap, which may have no significant digit.
    """
    lam, rho = point["lam"], point["rho"]
    changes = {name: np.abs(now[name] - half[name]) for name in names}
    sizes = {name: np.abs(now[name]) for name in changes}
    # An overlap may be mere chance, of the size d^−½. Its scale is the generator's length.
    sizes["overlap"] = np.sqrt(now["norm2"])
    if "value" in now:
        # With no outlier, w only levels the top two eigenvalues of the bulk, whose gap closes as
        # the depth grows. It cannot be told from 0, so a perfect w is its only scale.
        gap = now["beta_1"] - now["beta_2"]
        negligible = (gap <= tol * np.abs(now["beta_1"])) & (now["norm2"] <= tol * rho)
        unresolved = negligible | (gap < now["beta_2"] - half["beta_2"])
        for name, perfect in zip(_MAY_VANISH, (rho, np.sqrt(rho)), strict=True):
            changes[name] = np.where(unresolved, np.maximum(now[name], half[name]), changes[name])
            sizes[name] = np.where(unresolved, perfect, sizes[name])
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.max([np.where(changes[x] == 0, 0, changes[x] / sizes[x]) for x in sizes], axis=0)
    error[np.isnan(now["eps"]) & np.isnan(half["eps"]) & ~np.isnan(half["top"])] = 0
    for name, rise in may_rise_by(now, half, residuals).items():
        error[(now[name] <= lam) & (lam < now[name] + rise)] = np.inf
    return {"truncation_error": np.where(np.isnan(error), np.inf, error)} | {
        f"{name}_truncation_error": changes[name] for name in _MAY_VANISH
    }


def may_rise_by(now: Table, half: Table, residuals: Array) -> Table:
    """For the two eigenvalues that set the phase."""
    # An eigenvalue can rest for a while before it finds a higher one; its residual stays large.
    return {
        name: np.maximum(now[name] - half[name], _RESIDUAL_MARGIN * residual)
        for name, residual in zip(_THRESHOLDS, residuals.T, strict=True)
    }
