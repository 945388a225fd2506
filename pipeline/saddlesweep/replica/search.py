"""Finding every root, at the coarsest resolution.

A survey solves fixed points of the parameters' box, the anchors, from many starts. Any other point
then takes its roots from the nearest anchors along straight lines. So its answer depends on the
model and the point alone, and never on a grid.
"""

from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array
from saddlesweep.replica.newton import Outcome, newton
from saddlesweep.replica.program import Program

_ANCHORS, _ANCHOR_STARTS, _ANCHOR_NEIGHBOURS, _ROUNDS = 64, 8, 4, 6
_NEIGHBOURS, _STARTS = 3, 2
# This many anchors for each parameter are near a point.
_NEAR_ANCHORS = 3
_START_RANGE, _STEPS, _STEPS_AT_A_POINT = 3.0, 30, 12
# Relative steps that end Newton's method: at a point, and on the way to one.
_TOLERANCE, _PATH_TOLERANCE = 1e-6, 2e-2
# A root has ended when the stride falls below this share of the way that is left, or of all of it.
_SHORTEST_OF_REST, _SHORTEST, _MOST_STRIDES = 2e-3, 1e-9, 150
_SAME_ROOT, _PARTNER = 1e-5, 0.3
# A root may have diverged if it ends beyond this u, and at its recent speed u would have changed
# by less than the second number on the rest of the way.
_LARGE, _CLOSE = 5.0, 4.0
# The resolution for following a root closely. The coarsest can end a diverging one too early.
_FINE_LEVEL = 2


class Survey(NamedTuple):
    values: Array  # the anchors' parameters
    roots: Array


class Trail(NamedTuple):
    """Where each run was at its start and after each stride, along the first axis."""

    covered: Array  # the share of the way
    u: Array


