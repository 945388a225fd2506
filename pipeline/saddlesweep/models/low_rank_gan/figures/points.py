"""A few points of a grid, for figures with a panel for each."""

import numpy as np
import xarray as xr

from saddlesweep.datasets.grids import parameters
from saddlesweep.plots.parts import style


def point_at(dataset: xr.Dataset, like: xr.DataArray, index: int) -> xr.Dataset:
    """At a flat index into `like`, which has the grid's dimensions."""
    place = np.unravel_index(index, like.shape)
    return dataset.isel(dict(zip(like.dims, place, strict=True))).compute()


def titles(points: list[xr.Dataset], grid: xr.Dataset) -> tuple[str, list[str]]:
    """What the points have in common, and what sets each apart."""
    names = [name for name in (*parameters(grid), "d") if name in grid.coords]
    names = [name for name in dict.fromkeys(names) if name != "discriminators"]
    varying = [name for name in names if len({point[name].item() for point in points}) > 1]
    shared = style.point_label(points[0], [name for name in names if name not in varying], grid)
    return shared, [style.point_label(point, varying, grid) for point in points]
