"""Every root at one point, and why it was or was not chosen, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from saddlesweep.numerics.arrays import Table
from saddlesweep.replica.columns import programs
from saddlesweep.replica.free_energy import FreeEnergy
from saddlesweep.replica.program import Program
from saddlesweep.replica.selection import Verdict, wrong_level
from saddlesweep.replica.solver import solve

_UNKNOWN = {
    "not_converged": (
        "A root that could be the solution kept moving as its averages got more nodes. Give gauss "
        "the place and the width of what is steep in it (at=, width=)."
    ),
    "no_solution": (
        "No root that was found qualifies. The point may lie within rounding of a transition, or "
        "a branch or a limit may be missing from the declaration."
    ),
    "not_finite": (
        "f, a derivative of it or a condition was NaN where a root could be. Write f with the "
        "functions of saddlesweep.replica, which do not overflow."
    ),
}


def explain(
    energy: FreeEnergy,
    parameters: Mapping[str, Any],
    point: Mapping[str, float],
    settings: Mapping[str, Any],
) -> str:
    rows = {name: np.array([point[name]]) for name in parameters}
    ((program, values, _),) = programs(energy, parameters, rows, settings)
    (phase,), roots = solve(program, values)
    if phase in _UNKNOWN:
        lines = [f"phase: not known ({phase})", _UNKNOWN[phase]]
    else:
        lines = [f"phase: {phase}" + (" (no root qualifies)" if phase == energy.otherwise else "")]
    for index in np.argsort(roots["verdict"], kind="stable"):
        lines += ["", *_root(program, roots, index)]
    absent = [name for at, name in enumerate(energy.slots) if at not in roots["branch"]]
    if absent:
        lines += ["", f"No root here: {', '.join(absent)}."]
    return "\n".join(lines)


def _root(program: Program, roots: Table, index: int) -> Iterator[str]:
    energy, branch = program.energy, roots["branch"][index]
    name = energy.phases[branch]
    rank = np.count_nonzero(roots["branch"][:index] == branch)
    label = f"{name}#{rank + 1}" if rank else name
    remark = " (a limit)" if name in energy.limits else ""
    yield f"{label}{remark}: {_reason(program, roots, index)}"

    observed = dict(zip(program.observed, roots["observed"][index], strict=True))
    numbers = dict(zip(energy.order, roots["x"][index], strict=True)) | observed
    shown = (f"{key} = {value:.8g}" for key, value in numbers.items() if not np.isnan(value))
    yield "    " + "   ".join([f"f = {roots['f'][index]:.10g}", *shown])
    if roots["verdict"][index] == Verdict.selected and observed.get("stable", 0) < 0:
        yield "    It is unstable: `stable` is negative, so the true solution lies beyond this f."


def _reason(program: Program, roots: Table, index: int) -> str:
    verdict = roots["verdict"][index]
    if verdict == Verdict.selected:
        return "selected"
    if verdict == Verdict.metastable:
        chosen = roots["f"][roots["verdict"] == Verdict.selected]
        if not chosen.size:
            return "it passes every test"
        gap = roots["f"][index] - chosen[0]
        side = "higher" if gap > 0 else "lower"
        return f"metastable: it passes every test, but its f is {side} by {abs(gap):.3g}"
    if verdict == Verdict.wrong_extremum:
        level = program.energy.levels[wrong_level(program.energy, roots)[index]]
        wanted = " and ".join(f"a {sense}imum in {name}" for name, sense in level.items())
        return f"wrong extremum: f is not {wanted}"
    if verdict == Verdict.inadmissible:
        margins = zip(program.conditions, roots["conditions"][index], strict=True)
        return "inadmissible: it fails " + ", ".join(name for name, each in margins if each < 0)
    if verdict == Verdict.unresolved:
        return "unresolved: it kept moving as its averages got more nodes"
    return "not finite: f or a condition is NaN there"
