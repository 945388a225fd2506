"""Stationary points at the ends of the ranges, which a declaration may have forgotten."""

import numpy as np

from saddlesweep.numerics.arrays import Table, take
from saddlesweep.replica.search import Search
from saddlesweep.replica.selection import Verdict, judged

# Beyond this u, a run that has not converged is heading for an end.
_HEADING = 10.0
# As shares of 1 + |f|: a gradient that is 0, and a lead in f that no error of an average explains.
_STATIONARY, _LEAD = 1e-6, 1e-6


def better_ends(search: Search, roots: Table) -> Table:
    """Those that qualify and beat the selected one of the judged `roots`.

    `at_end` says which of their order parameters lie at an end.
    """
    ends = _stationary_ends(search, roots)
    chosen = take(roots, roots["verdict"] == Verdict.selected)
    chosen["at_end"] = np.zeros(chosen["x"].shape, dtype=bool)
    both = {name: np.concatenate([chosen[name], ends[name]]) for name in ends}
    both = judged(search.program.energy, both, len(search.values))
    beaten = both["point"][~both["at_end"].any(axis=1) & (both["behind"] > _LEAD)]
    return take(both, (both["verdict"] == Verdict.selected) & np.isin(both["point"], beaten))


def _stationary_ends(search: Search, roots: Table) -> Table:
    """Where the failed starts were heading, if that is a root and none of `roots`."""
    program = search.program
    point, branch, u = (np.concatenate(each) for each in zip(*search.failed_starts, strict=True))
    at_end = np.abs(u) > _HEADING
    runs = {"point": point, "branch": branch, "at_end": at_end}
    runs = take(runs | {"u": np.where(at_end, np.copysign(np.inf, u), u)}, at_end.any(axis=1))
    arguments = (runs.pop("u"), search.values[runs["point"]], runs["branch"], 0)
    ends, step = runs | program.measure(*arguments), program.newton(*arguments)
    ends |= {name: step[name] for name in ("hessian", "from_pins")}
    ends["hessian_error"] = np.zeros_like(step["hessian"])
    ends["settled"] = np.ones(runs["point"].size, dtype=bool)

    finite = np.isfinite(ends["x"]).all(axis=1) & np.isfinite(ends["hessian"]).all(axis=(1, 2))
    stationary = ends["residual"] < _STATIONARY * (1 + np.abs(ends["f"]))
    ends = take(ends, finite & stationary & (ends["from_pins"] > 0))
    close = np.isclose(ends["x"][:, None], roots["x"], rtol=1e-3, atol=1e-6).all(axis=2)
    return take(ends, ~(close & (ends["point"][:, None] == roots["point"])).any(axis=1))