class Search:
    """The roots that are known so far at some points, as records sorted by point and branch."""

    def __init__(self, program: Program, values: Array) -> None:
        self.program, self.values = program, values
        width = (len(program.energy.order),)
        fields = [("point", int), ("branch", int), ("noise", float), ("passed_on", bool)]
        self.roots = np.empty(0, [*fields, *((name, float, width) for name in ("u", "x", "scale"))])
        # The first start or step at each point at which the derivatives of f were not finite.
        self.broken = np.full(len(values), -1)
        # For each call of `try_starts`, the point, branch and last u of each run that failed.
        self.failed_starts: list[tuple[Array, Array, Array]] = []
        # For each call of `follow`, its arguments for the roots that may have diverged.
        self.lost: list[tuple[Array, Array, Array]] = []
        self._free = program.equations.free

    def try_pinned(self) -> None:
        """Branches that pin everything need only be checked."""
        points, branch = _pairs(
            np.arange(len(self.values)), np.flatnonzero(~self._free.any(axis=1))
        )
        u = np.zeros((points.size, self._free.shape[1]))
        found = newton(self.program, u, self.values[points], branch, steps=1, tolerance=_TOLERANCE)
        self._add(points, branch, found)

    def try_starts(
        self, points: Array, seeds: Array, *, deflate: bool, steps: int = _STEPS
    ) -> None:
        """Start each branch at each of `points` from the random places that its `seeds` number."""
        which, branch = _pairs(np.arange(points.size), np.flatnonzero(self._free.any(axis=1)))
        points, seeds = points[which], seeds[which]
        width = self._free.shape[1]
        shape = (2 * _ANCHORS * _ANCHOR_STARTS, width)
        u = np.random.default_rng(0).uniform(-_START_RANGE, _START_RANGE, shape)[seeds]
        found = newton(
            self.program,
            u * self._free[branch],
            self.values[points],
            branch,
            steps=steps,
            tolerance=_TOLERANCE,
            avoid=self._known(points, branch) if deflate else None,
        )
        failed = ~found.converged
        self.failed_starts.append((points[failed], branch[failed], found.u[failed]))
        self._add(points, branch, found)

    def try_partners(self, points: Array) -> None:
        """Start on both sides of each root at `points`, along its softest direction.

        Near a spinodal a second root lies there, so close that both paths may have led to one.
        """
        roots = self.roots[np.isin(self.roots["point"], points)]
        roots = roots[self._free[roots["branch"]].any(axis=1)]
        free = self._free[roots["branch"]]
        found = self.program.newton(roots["u"], self.values[roots["point"]], roots["branch"], 0)
        jacobian = np.nan_to_num(found["hessian"] * (found["stretch"] * free)[:, None, :])
        jacobian /= np.abs(jacobian).max(axis=2, keepdims=True) + 1e-300
        # Pinned and saturated variables cannot move, so they are made stiff.
        stiff = (
            (~free | found["saturated"])[:, :, None] * np.eye(free.shape[1]) * free.shape[1] ** 2
        )
        softest = np.linalg.eigh(jacobian.mT @ jacobian + stiff).eigenvectors[:, :, 0] * free
        u = np.concatenate([roots["u"] + side * _PARTNER * softest for side in (1, -1)])
        points, branch = (np.tile(roots[name], 2) for name in ("point", "branch"))
        reached = newton(
            self.program,
            u,
            self.values[points],
            branch,
            steps=_STEPS,
            tolerance=_TOLERANCE,
            patient=False,
        )
        self._add(points, branch, reached)

    def follow(self, points: Array, origins: Array, roots: Array, closely: bool = False) -> Trail:
        """Carry each of `roots` from the parameters `origins` to one of `points`.

        `closely` solves it in full at every stride, with finer averages, and leaves a trail.
        """
        box, branch = self.program.box, roots["branch"]
        start, end = box.to_unit(origins), box.to_unit(self.values[points])
        u, velocity = roots["u"].copy(), np.zeros_like(roots["u"])
        covered, stride = np.zeros(points.size), np.ones(points.size)
        active = np.arange(points.size)
        advanced, arrivals = np.zeros(points.size, dtype=bool), []
        trail = [(covered.copy(), u.copy())]
        level = min(_FINE_LEVEL, self.program.levels - 1) if closely else 0
        # The share covered and the largest |u|, the last two times that this had changed by 1.
        marks = np.stack([np.column_stack([covered, np.abs(u).max(axis=1)])] * 2)
        for _ in range(_MOST_STRIDES):
            if not active.size:
                break
            rest = 1 - covered[active]
            last, length = stride[active] >= rest, np.minimum(stride[active], rest)
            share = (covered[active] + length)[:, None]
            values = box.from_unit(start[active] + share * (end[active] - start[active]))
            values[last] = self.values[points[active[last]]]
            found = newton(
                self.program,
                u[active] + (velocity[active] * length[:, None]).clip(-2, 2),
                values,
                branch[active],
                steps=_STEPS,
                tolerance=np.where(last | closely, _TOLERANCE, _PATH_TOLERANCE),
                level=level,
                patient=False,
            )
            good = found.converged
            moved = active[good]
            velocity[moved] = (found.u[good] - u[moved]) / length[good, None]
            u[moved] = found.u[good]
            covered[moved] += length[good]
            # If only the last stride fails, the root probably ends close to the point.
            nearly = last & advanced[active]
            stride[active] = length * np.select([good, nearly], [2, 0.9], 0.35)
            advanced[active] = good
            shortest = _SHORTEST if closely else np.maximum(_SHORTEST_OF_REST * rest, _SHORTEST)
            ended = ~good & (stride[active] < shortest)
            covered[active[good & last]] = 1
            now = np.column_stack([covered[moved], np.abs(u[moved]).max(axis=1)])
            far = np.abs(now[:, 1] - marks[1, moved, 1]) > 1
            marks[:, moved[far]] = marks[1, moved[far]], now[far]
            if closely:
                trail.append((covered.copy(), u.copy()))
            finished = (good & last) | ended
            arrivals.append((active[finished], *(column[finished] for column in found)))
            active = active[~finished]
        if arrivals:
            runs, *columns = (np.concatenate(each) for each in zip(*arrivals, strict=True))
            self._add(points[runs], branch[runs], Outcome(*columns))
        size = np.abs(u).max(axis=1)
        way, growth = covered - marks[0, :, 0], size - marks[0, :, 1]
        lost = (covered < 1) & (size > _LARGE) & (growth > 0)
        lost &= (1 - covered) * growth < _CLOSE * way
        self.lost.append((points[lost], origins[lost], roots[lost]))
        return Trail(*map(np.array, zip(*trail, strict=True)))

    def follow_nearest(self, points: Array, survey: Survey, count: int) -> None:
        """Follow each branch from the `count` nearest of the anchors that have it.

        Far from all of those, one is enough: the root will most likely end, which is slow to see.
        Closer, a straight line from one anchor may leave the root's region and miss the point.
        """
        distance = _distances(self.program, self.values[points], survey.values)
        near = min(max(_NEAR_ANCHORS * len(self.program.box.sides), 1), len(survey.values))
        radius = np.sort(distance, axis=1)[:, near - 1, None]
        pairs = []
        for branch in np.flatnonzero(self._free.any(axis=1)):
            own = np.flatnonzero(survey.roots["branch"] == branch)
            anchors, anchor_of = np.unique(survey.roots["point"][own], return_inverse=True)
            nearest = np.argsort(distance[:, anchors], axis=1, kind="stable")[:, :count]
            wanted = np.take_along_axis(distance[:, anchors], nearest, axis=1) <= radius
            wanted[:] = wanted[:, :1]
            wanted[:, :1] = True
            point, _, root = np.nonzero(np.where(wanted, nearest, -1)[:, :, None] == anchor_of)
            pairs.append((points[point], own[root]))
        if pairs:
            targets, sources = (np.concatenate(each) for each in zip(*pairs, strict=True))
            roots = survey.roots[sources]
            self.follow(targets, survey.values[roots["point"]], roots)

    def _known(self, points: Array, branch: Array) -> Array:
        """For each run, the u of the known roots of its point and branch, padded with NaN."""
        branches = len(self._free)
        keys, wanted = (
            self.roots["point"] * branches + self.roots["branch"],
            points * branches + branch,
        )
        first, end = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, side="right")
        index = first[:, None] + np.arange((end - first).max(initial=0))
        known = self.roots["u"].take(index, axis=0, mode="clip")
        return np.where((index < end[:, None])[:, :, None], known, np.nan)

    def _add(self, points: Array, branch: Array, found: Outcome) -> None:
        self.broken[points[found.broken]] = branch[found.broken]
        good = found.converged
        new = np.zeros(good.sum(), self.roots.dtype)
        new["point"], new["branch"] = points[good], branch[good]
        for name in ("u", "x", "scale", "noise"):
            new[name] = getattr(found, name)[good]
        roots = np.concatenate([self.roots, new])
        roots = roots[np.lexsort((roots["branch"], roots["point"]))]
        self.roots = roots[~repeats(roots)]


