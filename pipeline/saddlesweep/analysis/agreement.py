"""Simulation against theory, point by point."""

from enum import IntEnum

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import flag_attrs, flag_codes, unknown_phases
from saddlesweep.datasets.grids import SOLVED_SHARE, clashes, require
from saddlesweep.datasets.trials import on_its_branch, with_fresh_means

Z_LIMIT = 4
# Where every trial gives the same number, this keeps z from being 0/0.
_ROUNDING = 1e-8


class Verdict(IntEnum):
    not_computed = 0
    agrees = 1
    disagrees = 2
    # Off at the one usable d, which its bias may or may not explain.
    off_at_one_d = 3
    neither_has_a_solution = 4
    only_theory_has_a_solution = 5
    only_simulation_has_a_solution = 6
    too_few_solved = 7


def compare(simulation: xr.Dataset, name: str = "eps") -> xr.Dataset:
    """Compare the observable `name` of an `exact` or `train` Dataset with the theory.

    Means at sizes where at least 90% of the trials are solved are fitted to limit + slope/√d.
    Sizes are drawn independently, so each point's errors hold. Points with equal n and ñ share
    draws, so their z-scores are correlated: do not add them up as if they were independent.
    """
    require(simulation, "compare", "status", name, f"theory_{name}")
    observable = name
    simulation = simulation.rename(clashes(simulation, (*_meanings(name), "outcome")))
    simulation, name = on_its_branch(simulation, name)
    simulation = with_fresh_means(simulation, "compare", name).sortby("d")
    needed = [f"{name}_mean", f"{name}_sem", f"theory_{name}", "n_solved", "status"]
    # Bare variables: a DataArray would align its coordinates in each operation.
    mean, sem, theory, solved, status = (simulation.variables[each].compute() for each in needed)
    codes = flag_codes(simulation.status)
    shares = {outcome: (status == code).mean("trial") for outcome, code in codes.items()}

    truncation = _ROUNDING * xr.ones_like(mean)
    if "truncation_error" in simulation:
        counted = simulation.truncation_error.variable.compute().where(status == codes["solved"], 0)
        truncation = truncation + counted.sum("trial") / solved.clip(min=1)
    error = (sem**2 + (truncation * abs(mean).clip(min=1)) ** 2) ** 0.5
    usable = (shares["solved"] >= SOLVED_SHARE) & (solved > 1)
    # A few trials can all give w = 0 by chance. That size must not pin the fit.
    fitted_error = error.where(sem >= _ROUNDING, error.where(usable).max("d"))
    fit = _extrapolate(xr.Variable("d", simulation.d.values**-0.5), mean, fitted_error, usable)
    # Where the trials no longer vary, as at w = 0, the limit is reached, and not as d^−½.
    reached = ((sem < _ROUNDING) & usable).isel(d=-1) & fit["limit"].notnull()
    fit["limit"] = fit["limit"].where(~reached, mean.isel(d=-1))
    fit["limit_error"] = fit["limit_error"].where(~reached, error.isel(d=-1))
    fit |= {key: fit[key].where(~reached) for key in ("slope", "chi2")}
    z, z_limit = (mean - theory) / error, (fit["limit"] - theory) / fit["limit_error"]

    at_largest = {outcome: share.isel(d=-1) for outcome, share in shares.items()}
    last_z = z.isel(d=-1)
    off = abs(z_limit.fillna(last_z)) > Z_LIMIT
    # A trial that gave up says nothing about whether its game has a solution.
    undecided = at_largest["failed"] + at_largest.get("not_converged", 0)
    none_solved = (at_largest["solved"] == 0) & (undecided < 0.5)
    unknown = at_largest["not_computed"] > 0
    if "theory_phase" in simulation:
        blank = unknown_phases(simulation.theory_phase)
        unknown = unknown | simulation.theory_phase.compute().isin(blank).variable
    unknown = unknown | (at_largest["failed"] == 1)
    verdict = xr.full_like(off, Verdict.agrees, dtype=np.int8)
    # Later rows overrule earlier ones.
    for where, code in [
        (off, Verdict.disagrees),
        (off & z_limit.isnull(), Verdict.off_at_one_d),
        (theory.isnull(), Verdict.only_simulation_has_a_solution),
        (~usable.isel(d=-1), Verdict.too_few_solved),
        (none_solved, Verdict.only_theory_has_a_solution),
        (none_solved & theory.isnull(), Verdict.neither_has_a_solution),
        (unknown, Verdict.not_computed),
    ]:
        verdict = verdict.where(~where, np.int8(code))

    every_share = xr.Variable.concat(list(shares.values()), "outcome")
    found = fit | {"verdict": verdict, "theory": theory, "mean": mean, "error": error}
    found |= {"z": z, "z_limit": z_limit, "share": every_share}
    data = {
        key: (found[key].dims, found[key].values, {"long_name": meaning})
        for key, meaning in _meanings(name).items()
    }
    coords = {**simulation[needed[0]].coords, "outcome": list(codes)}
    result = xr.Dataset(data, coords, simulation.attrs | {"observable": observable})
    result.verdict.attrs |= flag_attrs(Verdict)
    return result.drop_encoding()


def _meanings(name: str) -> dict[str, str]:
    return {
        "verdict": f"outcome of the comparison; off means |z| > {Z_LIMIT}",
        "theory": f"{name} in theory",
        "mean": f"{name}, mean over solved trials",
        "error": "standard error of the mean, with the truncation error",
        "z": "(mean − theory)/error; it includes the bias of finite d",
        "limit": f"{name} extrapolated to d = ∞; NaN without two usable sizes",
        "limit_error": "its standard error, widened by √chi2 above 1",
        "slope": "coefficient of d^−½",
        "chi2": "χ² of the fit per degree of freedom; NaN without three sizes",
        "z_limit": "(limit − theory)/limit_error",
        "share": "share of the trials with each outcome",
    }


def _extrapolate(
    x: xr.Variable, mean: xr.Variable, error: xr.Variable, usable: xr.Variable
) -> dict[str, xr.Variable]:
    """Weighted least squares, about the weighted centre, since the weights can differ by 10¹²."""
    sizes = usable.sum("d")
    weight = (1 / error**2).where(usable, 0).where(sizes > 1)
    y = mean.where(usable, 0)

    def total(terms: xr.Variable | float) -> xr.Variable:
        return (weight * terms).sum("d", skipna=False)

    x_centre, y_centre = total(x) / total(1), total(y) / total(1)
    spread = total((x - x_centre) ** 2)
    slope = total((x - x_centre) * (y - y_centre)) / spread
    limit = y_centre - slope * x_centre
    chi2 = total((y - limit - slope * x) ** 2) / (sizes - 2).where(sizes > 2)
    variance = (1 / total(1) + x_centre**2 / spread) * chi2.fillna(1).clip(min=1)
    return {"limit": limit, "limit_error": variance**0.5, "slope": slope, "chi2": chi2}
