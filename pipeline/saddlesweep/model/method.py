"""The ways to get numbers out of a model: its theory, and its simulations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from saddlesweep.errors import InputError, under
from saddlesweep.model.options import settings_class
from saddlesweep.model.parameter import Parameter
from saddlesweep.model.variable import Phase, Variable, check_names
from saddlesweep.numerics.arrays import Array, Points, Table
from saddlesweep.settings import Settings, describe

SOLVED, FAILED = "solved", "failed"
_ANY_SIZE = Parameter(1, 1e12, meaning="dimension")


@dataclass(frozen=True)
class Method:
    """What `Theory` and `Simulation` have in common. Their docstrings explain each field."""

    function: Callable[..., Mapping[str, Any]]
    _: KW_ONLY
    vectorised: bool = True
    variables: Mapping[str, Any] = field(default_factory=dict)
    dimensions: Mapping[str, Any] = field(default_factory=dict)
    cost: float | Callable[[Points], Any] | None = None
    memory: float | Callable[[Points], Any] = 0
    check: Callable[[Points], None] | None = None
    summary: str = ""
    example: Mapping[str, Any] | None = None
    name: str = ""
    # A theory has none of these.
    size: Any = None
    random: bool = False
    draw: Sequence[str] | None = None
    options: Any = Settings
    adapt: Callable[[Any], Mapping[str, Any]] | None = None
    gpu_gain: float = 50

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"expected a function; found {describe(self.function)}")
        check_names(self.variables, "variable")
        with under("variables"):
            variables = {name: Variable.named(name, v) for name, v in self.variables.items()}
        self._set(variables=variables, dimensions=dimension_labels(self.dimensions))
        self._set(options=settings_class(self.options))

    def with_options(self, options: Settings) -> Self:
        return replace(self, **self.adapt(options)) if self.adapt else self

    def leading_shape(self, name: str) -> tuple[int, ...]:
        """The lengths of a variable's further dimensions."""
        return tuple(len(self.dimensions[dim]) for dim in self.variables[name].along)

    def blank(self, count: int) -> Table:
        """Columns for `count` rows, none of them computed."""
        return {
            name: np.full((*self.leading_shape(name), count), variable.blank, variable.dtype)
            for name, variable in self.variables.items()
        }

    def mark_failed(self, columns: Table, rows: Array) -> None:
        for name, variable in self.variables.items():
            if FAILED in variable.codes:
                columns[name][..., rows] = variable.codes[FAILED]

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True, kw_only=True)
class Theory(Method):
    """A model's results at infinite size. A plain function is short for a Theory of it.

    Args:
        function: `function(p)` returns a dict of results. `p` has each parameter and setting as an
            attribute. A point's results must not depend on the other points.
        vectorised: Whether `p` holds arrays of one length. If False, it holds one point's numbers.
        variables: All that the function returns, by name. Left out, a trial call finds them.
        dimensions: The values along each further dimension of the variables.
        cost: Rough seconds for a point, or a function of `p` that gives them. It sizes the tiles
            and changes no number. Left out, it is measured. With `cost`, `variables` and all
            their `dimensions`, planning does not call the function.
        memory: Rough bytes for a point, or a function of `p`, for requests to a queue.
        check: Gets the values of each parameter, and raises `InputError` for a combination that
            the function cannot take. The settings are its attributes, as they are of `p`.
        phases: Phases that this theory brings, besides those of the `Model`.
        explain: `explain(p, result)` gives the text of `saddlesweep solve` for one point.
        summary: A sentence for the help.
        example: Keywords for the example in the help, where those of the `Model` do not suit.

    Example:
        >>> from saddlesweep import Model
        >>> one_at_a_time = Theory(lambda p: {"size": abs(p.x)}, vectorised=False)
        >>> Model(parameters={"x": (-5, 5)}, theory=one_at_a_time).theory(x=-2)["size"].item()
        2.0
    """

    phases: Sequence[Phase | str] = ()
    explain: Callable[[Points, Mapping[str, Any]], str] | None = None


@dataclass(frozen=True, kw_only=True)
class Simulation(Method):
    """A model's results at a finite size d. A plain function is short for a Simulation of it.

    `variables`, `dimensions`, `cost`, `memory`, `check`, `summary` and `example` are as for
    `Theory`; the `p` of `cost` and `memory` has `d` too. `cost` may give a pair: what the points of
    one draw pay once between them, and what each adds.

    Args:
        function: `function(p, d, rng)` makes one trial, and returns a dict of results. It may
            return a `status`; only `solved` trials enter the means. One that raises is `failed`.
        vectorised: If True, `function(p, seed)` makes many trials at once: `p` holds arrays, `d`
            and `trial` among them. `saddlesweep.numerics.streams.stream` gives their generators.
        statuses: The ways in which a trial can end, besides `solved` and `failed`.
        size: The range of d, as for a parameter.
        random: If False there are no trials, no status and no `rng`, as for an exact sum.
        draw: The parameters that a trial's random numbers depend on; by default all. Points that
            differ only in the others see the same data, and are computed together.
        options: Keys of this simulation's own, declared as the `settings` of a `Model` are.
        adapt: Gets the chosen options, and returns the arguments above that they change.
        gpu_gain: With a `device` option: roughly how many cores one GPU is worth.

    Example:
        >>> from saddlesweep import Model
        >>> def trial(p, d, rng):
        ...     return {"top": p.width * rng.random(d).max()}
        >>> same_data = Simulation(trial, draw=())
        >>> model = Model(parameters={"width": (0, 10)}, simulate=same_data)
        >>> narrow, wide = model.simulate(width=[1, 2], d=50).top_mean.values.ravel()
        >>> bool(wide == 2 * narrow)
        True
    """

    vectorised: bool = False
    size: Any = _ANY_SIZE
    random: bool = True
    statuses: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        with under("size"):
            self._set(size=replace(Parameter.named("d", self.size), whole=True))
        if isinstance(self.draw, str):
            self._set(draw=(self.draw,))
        if self.random and SOLVED not in self.status.codes:
            raise InputError(f"its flags must include {SOLVED!r}", "variables", "status")

    @property
    def status(self) -> Variable:
        own = [self.statuses] if isinstance(self.statuses, str) else self.statuses
        declared = self.variables.get("status", Variable("how the trial ended"))
        return declared if declared.flags else replace(declared, flags=(SOLVED, FAILED, *own))


def dimension_labels(dimensions: Mapping[str, Any]) -> dict[str, tuple[Any, ...]]:
    """The values along each dimension. A whole number n stands for 0 to n − 1."""
    check_names(dimensions, "dimension")
    labels = {}
    for name, values in dimensions.items():
        array = np.arange(values) if isinstance(values, int) else np.asarray(values)
        if array.ndim != 1 or not array.size or np.unique(array).size < array.size:
            raise InputError("expected a length, or a list of distinct values", "dimensions", name)
        labels[name] = tuple(array.tolist())
    return labels
