"""Phases and statuses: small integers, named by CF attributes."""

import itertools
import json
from collections.abc import Mapping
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
    return dict(
        zip(flags.flag_meanings.split(), map(int, np.ravel(flags.flag_values)), strict=True)
    )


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
        The names, with the same dimensions and coordinates. A masked code has an empty name.

    Example:
        >>> from saddlesweep import linear_gan
        >>> flag_names(linear_gan.theory(alpha=100, r=1.5).phase).item()
        'learning'
    """
    flag_codes(flags)  # refuses a variable that is no flag
    names = names_of_codes(flags.values, flags.attrs)
    return xr.DataArray(names, flags.coords, flags.dims, flags.name)


def names_of_codes(codes: np.ndarray, attrs: Mapping[Any, Any]) -> np.ndarray:
    """Masking turns codes into floats, and some into NaN. What is no code gets an empty name."""
    names = np.array([*attrs["flag_meanings"].split(), ""], dtype=object)
    places = np.full(codes.shape, -1)
    for place, code in enumerate(np.ravel(attrs["flag_values"])):
        places[codes == code] = place
    return names[places.ravel()].reshape(codes.shape)


def with_whole_flags(dataset: xr.Dataset) -> xr.Dataset:
    """Codes that masking has made floats, as integers again. A masked one is `not_computed`."""
    whole = {
        name: flags.copy(data=np.nan_to_num(flags.values).astype(np.int8))
        for name, flags in dataset.variables.items()
        if flags.dtype.kind == "f" and "not_computed" in flags.attrs.get("flag_meanings", "")
    }
    return with_typed_flags(dataset.assign(whole)) if whole else dataset


def with_typed_flags(dataset: xr.Dataset) -> xr.Dataset:
    """CF wants `flag_values` in their variable's type, which Zarr's attributes cannot hold."""
    dataset = dataset.copy()
    for variable in dataset.variables.values():
        if "flag_values" in variable.attrs and variable.dtype.kind in "iuf":
            variable.attrs["flag_values"] = np.array(variable.attrs["flag_values"], variable.dtype)
    return dataset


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


def phases_in_doubt(phase: xr.DataArray) -> list[int]:
    """With the region where a theory says that it does not apply, which has a rim but no values."""
    codes = flag_codes(phase)
    return [codes[name] for name in (*UNKNOWN_PHASES, "no_formula") if name in codes]


def flag_attrs(flags: type[IntEnum]) -> dict[str, Any]:
    return {
        "flag_values": np.array([flag.value for flag in flags], np.int8),
        "flag_meanings": " ".join(flag.name for flag in flags),
    }
