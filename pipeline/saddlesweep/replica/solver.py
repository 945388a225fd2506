"""From points to judged roots and phases, with the checks that refuse a faulty declaration."""

from typing import NamedTuple

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table, take
from saddlesweep.replica.declaration import UNKNOWN_PHASES
from saddlesweep.replica.ends import better_ends
from saddlesweep.replica.escapes import may_have_escaped
from saddlesweep.replica.program import Program
from saddlesweep.replica.refinement import refined_limits, refined_roots
from saddlesweep.replica.search import Search, Survey, search_fully, survey
from saddlesweep.replica.selection import Verdict, judged

# The share of the anchors at which averages may fail before the model is refused.
_FAULTY_SHARE = 0.2
# A step in u, and the relative slope over it that the error of an average cannot explain.
_PROBE, _FALSE_SLOPE = 1e-4, 1e-3
# Two branches with f this close are one solution, at the transition between them.
_SAME_SOLUTION = 1e-9


class Solution(NamedTuple):
    phase: Array  # a name for each point
    roots: Table  # a row for each root


def solve(program: Program, values: Array) -> Solution:
    """`values` has a row for each point, and a column for each side of the program's box."""
    anchors, search = _anchors(program), Search(program, values)
    search.try_pinned()
    points = np.arange(len(values))
    if program.energy.unique:
        # The nearest anchor is enough wherever it leads to the one solution.
        search.follow_nearest(points, anchors, 1)
        solution = _conclude(search)
        solved = solution.roots["point"][solution.roots["verdict"] == Verdict.selected]
        if solved.size == points.size:
            return solution
        points = np.setdiff1d(points, solved)
    search_fully(search, points, anchors)
    solution = _conclude(search)
    empty = np.flatnonzero(solution.phase == program.energy.otherwise)
    known = search.roots.size
    unsure = may_have_escaped(search, empty)
    # On that second look, a root may have reached its point after all.
    if search.roots.size > known:
        solution = _conclude(search)
    solution.phase[unsure[solution.phase[unsure] == program.energy.otherwise]] = "not_converged"
    return solution


def _anchors(program: Program) -> Survey:
    memory = program.memory
    if memory.survey is None:
        search = survey(program)
        try:
            _refuse_faults(search)
            memory.survey = Survey(search.values, search.roots)
        except InputError as error:
            # Every further tile would take as long to come to the same end.
            memory.survey = str(error)
    if isinstance(memory.survey, str):
        raise InputError(memory.survey)
    return memory.survey


def _conclude(search: Search) -> Solution:
    program, count = search.program, len(search.values)
    energy = program.energy
    roots = refined_roots(program, search.values, search.roots)
    if energy.limits:
        limits = refined_limits(program, search.values)
        roots = {name: np.concatenate([roots[name], limits[name]]) for name in roots}
    roots = judged(energy, roots, count)
    if energy.unique:
        _refuse_second_root(search, roots)

    names = [*energy.phases, *UNKNOWN_PHASES]
    codes = np.full(count, names.index(energy.otherwise or "no_solution"))
    point, verdict = roots["point"], roots["verdict"]
    chosen = verdict == Verdict.selected
    codes[point[chosen]] = roots["branch"][chosen]
    codes[point[roots["doubt"]]] = names.index("not_converged")
    codes[point[roots["doubt"] & (verdict == Verdict.not_finite)]] = names.index("not_finite")
    codes[search.broken >= 0] = names.index("not_finite")
    # Where the point's phase is unknown, no root is the solution.
    verdict[chosen & (codes[point] >= len(energy.phases))] = Verdict.metastable
    return Solution(np.array(names)[codes], roots)


def _refuse_second_root(search: Search, roots: Table) -> None:
    chosen = roots["verdict"] == Verdict.selected
    branch = np.full(len(search.values), -1)
    branch[roots["point"][chosen]] = roots["branch"][chosen]
    other = (roots["branch"] == branch[roots["point"]]) | (roots["behind"] > _SAME_SOLUTION)
    second = roots["point"][(roots["verdict"] == Verdict.metastable) & other]
    if second.size:
        raise InputError(
            f'extremum is "unique", but there are several solutions at {_at(search, second[0])}: '
            f"{_listed(search, roots, second[0])}. Say which kind of root is meant, as in "
            '"min m; max q", or rule the others out with `order`, `admissible` or `where`.'
        )


