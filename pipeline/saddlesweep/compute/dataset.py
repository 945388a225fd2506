"""A kernel's columns as a labelled Dataset: the layout of the stores and of the Python results."""

import json
import platform
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any

import xarray as xr

from saddlesweep.compute.request import Request
from saddlesweep.datasets.flags import flag_attrs
from saddlesweep.datasets.trials import mean_and_error
from saddlesweep.models.spec import Variable
from saddlesweep.version import commit, version

FORMAT_VERSION = 1
_SOLVED = 1  # in every model
_LIBRARIES = ("numpy", "scipy", "jax", "xarray", "zarr")


def assemble(
    request: Request, columns: Mapping[str, Any], theory: xr.Dataset | None = None
) -> xr.Dataset:
    """Label `columns`, which are flat or already in the grid's shape."""
    data: dict[str, Any] = {}
    for variable in request.method.variables:
        dims, shape = layout(request, variable)
        data[variable.name] = (dims, columns[variable.name].reshape(shape), _attrs(variable))
    if request.method.random:
        data |= _summaries(request, {name: values for name, (_, values, _) in data.items()})
    if theory is not None:
        names = ["phase", *(v.name for v in request.method.variables if v.observable)]
        for name in filter(theory.__contains__, names):
            source = theory[name]
            for dim in request.method.labels.keys() & source.dims:
                source = source.sel({dim: list(request.method.labels[dim])})
            attrs = source.attrs | {"long_name": f"theory: {source.attrs['long_name']}"}
            data[f"theory_{name}"] = (source.dims, source.values, attrs)

    attrs = {
        "format_version": FORMAT_VERSION,
        "model": request.model.name,
        "method": request.method.name,
        **request.settings,
        "versions": _versions(),
    }
    return xr.Dataset(data, _coordinates(request), attrs)


def layout(request: Request, variable: Variable) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """A variable's dimensions and shape."""
    if variable.along is None:
        return request.dims, request.shape
    labels = request.method.labels[variable.along]
    return (variable.along, *request.dims), (len(labels), *request.shape)


def _attrs(variable: Variable) -> dict[str, Any]:
    return {"long_name": variable.long_name} | (
        flag_attrs(variable.flags) if variable.flags else {}
    )


def _coordinates(request: Request) -> dict[str, Any]:
    coords: dict[str, Any] = {}
    size = [request.method.size] if request.method.size else []
    for parameter in (*request.model.parameters, *size):
        source = request.followers.get(parameter.name, parameter.name)
        values = request.axes[source]
        attrs = {"long_name": parameter.long_name, "symbol": parameter.symbol}
        coords[parameter.name] = ((source,) * values.ndim, values, attrs)
    if request.method.random:
        coords["trial"] = ("trial", request.axes["trial"], {"long_name": "number of the trial"})
    for name in {variable.along for variable in request.method.variables}:
        if name:
            coords[name] = (name, list(request.method.labels[name]), {"long_name": name})
    return coords


def _summaries(request: Request, trials: Mapping[str, Any]) -> dict[str, Any]:
    """Means and standard errors over the solved trials. `trial` is the last dimension."""
    data = {}
    for variable in request.method.variables:
        if not variable.observable:
            continue
        # Variables along a label, such as `branch`, have a status of their own.
        prefix, dims = (
            f"{variable.along}_" if variable.along else "",
            layout(request, variable)[0][:-1],
        )
        values, solved = trials[variable.name], trials[f"{prefix}status"] == _SOLVED
        count = solved.sum(axis=-1)
        data[f"{prefix}n_solved"] = (dims, count, {"long_name": "number of solved trials"})
        mean, sem = mean_and_error(values, solved)
        for suffix, summary, text in [("mean", mean, "mean"), ("sem", sem, "standard error")]:
            long_name = f"{text} over solved trials: {variable.long_name}"
            data[f"{variable.name}_{suffix}"] = (dims, summary, {"long_name": long_name})
    return data


@cache
def _versions() -> str:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    ours = {"saddlesweep": version(), "commit": commit()}
    return json.dumps({"python": platform.python_version(), **ours, **libraries})
