"""Facets: one panel for each setting of the parameters that are not on a panel's own axes."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saddlesweep.datasets.grids import parameters
from saddlesweep.datasets.planes import evenly_spaced, fewer_values
from saddlesweep.numerics.arrays import slices
from saddlesweep.plots.parts.style import value_label

Results = Mapping[str, xr.Dataset]  # by method
Legend = dict[str, Artist]
Setting = tuple[tuple[str, float], ...]

PANELS_PER_PAGE = 12
MAX_PANELS = 48
# For each method: a long axis is thinned out until this many panels are left.
_MAX_THEORY_PANELS = 12


class Panel(NamedTuple):
    setting: dict[str, float]
    results: dict[str, xr.Dataset]  # the methods that have this setting, reduced to it


def panels(results: Results, plane: tuple[str, ...]) -> tuple[list[Panel], bool]:
    """The panels, in each of which `plane` are dimensions, and whether any were left out."""
    settings: set[Setting] = set()
    thinned = False
    for method, dataset in results.items():
        limit = _MAX_THEORY_PANELS if method == "theory" else MAX_PANELS
        own, cut = _settings(dataset, plane, limit)
        settings.update(own)
        thinned |= cut

    kept = map(dict, evenly_spaced(sorted(settings), MAX_PANELS))
    chosen = [Panel(setting, reduce_all(results, setting, plane)) for setting in kept]
    return chosen, thinned or len(settings) > MAX_PANELS


def facet_figures(
    name: str,
    title: str,
    results: Results,
    plane: tuple[str, ...],
    draw: Callable[[Axes, Results], Legend],
) -> Iterator[tuple[str, Figure]]:
    """Pages of panels, named `name`, `name_2`, …. `draw` fills one panel."""
    chosen, thinned = panels(results, plane)
    coords = {n: dataset[n] for dataset in results.values() for n in parameters(dataset)}
    varying = [n for n in coords if len({panel.setting.get(n) for panel in chosen}) > 1]

    def label(panel: Panel, of_varying: bool) -> str:
        shown = [(n, value) for n, value in panel.setting.items() if (n in varying) == of_varying]
        return ",  ".join(value_label(coords[n], value) for n, value in shown)

    heading = [title, label(chosen[0], of_varying=False)]
    heading += ["(a selection of the swept values)"] * thinned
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


def reduce_all(
    results: Results, setting: dict[str, float], plane: tuple[str, ...]
) -> dict[str, xr.Dataset]:
    """The methods that have this setting, reduced to it."""
    parts = {m: _reduce(dataset, tuple(setting.items()), plane) for m, dataset in results.items()}
    return {method: part for method, part in parts.items() if part is not None}


def _settings(
    dataset: xr.Dataset, plane: tuple[str, ...], limit: int
) -> tuple[list[Setting], bool]:
    names = [
        n for n in parameters(dataset) if n not in plane and not set(dataset[n].dims) & {*plane}
    ]
    sizes = {n: dataset.sizes[n] for n in names if n in dataset.dims}
    counts = fewer_values(sizes, limit)
    settings = []
    for indices in itertools.product(*(evenly_spaced(range(sizes[n]), counts[n]) for n in sizes)):
        point = dataset[names].isel(dict(zip(sizes, indices, strict=True)))
        settings.append(tuple((n, point[n].item()) for n in names))
    return settings, counts != sizes


def _reduce(dataset: xr.Dataset, setting: Setting, plane: tuple[str, ...]) -> xr.Dataset | None:
    chosen = {name: value for name, value in setting if name in dataset.dims}
    if any(value not in dataset[name].values for name, value in chosen.items()):
        return None
    part = dataset.sel(chosen)
    return part if _settings(part, plane, 1)[0] == [setting] else None
