"""What a trial call has found out about a function, and the declaration that follows from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saddlesweep.compute.returned import fault, points_axis
from saddlesweep.errors import InputError
from saddlesweep.model.method import Method, Simulation
from saddlesweep.model.model import Model
from saddlesweep.model.variable import Variable, check_names
from saddlesweep.numerics.arrays import Array, Points

# Storing a point costs this much for each of its numbers, however quick its function is.
_SECONDS_A_NUMBER = 5e-8
_UNKNOWN_EXPONENT = 2


@dataclass(frozen=True)
class Measurement:
    """Plain data, so that it can be kept beside the tiles and a rerun need call nothing."""

    shapes: dict[str, list[int]]  # of each result; −1 stands for the points of a vectorised call
    timings: list[list[float]]  # pairs of d, or 1 for a theory, and the seconds of one row
    solved: bool = True  # or else no trial was, and `shapes` may lack results

    def complete(self, model: Model, method: Method) -> Method:
        try:
            check_names(self.shapes, "variable")
        except InputError as error:
            raise fault(method, f"returned a bad name: {error}") from None
        names = list(method.variables or self.shapes)
        variables = {name: described(model, method, name) for name in names}
        if isinstance(method, Simulation) and method.random:
            variables = {"status": method.status} | variables
        elif model.phases and not method.size and "phase" not in variables:
            raise fault(method, "did not return 'phase', though the model declares phases")

        dimensions = model.dimensions | dict(method.dimensions)
        for name in filter(self.shapes.__contains__, names):
            lengths = self._lengths(method, name, variables[name])
            for dim, length in zip(variables[name].along, lengths, strict=True):
                if (wanted := len(dimensions.setdefault(dim, tuple(range(length))))) != length:
                    cause = f"returned {length} values of {name!r} along {dim}; expected {wanted}"
                    raise fault(method, cause)
        used = {dim: dimensions.get(dim, 1) for v in variables.values() for dim in v.along}
        cost = self._seconds if method.cost is None else method.cost
        method = replace(method, variables=variables, dimensions=used, cost=cost)
        try:
            model.check_names(method)
        except InputError as error:
            raise fault(method, f"has a clash of names: {error}") from None
        return method

    def _lengths(self, method: Method, name: str, variable: Variable) -> list[int]:
        lengths = list(self.shapes[name])
        if method.vectorised and lengths:
            place = points_axis(variable.dims)
            if len(lengths) <= place or lengths.pop(place) >= 0:
                axes = list(variable.along)
                axes.insert(place, "points")
                raise fault(
                    method,
                    f"returned {name!r} in a shape that does not follow the number of points in "
                    f"`p`; expected ({', '.join(axes)})",
                )
        if len(lengths) != len(variable.along):
            found = f"an array of the shape {tuple(lengths)}" if lengths else "one number"
            raise fault(
                method,
                f"returned {found} for a point as {name!r}, which has {len(variable.along)} "
                f"further dimensions. Name them in the Model, as in `variables={{{name!r}: "
                'Variable(dims="time")}`.',
            )
        return lengths

    def _seconds(self, p: Points) -> Array | float:
        sizes, seconds = np.log(self.timings).T
        numbers = sum(abs(np.prod(shape)) for shape in self.shapes.values())
        log_d: Any = np.log(p.get("d", 1))
        # Fixed costs hide the growth at small d, so beyond the last timing it is at least linear.
        slopes = np.diff(seconds) / np.diff(sizes)
        slope = np.clip(slopes[-1], 1, 3) if slopes.size else _UNKNOWN_EXPONENT
        beyond = slope * np.maximum(log_d - sizes[-1], 0)
        return np.exp(np.interp(log_d, sizes, seconds) + beyond) + numbers * _SECONDS_A_NUMBER


def described(model: Model, method: Method, name: str) -> Variable:
    if name == "status" and isinstance(method, Simulation):
        return method.status
    variable = (model.variables | dict(method.variables)).get(name, Variable(name))
    if variable == Variable(name):  # the method gives no more than the name
        variable = model.variables.get(name, variable)
    if name == "phase" and variable.flags is None:
        if not model.phases:
            raise fault(method, "returned 'phase', but the Model declares no `phases`")
        return replace(variable, flags=tuple(model.phases))
    return variable
