"""A quantity in colour over two parameters, and axes that can hold infinity."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LogNorm, Normalize

from saddlesweep.datasets.panels import Results, panels
from saddlesweep.datasets.planes import evenly_spaced, is_logarithmic, on_plane, spans_decades
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import style, ticks
from saddlesweep.plots.parts.legends import Legend
from saddlesweep.plots.parts.panels import Figures, facet_figures

_MAX_CELLS = 1500  # along an axis: more than a panel has pixels
_MAX_TICKS = 7


def place(axis: Axis, coordinate: xr.DataArray) -> Array:
    """Set up `axis` for a parameter, and return where its values lie.

    A few values, or any list with infinity in it, stand at even steps under their own labels.
    """
    values = np.atleast_1d(coordinate)
    axis.set_label_text(style.axis_label(coordinate))
    if values.size > _MAX_TICKS and np.isfinite(values).all():
        if is_logarithmic(values):
            (axis.axes.set_xscale if axis is axis.axes.xaxis else axis.axes.set_yscale)("log")
        return values
    shown = evenly_spaced(range(values.size), _MAX_TICKS)
    shown = list(dict.fromkeys([shown[0], shown[-1], *shown]))
    ticks.at(axis, shown, values[shown].tolist())
    return np.arange(values.size, dtype=float)


def map_figures(
    name: str,
    title: str,
    values: xr.DataArray,
    plane: tuple[str, ...],
    colours: Colormap,
    zero: Legend | None = None,
    caption: str = "",
) -> Figures:
    """Pages of maps on one colour scale. With `zero`, its legend, zeros get the `bad` colour."""
    results = {"theory": thinned(values, plane).to_dataset(name="_shown")}
    shown = np.array([panel.results["theory"]["_shown"] for panel in panels(results, plane)[0]])
    shown = shown[np.isfinite(shown)]
    if not shown.size:
        return
    norm = Normalize(0, shown.max() or 1) if zero else colour_scale(shown)

    def draw(ax: Axes, panel: Results) -> Legend:
        cells = on_plane(panel["theory"]["_shown"], *plane[::-1])
        axes = zip((ax.xaxis, ax.yaxis), plane, strict=True)
        x, y = (borders(axis, place(axis, cells[dim])) for axis, dim in axes)
        cells = cells.where(cells != 0) if zero else cells
        ax.pcolormesh(x, y, cells.values, cmap=colours, norm=norm, rasterized=True)
        return zero or {}

    bar = ScalarMappable(norm, colours), style.axis_label(values)
    yield from facet_figures(name, title, results, plane, draw, caption=caption, colour_bar=bar)


def colour_scale(values: Array) -> Normalize:
    return (LogNorm if spans_decades(values) else Normalize)(values.min(), values.max())


def thinned(values: xr.DataArray, plane: tuple[str, ...]) -> xr.DataArray:
    return values.isel({dim: evenly_spaced(range(values.sizes[dim]), _MAX_CELLS) for dim in plane})


def borders(axis: Axis, centres: Array) -> Array:
    """Halfway between the centres, as the axis shows them."""
    if centres.size == 1:
        return centres + np.array([-0.1, 0.1]) * (abs(centres[0]) or 1)
    scale = axis.get_transform()
    even = np.pad(scale.transform(centres), 1, "reflect", reflect_type="odd")
    return scale.inverted().transform((even[:-1] + even[1:]) / 2)