def _refuse_faults(search: Search) -> None:
    """What goes wrong at the anchors is the declaration's fault, and not that of a hard point."""
    energy = search.program.energy
    if (broken := np.flatnonzero(search.broken >= 0)).size:
        raise InputError(
            f"f or its derivatives are NaN inside the declared ranges, on the branch "
            f"{list(energy.branches)[search.broken[broken[0]]]} near {_at(search, broken[0])}, "
            "which would hide roots. Usual causes: an overflow in the tails of an average (use "
            "log_cosh, log_Phi or H_log_H from saddlesweep.replica); the square root of a variable "
            "that is pinned to 0 (give gauss the variance); a kink in the loss given to moreau "
            "(smooth it, as softplus does the hinge)."
        )
    if _share_with_false_slopes(search) > _FAULTY_SHARE:
        raise InputError(
            "f changes where its derivatives say that it does not. A function under gauss has a "
            "jump or a kink, or f has a step that JAX cannot differentiate. Split an average "
            "there, with gauss(…, above=…) and below=…, and smooth a loss given to moreau."
        )
    phase, roots = _conclude(search)
    unresolved = np.flatnonzero(phase == "not_converged")
    if unresolved.size > _FAULTY_SHARE * phase.size:
        raise InputError(
            f"the averages do not converge at {unresolved.size} of {phase.size} test points, such "
            f"as {_at(search, unresolved[0])}. A function under gauss, or the loss given to "
            "moreau, has a kink or a jump, or is very steep. Smooth the loss; split an average at "
            "its kink with gauss(…, above=…) and below=…; or say where it is steep, with at= and "
            "width=."
        )
    if (undefined := np.flatnonzero(phase == "not_finite")).size:
        raise InputError(
            f"f, a condition of `admissible` or a limit is NaN at {_at(search, undefined[0])}: "
            f"{_listed(search, roots, undefined[0])}. Make it finite wherever there is a root."
        )
    if (empty := np.flatnonzero(phase == "no_solution")).size:
        raise InputError(
            f"no root qualifies at {empty.size} of {phase.size} test points, such as "
            f"{_at(search, empty[0])}. Found there: {_listed(search, roots, empty[0])}. Check "
            "`extremum` and the ranges in `order`. Then add the missing solution: to `branches` if "
            "it has an order parameter at an end of its range, such as m = 0, or to `limits` if "
            'one is infinite. If the model has no solution there, name that phase: otherwise="…".'
        )
    if not energy.unique:
        _refuse_forgotten_branch(search, roots)
    groups, counts = np.unique([roots["point"], roots["branch"]], axis=1, return_counts=True)
    if counts.max(initial=0) > energy.max_roots:
        point, branch = groups[:, counts.argmax()]
        raise InputError(
            f"the branch {energy.phases[branch]} has {counts.max()} roots at {_at(search, point)}, "
            f"and there is room to store {energy.max_roots}. Raise max_roots; or, if a symmetry "
            "repeats them, narrow the ranges in `order`."
        )


def _refuse_forgotten_branch(search: Search, roots: Table) -> None:
    ends, energy = better_ends(search, roots), search.program.energy
    if ends["point"].size:
        point, x, at_end = (ends[name][0] for name in ("point", "x", "at_end"))
        pins = energy.branches[energy.phases[ends["branch"][0]]] | {
            name: value for name, value, end in zip(energy.order, x, at_end, strict=True) if end
        }
        written = ", ".join(f'"{name}": {value:g}' for name, value in pins.items())
        raise InputError(
            f"a branch is missing. At {_at(search, point)} a root at an end of the ranges "
            f"qualifies, and has a better f than those found: {_listed(search, roots, point)}. "
            f"Add {{{written}}} to `branches`, or rule it out with `admissible`."
        )


def _share_with_false_slopes(search: Search) -> float:
    """Of the roots, those at which a difference quotient of f is not 0."""
    roots, width = search.roots, len(search.program.energy.order)
    steps = _PROBE * np.concatenate([np.eye(width), -np.eye(width)])
    u = (roots["u"][:, None] + steps).reshape(-1, width)
    point, branch = (roots[name].repeat(2 * width) for name in ("point", "branch"))
    f = search.program.measure(u, search.values[point], branch, 0)["f"].reshape(-1, 2, width)
    with np.errstate(invalid="ignore"):
        slope = np.abs(f[:, 0] - f[:, 1]) / (2 * _PROBE * (1 + np.abs(f[:, 0])))
    return np.count_nonzero((slope > _FALSE_SLOPE).any(axis=1)) / max(roots.size, 1)


def _at(search: Search, point: int) -> str:
    return search.program.box.describe(search.values[point])


def _listed(search: Search, roots: Table, point: int) -> str:
    energy = search.program.energy
    own = take(roots, roots["point"] == point)
    described = []
    for branch, x, verdict in zip(own["branch"], own["x"], own["verdict"], strict=True):
        parts = [f"{name}={value:.4g}" for name, value in zip(energy.order, x, strict=True)]
        if verdict > Verdict.metastable:
            parts.append(Verdict(verdict).name)
        described.append(f"{energy.phases[branch]} ({', '.join(parts)})")
    return "; ".join(described[:6]) or "nothing"
