"""One point of the linear GAN's theory, in words."""

import math
import textwrap
from typing import Any

from saddlesweep.compute.axes import parse_grid
from saddlesweep.compute.request import Request, build_request
from saddlesweep.errors import InputError
from saddlesweep.models import linear_gan
from saddlesweep.models.linear_gan.phases import BRANCHES, OBSERVABLES, ORDER_PARAMETERS, Phase

_ROWS = (*ORDER_PARAMETERS, "norm2", "overlap", "eps", "eps_norm", "value", "level", "residual")
_MEANINGS = {
    Phase.learning: "The generator finds the teacher: the signal branch solves the game.",
    Phase.marginal: "The generator finds the teacher, while q_max holds the discriminator back. "
    "The solution is the signal branch with the ridge lifted to the edge.",
    Phase.no_learning: "The generator stays at w = 0.",
    Phase.unbounded: "The game has no solution: every generator loses without limit.",
    Phase.noise_fit: "The generator fits sampling noise, and has no overlap with the teacher.",
    Phase.unstable: "No branch is stable, so there is no replica-symmetric solution.",
    Phase.not_converged: "The solver could not tell the phase here.",
}


def point_request(values: dict[str, Any]) -> Request:
    model = linear_gan.declare(linear_gan.ModelSettings.pick(values))
    grid = {key: value for key, value in values.items() if key != "loss"}
    axes = parse_grid(model.parameters, grid)
    for name, axis in axes.items():
        if axis.size > 1:
            raise InputError(
                "expected one number; a study or the Python functions take grids", name
            )
    return build_request(model, model.methods[0], axes, {}, seed=0)


def explain_point(request: Request) -> str:
    """Needs no Dataset, which spares the import of xarray."""
    rows = request.rows()
    point = {p.name: rows[p.name].item() for p in request.model.parameters}
    result = {name: column[..., 0] for name, column in request.run(rows).items()}
    phase = Phase(int(result["phase"]))
    settings = request.settings | {name: f"{value:g}" for name, value in point.items()}
    closed_form = request.settings["loss"] == "quadratic"
    lines = [
        "  ".join(f"{name}={value}" for name, value in settings.items()),
        "",
        f"phase: {phase.name}",
        textwrap.fill(_MEANINGS[phase], 88),
        _why(phase, point, result) if closed_form else _chosen(result),
    ]
    if not math.isnan(result["eps"]):
        lines.append("  ".join(f"{name} = {result[name]:.6g}" for name in OBSERVABLES))

    present = [not math.isnan(q) for q in result["branch_q"]]
    verdicts = zip(present, result["branch_stable"], strict=True)
    table = [
        ["", *BRANCHES],
        [
            "",
            *(
                "stable" if stable else "not stable" if exists else "absent"
                for exists, stable in verdicts
            ),
        ],
    ]
    for name in _ROWS + ("edge",) * (not closed_form):
        form = ".0e" if name == "residual" else ".6g"
        cells = zip(result[f"branch_{name}"], present, strict=True)
        table.append([name, *(format(value, form) if exists else "" for value, exists in cells)])
    lines += [
        "",
        *(f"{name:9}{''.join(f'{cell:>14}' for cell in cells)}".rstrip() for name, *cells in table),
    ]
    return "\n".join(lines)


def _why(phase: Phase, point: dict[str, float], result: dict) -> str:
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


def _chosen(result: dict) -> str:
    stable = [
        name for name, is_stable in zip(BRANCHES, result["branch_stable"], strict=True) if is_stable
    ]
    names = ", ".join(stable) or "none"
    return f"Why: the solution is the stable branch of least value. Stable: {names}."
