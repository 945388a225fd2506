"""A family's columns as a labelled Dataset: the layout of the stores and of the Python results."""

import json
import platform
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from saddlesweep.compute.family import Family
from saddlesweep.datasets.grids import ADDED
from saddlesweep.datasets.trials import mean_and_error
from saddlesweep.model.loading import OWN_MODEL
from saddlesweep.model.method import FAILED, SOLVED
from saddlesweep.model.parameter import upright
from saddlesweep.model.variable import NOT_COMPUTED, Phase
from saddlesweep.numerics.arrays import Array
from saddlesweep.version import commit, version

FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "jax", "xarray", "zarr")


class _Labelled(NamedTuple):
    """Much quicker to make than an xarray.Variable."""

    dims: tuple[str, ...]
    values: Array
    attrs: dict[str, Any]


def assemble(
    family: Family, columns: Mapping[str, Any], theory: Mapping[str, Any] | None = None
) -> xr.Dataset:
    """Label `columns`, and those of the family's `theory`. They are flat or in the grid's shape."""
    method = family.method
    data = {name: _labelled(family, name, columns) for name in method.variables}
    observables = [name for name, variable in method.variables.items() if variable.observable]
    for name in observables if method.random else ():
        data |= _summaries(family, name, data)
    for name, variable in method.variables.items():
        if method.random and variable.averaged and not variable.observable:
            data |= _summaries_of_record(family, name, data)
    compared = [name for name in observables if theory and name in theory]
    if theory and family.theory:
        for name in filter(theory.__contains__, ["phase", *compared]):
            data[f"theory_{name}"] = _from_theory(family, family.theory, theory, name)
    bare = {name: (dims, values) for name, (dims, values, _) in data.items()}
    dataset = xr.Dataset(bare, _coordinates(family), _dataset_attrs(family, observables, compared))
    # Afterwards, as xarray would copy each variable that comes with attributes.
    for name, variable in data.items():
        dataset.variables[name].attrs = variable.attrs
    return dataset


def layout(family: Family, name: str) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """A variable's dimensions and shape."""
    along = family.method.variables[name].along
    return (*along, *family.dims), (*family.method.leading_shape(name), *family.shape)


def _labelled(family: Family, name: str, columns: Mapping[str, Any]) -> _Labelled:
    dims, shape = layout(family, name)
    return _Labelled(dims, columns[name].reshape(shape), _attrs(family, name))


def _dataset_attrs(family: Family, observables: list[str], compared: list[str]) -> dict[str, Any]:
    model = family.model
    # A number for each point makes a better headline than a curve does.
    ranked = sorted(compared or observables, key=lambda x: len(family.method.variables[x].along))
    headline = model.headline if model.headline in observables else next(iter(ranked), "")
    described = {"plane": " ".join(model.plane), "headline": headline, "summary": model.summary}
    described["settings"] = " ".join(model.settings_class.model_fields)
    described[ADDED] = " ".join(model.added)
    described["user_code"] = " ".join(
        sorted({member.user_code for member in family.members} - {""})
    )
    return {
        "format_version": FORMAT_VERSION,
        "model": model.name,
        **({} if model.is_built_in else {OWN_MODEL: 1}),
        "method": family.method.name,
        **family.settings,
        "observables": " ".join(observables),
        **{key: text for key, text in described.items() if text},
        "versions": _versions(),
    }


def _attrs(family: Family, name: str) -> dict[str, Any]:
    variable = family.method.variables[name]
    optional = {
        "symbol": variable.symbol or None,
        "bias_exponent": variable.bias,
        "lower_bound": variable.low,
        "upper_bound": variable.high,
    }
    attrs = {"long_name": variable.meaning} | {k: v for k, v in optional.items() if v is not None}
    if codes := variable.codes:
        attrs["flag_values"] = np.array(list(codes.values()), variable.dtype)
        attrs["flag_meanings"] = " ".join(codes)
    if codes and name == "phase":
        phases = [family.model.phases.get(flag, Phase(flag, "", "#bdbdbd")) for flag in codes]
        attrs["flag_colors"] = " ".join(phase.colour for phase in phases)
        attrs["flag_descriptions"] = json.dumps([phase.meaning for phase in phases])
    return attrs | dict(variable.attrs or {})


