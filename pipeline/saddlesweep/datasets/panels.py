"""Results by setting: one panel for each value of the parameters that are not on its own axes."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import xarray as xr

from saddlesweep.datasets.grids import is_numeric, parameters, values_in
from saddlesweep.datasets.planes import evenly_spaced, fewer_values

Results = Mapping[str, xr.Dataset]  # by method
# A value is a number, the name of a choice, or a formula in a parameter on the panel's axes.
Setting = dict[str, Any]

MAX_PANELS = 48
# For each method: a long axis is thinned out until this many panels are left.
_MAX_THEORY_PANELS = 12


class Panel(NamedTuple):
    setting: Setting
    results: dict[str, xr.Dataset]  # the methods that have this setting, reduced to it


def panels(
    results: Results,
    plane: tuple[str, ...],
    most: int = MAX_PANELS,
    most_of_theory: int = _MAX_THEORY_PANELS,
) -> tuple[list[Panel], bool]:
    """The panels, in each of which `plane` are dimensions, and whether any were left out."""
    found: set[frozenset[tuple[str, Any]]] = set()
    thinned = False
    for method, dataset in results.items():
        limit = min(most_of_theory, most) if method == "theory" else most
        own, cut = _settings(dataset, plane, limit)
        found.update(frozenset(setting.items()) for setting in own)
        thinned |= cut

    # The theory joins the panels of a simulation that has further settings.
    settings = [dict(each) for each in found if not any(each < other for other in found)]
    order = {name: values_in(results.values(), name) for name in coordinates(results)}

    def place(setting: Setting) -> list[tuple[int, str]]:
        values = ((setting.get(name), known) for name, known in order.items())
        return [(known.index(v), "") if v in known else (-1, str(v)) for v, known in values]

    kept = evenly_spaced(sorted(settings, key=place), most)
    ordered = ({name: setting[name] for name in order if name in setting} for setting in kept)
    chosen = [Panel(setting, reduce_all(results, setting, plane)) for setting in ordered]
    return chosen, thinned or len(settings) > most


def reduce_all(results: Results, setting: Setting, plane: tuple[str, ...]) -> dict[str, xr.Dataset]:
    """The methods that have this setting, reduced to it. One may lack some of its names."""
    parts = {method: reduce(dataset, setting) for method, dataset in results.items()}
    return {
        method: part
        for method, part in parts.items()
        if part is not None
        and not swept_beside(part, plane)
        and setting_of(part, plane).items() <= setting.items()
    }


def reduce(dataset: xr.Dataset, setting: Setting) -> xr.Dataset | None:
    """`dataset` at those values of `setting` that are its dimensions, if it has them."""
    places = {}
    for name in {*setting} & {*dataset.dims}:
        values = dataset.variables[name].values.tolist()
        if setting[name] not in values:
            return None
        places[name] = values.index(setting[name])
    return dataset.isel(places)


def swept_beside(dataset: xr.Dataset, plane: tuple[str, ...]) -> list[str]:
    return [name for name in parameters(dataset) if name in dataset.dims and name not in plane]


def setting_of(point: xr.Dataset, plane: tuple[str, ...]) -> Setting:
    """For a Dataset in which no parameter but those of `plane` is a dimension."""
    setting = {}
    for name in parameters(point):
        if name not in plane:
            values = point.variables[name]
            formula = values.attrs.get("formula", " and ".join(map(str, values.dims)))
            follows_an_axis = values.ndim or {*re.findall(r"\w+", formula)} & {*plane}
            setting[name] = formula if follows_an_axis else values.values.item()
    return setting


def coordinates(results: Results) -> dict[str, xr.DataArray]:
    """Choices come last, so that those to compare stand side by side."""
    coords = {name: data[name] for data in results.values() for name in parameters(data)}
    return dict(sorted(coords.items(), key=lambda item: (not is_numeric(item[1]), item[0])))


def _settings(
    dataset: xr.Dataset, plane: tuple[str, ...], limit: int
) -> tuple[list[Setting], bool]:
    sizes = {name: dataset.sizes[name] for name in swept_beside(dataset, plane)}
    # Each choice is shown, if there is room: unlike a number, none stands for its neighbours.
    choices = {name: size for name, size in sizes.items() if not is_numeric(dataset[name])}
    counts = fewer_values(choices, MAX_PANELS)
    numbers = {name: size for name, size in sizes.items() if name not in choices}
    counts |= fewer_values(numbers, max(limit // math.prod(counts.values()), 1))
    labels = dataset.coords.to_dataset()
    places = itertools.product(*(evenly_spaced(range(sizes[n]), counts[n]) for n in sizes))
    points = (labels.isel(dict(zip(sizes, place, strict=True))) for place in places)
    return [setting_of(point, plane) for point in points], counts != sizes
