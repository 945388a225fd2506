"""Which root is the solution, and why each of the others is not."""

from enum import IntEnum

import numpy as np

from saddlesweep.numerics.arrays import Array, Table, take
from saddlesweep.replica.free_energy import FreeEnergy

# An eigenvalue within this many times its error is zero: the point is on a transition. The bounds
# on that are relative to f and the Hessian.
_ERRORS, _ALWAYS_FLAT, _NEVER_FLAT = 100, 1e-13, 1e-7
# Differences in f, as shares of 1 + |f|: rounding, and the most that an unresolved root may err.
_TIE, _DOUBT = 1e-13, 1e-3
# On a continuous transition, rounding can repeat a pinned root this far from its pins.
_ECHO = 1e-6


class Verdict(IntEnum):
    absent = 0
    selected = 1
    metastable = 2  # it passes every test, and another root has a better f
    wrong_extremum = 3
    inadmissible = 4
    unresolved = 5  # it kept moving as the averages got more nodes
    not_finite = 6


def judged(energy: FreeEnergy, roots: Table, count: int) -> Table:
    """The roots at `count` points with a `verdict`, and whether each leaves its point in `doubt`.

    They are sorted by point, then by branch, then best first.
    """
    highest_wins = bool(energy.levels) and "min" not in energy.levels[0].values()
    merit = -roots["f"] if highest_wins else roots["f"]
    inadmissible = (roots["conditions"] < 0).any(axis=1)
    wrong = wrong_level(energy, roots) >= 0
    finite = np.isfinite(merit) & ~np.isnan(roots["conditions"]).any(axis=1)
    verdict = np.select(
        [~roots["settled"], inadmissible, wrong, ~finite],
        [Verdict.unresolved, Verdict.inadmissible, Verdict.wrong_extremum, Verdict.not_finite],
        Verdict.metastable,
    ).astype(np.int8)

    point, passes = roots["point"], verdict == Verdict.metastable
    best = np.full(count, np.inf)
    np.minimum.at(best, point[passes], merit[passes])
    with np.errstate(invalid="ignore"):
        behind = (merit - best[point]) / (1 + np.abs(merit))
    # Of equals, take the most symmetric branch, and then the largest order parameters.
    pinned = np.array([*map(len, energy.branches.values()), *(np.inf for _ in energy.limits)])
    equal = np.flatnonzero(passes & (behind <= _TIE))
    size = np.round(roots["x"][equal], 6).T[::-1]
    equal = equal[np.lexsort((*-size, -pinned[roots["branch"][equal]], point[equal]))]
    verdict[equal[np.unique(point[equal], return_index=True)[1]]] = Verdict.selected

    doubt = (verdict >= Verdict.unresolved) & ~inadmissible & ~wrong & ~(behind > _DOUBT)
    # Next to a continuous transition, rounding blurs a root that is as good as the selected one.
    doubt &= ~(np.abs(behind) <= _TIE)
    order = np.lexsort((*roots["x"].T[::-1], merit, verdict, roots["branch"], point))
    is_echo = (roots["from_pins"] < _ECHO) & (verdict != Verdict.selected) & ~doubt
    order = order[~is_echo[order]]
    return take(roots | {"verdict": verdict, "doubt": doubt, "behind": behind}, order)


def wrong_level(energy: FreeEnergy, roots: Table) -> Array:
    """The innermost level at which each root is not the declared extremum, or −1.

    A level's block of the Hessian must have a negative eigenvalue for each max. Its variables then
    follow the outer ones, which leaves the Schur complement.
    """
    known = np.isfinite(roots["hessian"]).all(axis=(1, 2)) & np.isfinite(roots["x"]).all(axis=1)
    scale = np.maximum(np.abs(roots["x"][known]), 1)
    hessian, error = (
        roots[name][known] * scale[:, :, None] * scale[:, None, :]
        for name in ("hessian", "hessian_error")
    )
    size = np.fmax(np.abs(hessian).max(axis=(1, 2), initial=0), np.abs(roots["f"][known]))
    least, most = _ALWAYS_FLAT * size[:, None], _NEVER_FLAT * np.minimum(size, 1)[:, None]
    names = list(energy.order)
    failed = np.full(known.sum(), -1)
    for index, level in reversed(list(enumerate(energy.levels))):
        own = [names.index(name) for name in level]
        curvatures, directions = np.linalg.eigh(hessian[:, own][:, :, own])
        blur = (np.abs(directions) * (error[:, own][:, :, own] @ np.abs(directions))).sum(axis=1)
        flat = np.clip(_ERRORS * blur, least, most)
        maxima = list(level.values()).count("max")
        fits = (curvatures < -flat).sum(axis=1) <= maxima
        fits &= (curvatures > flat).sum(axis=1) <= len(own) - maxima
        failed[~fits & (failed < 0)] = index
        coupling = hessian[:, :, own] @ directions
        inverse = 1 / np.where(np.abs(curvatures) > np.minimum(least, most), curvatures, np.inf)
        hessian = hessian - (coupling * inverse[:, None, :]) @ coupling.mT
    levels = np.full(known.size, -1)
    levels[known] = failed
    return levels
