"""Which axes of a grid to show, on what scale, and which of their values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.datasets.grids import parameters
from saddlesweep.numerics.arrays import Array


def choose_plane(dataset: xr.Dataset, preferred: tuple[str, ...]) -> tuple[str, str]:
    """Two axes to plot on: those preferred if they are swept, else the longest."""

    def rank(name: str) -> tuple[bool, bool, int]:
        return dataset[name].size > 1, name in preferred, dataset[name].size

    # An axis such as [1, ∞] is better shown as panels.
    counts = {
        n: np.isfinite(dataset[n].values).sum() for n in parameters(dataset) if n in dataset.dims
    }
    finite = [n for n, count in counts.items() if count >= min(dataset[n].size, 3)]
    x, y = sorted(dict.fromkeys([*preferred, *finite]), key=rank, reverse=True)[:2]
    if (y, x) == preferred:
        x, y = preferred
    # The first axis carries the curves, so it must not be the one with a handful of values.
    return (y, x) if dataset[x].size < min(10, dataset[y].size) else (x, y)


def within_axes(
    results: Mapping[str, xr.Dataset], plane: tuple[str, ...]
) -> tuple[dict[str, xr.Dataset], list[tuple[str, float]]]:
    """Without the values that have no place on the theory's axes (∞, 0 in a log); and those."""
    kept = dict(results)
    left_out: set[tuple[str, float]] = set()
    for name in plane:
        grid = np.atleast_1d(results["theory"][name])
        floor = 0 if is_logarithmic(grid[np.isfinite(grid)]) else -np.inf
        for method, dataset in list(kept.items()):
            values = dataset[name].values
            fits = np.isfinite(values) & (values > floor)
            left_out.update((name, value) for value in values[~fits].tolist())
            if not fits.any():
                del kept[method]
            elif not fits.all():
                kept[method] = dataset.isel({dataset[name].dims[0]: fits})
    return kept, sorted(left_out)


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


def is_logarithmic(values: Array) -> bool:
    """Whether rising values span a wide range, and lie more evenly on a log scale."""
    low, high = values[0], values[-1]
    if low <= 0 or not 10 * low <= high < np.inf:
        return False
    middle = np.exp(np.median(np.log(values)))
    return abs(np.log(middle / np.sqrt(low * high))) < abs(np.log(2 * middle / (low + high)))
