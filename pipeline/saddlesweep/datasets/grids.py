"""Reading our Datasets: their parameters, and what they must hold."""

from collections.abc import Collection
from typing import Any

import xarray as xr

from saddlesweep.errors import InputError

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


def clashes(dataset: xr.Dataset, names: Collection[str]) -> dict[str, str]:
    """New names for the parameters of a loss that a result needs for itself."""
    return {name: f"loss_{name}" for name in parameters(dataset) if name in names}


def parameters(dataset: xr.Dataset) -> list[str]:
    return sorted(str(n) for n, c in dataset.coords.items() if "symbol" in c.attrs and n != "d")


def swept(dataset: xr.Dataset) -> list[str]:
    """The parameters with several values, the longest first."""
    names = [n for n in parameters(dataset) if dataset.sizes.get(n, 1) > 1]
    return sorted(names, key=lambda name: -dataset.sizes[name])