def survey(program: Program) -> Search:
    """The roots at the anchors."""
    search = Search(program, program.box.spread(_ANCHORS))
    anchors = np.arange(len(search.values))
    # A box with a single point gets the starts of all the anchors. One root needs few.
    starts = (2 if program.energy.unique else _ANCHOR_STARTS) * _ANCHORS // anchors.size
    points = anchors.repeat(starts)
    search.try_pinned()
    search.try_starts(points, np.arange(points.size), deflate=False)
    _pass_around(search)
    search.try_starts(points, points.size + np.arange(points.size), deflate=True)
    _pass_around(search)
    return search


def search_fully(search: Search, points: Array, anchors: Survey) -> None:
    search.follow_nearest(points, anchors, _NEIGHBOURS)
    search.try_partners(points)
    seeds = np.tile(np.arange(_STARTS), points.size)
    search.try_starts(points.repeat(_STARTS), seeds, deflate=True, steps=_STEPS_AT_A_POINT)


def repeats(roots: Array) -> Array:
    """Which of the sorted records are an earlier one again."""
    repeated = np.zeros(roots.size, dtype=bool)
    point, branch, x, scale, noise = (
        roots[key] for key in ("point", "branch", "x", "scale", "noise")
    )
    later = np.arange(roots.size)
    for gap in range(1, roots.size):
        later = later[later >= gap]
        later = later[(point[later] == point[later - gap]) & (branch[later] == branch[later - gap])]
        if not later.size:
            break
        apart = (np.abs(x[later] - x[later - gap]) / scale[later]).max(axis=1)
        same = apart < _SAME_ROOT + 10 * (noise[later] + noise[later - gap])
        repeated[later[same]] = True
        later = later[~same]
    return repeated


def _pass_around(search: Search) -> None:
    """Anchors pass their roots to their neighbours, until that brings no new one."""
    distance = _distances(search.program, search.values, search.values)
    np.fill_diagonal(distance, np.inf)
    nearest = np.argsort(distance, axis=1, kind="stable")[
        :, : min(_ANCHOR_NEIGHBOURS, len(distance) - 1)
    ]
    linked = np.zeros(distance.shape, dtype=bool)
    np.put_along_axis(linked, nearest, True, axis=1)
    linked |= linked.T
    for _ in range(_ROUNDS):
        fresh = search.roots[~search.roots["passed_on"]]
        search.roots["passed_on"] = True
        source, target = np.nonzero(linked[fresh["point"]])
        search.follow(target, search.values[fresh["point"][source]], fresh[source])


def _distances(program: Program, values: Array, anchors: Array) -> Array:
    here, there = program.box.to_unit(values), program.box.to_unit(anchors)
    squares = ((a[:, None] - b) ** 2 for a, b in zip(here.T, there.T, strict=True))
    return sum(squares, np.zeros((len(values), len(anchors))))


def _pairs(first: Array, second: Array) -> tuple[Array, Array]:
    return first.repeat(second.size), np.tile(second, first.size)
