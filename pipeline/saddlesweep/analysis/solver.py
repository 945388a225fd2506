"""The theory behind a Dataset, for the points between those of its grid."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import xarray as xr

from saddlesweep.compute.building import build_family, completed, prepared_here
from saddlesweep.compute.choices import Variants
from saddlesweep.compute.family import Family
from saddlesweep.datasets.flags import flag_codes, unknown_phases
from saddlesweep.datasets.grids import require, with_added_parameters
from saddlesweep.errors import InputError
from saddlesweep.model.formula import Formula
from saddlesweep.model.loading import builtin_model_of, find_model
from saddlesweep.model.method import Method
from saddlesweep.model.model import Model
from saddlesweep.numerics.arrays import Array, Table, join, take
from saddlesweep.settings import refuse_unknown

Map = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
_CHECKED_POINTS = 8
_CHUNK_SECONDS, _CHUNK_ROWS = 5, 2**15


@dataclass(frozen=True)
class Solver:
    request: Family
    run_each: Map = map  # the workflow gives one that uses its cluster
    workers: int = 1  # behind `run_each`

    @classmethod
    def of(cls, theory: xr.Dataset, model: Any = None, **settings: Any) -> "Solver":
        """From a Dataset's attributes. It must give the Dataset's own numbers."""
        if theory.attrs.get("method") != "theory" or "model" not in theory.attrs:
            raise InputError(
                "this needs a theory Dataset, with its attributes `model` and `method`"
            )
        found = builtin_model_of(theory) if model is None else find_model(model)
        if found is None:
            name = theory.attrs["model"]
            raise InputError(f"the Dataset has a model of its own, {name}: give it as `model=`")
        given = {name: value for name, value in settings.items() if value is not None}
        variants = Variants.of(found, _settings(theory, found, given))
        parameters = variants.merged.parameters
        needed = [p.name for p in parameters]
        theory = with_added_parameters(theory, variants.merged.added)
        require(theory, "solving between grid points", *needed)

        grid = {name: _axis_or_formula(theory, variants.merged, name) for name in needed}
        # Sorted for the checks, and then in the Dataset's own order.
        rising = {n: np.sort(x) if np.ndim(x) else x for n, x in grid.items()}
        family = completed(build_family(variants, "theory", rising, {}), prepared_here)
        for name in family.swept:
            if {*theory[name].values.tolist()} != {*family.axes[name].tolist()}:
                raise InputError(
                    f"the Dataset has {', '.join(map(str, theory[name].values))}", name
                )
        solver = cls(replace(family, axes={name: theory[name].values for name in family.axes}))
        if not solver._gives(theory):
            key = next(iter(given), "model")
            raise InputError(
                f"this {key} does not give the Dataset's numbers; give its own as `{key}=`. If "
                "the code has changed since, compute the theory again."
            )
        return solver

    def solve(self, rows: Table, failures: list[Any] | None = None) -> Table:
        """`rows` has a column for each of the request's axes. One that raises is left blank."""
        failures = [] if failures is None else failures
        return self.request.run(self.request.with_followers(rows), failures)

    def rows_at(self, places: Array) -> Table:
        """The grid's points at these flat indices.

        Searches keep places, not rows: a user's parameter may have the name of any other column.
        """
        return self.request.rows_at(places)

    def in_chunks(
        self, search: Callable[["Solver", Table], Table], table: Table, solves: int
    ) -> Table:
        """Run a `search` that solves about `solves` points a row. Results come in any order."""
        most = np.clip(_CHUNK_SECONDS / (solves * self.request.row_seconds()), 1, _CHUNK_ROWS)
        length = len(next(iter(table.values())))
        count = np.clip(self.workers * math.ceil(length / self.workers / most), 1, max(length, 1))
        # Neighbours cost alike, so they are dealt out in turn.
        chunks = [take(table, slice(first, None, count)) for first in range(count)]
        plain = Solver(self.request)
        return join(list(self.run_each(lambda chunk: search(plain, chunk), chunks)))

    def _gives(self, theory: xr.Dataset) -> bool:
        """Whether it has the Dataset's phases and observables at a few points."""
        family = self.request
        places = np.random.default_rng(0).integers(family.size, size=_CHECKED_POINTS)
        indices = np.unravel_index(places, family.shape) if family.dims else ()
        picks = {d: xr.Variable("point", at) for d, at in zip(family.dims, indices, strict=True)}
        solved = self.solve(self.rows_at(places))
        for name, variable in family.method.variables.items():
            is_there = name in theory and {*variable.along} <= {*theory.coords}
            if not is_there or not (variable.observable or name == "phase"):
                continue
            stored = theory.variables[name].isel(picks, missing_dims="ignore")
            found = _at_labels_of(theory, family.method, name, solved[name])
            if name == "phase":
                if not flag_codes(theory.phase).items() <= variable.codes.items():
                    return False
                stored = stored.where(~np.isin(stored, unknown_phases(theory.phase)))
            slack = 1e-6 * np.abs(stored.values).max(initial=0, where=np.isfinite(stored.values))
            found, stored = (x.set_dims(found.sizes).values for x in (found, stored))
            if not (np.isclose(found, stored, atol=slack) | np.isnan(stored)).all():
                return False
        return True