def _coordinates(family: Family) -> dict[str, Any]:
    method, coords = family.method, dict[str, Any]()
    for name in family.swept:
        coords[name] = (name, family.axes[name], {"long_name": name, "symbol": upright(name)})
    for name, values in family.varying_settings.items():
        coords[name] = (family.swept, values, {"long_name": name})

    mesh = family.mesh() if family.followers else {}
    for parameter in (*family.model.parameters, *([method.size] if method.size else [])):
        name, attrs = parameter.name, {"long_name": parameter.meaning, "symbol": parameter.symbol}
        if name in family.axes:
            coords[name] = ((name,) if name in family.dims else (), family.axes[name], attrs)
        else:
            along = family.leaders(name)
            values = np.broadcast_to(mesh[name], family.shape)
            values = values[tuple(slice(None) if dim in along else 0 for dim in family.dims)]
            dims = tuple(dim for dim in family.dims if dim in along)
            coords[name] = (dims, values.copy(), attrs | {"formula": family.followers[name].text})
    if method.random:
        coords["trial"] = ("trial", family.axes["trial"], {"long_name": "number of the trial"})
    for name, labels in method.dimensions.items():
        coords[name] = (name, list(labels), {"long_name": name})
    return coords


def _summaries(family: Family, name: str, data: Mapping[str, _Labelled]) -> dict[str, Any]:
    """The mean and its standard error over the solved trials. `trial` is the last dimension."""
    variables = family.method.variables
    # A further dimension may have a status of its own, as each branch of a solution does.
    prefix = next((f"{x}_" for x in variables[name].along if f"{x}_status" in variables), "")
    status = data[f"{prefix}status"]
    solved = status.values == variables[f"{prefix}status"].codes[SOLVED]
    count = _Labelled(
        status.dims[:-1], solved.sum(axis=-1), {"long_name": "number of solved trials"}
    )
    return {f"{prefix}n_solved": count} | _mean_and_sem(name, data[name], solved, "solved trials")


def _summaries_of_record(
    family: Family, name: str, data: Mapping[str, _Labelled]
) -> dict[str, Any]:
    """The same over the trials that ran and gave `name` a value, however they ended."""
    codes, record = family.method.variables["status"].codes, data[name]
    blank = [codes[flag] for flag in (NOT_COMPUTED, FAILED) if flag in codes]
    counted = np.isfinite(record.values) & ~np.isin(data["status"].values, blank)
    attrs = {"long_name": f"number of trials that have {name}"}
    count = _Labelled(record.dims[:-1], counted.sum(axis=-1), attrs)
    return {f"{name}_count": count} | _mean_and_sem(
        name, record, counted, "the trials that have it"
    )


def _mean_and_sem(name: str, values: _Labelled, counted: Array, trials: str) -> dict[str, Any]:
    mean, sem = mean_and_error(values.values, np.broadcast_to(counted, values.values.shape))
    summaries = {}
    for suffix, summary, text in [("mean", mean, "mean"), ("sem", sem, "standard error")]:
        attrs = {"long_name": f"{text} over {trials}: {values.attrs['long_name']}"}
        summaries[f"{name}_{suffix}"] = _Labelled(values.dims[:-1], summary, attrs)
    return summaries


def _from_theory(
    family: Family, theory: Family, columns: Mapping[str, Any], name: str
) -> _Labelled:
    dims, values, attrs = _labelled(theory, name, columns)
    for axis, dim in enumerate(dims):
        if dim in family.method.dimensions:
            places = map(theory.method.dimensions[dim].index, family.method.dimensions[dim])
            values = values.take([*places], axis)
    return _Labelled(dims, values, attrs | {"long_name": f"theory: {attrs['long_name']}"})


@cache
def _versions() -> str:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    ours = {"saddlesweep": version(), "commit": commit()}
    return json.dumps({"python": platform.python_version(), **ours, **libraries})
