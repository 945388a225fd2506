"""Reading our Datasets: their parameters, and what they must hold."""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.errors import InputError

# Below this share of solved trials, a mean says more about which trials were solved.
SOLVED_SHARE = 0.9
ADDED = "added_parameters"  # the attribute that names those which the Dataset was made with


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


def with_added_parameters(dataset: xr.Dataset, defaults: Mapping[str, Any]) -> xr.Dataset:
    """With the default of each parameter that joined the model after the Dataset was made.

    One that the Dataset had, and has lost, stays lost: its value may have been any.
    """
    had = {*dataset.variables, *listed(dataset, ADDED)}
    return dataset.assign_coords({name: x for name, x in defaults.items() if name not in had})


def clashes(dataset: xr.Dataset, names: Collection[str]) -> dict[str, str]:
    """New names for the parameters that a result needs for itself: a prefix says what they are."""
    renamed = {}
    for name in {*parameters(dataset)} & {*names}:
        owner = re.fullmatch(r"parameter of the (\w+)", dataset[name].attrs.get("long_name", ""))
        renamed[name] = f"{owner[1] if owner else 'parameter'}_{name}"
    return renamed


def parameters(dataset: xr.Dataset) -> list[str]:
    """The coordinates that say where a point lies: parameters, and settings that were swept."""
    coords = dataset.coords.variables
    return sorted(str(n) for n, c in coords.items() if "symbol" in c.attrs and n != "d")


def swept(dataset: xr.Dataset) -> list[str]:
    """The parameters with several values, the longest first."""
    names = [n for n in parameters(dataset) if dataset.sizes.get(n, 1) > 1]
    return sorted(names, key=lambda name: -dataset.sizes[name])


def is_numeric(values: xr.DataArray) -> bool:
    return values.dtype.kind in "iuf"


def listed(dataset: xr.Dataset, attribute: str) -> tuple[str, ...]:
    """The names in an attribute such as `plane`, which may be absent."""
    names = dataset.attrs.get(attribute, ())
    return tuple(names.split() if isinstance(names, str) else names)


def values_in(datasets: Iterable[xr.Dataset], name: str) -> list[Any]:
    """Every value of a coordinate: numbers rising, and names in the order in which they come."""
    each = (np.ravel(data.variables[name]).tolist() for data in datasets if name in data.coords)
    values = list(dict.fromkeys(itertools.chain(*each)))
    return values if any(isinstance(value, str) for value in values) else sorted(values)
