"""The analyses that a user can ask of a sweep, checked before anything is computed."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field, StrictBool, StrictStr

from saddlesweep.compute.family import Family
from saddlesweep.errors import InputError
from saddlesweep.settings import Number, Settings, unknown

# Finite-size scaling: the corrections take one size, and the exponents another.
MIN_SIZES = 3
# With fewer, the errors of the means are themselves too uncertain.
MIN_TRIALS = 8
# Each takes about a fifth of a second.
MAX_FITS = 1000


class Question(Settings):
    of: StrictStr = Field(description="the variable")
    along: StrictStr = Field(description="the parameter to vary")

    def check(self, family: Family) -> None:
        """Refuse a variable or a parameter that these results will not have."""
        variables = family.method.variables
        numbers = [name for name, variable in variables.items() if variable.flags is None]
        if self.of not in numbers:
            what = f"numeric variable of `{family.method.name}`,"
            raise InputError(unknown(what, self.of, numbers), "of")
        names = [parameter.name for parameter in family.model.parameters]
        if self.along not in names:
            raise InputError(unknown("parameter", self.along, names), "along")
        if np.size(family.axes.get(self.along, 0)) < 2:
            cause = f"`{family.method.name}` needs several values of {self.along} on its grid"
            raise InputError(cause, "along")


class OptimumQuestion(Question):
    maximum: StrictBool = Field(False, description="seek the greatest value, not the least")

    @property
    def name(self) -> str:
        return f"optimum_{'max_' if self.maximum else ''}{self.of}_{self.along}"


class ScalingQuestion(Question):
    method: StrictStr = Field("", description="the simulation; by default each that has the data")
    critical: Number | None = Field(None, description="the critical point, if it is known")
    beta: Number | None = Field(None, description="the exponent β, if it is known")
    nu: Number | None = Field(None, gt=0.1, description="the exponent ν, if it is known")
    omega: Number | None = Field(None, gt=0, description="corrections to scaling fall as d^−ω")

    @property
    def name(self) -> str:
        return f"{self.method}_scaling_{self.of}_{self.along}"

    def check(self, family: Family) -> None:
        super().check(family)
        method = family.method
        if np.size(family.axes.get("d", 0)) < MIN_SIZES:
            raise InputError(f"`{method.name}` needs {MIN_SIZES} values of d or more for this")
        if method.random and family.axes["trial"].size < MIN_TRIALS:
            raise InputError(f"`{method.name}` needs {MIN_TRIALS} trials or more for this")
        others = [family.axes[n].size for n in family.dims if n not in (self.along, "d", "trial")]
        refuse_many_fits(math.prod([*others, *method.leading_shape(self.of)]))


@dataclass(frozen=True)
class Questions:
    optima: tuple[OptimumQuestion, ...] = ()
    scalings: tuple[ScalingQuestion, ...] = ()

    def described(self) -> list[dict]:
        """For the key of the answers."""
        return [question.model_dump() for question in (*self.optima, *self.scalings)]


def refuse_many_fits(count: int) -> None:
    if count > MAX_FITS:
        raise InputError(
            f"finite-size scaling makes a fit at each of the {count:,} points of the other axes; "
            f"the limit is {MAX_FITS:,}"
        )
