"""Datasets as tables: the main one of a study, and those that hold all the rest."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from saddlesweep.analysis.csv_files import Columns, aligned
from saddlesweep.datasets.observables import observables
from saddlesweep.datasets.stores import RECORD, record
from saddlesweep.datasets.trials import error_meaning, total_error, with_fresh_means
from saddlesweep.model.loading import OWN_MODEL, builtin_model_of

# Datasets by name, for each sweep. A lone sweep may have the name "".
Sweeps = Mapping[str, Mapping[str, xr.Dataset]]

# The attributes of a method's Dataset that are not settings.
_BOOKKEEPING = {
    *("format_version", "model", "method", "versions", "content_key", "failures", "user_code"),
    *("observables", "plane", "headline", "summary", "settings", "added_parameters"),
    *(OWN_MODEL, RECORD),
}
_ANALYSES = ("boundaries", "optimum", "scaling")
_OUR_COLUMNS = ("sweep", "model", "method", "n_trials", "version")


@dataclass(frozen=True)
class Table:
    header: list[str]
    parts: list[Columns]  # their rows follow each other

    def to_frame(self) -> pd.DataFrame:
        frames = []
        for arrays, shape in map(aligned, self.parts):
            flat = {name: np.broadcast_to(x, shape).ravel() for name, x in arrays.items()}
            frames.append(pd.DataFrame(flat))
        return pd.concat(frames, ignore_index=True)[self.header]


def main_table(sweeps: Sweeps) -> Table | None:
    """A row for each simulated point. A sweep with no simulation gives its theory's points."""
    parts = []
    for sweep, datasets in sweeps.items():
        results = [dataset for dataset in datasets.values() if _is_a_methods(dataset)]
        simulations = [dataset for dataset in results if dataset.attrs["method"] != "theory"]
        parts += [_sections(sweep, dataset) for dataset in simulations or results]
    if not parts:
        return None
    names = (name for sections in zip(*parts, strict=True) for each in sections for name in each)
    joined: list[Columns] = [{n: c for each in part for n, c in each.items()} for part in parts]
    return Table(list(dict.fromkeys(names)), joined)


def full_tables(dataset: xr.Dataset) -> Iterator[tuple[str, Table]]:
    """Variables by their dimensions, each set with the suffix that tells it apart."""
    if not dataset.data_vars:
        return
    is_a_methods = _is_a_methods(dataset)
    point = _point_dims(dataset) if is_a_methods else frozenset()
    by_dims = defaultdict(list)
    for name, dims in _dims(dataset).items():
        # The theory has no d, and still belongs beside the means.
        by_dims[dims | point].append(name)
    common = frozenset.intersection(*_dims(dataset).values())
    for dims, names in by_dims.items():
        columns = _places(dataset, dims) | {name: dataset.variables[name] for name in names}
        is_first = dims == common | point
        if is_first and is_a_methods:
            columns |= {n: c for n, c in _provenance(dataset).items() if n not in columns}
        suffix = "" if is_first else "_".join(["_by", *sorted(map(str, dims - common))])
        yield suffix, Table(list(columns), [columns])


def _is_a_methods(dataset: xr.Dataset) -> bool:
    """As against an analysis, which inherits the attributes of what it was made from."""
    method, model = dataset.attrs.get("method"), builtin_model_of(dataset)
    if method in (None, *_ANALYSES) or (model and method not in model.methods):
        return False
    if "sources" in record(dataset.attrs) or {"verdict", "phase_above"} & {*dataset.data_vars}:
        return False
    if "trial" in dataset.coords and "status" not in dataset:
        return False  # nothing says which trials count
    return bool(observables(dataset)) or bool({"phase", "status"} & {*dataset.data_vars})


def _point_dims(dataset: xr.Dataset) -> frozenset:
    own = [dims for name, dims in _dims(dataset).items() if not name.startswith("theory_")]
    return frozenset.intersection(*own) - {"trial"}


def _dims(dataset: xr.Dataset) -> dict[str, frozenset]:
    return {str(name): frozenset(dataset.variables[name].dims) for name in dataset.data_vars}


