"""Reading our Datasets: their parameters, their flags, and what they must hold."""

from enum import IntEnum
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.errors import InputError

# Below this share of solved trials, a mean says more about which trials were solved.
SOLVED_SHARE = 0.9


def require(dataset: Any, purpose: str, *names: str, swept: tuple[str, ...] = ()) -> None:
    """Say what `purpose` needs and `dataset` lacks."""
    if not isinstance(dataset, xr.Dataset):
        raise InputError(f"{purpose} needs an xarray.Dataset, not a {type(dataset).__name__}")
    if missing := [name for name in (*names, *swept) if name not in dataset.variables]:
        source = "This is the {method} of {model}." if {"method", "model"} <= {*dataset.attrs} else ""
        cause = f"{purpose} needs {', '.join(missing)}, which the Dataset lacks. {source}"
        raise InputError(cause.format_map(dataset.attrs).strip())
    for name in swept:
        if name not in dataset.dims or dataset.sizes[name] < 2:
            raise InputError(f"{purpose} needs several values of {name}; the Dataset has one")


def flag_codes(flags: xr.DataArray) -> dict[str, int]:
    if "flag_meanings" not in flags.attrs:
        raise InputError(f"{flags.name} has no flag_meanings: give a phase or a status as it was stored")
    return dict(zip(flags.flag_meanings.split(), map(int, flags.flag_values), strict=True))


def flag_names(flags: xr.DataArray) -> xr.DataArray:
    """A `phase` or a `status` with names for its codes."""
    codes = flag_codes(flags)
    names = np.full(max(codes.values()) + 1, "", dtype=object)
    names[list(codes.values())] = list(codes)
    return xr.DataArray(np.asarray(names[flags.values], dtype=object), flags.coords, flags.dims, flags.name)


def flag_attrs(flags: type[IntEnum]) -> dict[str, Any]:
    return {
        "flag_values": [flag.value for flag in flags],
        "flag_meanings": " ".join(flag.name for flag in flags),
    }
