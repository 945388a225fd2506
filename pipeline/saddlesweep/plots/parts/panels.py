"""Facets: one panel for each setting of the parameters that are not on a panel's own axes."""

from collections.abc import Callable, Iterator

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from saddlesweep.datasets.panels import MAX_PANELS, Panel, Results, coordinates, panels
from saddlesweep.numerics.arrays import slices
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.legends import Legend

Figures = Iterator[tuple[str, Figure]]  # with the names of their files

PANELS_PER_PAGE = 12


def facet_figures(
    name: str,
    title: str,
    results: Results,
    plane: tuple[str, ...],
    draw: Callable[[Axes, Results], Legend],
    most: int = MAX_PANELS,
    caption: str = "",
    colour_bar: tuple[ScalarMappable, str] | None = None,
) -> Figures:
    """Pages of panels, named `name`, `name_2`, …. `draw` fills one panel."""
    chosen, thinned = panels(results, plane, most)
    coords = coordinates(results)
    values = {n: {panel.setting.get(n) for panel in chosen} for n in coords}
    varying = [n for n in coords if len(values[n]) > 1]

    def labels(panel: Panel, of_varying: bool) -> list[str]:
        shown = [(n, value) for n, value in panel.setting.items() if (n in varying) == of_varying]
        return [style.value_label(coords[n], value, values[n]) for n, value in shown]

    title = page.heading(
        title,
        labels(chosen[0], of_varying=False),
        *option_lines(results),
        "(a selection of the swept values)" if thinned else "",
    )
    last = len(values[varying[-1]]) if varying else 1
    for number, part in enumerate(slices(len(chosen), PANELS_PER_PAGE), start=1):
        figure, axes = page.new_page(len(chosen[part]), last if 1 < last <= 4 else 3, shared=True)
        legend: Legend = {}
        for ax, panel in zip(axes, chosen[part], strict=True):
            legend |= draw(ax, panel.results)
            page.set_title(ax, page.heading(labels(panel, of_varying=True), ax.get_title()))
        page.label_outer(axes)
        page.finish(figure, title, legend, caption, colour_bar)
        yield name if number == 1 else f"{name}_{number}", figure


def option_lines(results: Results) -> list[str]:
    """For a title: what each simulation does otherwise than by default."""
    chosen = {method: style.option_labels(dataset) for method, dataset in results.items()}
    return [
        f"{style.words(method)} with {style.SEPARATOR.join(labels)}"
        for method, labels in chosen.items()
        if labels
    ]
