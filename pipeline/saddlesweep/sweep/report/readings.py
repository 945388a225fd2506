"""A Dataset's observables as one number for each point, which a table or a diagram can show."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import xarray as xr

from saddlesweep.datasets.grids import parameters
from saddlesweep.datasets.observables import further_dims, observables
from saddlesweep.datasets.planes import evenly_spaced, fewer_values
from saddlesweep.datasets.trials import total_error
from saddlesweep.sweep.report import words

_MAX_PLACES = 6  # along the further dimensions of one observable


class Reading(NamedTuple):
    """An observable, at one place along its further dimensions if it has any."""

    name: str
    place: tuple[tuple[str, Any], ...]  # (dimension, label)
    meaning: str

    @property
    def title(self) -> str:
        at = ", ".join(f"{dim} = {words.label(value)}" for dim, value in self.place)
        return f"{self.name}({at})" if at else self.name

    def is_in(self, dataset: xr.Dataset) -> bool:
        return (
            self.name in dataset.data_vars
            and {*further_dims(dataset, self.name)} == {dim for dim, _ in self.place}
            and all(value in dataset.variables[dim].values for dim, value in self.place)
        )

    def value(self, dataset: xr.Dataset) -> xr.Variable:
        """The mean, where there are trials."""
        suffix = "_mean" if "trial" in dataset.coords else ""
        return self.at_its_place(dataset.variables[self.name + suffix], dataset)

    def error(self, dataset: xr.Dataset) -> xr.Variable:
        return self.at_its_place(total_error(dataset, self.name).variable, dataset)

    def theory(self, dataset: xr.Dataset) -> xr.Variable | None:
        theory = dataset.variables.get(f"theory_{self.name}")
        return None if theory is None else self.at_its_place(theory, dataset)

    def at_its_place(self, variable: xr.Variable, dataset: xr.Dataset) -> xr.Variable:
        places = {dim: dataset.variables[dim].values.tolist().index(at) for dim, at in self.place}
        return variable.isel(places, missing_dims="ignore") if places else variable


def readings(dataset: xr.Dataset) -> Iterator[Reading]:
    """A long further dimension, such as time, is read at a few places."""
    for name in observables(dataset):
        sizes = {dim: dataset.sizes[dim] for dim in further_dims(dataset, name)}
        chosen = [
            [(dim, value) for value in evenly_spaced(dataset[dim].values.tolist(), count)]
            for dim, count in fewer_values(sizes, _MAX_PLACES).items()
        ]
        for place in itertools.product(*chosen):
            yield Reading(name, place, words.meaning(dataset[name]))


def grid_of(dataset: xr.Dataset) -> dict[str, int]:
    """The sizes of the dimensions that say where a point lies."""
    return {name: dataset.sizes[name] for name in parameters(dataset) if name in dataset.dims}


def at_largest_size(dataset: xr.Dataset) -> xr.Dataset:
    return dataset.isel(d=int(dataset.d.values.argmax())) if "d" in dataset.dims else dataset
