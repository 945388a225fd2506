"""A model: its parameters, its theory and its simulations."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from saddlesweep.errors import InputError, under
from saddlesweep.model.code.ownership import claim, is_ours
from saddlesweep.model.method import Method, Simulation, Theory, dimension_labels
from saddlesweep.model.options import Declared, settings_class
from saddlesweep.model.parameter import Parameter
from saddlesweep.model.variable import Phase, Variable, check_names, phase_records
from saddlesweep.settings import Settings, describe, mapping, unknown

# Keys of a config, and coordinates of the stores and of the analyses.
_RESERVED = {"model", "grid", "seed", "d", "trial", "trials", "n_solved", "optimum", "scaling"}
_RESERVED |= {"point", "curve", "along", "phase_below", "phase_above"}
# Attributes of the Datasets, where settings stand too.
_ATTRIBUTES = {"method", "versions", "format_version", "content_key", "workflow", "user_code"}
_ATTRIBUTES |= {"summary", "plane", "headline", "observables", "settings", "failures", "own_model"}
_ATTRIBUTES |= {"added_parameters"}


class Model:
    """A problem to study. It has a function for each method, such as `theory` and `simulate`.

    Args:
        parameters: By name: `(low, high)`, `(low, high, "log")` or a `Parameter`.
        theory: A function `theory(p)`, a `Theory` or a `FreeEnergy`.
        simulate: A function `simulate(p, d, rng)`, a `Simulation` or a `Game`; or several by name.
        phases: The names that the theory may return as `phase`, or `Phase` records.
        variables: A meaning or a `Variable` for any result of the theory or the simulations.
        dimensions: The values along each further dimension of the variables. One that is left out
            counts from 0.
        settings: Choices that are not parameters, by name: a tuple of names, of which the first is
            the default, or a default. A subclass of `Settings` can say more. A study may sweep
            them. Functions find them on `p`, or take them as keywords.
        adapt: Gets the chosen settings, and returns the arguments here that they change.
        data: The files or folders that the functions read, from the folder of the model's file.
            Their content is part of the results' key.
        name: For the stores; by default that of the model's file.
        summary: A sentence for the help and the report.
        plane: The two parameters to draw on, where both are swept.
        headline: The observable that analyses and figures take first; by default the first.
        compared: The observables that the workflow compares with the theory; by default all.
        figures: `figures(results, analyses)` yields (name, Figure) pairs in place of the default
            ones. Both arguments hold Datasets by name.
        outcomes: Tells solved simulations apart in the phase diagram.
        analyses: `analyses(results, solver)` yields (name, Dataset) pairs to store.
        margin: `margin(rows, results)` is a number that vanishes at most phase boundaries. It
            speeds up their search, and cannot move them. The search prefers the side on which it
            is negative, so make that the side that is quicker to solve.
        functions: Further functions to offer as attributes of the model.
        example: Keywords for the examples in the help of the model's functions.

    Example:
        >>> import numpy as np
        >>> model = Model(
        ...     parameters={"T": (0.1, 10, "log")},
        ...     theory=lambda p: {"m": np.tanh(1 / p.T)},
        ...     simulate=lambda p, d, rng: {"m": np.sign(rng.logistic(2 / p.T, size=d)).mean()},
        ... )
        >>> runs = model.simulate(T=[1, 2], d=10_000, trials=4)
        >>> bool((abs(runs.m_mean - runs.theory_m) < 0.02).all())
        True
    """

    def __init__(
        self,
        *,
        parameters: Mapping[str, Any],
        theory: Any = None,
        simulate: Any = None,
        phases: Iterable[Phase | str] = (),
        variables: Mapping[str, Variable | str] | None = None,
        dimensions: Mapping[str, Any] | None = None,
        settings: Declared = Settings,
        adapt: Callable[[Any], Mapping[str, Any]] | None = None,
        data: Iterable[str | Path] | str | Path = (),
        name: str = "",
        summary: str = "",
        plane: Sequence[str] = (),
        headline: str = "",
        compared: Sequence[str] | None = None,
        figures: Callable[..., Any] | None = None,
        outcomes: Callable[..., Any] | None = None,
        analyses: Callable[..., Any] | None = None,
        margin: Callable[..., Any] | None = None,
        functions: Iterable[Callable[..., Any]] = (),
        example: Mapping[str, Any] | None = None,
    ) -> None:
        maker = inspect.currentframe().f_back.f_globals  # type: ignore[union-attr]
        file = Path(maker["__file__"]).absolute() if "__file__" in maker else None
        self.is_built_in = is_ours(maker.get("__name__", ""))
        claim(maker.get("__name__", ""))
        self.folder = file.parent if file else Path.cwd()
        self.name = name or _name_of(file)
        self.summary, self.example = summary, example
        self.plane, self.headline = tuple(plane), headline
        self.compared = (compared,) if isinstance(compared, str) else compared
        self.figures, self.outcomes = figures, outcomes
        self.analyses, self.margin = analyses, margin
        self.functions = {function.__name__: function for function in functions}
        files = [data] if isinstance(data, str | Path) else data
        if not isinstance(files, Iterable):
            raise InputError(f"expected the names of files; found {describe(data)}", "data")
        self.data = tuple(self.folder / Path(file).expanduser() for file in files)
        with under("settings"):
            self.settings_class, self._adapt = settings_class(settings), adapt
        self._declared = {
            "parameters": parameters,
            "theory": theory,
            "simulate": simulate,
            "phases": phases,
            "variables": variables or {},
            "dimensions": dimensions or {},
        }
        self._declare(**self._declared)

    @cached_property
    def settings(self) -> Settings:
        """The settings that this model stands for: the defaults, unless `with_settings` made it."""
        return self.settings_class()

    @property
    def added(self) -> dict[str, float]:
        """The defaults of the parameters that older results lack."""
        return {p.name: float(p.default or 0) for p in self.parameters if p.added}

    def with_settings(self, settings: Settings) -> "Model":
        variant = object.__new__(Model)
        vars(variant).update(vars(self), settings=settings)
        # A user's `adapt` may read anything, such as a notebook's variable that has changed.
        if self._adapt and self.is_built_in and _are_same(settings, self.settings):
            vars(variant).update(_declared_for_defaults(self))
        elif self._adapt:
            variant._declare(**self._declared | dict(self._adapt(settings)))
        return variant

    def check_names(self, method: Method) -> None:
        """A Dataset has one name space for parameters, settings, dimensions and results."""
        results = set(method.variables)
        derived = {
            pattern.format(name)
            for name, variable in method.variables.items()
            if variable.observable and method.size
            for pattern in ("{}_mean", "{}_sem", "theory_{}")
        }
        derived |= {
            f"{name}_{suffix}"
            for name, variable in method.variables.items()
            if variable.averaged and not variable.observable
            for suffix in ("mean", "sem", "count")
        }
        kinds = {
            "parameter": [name for p in self.parameters for name in (p.name, *p.aliases)],
            "setting": [*self.settings_class.model_fields, *method.options.model_fields],
            "dimension": method.dimensions,
            "variable": results,
        }
        taken = dict.fromkeys({*_RESERVED, *derived}, "saddlesweep")
        if "coexisting" in results:
            # The boundaries of a free energy have a `kind`.
            taken["kind"] = "saddlesweep"
        for kind, names in kinds.items():
            for name in names:
                if name in taken or (kind == "setting" and name in _ATTRIBUTES):
                    user = taken.get(name, "saddlesweep")
                    raise InputError(f"{user} uses the name {name!r}: rename that {kind}")
                taken[name] = f"a {kind}"

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("functions", ()):
            return self.functions[name]
        if name not in vars(self).get("methods", ()):
            raise AttributeError(f"the model has no {name!r}")
        # On demand, so that workers and the command line do not wait for xarray.
        from saddlesweep.compute.functions import function_for

        return function_for(self, name)

    def __dir__(self) -> list[str]:
        return [*self.methods, *self.functions, "name", "parameters", "phases"]

    def __repr__(self) -> str:
        names = ", ".join(parameter.name for parameter in self.parameters)
        return f"<Model {self.name}({names}) with {', '.join(self.methods)}>"

    def _declare(
        self, parameters: Any, theory: Any, simulate: Any, phases: Any, **described: Any
    ) -> None:
        with under("parameters"):
            check_names(mapping(parameters), "parameter")
            if not parameters:
                raise InputError("a model needs at least one")
            self.parameters = tuple(_parameter(*each) for each in parameters.items())
        with under("variables"):
            self.variables = {
                n: Variable.named(n, v) for n, v in mapping(described["variables"]).items()
            }
        self.dimensions = dimension_labels(described["dimensions"])

        self.methods: dict[str, Method] = {}
        self.phases = phase_records(phases)
        if theory is not None:
            self.methods["theory"] = method = self._method("theory", theory, Theory, "as_theory")
            self.phases = phase_records(method.phases) | self.phases
        simulations = simulate if isinstance(simulate, Mapping) else {"simulate": simulate}
        check_names(simulations, "simulation")
        for name, each in simulations.items():
            if name in _RESERVED | {"theory"} or name in {*vars(self), *vars(Model)}:
                raise InputError(f"saddlesweep uses the name {name!r}: rename that simulation")
            if each is not None:
                self.methods[name] = self._method(name, each, Simulation, "as_simulation")
        if not self.methods:
            raise InputError("a model needs `theory`, `simulate` or both")

        names = [parameter.name for parameter in self.parameters]
        for method in self.methods.values():
            self.check_names(method)
            for key, wanted in {"plane": self.plane, "draw": method.draw or ()}.items():
                for name in set(wanted) - {*names}:
                    raise InputError(unknown("parameter", name, names), key)

    def _method(self, name: str, declared: Any, kind: type[Method], converter: str) -> Any:
        with under(name):
            if hasattr(declared, converter):
                declared = getattr(declared, converter)({p.name: p for p in self.parameters})
            if isinstance(declared, Method) and not isinstance(declared, kind):
                raise InputError(f"expected a {kind.__name__}; found a {type(declared).__name__}")
            if not isinstance(declared, kind) and not callable(declared):
                raise InputError(f"expected a function; found {describe(declared)}")
            method = declared if isinstance(declared, kind) else kind(declared)
            return replace(method, name=name)


def _are_same(settings: Settings, others: Settings) -> bool:
    """Other values than numbers and text must be the very same objects: a file may be edited."""
    plain = str | int | float
    return all(
        one == other if isinstance(one, plain) and isinstance(other, plain) else one is other
        for (_, one), (_, other) in zip(settings, others, strict=True)
    )


@lru_cache(maxsize=16)
def _declared_for_defaults(model: Model) -> dict[str, Any]:
    """Declaring takes a fifth of a small call, and most calls keep the default settings."""
    variant = object.__new__(Model)
    vars(variant).update(vars(model))
    variant._declare(**model._declared | dict(model._adapt(model.settings)))  # type: ignore[misc]
    return {name: new for name, new in vars(variant).items() if new is not vars(model).get(name)}


def _parameter(name: str, declared: Any) -> Parameter:
    with under(name):
        return Parameter.named(name, declared)


def _name_of(file: Path | None) -> str:
    if file is None:
        return "model"
    return file.parent.name if file.stem == "__init__" else file.stem
