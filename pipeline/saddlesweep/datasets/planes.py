"""Which axes of a grid to show, on what scale, and which of their values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.datasets.grids import is_numeric, listed, parameters
from saddlesweep.numerics.arrays import Array


def choose_plane(dataset: xr.Dataset, preferred: tuple[str, ...] = ()) -> tuple[str, ...]:
    """Two axes to plot on: those preferred if they are swept, else the longest.

    By default the attribute `plane` says which are preferred. A small model may have fewer axes.
    """
    preferred = preferred or listed(dataset, "plane")

    def fits(name: str) -> bool:
        values = dataset[name]
        follows = values.dims not in ((), (name,)) or "formula" in values.attrs
        if follows or not is_numeric(values) or name in listed(dataset, "settings"):
            return False
        # An axis such as [1, ∞] is better shown as panels.
        return np.isfinite(values.values).sum() >= min(values.size, 3)

    def rank(name: str) -> tuple[bool, bool, int]:
        return dataset[name].size > 1, name in preferred, dataset[name].size

    names = [n for n in dict.fromkeys([*preferred, *parameters(dataset)]) if n in dataset.coords]
    plane = tuple(sorted(filter(fits, names), key=rank, reverse=True)[:2])
    if plane[::-1] == preferred:
        plane = preferred
    # The first axis carries the curves, so it must not be the one with a handful of values.
    if len(plane) == 2 and dataset[plane[0]].size < min(10, dataset[plane[1]].size):
        return plane[::-1]
    return plane


def within_axes(
    results: Mapping[str, xr.Dataset], plane: tuple[str, ...]
) -> tuple[dict[str, xr.Dataset], list[tuple[str, float]]]:
    """Without the values that have no place on the axes (∞, 0 in a log); and those.

    The theory sets the axes' scales, or else the first of the results.
    """
    kept = dict(results)
    left_out: set[tuple[str, float]] = set()
    for name in plane:
        grid = np.sort(np.atleast_1d(leading(results)[name]))
        floor = 0 if is_logarithmic(grid[np.isfinite(grid)]) else -np.inf
        for method, dataset in list(kept.items()):
            values = dataset[name].values
            fits = np.isfinite(values) & (values > floor)
            left_out.update((name, value) for value in values[~fits].tolist())
            if not fits.any() or (not fits.all() and values.ndim > 1):
                del kept[method]
            elif not fits.all():
                kept[method] = dataset.isel({dataset[name].dims[0]: fits})
    return kept, sorted(left_out)


def leading(results: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """The Dataset that sets a figure's axes."""
    return results["theory"] if "theory" in results else next(iter(results.values()))


def evenly_spaced(values: Sequence[Any] | Array, count: int) -> list[Any]:
    """At most `count` of the values, evenly spaced, both ends included."""
    picks = np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)
    return [values[index] for index in picks]


def fewer_values(sizes: Mapping[str, int], limit: int) -> dict[str, int]:
    """Shorten the longest axes until their grid has at most `limit` points."""
    counts = {name: min(size, limit) for name, size in sizes.items()}
    while math.prod(counts.values()) > limit:
        counts[max(counts, key=counts.__getitem__)] -= 1
    return counts


def on_plane(values: xr.DataArray, *plane: str) -> xr.DataArray:
    """`values` with `plane` as its first dimensions, even where a parameter has one fixed value."""
    return values.expand_dims([n for n in plane if n not in values.dims]).transpose(*plane, ...)


def as_points(values: xr.DataArray, plane: tuple[str, ...]) -> list[Array]:
    """Flat: the coordinates of `plane`, then `values`. One parameter may follow the other."""
    variables = [*(values[name].variable for name in plane), values.variable]
    return [variable.set_dims(values.sizes).values.ravel() for variable in variables]


def is_logarithmic(values: Array) -> bool:
    """Whether rising values span a wide range, and lie more evenly on a log scale."""
    if not values.size or values.dtype.kind not in "iuf":
        return False
    low, high = values[0], values[-1]
    if low <= 0 or not 10 * low <= high < np.inf:
        return False
    middle = np.exp(np.median(np.log(values)))
    return abs(np.log(middle / np.sqrt(low * high))) < abs(np.log(2 * middle / (low + high)))


def spans_decades(values: Array) -> bool:
    """Whether results are better shown on a log scale: positive, and mostly far below the top."""
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() > 0 and values.max() > 30 * np.quantile(values, 0.25))
