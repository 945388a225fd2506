"""The replica solution for any loss: every branch, and the one that solves the game."""

from functools import partial

import numpy as np

from saddlesweep.losses.channel import channels
from saddlesweep.losses.pair import Loss
from saddlesweep.models.linear_gan.error import eps
from saddlesweep.models.linear_gan.general import rivals
from saddlesweep.models.linear_gan.general.curves import DETECTED, TRIVIAL, Points, fits
from saddlesweep.models.linear_gan.general.search import search
from saddlesweep.models.linear_gan.general.stability import SLACK, examine
from saddlesweep.models.linear_gan.phases import BRANCHES, OBSERVABLES, ORDER_PARAMETERS, Phase
from saddlesweep.models.linear_gan.strength import at_any_strength
from saddlesweep.numerics.allocation import keep_freed_memory
from saddlesweep.numerics.arrays import Array, Table, join, slices, take
from saddlesweep.numerics.threads import one_blas_thread

MAX_RESIDUAL = 1e-8
_BLOCK = 4096
_PHASE_OF_BRANCH = np.array([Phase.learning, Phase.noise_fit, Phase.no_learning, Phase.no_learning])
_ON_BRANCH = (*ORDER_PARAMETERS, *OBSERVABLES, "eps_norm", "level", "residual", "edge")


def solve(rows: Table, loss: Loss) -> Table:
    return at_any_strength(partial(_solve_in_blocks, loss), rows)


def _solve_in_blocks(loss: Loss, rows: Table) -> Table:
    keep_freed_memory()
    # Whatever overflows ends as a NaN, and so as `not_converged`.
    with one_blas_thread(), np.errstate(all="ignore"), channels(loss)[0].tabulating():
        blocks = slices(rows["alpha"].size, _BLOCK)
        return join([_solve(Points(loss, take(rows, block))) for block in blocks])


def _solve(points: Points) -> Table:
    roots, failed, runs_away = search(points)
    roots = join([_at_origin(points, roots), roots])
    roots |= examine(points, roots)
    roots = take(roots, (roots["q"] > 0) | ~np.isnan(roots["t"]))
    converged = roots["residual"] <= MAX_RESIDUAL
    failed[roots["row"][~converged]] = True
    roots = take(roots, converged)
    roots["unbeaten"] = _unbeaten(points, roots, runs_away)
    roots["stable"] &= roots["unbeaten"] & ~failed[roots["row"]]
    roots["candidate"] = candidate = roots["stable"].copy()
    roots["stable"][candidate] = ~rivals.beaten(points, take(roots, candidate))
    undercut = _undercut(points, roots)
    roots["stable"] &= ~undercut[roots["row"]]
    roots |= _observables(roots)

    # A branch with several roots lists its stable one, or one that failed only a global test, or
    # else one at the ridge λ.
    unfit = ~roots["candidate"]
    rank = np.lexsort((roots["value"], roots["on_sphere"] & unfit, unfit, ~roots["stable"]))
    roots = take(roots, rank)
    listed = take(roots, np.unique(4 * roots["row"] + roots["branch"], return_index=True)[1])
    place, shape = (listed["branch"], listed["row"]), (len(BRANCHES), points.count)
    result = {f"branch_{x}": _scatter(listed[x], place, shape, np.nan) for x in _ON_BRANCH}
    result["branch_stable"] = _scatter(listed["stable"], place, shape, False)

    stable = take(roots, roots["stable"])
    best = take(stable, np.unique(stable["row"], return_index=True)[1])
    for name in (*OBSERVABLES, "edge", "outlier"):
        result[name] = _scatter(best[name], best["row"], points.count, np.nan)
    phase = _scatter(_PHASE_OF_BRANCH[best["branch"]], best["row"], points.count, Phase.unstable)
    # A game that is strictly concave in v has a solution, so to find none is to have failed.
    failed |= (phase == Phase.unstable) & (points.pole == 0) & (points.lam > 0) & ~undercut
    result["phase"] = np.where(failed, Phase.not_converged, phase).astype(np.int8)
    result["residual"] = np.where(failed, np.inf, np.fmax.reduce(result["branch_residual"]))
    return result


def _at_origin(points: Points, like: Table) -> Table:
    """v = 0, which is stationary if both losses are level there."""
    row = np.flatnonzero(~points.tilted)
    origin = {name: np.zeros(row.size, column.dtype) for name, column in like.items()}
    known = {"branch": np.full(row.size, TRIVIAL), "level": points.lam[row]}
    return origin | known | {"row": row, "t": np.full(row.size, np.inf)}


def _unbeaten(points: Points, roots: Table, runs_away: Array) -> Array:
    """Whether v is allowed, and neither v = 0 nor another root does better against the same w."""
    row, value = roots["row"], roots["value"]
    allowed = roots["q"] <= points.q_max[row]
    at_zero, rounding = points.at_zero, points.rounding
    ceiling = np.sum([side.samples * side.shape["ceiling"] for side in points.sides], axis=0)
    against_nothing = np.where(runs_away[DETECTED], np.inf, at_zero)
    idle = ~fits(roots["branch"])
    np.maximum.at(against_nothing, row[idle & allowed], value[idle & allowed])

    against_own = at_zero[row] + points.lam_gen[row] * roots["norm2"] / 2
    rival = np.where(idle, against_nothing[row], against_own)
    slack = (SLACK + 10 * roots["residual"]) * roots["value_size"] + rounding[row]
    # On separable data without a ridge, w = 0 has no root to compete with, but does this well.
    allowed &= value <= ceiling[row] + slack
    return allowed & (value >= rival - slack) & ~runs_away[TRIVIAL, row]


def _undercut(points: Points, roots: Table) -> Array:
    """For each point, whether some w may cost less than its lowest stable root.

    Between two minima over the length of w lies a maximum, which is a root too. So there is no
    doubt unless another root competes, or the loss is wavy enough to have hidden one.
    """
    order = np.lexsort((roots["value"], ~roots["stable"]))
    best = order[np.unique(roots["row"][order], return_index=True)[1]]
    best = best[roots["stable"][best]]
    value = np.full(points.count, -np.inf)
    value[roots["row"][best]] = roots["value"][best]

    competes = roots["unbeaten"] & (roots["teacher_gain"] <= 1e-6)
    competes &= (roots["norm2"] > 0) | (roots["value"] < value[roots["row"]])
    competes[best] = False
    in_doubt = points.real.shape["wavy"] + points.fake.shape["wavy"] > 0
    in_doubt[roots["row"][competes]] = True
    # No w costs less than v = 0 gains.
    in_doubt &= (value > points.at_zero + points.rounding) & ~points.quadratic_form
    best = best[in_doubt[roots["row"][best]] & (roots["q"][best] > 0)]
    result = np.zeros(points.count, dtype=bool)
    if best.size:
        result[roots["row"][best]] = rivals.undercut(points, take(roots, best))
    return result


def _observables(roots: Table) -> Table:
    q, cos2, norm2 = roots["q"], roots["cos2"], roots["norm2"]
    overlap = np.sqrt(norm2 * cos2)
    return {
        "chi": 1 / roots["t"],
        "m": np.sqrt(q * cos2),
        "b": np.sqrt(q * norm2),
        "overlap": overlap,
        "eps": eps(norm2, overlap, rho=1),
        "eps_norm": (np.sqrt(norm2) - 1) ** 2,
    }


def _scatter(values: Array, place: object, shape: int | tuple[int, ...], fill: float) -> Array:
    full = np.full(shape, fill, dtype=values.dtype)
    full[place] = values  # type: ignore[call-overload]
    return full
