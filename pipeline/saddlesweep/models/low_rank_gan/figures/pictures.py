"""The learned modes as pictures, under the data's own."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saddlesweep.datasets.panels import Results
from saddlesweep.models.low_rank_gan.figures.points import point_at, titles
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import page, style, text
from saddlesweep.plots.parts.panels import Figures

_MOST_MODES = 8
_NAMES = {"simulate": "Gaussian", "on_rows": "rows"}
_CAPTION = (
    "The data's leading eigenvectors, and below them the singular vectors of the generator in one "
    "trial, at the point where it learns most. Each has its squared overlap with the one above."
)


def picture_figures(results: Results) -> Figures:
    kept = {method: data for method, data in results.items() if "mode_vector" in data}
    if not kept:
        return
    *_, last = kept.values()
    # Among the points that learn most, the last has the most samples.
    counts = last.modes_learned.fillna(0).values.ravel()
    chosen = point_at(last, last.modes_learned, counts.size - 1 - counts[::-1].argmax())
    if not chosen.modes_learned > 0:
        return
    place = {name: chosen[name].item() for name in last.modes_learned.dims}
    trials: dict[str, xr.Dataset] = {}
    for method, data in kept.items():
        if all(name in data.coords and value in data[name] for name, value in place.items()):
            own = data.sel({name: value for name, value in place.items() if name in data.dims})
            trials |= {_NAMES[method]: own.compute()} if own.modes_learned.size == 1 else {}
    count = min(int(chosen.modes_learned) + 1, chosen.sizes["mode"], _MOST_MODES)
    title = page.heading("The learned modes", titles([chosen], last)[0])
    yield "learned_modes", _figure(chosen, trials, count, title)


def _figure(chosen: xr.Dataset, trials: dict[str, xr.Dataset], count: int, title: str) -> Figure:
    width = page.WIDTH.get() or max(1.3 * count + 0.5, 5)
    title = text.wrapped(title, 70 * width, text.font_size())
    side = min((width - 0.4) / count, 1.3)
    height = (side + 0.25) * (len(trials) + 1) + text.height(title, text.font_size()) / 72 + 0.2
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots(len(trials) + 1, count, squeeze=False)
    shape = tuple(np.ravel(chosen.mode_vector.attrs.get("image", ())))
    rows = {"data": chosen.data_vector} | {name: own.mode_vector for name, own in trials.items()}
    for row, (name, vectors) in zip(axes, rows.items(), strict=True):
        row[0].set_ylabel(name)
        for index, ax in enumerate(row):
            _picture(ax, vectors.isel(mode=index).values.ravel(), shape)
            cos2 = trials[name].mode_cos2.values.ravel()[index] if name in trials else np.nan
            overlap = "" if np.isnan(cos2) else f"{cos2:.2f}"
            ax.set_title(overlap if name in trials else f"mode {index + 1}", fontsize="small")
    figure.suptitle(title, fontsize="medium")
    figure.set_label(_CAPTION)
    return figure


def _picture(ax: Axes, vector: Array, shape: tuple[int, ...]) -> None:
    """Red is positive and blue negative. Without a shape, a curve along the columns."""
    ax.set(xticks=[], yticks=[], box_aspect=shape[0] / shape[1] if shape else 1)
    if np.isnan(vector).all():
        style.note(ax, "not\nlearned")
    elif not shape:
        ax.plot(vector, color=style.BLUE, linewidth=0.8)
    else:
        pixels = vector.reshape(shape) / np.abs(vector).max() / 2 + 0.5
        ax.imshow(pixels, cmap="RdBu_r", vmin=0, vmax=1, interpolation="nearest")
