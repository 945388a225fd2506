"""One point of the theory, in words."""

import math
from collections.abc import Mapping
from typing import Any

from saddlesweep.models.low_rank_gan.variables import OBSERVABLES, PHASES

_COLUMNS = ("eigenvalue", "outlier", "mode_q", "mode_norm2", "mode_cos2", "mode_variance")
_OBSTACLES = {
    "close_eigenvalues": "a mode that matters here lies too close to another",
    "heavy_tails": "the rows have heavy tails",
    "few_samples": "with so few fakes, their noise changes the outcome",
}


def explain(p: Any, result: Mapping[str, Any]) -> str:
    meaning = next(phase.meaning for phase in PHASES if phase.name == result["phase"])
    lines = [f"phase: {result['phase']} ({meaning})", *filter(None, [_why(p, result)])]
    numbers = [name for name, variable in OBSERVABLES.items() if not variable.along]
    known = [x for x in (*numbers, "edge") if not math.isnan(result.get(x, math.nan))]
    lines += ["  ".join(f"{name} = {result[name]:.6g}" for name in known)] if known else []

    columns = [name for name in (*_COLUMNS, "isolation", "kurtosis") if name in result]
    table = [["mode", *columns]]
    for mode, values in enumerate(zip(*(result[name] for name in columns), strict=True), 1):
        table.append([str(mode), *("-" if math.isnan(x) else f"{x:.5g}" for x in values)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join([*lines, "", *("  ".join(map(str.rjust, row, widths)) for row in table)])


def _why(p: Any, result: Mapping[str, Any]) -> str:
    phase = result["phase"]
    if phase == "no_formula":
        return f"Its status is {result['status']}: {_OBSTACLES[result['status']]}. Use `on_rows`."
    if phase == "unbounded":
        if result.get("edge", -math.inf) > p.lam:
            return "The edge of the bulk is above λ, and nothing bounds the discriminator."
        return f"There are more outliers above λ than the rank, {p.rank}, and q_max is infinite."
    if phase == "mode_dropping":
        lacking = "no column" if result["modes_learned"] == p.rank else "too little of q_max"
        return f"The next outlier sets the level: there is {lacking} left for it."
    if phase == "no_learning" and result["outlier"][0] > max(p.lam, result.get("edge", p.lam)):
        if result["mode_q"][0] >= p.q_max:
            return f"The first mode needs a q_max above {result['mode_q'][0]:.6g}."
        return "The top modes are tied, and cannot all be learned."
    return "No outlier is above both λ and the bulk." if phase == "no_learning" else ""
