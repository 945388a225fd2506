"""Reading our Datasets: their parameters, their flags, and what they must hold."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array

# Below this share of solved trials, a mean says more about which trials were solved.
SOLVED_SHARE = 0.9


def require(dataset: Any, purpose: str, *names: str, swept: tuple[str, ...] = ()) -> None:
    """Say what `purpose` needs and `dataset` lacks."""
    if not isinstance(dataset, xr.Dataset):
        raise InputError(f"{purpose} needs an xarray.Dataset, not a {type(dataset).__name__}")
    if missing := [name for name in (*names, *swept) if name not in dataset.variables]:
        source = (
            "This is the {method} of {model}." if {"method", "model"} <= {*dataset.attrs} else ""
        )
        cause = f"{purpose} needs {', '.join(missing)}, which the Dataset lacks. {source}"
        raise InputError(cause.format_map(dataset.attrs).strip())
    for name in swept:
        if name not in dataset.dims or dataset.sizes[name] < 2:
            raise InputError(f"{purpose} needs several values of {name}; the Dataset has one")


def parameters(dataset: xr.Dataset) -> list[str]:
    return sorted(str(n) for n, c in dataset.coords.items() if "symbol" in c.attrs and n != "d")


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


def showable(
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


def swept(dataset: xr.Dataset) -> list[str]:
    """The parameters with several values, the longest first."""
    names = [n for n in parameters(dataset) if dataset.sizes.get(n, 1) > 1]
    return sorted(names, key=lambda name: -dataset.sizes[name])


def spread(values: Sequence[Any] | Array, count: int) -> list[Any]:
    """At most `count` of the values, evenly spaced, both ends included."""
    picks = np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)
    return [values[index] for index in picks]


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


def flag_codes(flags: xr.DataArray) -> dict[str, int]:
    if "flag_meanings" not in flags.attrs:
        raise InputError(
            f"{flags.name} has no flag_meanings: give a phase or a status as it was stored"
        )
    return dict(zip(flags.flag_meanings.split(), map(int, flags.flag_values), strict=True))


def flag_names(flags: xr.DataArray) -> xr.DataArray:
    """A `phase` or a `status` with names for its codes."""
    codes = flag_codes(flags)
    names = np.full(max(codes.values()) + 1, "", dtype=object)
    names[list(codes.values())] = list(codes)
    return xr.DataArray(
        np.asarray(names[flags.values], dtype=object), flags.coords, flags.dims, flags.name
    )


def unknown_phases(phase: xr.DataArray) -> list[int]:
    """The codes that say that the phase is not known."""
    codes = flag_codes(phase)
    return [codes[name] for name in ("not_computed", "not_converged") if name in codes]


def flag_attrs(flags: type[IntEnum]) -> dict[str, Any]:
    return {
        "flag_values": [flag.value for flag in flags],
        "flag_meanings": " ".join(flag.name for flag in flags),
    }
