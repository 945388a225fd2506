"""From what a user has written to a checked family of requests."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from saddlesweep.compute.axes import parse_axis, parse_grid
from saddlesweep.compute.choices import Choices, Variants
from saddlesweep.compute.family import Family
from saddlesweep.compute.grid import Grid
from saddlesweep.compute.identity import user_code_of
from saddlesweep.compute.measurement import Measurement
from saddlesweep.compute.request import Request
from saddlesweep.compute.returned import fault
from saddlesweep.compute.trying import needs_trying, try_out
from saddlesweep.errors import InputError, under
from saddlesweep.model.formula import Formula, in_order
from saddlesweep.model.method import Method
from saddlesweep.model.model import Model
from saddlesweep.numerics.arrays import Array, Points
from saddlesweep.settings import Count, Settings, refuse_unknown

MAX_POINTS = 10**8
MAX_TRIALS = 10**7

Given = Mapping[str, Array | Formula]


class Seed(Settings):
    seed: Count = Field(0, ge=0, lt=2**63, description="root of every random stream")


class Trials(Settings):
    trials: Count = Field(8, ge=1, le=MAX_TRIALS, description="independent draws at each point")


def method_keys(method: Method) -> list[str]:
    """What a method takes besides the grid, the model's settings and the seed."""
    keys = {"d": method.size, "trials": method.random}
    return [*filter(keys.get, keys), *method.options.model_fields]


def build_family(
    variants: Variants,
    name: str,
    given: Given,
    values: Mapping[str, Any],
    seed: int = 0,
    folder: Path = Path(),
) -> Family:
    """Complete the axes `given` with the defaults, and with the `method_keys` in `values`.

    The result knows its variables once it is `completed`.
    """
    members, option_axes = [], None
    grid = _grid(variants, given)
    for model in variants.models:
        if name not in model.methods:
            raise InputError(f"{model.name} has no `{name}` with these settings")
        method = model.methods[name]
        refuse_unknown(values, method_keys(method))
        own = _own_part(grid, model)
        own = replace(own, axes={**own.axes, **_sizes(method, values)})
        choices = Choices.parse(method.options, values, folder)
        option_axes = choices.axes
        for options in choices.each:
            chosen = method.with_options(options), options, seed if method.random else None
            members.append(Request(own.axes, own.followers, model, *chosen))

    swept = variants.axes | (option_axes or {})
    sizes = _sizes(members[0].method, values)
    family = Family({**swept, **grid.axes, **sizes}, grid.followers, tuple(swept), tuple(members))
    limit, unit = (MAX_TRIALS, "simulations") if sizes else (MAX_POINTS, "points")
    if family.size > limit:
        raise InputError(f"the grid asks for {family.size:,} {unit}; the limit is {limit:,}")
    for member in members:
        _check(member)
    if sizes and all("theory" in model.methods for model in variants.models):
        return replace(family, theory=_theory_on(grid, variants))
    return family


def completed(family: Family, prepare: Callable[[Request], Request]) -> Family:
    """`prepare` gives each request its variables and its cost."""
    theory = family.theory and completed(family.theory, prepare)
    family = replace(family, members=tuple(map(prepare, family.members)), theory=theory)
    _check_against_theory(family)
    return family


def prepared_here(request: Request) -> Request:
    """For a call in this process."""
    request = replace(request, user_code=user_code_of(request))
    if needs_trying(request):
        return request.measured(try_out(request, thorough=False))
    return request.measured(Measurement({}, []))


def _grid(variants: Variants, given: Given) -> Grid:
    parameters = variants.merged.parameters
    axes, formulas = {}, {}
    for parameter in parameters:
        name = parameter.name
        defaults = {p.default for m in variants.models for p in m.parameters if p.name == name}
        if name in given:
            value = given[name]
        elif len(defaults) > 1:
            raise InputError(f"the swept settings give {name!r} different defaults: give a value")
        elif parameter.default is None:
            raise InputError(f"the parameter {name!r} is missing: it has no default")
        else:
            value = parse_grid(parameters, {name: parameter.default})[name]
        if isinstance(value, Formula):
            formulas[name] = replace(value, whole=parameter.whole)
        else:
            axes[name] = value
    return Grid(axes, in_order(formulas))


def _own_part(grid: Grid, model: Model) -> Grid:
    names = {parameter.name for parameter in model.parameters}
    followers = {name: formula for name, formula in grid.followers.items() if name in names}
    for name, formula in followers.items():
        for other in formula.names - names:
            raise InputError(
                f"it follows {other}, which only some of the swept settings have", name
            )
    return Grid({name: values for name, values in grid.axes.items() if name in names}, followers)


def _sizes(method: Method, values: Mapping[str, Any]) -> dict[str, Array]:
    axes = {}
    if method.size:
        if "d" not in values and method.size.default is None:
            raise InputError("the key 'd' is missing: a simulation needs a dimension")
        with under("d"):
            axes["d"] = np.atleast_1d(parse_axis(method.size, values.get("d", method.size.default)))
    if method.random:
        axes["trial"] = np.arange(Trials.pick(values).trials)
    return axes


def _check(request: Request) -> None:
    mesh = request.mesh()
    for parameter in request.model.parameters:
        values = mesh[parameter.name]
        with np.errstate(invalid="ignore"):
            bad = ~((parameter.low <= values) & (values <= parameter.high))
            bad |= parameter.whole and values % 1 != 0
        if (bad := bad & ~np.isin(values, parameter.also)).any():
            formula = request.followers.get(parameter.name)
            found = f"{formula.text} gives" if formula else "found"
            cause = f"{parameter.name} must be {parameter.allowed}; {found} {values[bad].flat[0]:g}"
            raise InputError(cause, parameter.name)
    if request.method.check:
        followed = {name: np.unique(mesh[name]) for name in request.followers}
        with request.surroundings.entered():
            request.method.check(Points({**request.axes, **followed}, request.chosen))


def _theory_on(grid: Grid, variants: Variants) -> Family:
    """Without the theory's `check`: a simulation may go where the theory has no answer."""
    members = []
    for model in variants.models:
        own, method = _own_part(grid, model), model.methods["theory"]
        members.append(Request(own.axes, own.followers, model, method, method.options(), None))
    axes = {**variants.axes, **grid.axes}
    return Family(axes, grid.followers, tuple(variants.axes), tuple(members))


def _check_against_theory(family: Family) -> None:
    method = family.method
    if family.theory is None:
        return
    theory = family.theory.method
    for name, variable in method.variables.items():
        if not variable.observable or name not in theory.variables:
            continue
        if {*theory.variables[name].along} != {*variable.along}:
            raise fault(method, f"and `theory` give {name!r} along different dimensions")
        for dim in variable.along:
            if not {*method.dimensions[dim]} <= {*theory.dimensions[dim]}:
                raise fault(method, f"gives {name!r} at values of {dim} that `theory` lacks")
