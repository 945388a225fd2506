"""A theory that is given by its free energy."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from saddlesweep.errors import InputError, under
from saddlesweep.replica import declaration
from saddlesweep.replica.declaration import Value

if TYPE_CHECKING:
    from saddlesweep.model.method import Theory
    from saddlesweep.model.parameter import Parameter

Function = Callable[[Any, Any], Any]


class FreeEnergy:
    """A free energy, and which of its stationary points is the solution.

    Give it to a `Model` as its theory. Every function is written with jax.numpy for one point:
    `x` holds the order parameters by name, and `p` the model's parameters.

    Args:
        f: The free energy f(x, p).
        order: The open range of each order parameter. An end may be infinite, or a function of p.
        extremum: "unique", or levels such as "min m; max q", outermost first. Conjugate variables
            share a level: "min m; max q min r". Of the roots of that kind the lowest f wins, or
            the highest if the outermost level is only a max.
        branches: For each branch, the order parameters that it pins. The branches and the limits
            are the phases. By default there is one branch, "solution", that pins nothing.
        limits: Solutions at infinity. Each gives "f", optionally "where" (a condition on p), and
            any order parameters and observables, as numbers or functions of p.
        admissible: Conditions (x, p) on a root, applied before the choice: one, or a dict of them.
            A number counts as true if it is not negative.
        stable: A margin (x, p) that is positive where the solution is stable. It is stored, and
            does not affect the choice.
        observe: Further quantities to store: a function (x, p) that returns a dict of them, or a
            dict of functions (x, p).
        otherwise: The name of the phase in which no root qualifies, if the model has one.
        survey: Ranges of parameters in which to look for roots from scratch, where the model's
            own ranges are far wider than its physics. Roots are followed from there to any point.
        max_roots: How many roots to store for each branch.
        cost: Rough seconds for one point. It sizes tiles, and affects no result.

    Example:
        >>> from saddlesweep.replica import log_cosh
        >>> curie_weiss = FreeEnergy(
        ...     lambda x, p: x.m**2 / 2 - p.T * log_cosh(x.m / p.T),
        ...     order={"m": (0, 1)},
        ...     extremum="min m",
        ...     branches={"ferro": {}, "para": {"m": 0}},
        ... )
        >>> curie_weiss.phases
        ('ferro', 'para')
    """

    def __init__(
        self,
        f: Function,
        *,
        order: Mapping[str, tuple[Value, Value]],
        extremum: str | None = None,
        branches: Mapping[str, Mapping[str, float]] | None = None,
        limits: Mapping[str, Mapping[str, Value]] | None = None,
        admissible: Function | None = None,
        stable: Function | None = None,
        observe: Function | Mapping[str, Function] | None = None,
        otherwise: str | None = None,
        survey: Mapping[str, tuple[Any, ...]] | None = None,
        max_roots: int = 3,
        cost: float = 1e-3,
    ) -> None:
        declaration.check_function(f, "f")
        optional = {"admissible": admissible, "stable": stable}
        if isinstance(observe, Mapping):
            optional |= {f"observe.{name}": function for name, function in observe.items()}
        else:
            optional["observe"] = observe
        for name, given in optional.items():
            if given is not None:
                declaration.check_function(given, name)
        self.f, self.admissible, self.stable, self.observe = f, admissible, stable, observe
        with under("order"):
            self.order = declaration.parse_order(order)
        with under("extremum"):
            self.levels = declaration.parse_extremum(extremum, self.order)
        with under("branches"):
            self.branches = declaration.parse_branches(
                {"solution": {}} if branches is None else branches, self.order
            )
        with under("limits"):
            self.limits = declaration.parse_limits(limits or {}, self.branches)
        with under("survey"):
            self.survey = declaration.parse_survey(survey or {})
        if otherwise is not None:
            with under("otherwise"):
                declaration.check_phase_name(otherwise, [*self.branches, *self.limits])
        if not isinstance(max_roots, int) or not 1 <= max_roots <= 100:
            raise InputError("expected a whole number from 1 to 100", "max_roots")
        self.otherwise, self.max_roots, self.cost = otherwise, max_roots, cost

    def as_theory(self, parameters: Mapping[str, "Parameter"]) -> "Theory":
        """What a `Model` with these parameters makes of it."""
        from saddlesweep.replica.theory import as_theory

        return as_theory(self, parameters)

    @property
    def unique(self) -> bool:
        return not self.levels

    @property
    def phases(self) -> tuple[str, ...]:
        return (*self.branches, *self.limits, *filter(None, [self.otherwise]))

    @property
    def slots(self) -> dict[str, tuple[str, ...]]:
        """The labels under which the roots of each branch and limit are stored, best first."""
        slots = {}
        for name in (*self.branches, *self.limits):
            single = (
                name in self.limits
                or len(self.branches[name]) == len(self.order)
                or (self.unique and self.admissible is None)
            )
            further = range(2, 2 if single else self.max_roots + 1)
            slots[name] = (name, *(f"{name}#{rank}" for rank in further))
        return slots
