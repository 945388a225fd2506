"""A free energy as a `Theory`: its variables, its phases, and the functions that a Model calls."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from saddlesweep.errors import InputError, under
from saddlesweep.model.method import Theory
from saddlesweep.model.parameter import Parameter
from saddlesweep.model.variable import Phase, Variable
from saddlesweep.numerics.arrays import Points, Table
from saddlesweep.replica.box import Box, surveyed_sides
from saddlesweep.replica.declaration import RESERVED, STORED, check_name
from saddlesweep.replica.free_energy import FreeEnergy
from saddlesweep.replica.selection import Verdict

# Dark, so that they cannot be taken for the light colours of phases.
_UNKNOWN = (
    Phase("not_converged", "an average did not converge", "#4d0000"),
    Phase("no_solution", "no root was found that qualifies", "#1a1a1a"),
    Phase("not_finite", "f or a derivative was NaN", "#3b0a57"),
)


def as_theory(energy: FreeEnergy, parameters: Mapping[str, Parameter]) -> Theory:
    surveyed_sides(parameters, energy.survey)
    for name in parameters:
        if name in STORED:
            raise InputError(f"saddlesweep uses the name {name!r}: rename that parameter")
        if name in energy.order:
            raise InputError(f"{name!r} is both a parameter and an order parameter: rename one")
    quantities = {
        "value": Variable("free energy", symbol="f", observable=False),
        **{name: Variable(name) for name in (*energy.order, *_observables(energy, parameters))},
    }
    if energy.stable is not None:
        quantities["stable"] = Variable("margin of stability", observable=False)
    counts = {
        "roots": "number of roots and limits",
        "coexisting": "number of them that pass every test",
        "sheet": "number of those on the selected branch that come before the selected one",
    }
    each_root: dict[str, Any] = {"dims": ("branch", ...), "observable": False}
    variables = {
        "phase": Variable("phase", flags=(*energy.phases, *(phase.name for phase in _UNKNOWN))),
        **quantities,
        "residual": Variable("largest derivative of f at the solution", observable=False),
        "slope": Variable("derivative of f by each parameter", dims=("by", ...), observable=False),
        **{name: Variable(text, dtype=np.int16, observable=False) for name, text in counts.items()},
        "branch_verdict": Variable(
            "why each root was or was not chosen", flags=Verdict, **each_root
        ),
        **{
            f"branch_{name}": Variable(f"{each.meaning} at each root", **each_root)
            for name, each in quantities.items()
        },
    }
    return Theory(
        partial(_solve, energy, parameters),
        variables=variables,
        dimensions={
            "branch": [label for labels in energy.slots.values() for label in labels],
            "by": list(parameters),
        },
        phases=(*energy.phases, *_UNKNOWN),
        cost=energy.cost,
        explain=partial(_explain, energy, parameters),
    )


def _observables(energy: FreeEnergy, parameters: Mapping[str, Parameter]) -> list[str]:
    if energy.observe is None or isinstance(energy.observe, Mapping):
        with under("observe"):
            return [check_name(name, (*RESERVED, *energy.order)) for name in energy.observe or ()]
    from saddlesweep.replica.program import observable_names

    sides = surveyed_sides(parameters, energy.survey)
    fixed = {name: float(each.low) for name, each in parameters.items() if name not in sides}
    try:
        return observable_names(energy, Box(tuple(sides.items()), tuple(fixed.items())))
    except InputError as error:
        if "unknown parameter" in error.cause:
            error.cause += " To use a setting, give `observe` as a dict of functions."
        raise


def _solve(energy: FreeEnergy, parameters: Mapping[str, Parameter], p: Points) -> Table:
    from saddlesweep.replica.columns import solve_columns

    return solve_columns(energy, parameters, p, _settings(p))


def _explain(
    energy: FreeEnergy, parameters: Mapping[str, Parameter], p: Points, result: Mapping[str, Any]
) -> str:
    from saddlesweep.replica.explanation import explain

    return explain(energy, parameters, p, _settings(p))


def _settings(p: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in getattr(p, "__dict__", {}).items() if name not in p}
