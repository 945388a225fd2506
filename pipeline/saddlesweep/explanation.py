"""One point of a model's theory, in words. It needs no Dataset, and so no wait for xarray."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from saddlesweep.compute.axes import parse_grid
from saddlesweep.compute.building import build_family, completed, prepared_here
from saddlesweep.compute.choices import Variants
from saddlesweep.compute.request import Request
from saddlesweep.errors import InputError
from saddlesweep.model.code.files import at_users_line
from saddlesweep.model.model import Model
from saddlesweep.numerics.arrays import Points

_MAX_LISTED = 8  # values along a further dimension


@at_users_line()
def explain_point(model: Model, values: Mapping[str, Any]) -> str:
    """`values` has one value of each parameter, and any of the model's settings."""
    if "theory" not in model.methods:
        raise InputError(f"{model.name} has no theory to solve, only {', '.join(model.methods)}")
    variants = Variants.of(model, values)
    grid = {key: x for key, x in values.items() if key not in model.settings_class.model_fields}
    family = build_family(variants, "theory", parse_grid(variants.merged.parameters, grid), {})
    for name, axis in family.axes.items():
        if axis.size > 1:
            raise InputError("expected one value; a study or the Python functions take grids", name)
    (request,) = completed(family, prepared_here).members

    rows = request.rows()
    point = {p.name: rows[p.name].item() for p in request.model.parameters}
    result = {name: _named(request, name, x[..., 0]) for name, x in request.run(rows).items()}
    shown = request.settings | {name: f"{value:g}" for name, value in point.items()}
    heading = "  ".join(f"{name}={value}" for name, value in shown.items())
    if explain := getattr(request.method, "explain", None):
        return f"{heading}\n\n{explain(Points(point, request.chosen), result)}"
    return "\n".join([heading, "", *_lines(request, result)])


def _named(request: Request, name: str, values: Any) -> Any:
    """A phase or another flag by its name."""
    names = {code: flag for flag, code in request.method.variables[name].codes.items()}
    return np.vectorize(names.get, otypes=[object])(values)[()] if names else values[()]


def _lines(request: Request, result: Mapping[str, Any]) -> Iterator[str]:
    if record := request.model.phases.get(result.get("phase", "")):
        yield f"phase: {record.name}" + (f" ({record.meaning})" if record.meaning else "")
    for name, variable in request.method.variables.items():
        if name == "phase" and record:
            continue
        values = np.ravel(result[name]).tolist()
        cells = [x if isinstance(x, str) else f"{x:.6g}" for x in values[:_MAX_LISTED]]
        text = ", ".join(cells) + (", …" if len(values) > _MAX_LISTED else "")
        along = f" along {', '.join(variable.along)}" if variable.along else ""
        meaning = "" if variable.meaning == name else f"    ({variable.meaning})"
        yield f"{name}{along} = {text}{meaning}"
