"""Facets: one panel for each setting of the parameters that are not on a panel's own axes."""

import math
from collections.abc import Callable, Iterator

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saddlesweep.datasets.panels import MAX_PANELS, Panel, Results, coordinates, panels
from saddlesweep.numerics.arrays import slices
from saddlesweep.plots.parts.style import value_label

Legend = dict[str, Artist]
Figures = Iterator[tuple[str, Figure]]  # with the names of their files

PANELS_PER_PAGE = 12
_LABELS_PER_LINE = 7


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
    coords = coordinates(results)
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
