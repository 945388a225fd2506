"""Which variables of a Dataset are results to draw and compare."""

import xarray as xr

from saddlesweep.datasets.grids import is_numeric, listed, parameters

_SUMMARIES = ("_mean", "_sem", "n_solved", "truncation_error")


def observables(dataset: xr.Dataset) -> list[str]:
    """Those of the solution, not of each branch. The attribute `headline` names the first."""
    names = list(listed(dataset, "observables"))
    if "observables" not in dataset.attrs:
        names = [str(name) for name in dataset.data_vars if _looks_observable(dataset, str(name))]
    names = [name for name in names if name in dataset and "branch" not in dataset[name].dims]
    return sorted(names, key=lambda name: name != dataset.attrs.get("headline"))


def further_dims(dataset: xr.Dataset, name: str) -> list[str]:
    """The dimensions that the variable `name` has at each point, such as time."""
    of_the_grid = {*parameters(dataset), "d", "trial"}
    return [str(dim) for dim in dataset[name].dims if dim not in of_the_grid]


def _looks_observable(dataset: xr.Dataset, name: str) -> bool:
    if "trial" in dataset.coords:
        return f"{name}_mean" in dataset
    is_derived = name.startswith("theory_") or name.endswith(_SUMMARIES)
    return is_numeric(dataset[name]) and "flag_values" not in dataset[name].attrs and not is_derived
