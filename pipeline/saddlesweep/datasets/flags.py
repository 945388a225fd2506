"""Phases and statuses: small integers, named by CF attributes."""

import itertools
import json
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from saddlesweep.errors import InputError

UNKNOWN_PHASES = ("not_computed", "not_converged", "no_solution", "not_finite")
# For flags that bring no colours of their own.
_COLOURS = ("#9ecae8", "#fdf0d0", "#63c2a4", "#e5b3d0", "#f2b279", "#bdbdbd", "#b3a6dd")


class FlagLook(NamedTuple):
    name: str
    meaning: str
    colour: str


def flag_codes(flags: xr.DataArray) -> dict[str, int]:
    if "flag_meanings" not in flags.attrs:
        raise InputError(
            f"{flags.name} has no flag_meanings: give a phase or a status as it was stored"
        )
    return dict(zip(flags.flag_meanings.split(), map(int, flags.flag_values), strict=True))


def flag_looks(flags: xr.DataArray) -> dict[int, FlagLook]:
    """By code, from the attributes `flag_descriptions` and `flag_colors`, which may be absent."""
    codes = flag_codes(flags)
    meanings = json.loads(flags.attrs.get("flag_descriptions", "[]")) or itertools.repeat("")
    usual = itertools.chain(["white"], itertools.cycle(_COLOURS))
    colours = flags.attrs.get("flag_colors", "").split() or usual
    return dict(zip(codes.values(), map(FlagLook, codes, meanings, colours), strict=True))


def flag_names(flags: xr.DataArray) -> xr.DataArray:
    """Replace codes by their names.

    Args:
        flags: A variable of codes, such as a `phase`, a `status` or a `verdict`.

    Returns:
        The names, with the same dimensions and coordinates.

    Example:
        >>> from saddlesweep import linear_gan
        >>> flag_names(linear_gan.theory(alpha=100, r=1.5).phase).item()
        'learning'
    """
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