def _at_labels_of(theory: xr.Dataset, method: Method, name: str, column: Array) -> xr.Variable:
    """The Dataset may have been cut along a further dimension, or widened by another setting."""
    along = method.variables[name].along
    labels = {dim: list(method.dimensions[dim]) for dim in along}
    found = xr.DataArray(column, labels, (*along, "point"))
    found = found.reindex({dim: np.atleast_1d(theory[dim]) for dim in along})
    return found.variable.squeeze([dim for dim in along if dim not in theory.dims])


def _settings(theory: xr.Dataset, model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """The Dataset's settings. Of a swept one, `given` needs only the values that are code."""
    refuse_unknown(given, model.settings_class.model_fields)
    values: dict[str, Any] = {}
    for name, field in model.settings_class.model_fields.items():
        stored = theory[name].values.tolist() if name in theory.coords else theory.attrs.get(name)
        labels = stored if isinstance(stored, list) else [stored]
        if field.annotation is bool:
            labels = [bool(label) for label in labels]
        # Text that is more than a name may stand for a file, which a Dataset must not make us run.
        is_code = field.annotation not in (str, bool)
        foreign = [x for x in labels if is_code and isinstance(x, str) and not x.isidentifier()]
        if isinstance(field.default, str) and foreign and not _is_choice(field, foreign):
            if name not in given:
                raise InputError(
                    f"the Dataset has a {name} of its own, {foreign[0]}: give it as `{name}=`"
                )
            labels = [label for label in labels if label not in foreign]
        if name in theory.dims:
            own = given.get(name, [])
            # Labels of anything but text, such as arrays, cannot stand beside their values.
            if name in given and not isinstance(field.default, str):
                labels = []
            values[name] = [*labels, *(own if isinstance(own, list | tuple) else [own])]
        elif name in given or stored is not None:
            values[name] = given[name] if name in given else labels[0]
    return values


def _is_choice(field: Any, labels: list[str]) -> bool:
    return {*labels} <= {*get_args(field.annotation)}


def _axis_or_formula(theory: xr.Dataset, model: Model, name: str) -> Any:
    coordinate = theory[name]
    if "formula" in coordinate.attrs:
        return Formula.parse(coordinate.formula, {p.name: p.name for p in model.parameters})
    # Version 0.1.0 wrote no formulas. With one value of each, following is the same as not.
    default = next(p.default for p in model.parameters if p.name == name)
    follows = (
        isinstance(default, str) and default in theory.coords and "observables" not in theory.attrs
    )
    if follows and coordinate.dims != (name,) and (coordinate == theory[default]).all():
        return Formula(str(default))
    return coordinate.values