def _places(dataset: xr.Dataset, dims: frozenset) -> dict[str, xr.Variable]:
    """The coordinates. Parameters come before labels, which share a chunk of a store."""
    ordered = [dim for dim in dataset.dims if dim in dims]
    ordered.sort(key=lambda dim: "symbol" not in dataset[dim].attrs)
    places = {str(dim): dataset[dim].variable for dim in ordered}
    coords = dataset.coords.variables
    return places | {str(n): c for n, c in coords.items() if {*c.dims} <= dims}


def _sections(sweep: str, dataset: xr.Dataset) -> list[dict[str, xr.Variable]]:
    """Whose the rows are, where they lie, what was found, and with which settings."""
    taken = {n: f"{n}_{'parameter' if n in dataset.coords else 'variable'}" for n in _OUR_COLUMNS}
    point, names = _point_dims(dataset), observables(dataset)
    names = [name for name in names if {*dataset[name].dims} <= {*point, "trial"}]
    found, counts = {}, dict[str, xr.Variable]()
    is_theory, has_trials = dataset.attrs["method"] == "theory", "trial" in dataset.coords
    if has_trials:
        dataset = with_fresh_means(dataset, "the main table", *names)
        point |= {"d"}
        counts["n_trials"] = _constant(dataset.sizes["trial"], "number of trials")
    if "n_solved" in dataset:  # a simulation that returns only outcomes has no means
        counts["n_solved"] = _meant(dataset["n_solved"].variable, "trials that the means are over")
    for name in ["phase", *names]:
        meaning = dataset[name].attrs.get("long_name", name) if name in dataset else name
        theory = dataset.variables.get(name if is_theory else f"theory_{name}")
        if theory is not None:
            text = theory.attrs.get("long_name", name).removeprefix("theory: ")
            found[f"theory_{name}"] = _meant(theory, f"theory: {text}")
        if has_trials and name in names:
            mean, error = dataset[f"{name}_mean"].variable, total_error(dataset, name).variable
            found[f"{name}_mean"] = _meant(mean, f"mean over the solved trials: {meaning}")
            kind = error_meaning(dataset, name).replace("s.e.", "standard error")
            found[f"{name}_total_error"] = _meant(error, f"error bar of {name}_mean: {kind}")
        elif not is_theory and name in names:
            found[name] = dataset.variables[name]
    whose = {"sweep": _constant(sweep, "the sweep of the study")} if sweep else {}
    whose["model"] = _constant(dataset.attrs.get("model", ""), "the model")
    whose["method"] = _constant(dataset.attrs["method"], "the simulation, or `theory` alone")
    places, found = (
        {taken.get(name, name): column for name, column in section.items()}
        for section in (_places(dataset, point - {"trial"}), found)
    )
    places.pop("trial", None)
    *settings, version = _provenance(dataset).items()
    return [whose, places, found, counts, dict(settings), dict([version])]


def _provenance(dataset: xr.Dataset) -> dict[str, xr.Variable]:
    """The settings that have one value, as the others are coordinates, and last the version."""
    meanings = {}
    if model := builtin_model_of(dataset):
        options = model.methods[dataset.attrs["method"]].options
        fields = model.settings_class.model_fields | options.model_fields
        meanings = {name: _described(field) for name, field in fields.items()}
    meanings["seed"] = "the seed of the random numbers"
    columns = {
        f"{name}_setting" if name in _OUR_COLUMNS else name: _constant(
            value, meanings.get(name) or "a setting"
        )
        for name, value in dataset.attrs.items()
        if name not in _BOOKKEEPING and name not in dataset.variables
    }
    written = json.loads(dataset.attrs.get("versions", "{}")).get("saddlesweep", "")
    version = " ".join(record(dataset.attrs).get("computed_by", ())) or written
    return columns | {"version": _constant(version, "the saddlesweep that computed these numbers")}


def _described(field: Any) -> str:
    """The description of a choice goes on from its default."""
    text = field.description or ""
    return f"`{field.default}`, {text}" if text.startswith("or ") else text


def _constant(value: Any, meaning: str) -> xr.Variable:
    if not isinstance(value, str | int | float | np.generic):
        value = json.dumps(value, default=np.ndarray.tolist)
    return xr.Variable((), value, {"long_name": meaning})


def _meant(variable: xr.Variable, meaning: str) -> xr.Variable:
    labelled = variable.copy(deep=False)
    labelled.attrs = variable.attrs | {"long_name": meaning}
    return labelled
