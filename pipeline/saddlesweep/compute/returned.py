"""Checks on what a model's function returns. An error names the function's file and line."""

import inspect
from collections.abc import Mapping
from enum import EnumMeta
from functools import partial
from typing import Any

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.model.method import Method
from saddlesweep.numerics.arrays import Array
from saddlesweep.settings import unknown


def fault(method: Method, cause: str) -> InputError:
    function: Any = method.function
    while isinstance(function, partial):
        function = function.func
    code = getattr(inspect.unwrap(function), "__code__", None)
    where = f"{code.co_filename}:{code.co_firstlineno}: " if code else ""
    return InputError(f"{where}`{method.name}` {cause}")


def as_mapping(method: Method, result: Any) -> Mapping[str, Any]:
    if not isinstance(result, Mapping):
        found = "nothing" if result is None else f"a {type(result).__name__}"
        raise fault(method, f'must return a dict such as {{"error": …}}; it returned {found}')
    return result


def check_keys(method: Method, result: Mapping[str, Any], optional: Any = ()) -> None:
    for name in result.keys() - method.variables.keys():
        cause = unknown("variable", name, method.variables)
        cure = "Return the same ones at every point"
        if method.random:
            cure += ", or list them all in the Simulation's `variables`"
        raise fault(method, f"returned an {cause} {cure}.")
    for name in method.variables.keys() - result.keys() - {*optional}:
        raise fault(method, f"did not return {name!r}. Return NaN where it has no value.")


def as_array(method: Method, name: str, value: Any) -> Array:
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "biuf":
        return np.ma.filled(value.astype(float), np.nan)
    try:
        return np.asarray(value)
    except ValueError:
        raise fault(method, f"returned lists of different lengths as {name!r}") from None


def as_column(method: Method, name: str, value: Any, count: int | None) -> Array:
    """A variable at `count` points, with those along its last axis; or with None, at one point."""
    variable, array = method.variables[name], as_array(method, name, value)
    shape, place = list(method.leading_shape(name)), points_axis(method.variables[name].dims)
    if count is not None:
        shape.insert(place, count)
        if not array.ndim and not variable.along:
            array = np.full(count, array)
    if array.shape != tuple(shape):
        meanings = list(variable.along)
        if count is not None:
            meanings.insert(place, "points")
        wanted = f"{tuple(shape)}, for ({', '.join(meanings)})" if shape else "one number"
        raise fault(method, f"returned {name!r} in the shape {array.shape}; expected {wanted}")
    array = _numbers(method, name, array) if variable.flags is None else _codes(method, name, array)
    return array if count is None or place == array.ndim - 1 else np.moveaxis(array, place, -1)


def points_axis(dims: tuple[Any, ...]) -> int:
    return dims.index(...) if ... in dims else 0


def _numbers(method: Method, name: str, array: Array) -> Array:
    dtype = method.variables[name].dtype
    if array.dtype.kind == "O" and not any(isinstance(x, str | None) for x in array.flat):
        try:  # such as Fraction, or mpmath's numbers
            return array.astype(dtype)
        except (TypeError, ValueError):
            pass
    if array.dtype.kind not in "biuf":
        found = {"c": "complex numbers", "U": "text"}.get(array.dtype.kind, "other objects")
        raise fault(
            method,
            f"returned {found} as {name!r}; expected real numbers, with NaN for no value. "
            "Only `phase`, `status` and a Variable with `flags` hold names.",
        )
    if array.dtype == dtype or not np.issubdtype(dtype, np.integer):
        return array.astype(dtype, copy=False)
    with np.errstate(invalid="ignore"):
        integers: Array = array.astype(dtype)
    for value in array[integers != array][:1]:
        raise fault(method, f"returned {value} as {name!r}, which its dtype cannot hold")
    return integers


def _codes(method: Method, name: str, array: Array) -> Array:
    variable = method.variables[name]
    known = variable.codes
    if array.dtype.kind in "iu" and isinstance(variable.flags, EnumMeta):
        if array.size and not 0 <= array.min() <= array.max() <= max(known.values()):
            raise fault(method, f"returned a code as {name!r} that {variable.flags} lacks")
        return array.astype(variable.dtype, copy=False)
    if array.dtype.kind not in "UOT":
        raise fault(method, f"returned numbers as {name!r}; expected names: {', '.join(known)}")
    codes = np.full(array.shape, -1, variable.dtype)
    for flag, code in known.items():
        codes[array == flag] = code
    if (codes < 0).any():
        cause = unknown(name, str(array[codes < 0].flat[0]), list(known)[1:])
        cure = {"phase": "the Model's `phases`", "status": "the Simulation's `statuses`"}
        raise fault(method, f"returned an {cause} Declare it in {cure.get(name, 'its `flags`')}.")
    return codes
