"""Phases and statuses: small integers, named by CF attributes."""

from enum import IntEnum
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.errors import InputError

UNKNOWN_PHASES = ("not_computed", "not_converged", "no_solution", "not_finite")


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


def flag_counts(flags: xr.DataArray) -> dict[str, int]:
    """How often each name occurs, if it does."""
    values = flags.values
    counts = {
        name: int(np.count_nonzero(values == code)) for name, code in flag_codes(flags).items()
    }
    return {name: count for name, count in counts.items() if count}


def unknown_phases(phase: xr.DataArray) -> list[int]:
    """The codes that say that the phase is not known."""
    codes = flag_codes(phase)
    return [codes[name] for name in UNKNOWN_PHASES if name in codes]


def flag_attrs(flags: type[IntEnum]) -> dict[str, Any]:
    return {
        "flag_values": [flag.value for flag in flags],
        "flag_meanings": " ".join(flag.name for flag in flags),
    }
