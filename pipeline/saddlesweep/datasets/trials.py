"""Means over the solved trials, and their errors."""

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import flag_codes
from saddlesweep.datasets.grids import require
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array

# Stores of version 0.1.0 describe a `truncation_error` so. It is absolute for values below 1.
_ABSOLUTE_BELOW_ONE = "relative above 1"


def mean_and_error(values: Array, solved: Array) -> tuple[Array, Array]:
    """Along the last axis. NaN where there are too few trials."""
    count = solved.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = values.sum(axis=-1, where=solved) / count
        squares = ((values - mean[..., None]) ** 2).sum(axis=-1, where=solved)
        return mean, np.sqrt(squares / (count * (count - 1)))


def solved_trials(simulation: xr.Dataset, name: str) -> xr.Variable:
    """Which trials count towards the mean of `name`. A branch has a status of its own."""
    status = simulation[f"{status_prefix(simulation, name)}status"]
    # Without the attributes, or a count of these would pass for a status.
    return xr.Variable(status.dims, status.values == flag_codes(status)["solved"])


def total_error(simulation: xr.Dataset, name: str) -> xr.DataArray:
    """The error bar of a mean: its standard error and the truncation error, in quadrature.

    A simulation that stops short of its exact answer says so with a variable along `trial`:
    `truncation_error`, relative to every observable, or `<name>_truncation_error`, which is
    absolute and takes precedence.

    Args:
        simulation: A Dataset with trials.
        name: An observable, which may be one on a branch, such as "branch_q".

    Returns:
        The error of `<name>_mean`. It is NaN with fewer than two solved trials.

    Example:
        >>> import xarray as xr
        >>> runs = xr.Dataset({"m": ("trial", [4, 10]), "m_truncation_error": ("trial", [4, 4])})
        >>> runs["status"] = "trial", [1, 1], {"flag_values": [1], "flag_meanings": "solved"}
        >>> total_error(runs, "m").item()
        5.0
    """
    if "trial" in getattr(simulation, "dims", ()):
        simulation = _with_means(simulation, "total_error", (name,))
    require(simulation, "total_error", f"{name}_sem")
    sem = simulation[f"{name}_sem"]
    total = np.hypot(sem.variable.compute(), mean_truncation(simulation, name))
    attrs = {"long_name": f"{error_meaning(simulation, name)}: {name}"}
    return xr.DataArray(total, sem.coords, name=f"{name}_total_error", attrs=attrs)


def error_meaning(simulation: xr.Dataset, name: str) -> str:
    """What `total_error` holds, for a legend or a table."""
    names = {f"{name}_truncation_error", f"{status_prefix(simulation, name)}truncation_error"}
    return "s.e. with truncation error" if names & {*simulation.data_vars} else "s.e."


def with_fresh_means(simulation: xr.Dataset, purpose: str, *names: str) -> xr.Dataset:
    """With the means of `names` over the trials that it has now: a user may have selected some."""
    return _with_means(along_d_and_trial(simulation, purpose), purpose, names)


def along_d_and_trial(simulation: xr.Dataset, purpose: str) -> xr.Dataset:
    """With these as dimensions again, where a user has selected one value."""
    require(simulation, purpose, "trial")
    simulation = _with_one_theory(simulation)
    lacking = [dim for dim in ("d", "trial") if dim in simulation and dim not in simulation.dims]
    if lacking:
        theory = {n: v for n, v in simulation.variables.items() if str(n).startswith("theory_")}
        simulation = simulation.expand_dims(lacking).assign(theory)
    return simulation


def on_its_branch(dataset: xr.Dataset, name: str) -> tuple[xr.Dataset, str]:
    """For a `name` such as branch_q, put that branch's variables in place of the solution's."""
    if not name.startswith("branch_"):
        return dataset, name
    require(dataset, name, name)
    if "branch" in dataset.dims:
        example = str(dataset.branch.values[-1])
        raise InputError(f"choose a branch for {name}, as in .sel(branch={example!r})")
    own = {n: str(n).replace("branch_", "") for n in dataset.data_vars if "branch_" in str(n)}
    phases = [n for n in ("phase", "theory_phase") if n in dataset]
    return dataset[[*own, *phases]].rename(own), name.removeprefix("branch_")


def status_prefix(simulation: xr.Dataset, name: str) -> str:
    """What `status` and `n_solved` start with for `name`: a dimension may have its own."""
    if name.startswith("branch_"):
        return "branch_"
    dims = simulation.variables[name].dims if name in simulation.variables else ()
    return next((f"{dim}_" for dim in dims if f"{dim}_status" in simulation.variables), "")


def _with_one_theory(simulation: xr.Dataset) -> xr.Dataset:
    """`where` and `concat` copy the theory to each size and trial, and `where` blanks some."""
    single = {}
    for name, variable in simulation.variables.items():
        if str(name).startswith("theory_") and (copies := {"d", "trial"} & {*variable.dims}):
            single[name] = variable.compute().reduce(np.fmax.reduce, [*copies], keep_attrs=True)
    return simulation.assign(single) if single else simulation


def _with_means(simulation: xr.Dataset, purpose: str, names: tuple[str, ...]) -> xr.Dataset:
    summaries = {}
    for name in names:
        require(simulation, purpose, f"{status_prefix(simulation, name)}status", name)
        solved = solved_trials(simulation, name)
        summaries[f"{status_prefix(simulation, name)}n_solved"] = solved.sum("trial")
        values = simulation.variables[name].transpose(..., "trial")
        mean, sem = mean_and_error(values.values, solved.set_dims(values.sizes).values)
        summaries[f"{name}_mean"] = xr.Variable(values.dims[:-1], mean)
        summaries[f"{name}_sem"] = xr.Variable(values.dims[:-1], sem)
    return simulation.assign(summaries)


def mean_truncation(simulation: xr.Dataset, name: str) -> xr.Variable:
    """Truncation shifts all trials the same way, so it does not average out."""
    variables = simulation.variables
    if f"{name}_truncation_error" in variables:
        error = variables[f"{name}_truncation_error"].compute()
    elif (
        relative := variables.get(f"{status_prefix(simulation, name)}truncation_error")
    ) is not None:
        size = abs(variables[name].compute())
        if _ABSOLUTE_BELOW_ONE in relative.attrs.get("long_name", ""):
            size = size.clip(min=1)
        error = size * relative.compute()
    else:
        return xr.Variable((), 0.0)
    if "trial" not in error.dims:
        return error
    solved = solved_trials(simulation, name)
    sizes = {**error.sizes, **solved.sizes}
    dims = tuple(dim for dim in sizes if dim != "trial")
    layout = {dim: sizes[dim] for dim in (*dims, "trial")}
    errors, counted = (np.asfortranarray(each.set_dims(layout)) for each in (error, solved))
    total = np.where(counted & ~np.isnan(errors), errors, 0).sum(axis=-1)
    return xr.Variable(dims, total / np.maximum(counted.sum(axis=-1), 1))
