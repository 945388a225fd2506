"""Datasets made ready to draw, whichever version stored them."""

import json
from numbers import Real
from typing import TYPE_CHECKING

import xarray as xr

from saddlesweep.datasets.flags import flag_codes, with_whole_flags
from saddlesweep.datasets.grids import listed, with_added_parameters
from saddlesweep.datasets.panels import Results
from saddlesweep.model.loading import builtin_model_of
from saddlesweep.model.parameter import upright

if TYPE_CHECKING:
    from saddlesweep.model.method import Method
    from saddlesweep.model.model import Model


def described(results: Results, model: "Model | None" = None) -> dict[str, xr.Dataset]:
    """With the model's settings as coordinates, so that panels are matched and titled by them.

    Older stores lack some labels. Their model, if it is built in, supplies those.
    """
    model = model or next(filter(None, map(builtin_model_of, results.values())), None)
    ready = {method: _with_labels_read(dataset) for method, dataset in results.items()}
    if model:
        for dataset in ready.values():
            _fill_in(dataset, model)
        ready = _with_added(_without_copies(ready, model), model)
    return {method: _with_settings(dataset) for method, dataset in ready.items()}


def method_name(simulation: xr.Dataset) -> str:
    """For a reader. A model's only simulation is called `simulate`, which is no noun."""
    method = simulation.attrs.get("method", "simulate")
    return "simulation" if method == "simulate" else method


def _with_labels_read(dataset: xr.Dataset) -> xr.Dataset:
    """A shallow copy. `open_zarr` leaves even scalar coordinates to Dask."""
    labels = {n: c.compute() for n, c in dataset.coords.variables.items() if n not in dataset.dims}
    return with_whole_flags(dataset).assign_coords(labels).copy()


def _fill_in(dataset: xr.Dataset, model: "Model") -> None:
    names = {"plane": model.plane, "settings": model.settings_class.model_fields}
    usual = {key: " ".join(each) for key, each in names.items()} | {"headline": model.headline}
    dataset.attrs = {key: text for key, text in usual.items() if text} | dataset.attrs
    if "phase" in dataset and "flag_colors" not in dataset.phase.attrs:
        phases = [model.phases.get(name) for name in flag_codes(dataset.phase)]
        dataset.phase.attrs["flag_colors"] = " ".join(p.colour if p else "grey" for p in phases)
        meanings = [phase.meaning if phase else "" for phase in phases]
        dataset.phase.attrs["flag_descriptions"] = json.dumps(meanings)
    method = model.methods.get(dataset.attrs.get("method", ""))
    for name, variable in method.variables.items() if method else ():
        if name in dataset:
            usual = {"symbol": variable.symbol} if variable.symbol else {}
            dataset[name].attrs = usual | dict(variable.attrs or {}) | dataset[name].attrs
    # An analysis has the options of the method that it was made from.
    if source := method or model.methods.get(dataset.attrs.get("simulation", "")):
        dataset.attrs["chosen_options"] = " ".join(_chosen_options(dataset, source))
        name = dataset.attrs.get("observable", dataset.attrs.get("of", ""))
        if name in source.variables:
            dataset.attrs["observable_symbol"] = source.variables[name].symbol


def _chosen_options(dataset: xr.Dataset, method: "Method") -> list[str]:
    """Those that are not at their defaults, apart from switches and tolerances."""
    return [
        name
        for name, field in method.options.model_fields.items()
        if isinstance(dataset.attrs.get(name), str | Real)
        and dataset.attrs[name] != field.default
        and not isinstance(field.default, bool)
        and not name.endswith("tol")
    ]


def _without_copies(results: dict[str, xr.Dataset], model: "Model") -> dict[str, xr.Dataset]:
    """A parameter that is by default equal to another is worth a label only where it differs."""
    for parameter in model.parameters:
        name, source = parameter.name, parameter.default
        if all(
            source in data.coords
            and name in data.coords
            and name not in data.dims
            and (data.variables[name] == data.variables[source]).all()
            for data in results.values()
        ):
            results = {method: data.drop_vars(name) for method, data in results.items()}
    return results


def _with_added(results: dict[str, xr.Dataset], model: "Model") -> dict[str, xr.Dataset]:
    """A parameter that older stores lack is in all the results, or in none if it is not used."""
    for p in (p for p in model.parameters if p.added):
        default = {p.name: ((), p.default, {"long_name": p.meaning, "symbol": p.symbol})}
        results = {m: with_added_parameters(data, default) for m, data in results.items()}
        values = [data.variables.get(p.name) for data in results.values()]
        if all(x is not None and not x.ndim and x == p.default for x in values):
            results = {method: data.drop_vars(p.name) for method, data in results.items()}
    return results


def _with_settings(dataset: xr.Dataset) -> xr.Dataset:
    coords = {}
    for name in listed(dataset, "settings"):
        if name in dataset.attrs and name not in dataset.coords:
            value = dataset.attrs[name]
            value = value if isinstance(value, int | float) else str(value)
            coords[name] = (), value, {"long_name": name, "symbol": upright(name)}
    return dataset.assign_coords(coords)
