"""Means over the solved trials."""

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import flag_codes
from saddlesweep.datasets.grids import require
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array


def mean_and_error(values: Array, solved: Array) -> tuple[Array, Array]:
    """Along the last axis. NaN where there are too few trials."""
    count = solved.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = values.sum(axis=-1, where=solved) / count
        squares = ((values - mean[..., None]) ** 2).sum(axis=-1, where=solved)
        return mean, np.sqrt(squares / (count * (count - 1)))


def with_fresh_means(simulation: xr.Dataset, purpose: str, *names: str) -> xr.Dataset:
    """With the means of `names` over the trials that it has now: a user may have selected some."""
    prefix = "branch_" * names[0].startswith("branch_")
    require(simulation, purpose, f"{prefix}status", *names, "d", "trial")
    simulation = simulation.expand_dims(
        [dim for dim in ("d", "trial") if dim not in simulation.dims]
    )
    status = simulation[f"{prefix}status"].transpose(..., "trial")
    solved, dims = status.values == flag_codes(status)["solved"], status.dims[:-1]
    summaries = {f"{prefix}n_solved": (dims, solved.sum(axis=-1))}
    for name in names:
        mean, sem = mean_and_error(simulation[name].transpose(*status.dims).values, solved)
        summaries |= {f"{name}_mean": (dims, mean), f"{name}_sem": (dims, sem)}
    return simulation.assign(summaries)


def on_its_branch(dataset: xr.Dataset, name: str) -> tuple[xr.Dataset, str]:
    """For a `name` such as branch_eps, put that branch's variables in place of the solution's."""
    if not name.startswith("branch_"):
        return dataset, name
    require(dataset, name, name)
    if "branch" in dataset.dims:
        raise InputError(f"choose a branch for {name}, as in .sel(branch='noise')")
    own = {n: str(n).replace("branch_", "") for n in dataset.data_vars if "branch_" in str(n)}
    phases = [n for n in ("phase", "theory_phase") if n in dataset]
    return dataset[[*own, *phases]].rename(own), name.removeprefix("branch_")
