"""Roots that were lost on their way to infinity, and may still exist at a point.

Rounding, or the error of an average, loses such a root before it ends. So a point just past the
loss has no root that we can find, and yet need not lie in the phase `otherwise`.
"""

import numpy as np

from saddlesweep.numerics.arrays import Array
from saddlesweep.replica.refinement import refined_roots
from saddlesweep.replica.search import Search, Trail
from saddlesweep.replica.selection import Verdict, judged

# Changes of u over which its speed is measured: at the end of a trail, and on the way there.
_SHORT, _LONG = 1e-3, 1.0
# At a spinodal the first speed has no bound. Under a power law it is a few times the second.
_MOST_SPEEDUP = 30
# An order parameter that diverges as distance^−p has p / speed to go. This bounds p.
_HIGHEST_POWER = 4


def may_have_escaped(search: Search, points: Array) -> Array:
    """Those of `points` at which a root that would qualify may exist out of our reach."""
    lost = [each for each in search.lost if np.isin(each[0], points).any()]
    if not lost:
        return points[:0]
    targets, origins, roots = (np.concatenate(each) for each in zip(*lost, strict=True))
    own = np.isin(targets, points)
    targets, origins, roots = targets[own], origins[own], roots[own]
    trail = search.follow(targets, origins, roots, closely=True)

    runs = np.arange(targets.size)
    last_u, last_share = trail.u[-1], trail.covered[-1]
    fastest = np.abs(last_u - trail.u[_mark(trail, _SHORT), runs]).argmax(axis=1)
    speeds = []
    for change in (_SHORT, _LONG):
        mark = _mark(trail, change)
        gain = (np.abs(last_u) - np.abs(trail.u[mark, runs]))[runs, fastest]
        with np.errstate(invalid="ignore", divide="ignore"):
            speeds.append(gain / (last_share - trail.covered[mark, runs]))
    final, earlier = speeds
    diverges = (final > 0) & (final < _MOST_SPEEDUP * earlier)
    in_reach = diverges & (last_share < 1) & ((1 - last_share) * final < _HIGHEST_POWER)

    # Judged a little earlier on its way, where rounding has not yet blurred it.
    runs, mark = runs[in_reach], mark[in_reach]
    box = search.program.box
    start, end = box.to_unit(origins[runs]), box.to_unit(search.values[targets[runs]])
    there = Search(
        search.program, box.from_unit(start + trail.covered[mark, runs, None] * (end - start))
    )
    seen = roots[runs]
    seen["u"] = trail.u[mark, runs]
    there.follow(np.arange(runs.size), there.values, seen, closely=True)
    found = refined_roots(there.program, there.values, there.roots)
    found = judged(there.program.energy, found, runs.size)
    counts = (found["verdict"] == Verdict.selected) | found["doubt"]
    return np.unique(targets[runs[found["point"][counts]]])


def _mark(trail: Trail, change: float) -> Array:
    """For each run, its last stride that lies `change` or more from its end; or else its start."""
    far = np.abs(trail.u - trail.u[-1]).max(axis=2) >= change
    return (far * np.arange(len(far))[:, None]).max(axis=0)
