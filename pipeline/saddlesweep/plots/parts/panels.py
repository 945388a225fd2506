"""Facets: one panel for each setting of the parameters that are not on a panel's own axes."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saddlesweep.datasets.grids import is_numeric, parameters, values_in
from saddlesweep.datasets.planes import evenly_spaced, fewer_values
from saddlesweep.numerics.arrays import slices
from saddlesweep.plots.parts.style import value_label

Results = Mapping[str, xr.Dataset]  # by method
Legend = dict[str, Artist]
Figures = Iterator[tuple[str, Figure]]  # with the names of their files
# A value is a number, the name of a choice, or a formula in a parameter on the panel's axes.
Setting = dict[str, Any]

PANELS_PER_PAGE = 12
MAX_PANELS = 48
# For each method: a long axis is thinned out until this many panels are left.
_MAX_THEORY_PANELS = 12
_LABELS_PER_LINE = 7


class Panel(NamedTuple):
    setting: Setting
    results: dict[str, xr.Dataset]  # the methods that have this setting, reduced to it


def panels(
    results: Results, plane: tuple[str, ...], most: int = MAX_PANELS
) -> tuple[list[Panel], bool]:
    """The panels, in each of which `plane` are dimensions, and whether any were left out."""
    found: set[frozenset[tuple[str, Any]]] = set()
    thinned = False
    for method, dataset in results.items():
        limit = min(_MAX_THEORY_PANELS, most) if method == "theory" else most
        own, cut = _settings(dataset, plane, limit)
        found.update(frozenset(setting.items()) for setting in own)
        thinned |= cut

    # The theory joins the panels of a simulation that has further settings.
    settings = [dict(each) for each in found if not any(each < other for other in found)]
    order = {name: values_in(results.values(), name) for name in _coordinates(results)}

    def place(setting: Setting) -> list[tuple[int, str]]:
        values = ((setting.get(name), known) for name, known in order.items())
        return [(known.index(v), "") if v in known else (-1, str(v)) for v, known in values]

    kept = evenly_spaced(sorted(settings, key=place), most)
    ordered = ({name: setting[name] for name in order if name in setting} for setting in kept)
    chosen = [Panel(setting, reduce_all(results, setting, plane)) for setting in ordered]
    return chosen, thinned or len(settings) > most


def facet_figures(
    name: str,
    title: str,
    results: Results,
    plane: tuple[str, ...],
    draw: Callable[[Axes, Results], Legend],
    most: int = MAX_PANELS,
) -> Figures:
    """Pages of panels, named `name`, `name_2`, …. `draw` fills one panel."""
    chosen, thinned = panels(results, plane, most)
    coords = _coordinates(results)
    varying = [n for n in coords if len({panel.setting.get(n) for panel in chosen}) > 1]

    def label(panel: Panel, of_varying: bool) -> str:
        shown = [(n, value) for n, value in panel.setting.items() if (n in varying) == of_varying]
        labels = [value_label(coords[n], value) for n, value in shown]
        lines = slices(len(labels), 3 if of_varying else _LABELS_PER_LINE)
        return "\n".join(",  ".join(labels[line]) for line in lines)

    heading = [title, label(chosen[0], of_varying=False)]
    if thinned:
        heading.append("(a selection of the swept values)")
    last = len({panel.setting.get(varying[-1]) for panel in chosen}) if varying else 1
    for page, part in enumerate(slices(len(chosen), PANELS_PER_PAGE), start=1):
        count = len(chosen[part])
        columns = min(last if 1 < last <= 4 else 3, count)
        rows = math.ceil(count / columns)
        figure = Figure(figsize=(4 * columns + 3.4, 3.2 * rows + 1.4), layout="constrained")
        legend: Legend = {}
        first = None
        for index, panel in enumerate(chosen[part]):
            ax = figure.add_subplot(rows, columns, index + 1, sharex=first, sharey=first)
            first = first or ax
            legend |= draw(ax, panel.results)
            # With a height of its own, a title spares the measuring of all that is on the axes.
            ax.set_title(label(panel, of_varying=True), fontsize="medium", y=1)
            if index % columns:
                ax.set_ylabel("")
            if index + columns < count:
                ax.set_xlabel("")
        figure.suptitle("\n".join(filter(None, heading)))
        add_legend(figure, legend)
        yield name if page == 1 else f"{name}_{page}", figure


def add_legend(figure: Figure, legend: Legend) -> None:
    if legend:
        handles, labels = sorted_entries(legend)
        figure.legend(handles, labels, loc="outside right center", frameon=False, fontsize="small")


def sorted_entries(legend: Legend) -> tuple[list[Artist], list[str]]:
    """By their handles' `gid`, so that the order is not that of first use."""
    labels = sorted(legend, key=lambda label: legend[label].get_gid() or "")
    return [legend[label] for label in labels], labels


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


def _coordinates(results: Results) -> dict[str, xr.DataArray]:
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
