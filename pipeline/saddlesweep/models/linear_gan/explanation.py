"""One point of the linear GAN's theory, in words."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

from saddlesweep.models.linear_gan.phases import BRANCHES, OBSERVABLES, ORDER_PARAMETERS, Phase

_ROWS = (*ORDER_PARAMETERS, "norm2", "overlap", "eps", "eps_norm", "value", "level", "residual")
_MEANINGS = {
    Phase.learning: "The generator finds the teacher: the signal branch solves the game.",
    Phase.marginal: "The generator finds the teacher, while q_max holds the discriminator back. "
    "The solution is the signal branch with the ridge lifted to the edge.",
    Phase.no_learning: "The generator stays at w = 0.",
    Phase.unbounded: "The game has no solution: every generator loses without limit.",
    Phase.noise_fit: "The generator fits sampling noise, and has no overlap with the teacher.",
    Phase.unstable: "No branch is stable: each is no maximum in v, or another v or w does better.",
    Phase.not_converged: "The solver could not tell the phase here.",
}


def explain(p: Any, result: Mapping[str, Any]) -> str:
    phase, closed_form = Phase[result["phase"]], p.loss.is_quadratic
    lines = [
        f"phase: {phase.name}",
        textwrap.fill(_MEANINGS[phase], 88),
        _why(phase, p, result) if closed_form else _chosen(result),
    ]
    if not math.isnan(result["eps"]):
        lines.append("  ".join(f"{name} = {result[name]:.6g}" for name in OBSERVABLES))

    present = [not math.isnan(q) for q in result["branch_q"]]
    verdicts = [
        ("stable" if stable else "not stable") if exists else "absent"
        for exists, stable in zip(present, result["branch_stable"], strict=True)
    ]
    table = [["", *BRANCHES], ["", *verdicts]]
    for name in _ROWS if closed_form else (*_ROWS, "edge"):
        form = ".0e" if name == "residual" else ".6g"
        cells = zip(result[f"branch_{name}"], present, strict=True)
        table.append([name, *(format(value, form) if exists else "" for value, exists in cells)])
    lines += [
        "",
        *(f"{name:9}{''.join(f'{cell:>14}' for cell in cells)}".rstrip() for name, *cells in table),
    ]
    return "\n".join(lines)


def _why(phase: Phase, point: dict[str, float], result: Mapping[str, Any]) -> str:
    lam, q_max, edge, outlier = point["lam"], point["q_max"], result["edge"], result["outlier"]
    facts = [
        f"Why: the bulk of the discriminator's Hessian ends at edge = {edge:.6g}, "
        f"{'above' if edge > lam else 'not above'} lam = {lam:g}"
    ]
    if phase == Phase.unbounded:
        facts.append("one generator cannot pull a whole bulk down, and q_max is infinite")
    elif math.isnan(outlier):
        facts.append("the teacher's direction does not leave the bulk")
    else:
        side = "above" if outlier > lam else "not above"
        facts.append(f"the teacher's direction is an outlier at {outlier:.6g}, {side} lam")
        if phase == Phase.no_learning and outlier > lam:
            facts.append(f"q_max = {q_max:g} is too small to make learning pay")
    return ";\n".join(facts) + "."


def _chosen(result: Mapping[str, Any]) -> str:
    stable = [
        name for name, is_stable in zip(BRANCHES, result["branch_stable"], strict=True) if is_stable
    ]
    names = ", ".join(stable) or "none"
    return f"Why: the solution is the stable branch of least value. Stable: {names}."
