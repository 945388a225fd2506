"""The best ratio of fake to real data, and how fast the error falls."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.lines import Reader
from saddlesweep.analysis.optima import least_along
from saddlesweep.analysis.solver import Solver
from saddlesweep.datasets.grids import clashes, require, with_added_parameters
from saddlesweep.datasets.planes import evenly_spaced
from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan.phases import BRANCHES
from saddlesweep.numerics.arrays import Array, Table, join

READINGS = {
    "paper": "eps_norm on the noise branch, which is what the paper plots for the quadratic loss",
    "game": "eps of the game as defined, with no bound on the discriminator",
    "bounded": "eps of the game with a finite q_max",
}
_MEANINGS = {
    "r_best": "ratio with the least error; NaN where none in the range of r beats w = 0",
    "error": "error at r_best",
    "at_end": "whether r_best is an end of the r axis, beyond which a better r may lie",
    "in_doubt": "whether the theory failed somewhere on the r axis, where a better r may lie",
}
# The search starts from this many stored values of r, as it may have to solve them at a new q_max.
_MAX_STARTS, _MAX_STARTS_IF_SLOW = 64, 32
# Fewer than `optimum` takes: within a phase the errors are smooth, and the margin finds the phases.
_STEPS = 40
# The workflow seeks the best ratio in a sweep with this many values of r.
_MIN_RATIOS = 10
# Where a point of the theory is slow, it does so at this many values of α.
_FEW_ALPHAS = 16
_NOISE = BRANCHES.index("noise")


def best_ratio(theory: xr.Dataset, q_max: float | None = None, loss: Any = None) -> xr.Dataset:
    """The r with the least error at each point of the other axes, for each of three `reading`s.

    It is `analysis.optimum` along r, over the range of the Dataset's r axis.

    Args:
        theory: The linear GAN's theory, with two values of r or more.
        q_max: That of the `bounded` reading: by default the Dataset's largest finite one, or 1.
        loss: The loss, if it is one of your own.

    Returns:
        `r_best` to about 1e-7, its `error`, `at_end` and `in_doubt` along `reading`; `pca_error`;
        and with several values of α, the error's `exponent`.

    Example:
        >>> from saddlesweep import analysis, linear_gan
        >>> best = analysis.best_ratio(linear_gan.theory(alpha=1000, r=[0.1, 2.5]))
        >>> best.r_best.values.round(3)
        array([0.545, 1.09 , 0.918])
    """
    require(theory, "best_ratio", "eps", "alpha", "eta", "q_max", swept=("r",))
    if q_max is not None and not 0 < q_max < np.inf:
        raise InputError(f"must be positive and finite; found {q_max}", "q_max")
    solver = Solver.of(theory, loss=loss)
    if obstacle := _obstacle(solver):
        raise InputError(obstacle)
    return _search(theory, solver, q_max)


def analyses(
    results: Mapping[str, xr.Dataset], solver: Solver | None
) -> Iterator[tuple[str, xr.Dataset]]:
    """What the workflow stores for this model, besides the analyses of every model."""
    if solver is None or results["theory"].sizes.get("r", 0) < _MIN_RATIOS or _obstacle(solver):
        return
    theory = results["theory"]
    if solver.request.is_slow() and "alpha" in theory.dims:
        theory = theory.isel(alpha=evenly_spaced(range(theory.sizes["alpha"]), _FEW_ALPHAS))
    yield "best_ratio", _search(theory, solver)


def learning_exponent(error: xr.DataArray) -> xr.DataArray:
    """The local exponent −d log(error)/d log α of a learning curve, such as `theory.eps`.

    Args:
        error: Positive values along the dimension `alpha`.

    Returns:
        The exponent at each α, from its neighbours.

    Example:
        >>> from saddlesweep import analysis, linear_gan
        >>> error = analysis.pca_error(linear_gan.theory(alpha=[1e5, 1e6], r=1))
        >>> analysis.learning_exponent(error).values.round(3)
        array([1., 1.])
    """
    if not isinstance(error, xr.DataArray) or error.sizes.get("alpha", 0) < 2:
        raise InputError("learning_exponent needs a DataArray with several values of alpha")
    logarithms = xr.ufuncs.log(error.where(error > 0)).assign_coords(log_alpha=np.log(error.alpha))
    exponent = -logarithms.differentiate("log_alpha").drop_vars("log_alpha")
    exponent.attrs = {"long_name": "local exponent, −d log(error)/d log α"}
    return exponent.rename("exponent")


def pca_error(dataset: xr.Dataset) -> xr.DataArray:
    """eps of the real data's top principal component, scaled to the length of √ρ w*, at d = ∞.

    Args:
        dataset: Any Dataset of the linear GAN: only its α, η and ρ are read.

    Returns:
        The error at each α, η and ρ.

    Example:
        >>> from saddlesweep import analysis, linear_gan
        >>> analysis.pca_error(linear_gan.theory(alpha=10, r=1)).values.round(4)
        np.float64(0.1909)
    """
    require(dataset, "pca_error", "alpha", "eta")
    alpha, rho = dataset.alpha, _strength(dataset, "pca_error")
    noise = dataset.eta / rho
    cos = np.sqrt(((alpha - noise**2) / (alpha + noise)).clip(min=0))
    error = (2 - 2 * cos) * rho
    error.attrs = {"long_name": "eps of plain PCA on the real data"}
    return error.rename("pca_error")


def _obstacle(solver: Solver) -> str:
    """Why the grid has no best ratio, if it has none."""
    request = solver.request
    if any("q_max" in formula.names for formula in request.followers.values()):
        return "best_ratio sets q_max itself, so no other parameter may follow it"
    if "r" in request.leaders("rho"):
        return "best_ratio compares errors on the same data, so rho may not follow r"
    return ""


def _strength(dataset: xr.Dataset, purpose: str) -> xr.DataArray:
    dataset = with_added_parameters(dataset, {"rho": 1.0})
    require(dataset, purpose, "rho")
    return dataset.rho


def _search(theory: xr.Dataset, solver: Solver, q_max: float | None = None) -> xr.Dataset:
    finite = theory.q_max.values[np.isfinite(theory.q_max.values)]
    bound = q_max or (finite.max() if finite.size else 1.0)
    found = _least(theory, solver, bound)
    dims = [name for name in solver.request.dims if name not in ("r", "q_max")]
    # w = 0 has the error ρ.
    at_zero = _strength(theory, "best_ratio").variable.set_dims({d: theory.sizes[d] for d in dims})
    learns = found["value"] < at_zero.values.ravel()
    columns = {
        "r_best": np.where(learns, found["x"], np.nan),
        "error": np.where(learns, found["value"], np.nan),
        "at_end": learns & found["at_end"],
        "in_doubt": found["in_doubt"],
    }

    shape = (len(READINGS), *(theory.sizes[name] for name in dims))
    renamed = clashes(theory, ("reading", *_MEANINGS, "exponent", "pca_error"))
    theory, dims = theory.rename(renamed), [renamed.get(name, name) for name in dims]
    coords: dict[Any, Any] = {
        name: coordinate.variable
        for name, coordinate in theory.coords.items()
        if {*coordinate.dims} <= {*dims} and name not in ("r", "q_max", "branch")
    }
    readings = "; ".join(map(": ".join, READINGS.items()))
    coords["reading"] = ("reading", list(READINGS), {"long_name": readings})
    coords["q_max"] = ("reading", [np.inf, np.inf, bound], {"long_name": theory.q_max.long_name})
    data = {
        name: (("reading", *dims), columns[name].reshape(shape), {"long_name": meaning})
        for name, meaning in _MEANINGS.items()
    }
    result = xr.Dataset(data, coords, theory.attrs | {"method": "best_ratio"})
    # The paper's error has a zero, wherever the norm passes 1, and so no exponent.
    if result.sizes.get("alpha", 0) > 1:
        result["exponent"] = learning_exponent(result.error.where(result.reading != "paper"))
    # One that follows r has no single value.
    if "alpha" in result.coords and "eta" in result.coords:
        result["pca_error"] = pca_error(result)
    return result


def _least(theory: xr.Dataset, solver: Solver, bound: float) -> Table:
    """The least errors along r, with a row for each reading. One search serves both q_max."""
    most = _MAX_STARTS_IF_SLOW if solver.request.is_slow() else _MAX_STARTS
    theory = theory.isel(r=evenly_spaced(np.argsort(theory.r.values), most))
    # `theory` may hold only some of the solver's values.
    axes = {n: theory[n].values if n in theory.dims else x for n, x in solver.request.axes.items()}
    stored_bounds = axes.pop("q_max", ())
    followers = {n: formula for n, formula in solver.request.followers.items() if n != "q_max"}

    def at(q_max: Any) -> Solver:
        grid = {"q_max": np.array(q_max, dtype=float)} | axes
        return replace(solver, request=replace(solver.request, axes=grid, followers=followers))

    reader, starts = _RatioReader.of(theory, _paper_and_game), []
    for q_max in (np.inf, bound):
        if q_max in stored_bounds and "branch_eps_norm" in theory and "noise" in theory.branch:
            part = theory.sel(q_max=q_max) if "q_max" in theory.dims else theory
            starts.append(reader.stored(at(q_max), part))
        else:
            starts.append(reader.solve_grid(at(q_max)))
    found = least_along(at([np.inf, bound]), "r", reader, join(starts), _STEPS)
    # From (error, q_max) to the readings, among which the paper's error has no bound.
    return {name: column.reshape(4, -1)[[0, 2, 3]] for name, column in found.items()}


def _paper_and_game(result: Mapping[str, Array]) -> Array:
    paper = np.where(np.isinf(result["q_max"]), result["branch_eps_norm"][_NOISE], np.nan)
    return np.array([paper, result["eps"]])


class _RatioReader(Reader):
    """Its margin also vanishes where the paper's curve ends, as w shrinks to 0 on its branch."""

    def _margin(self, solver: Solver, rows: Table, result: Mapping[str, Array]) -> Array:
        margin = super()._margin(solver, rows, result)
        with np.errstate(divide="ignore", invalid="ignore"):
            noise = rows["lam_gen"] * result["branch_norm2"][_NOISE] / result["branch_q"][_NOISE]
        is_nearer = np.isinf(rows["q_max"]) & (noise > 0) & ~(np.abs(margin) < noise)
        return np.where(is_nearer, np.copysign(noise, margin), margin)
