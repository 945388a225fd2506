"""The linear GAN's best ratio of fake to real data, and how fast its error falls."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.solver import Solver
from saddlesweep.datasets.grids import clashes, require
from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan.phases import BRANCHES
from saddlesweep.numerics.arrays import Array, Table, slices

READINGS = {
    "paper": "the paper's curve: eps_norm on the noise branch",
    "game": "eps of the game as defined, with no bound on the discriminator",
    "bounded": "eps of the game with a finite q_max",
}
# Where a point of the theory is slow, the search starts from fewer values of r.
_SCAN, _SLOW_SCAN = 256, 32
_WINDOW_HALVINGS = 16
_SCANNED_ROWS = 64  # at a time
_NO_SOLUTION = 1e30  # as an error: the minimiser takes no infinity


def best_ratio(theory: xr.Dataset, q_max: float | None = None, loss: Any = None) -> xr.Dataset:
    """The r with the least error at each point of the other axes, for each of three `reading`s.

    The search scans the range of the Dataset's r axis, and refines r to about 1e-7.
    `q_max` is that of the `bounded` reading: by default the Dataset's largest finite one, or 1.
    `loss` is needed only for a loss of your own.
    """
    require(theory, "best_ratio", "eps", "alpha", "eta", "q_max", swept=("r",))
    if q_max is not None and not 0 < q_max < np.inf:
        raise InputError(f"must be positive and finite; found {q_max}", "q_max")
    return search_ratio(theory, Solver.of(theory, loss), q_max)


def search_ratio(theory: xr.Dataset, solver: Solver, q_max: float | None = None) -> xr.Dataset:
    finite = theory.q_max.values[np.isfinite(theory.q_max.values)]
    bounds = np.array([np.inf, np.inf, q_max or (finite.max() if finite.size else 1)])
    dims = [name for name in solver.request.dims if name not in ("r", "q_max")]
    shape = tuple(theory.sizes[name] for name in dims)
    # `theory` may hold only some of the solver's values. The search sets r and q_max.
    axes = {name: theory[name].values for name in solver.request.axes}
    axes |= {"r": np.ones(1), "q_max": np.ones(1)}
    solver = replace(solver, request=replace(solver.request, axes=axes))
    ends = theory.r.values.min(), theory.r.values.max()
    count = _SLOW_SCAN if solver.request.is_slow() else _SCAN
    scan = np.union1d(np.linspace(*ends, count // 2), np.geomspace(*ends, count // 2))
    search = partial(_minimise, scan=scan, bounds=bounds)
    found = solver.in_chunks(
        search, {"place": np.arange(solver.request.size)}, solves=2 * count + 100
    )
    order = np.argsort(found["place"])

    renamed = clashes(theory, ("reading", "r_best", "error", "at_end", "exponent", "pca_error"))
    theory, dims = theory.rename(renamed), [renamed.get(name, name) for name in dims]
    kept = {
        n: c
        for n, c in theory.coords.items()
        if {*c.dims} <= {*dims} and n not in ("r", "q_max", "branch")
    }
    result = xr.Dataset(coords=kept, attrs=theory.attrs | {"method": "best_ratio"}).assign_coords(
        reading=(
            "reading",
            list(READINGS),
            {"long_name": "; ".join(map(": ".join, READINGS.items()))},
        ),
        q_max=("reading", bounds, {"long_name": theory.q_max.long_name}),
    )
    meanings = {
        "r_best": "ratio with the least error; NaN where none in the range of r beats w = 0",
        "error": "error at r_best",
        "at_end": "whether r_best is an end of the r axis, beyond which a better r may lie",
    }
    for name, meaning in meanings.items():
        values = found[name][:, order].reshape(len(READINGS), *shape)
        result[name] = (("reading", *dims), values, {"long_name": meaning})
    # The paper's error has a zero, wherever the norm passes 1, and so no exponent.
    if result.sizes.get("alpha", 0) > 1:
        result["exponent"] = learning_exponent(result.error.where(result.reading != "paper"))
    result["pca_error"] = pca_error(result)
    return result


def learning_exponent(error: xr.DataArray) -> xr.DataArray:
    """The local exponent −d log(error)/d log α of a learning curve, such as `theory.eps`."""
    if not isinstance(error, xr.DataArray) or error.sizes.get("alpha", 0) < 2:
        raise InputError("learning_exponent needs a DataArray with several values of alpha")
    logarithms = xr.ufuncs.log(error.where(error > 0)).assign_coords(log_alpha=np.log(error.alpha))
    exponent = -logarithms.differentiate("log_alpha").drop_vars("log_alpha")
    exponent.attrs = {"long_name": "local exponent, −d log(error)/d log α"}
    return exponent.rename("exponent")


def pca_error(dataset: xr.Dataset) -> xr.DataArray:
    """eps of the real data's top principal component, scaled to the teacher's norm, at d = ∞."""
    require(dataset, "pca_error", "alpha", "eta")
    alpha, eta = dataset.alpha, dataset.eta
    error = 2 - 2 * np.sqrt(((alpha - eta**2) / (alpha + eta)).clip(min=0))
    error.attrs = {"long_name": "eps of plain PCA on the real data"}
    return error.rename("pca_error")


def _minimise(solver: Solver, chunk: Table, scan: Array, bounds: Array) -> Table:
    """Columns run over (reading, row). No slopes: the least is often at a phase's edge."""
    from scipy.optimize.elementwise import find_minimum

    def errors_at(r: Array, row: Array, q_max: Array | float) -> Array:
        """The paper's error and the game's, along a new first axis."""
        shape = np.broadcast_shapes(r.shape, row.shape)
        point = solver.rows_at(chunk["place"][row]) | {"r": r, "q_max": q_max}
        result = solver.solve(
            {name: np.broadcast_to(x, shape).ravel() for name, x in point.items()}
        )
        errors = np.array([result["branch_eps_norm"][BRANCHES.index("noise")], result["eps"]])
        return np.nan_to_num(errors, nan=_NO_SOLUTION).reshape(2, *shape)

    def error_at(r: Array, row: Array, reading: Array) -> Array:
        papers, games = errors_at(r, row, bounds[reading])
        return np.where(reading == 0, papers, games)

    each, scanned = np.arange(chunk["place"].size), []
    for part in slices(each.size, _SCANNED_ROWS):
        free, bounded = (errors_at(scan, each[part, None], bound) for bound in bounds[1:])
        scanned.append([*free, bounded[1]])
    errors = np.concatenate(scanned, axis=1)
    best, error = errors.argmin(axis=-1), errors.min(axis=-1)
    low, r, high = (scan[np.clip(best + offset, 0, scan.size - 1)] for offset in (-1, 0, 1))
    # At an end of the scan, a step inwards makes a bracket if the error falls that way.
    inside = np.clip(r, low + 1e-6 * (high - low), high - 1e-6 * (high - low))
    reading, row = np.indices(r.shape)
    idle = (error >= 1) & (reading > 0)
    for where, bracket in _hidden_windows(error_at, scan, errors < _NO_SOLUTION, idle):
        low[where], inside[where], high[where] = bracket
    found = find_minimum(
        error_at, (low, inside, high), args=(row, reading), tolerances={"xrtol": 1e-9}
    )
    better = found.f_x < error
    r, error = np.where(better, found.x, r), np.where(better, found.f_x, error)
    learns = error < 1
    return {
        "place": chunk["place"],
        "r_best": np.where(learns, r, np.nan),
        "error": np.where(learns, error, np.nan),
        "at_end": learns & np.isin(r, scan[[0, -1]]),
    }


def _hidden_windows(
    error_at: Callable[[Array, Array, Array], Array], scan: Array, solved: Array, wanted: Array
) -> Iterator[tuple[tuple[Array, Array], Array]]:
    """The game may learn only between no solution and w = 0, within one step of the scan.

    Yields the (reading, row) where it does, and brackets around an r with an error below 1.
    """
    reading, row, step = np.nonzero(np.diff(solved) & wanted[..., None])
    first = solved[reading, row, step]
    without, idle = scan[step + first], scan[step + ~first]
    for _ in range(_WINDOW_HALVINGS):
        if not row.size:
            return
        middle = (without + idle) / 2
        error = error_at(middle, row, reading)
        hit = error < 1
        yield (reading[hit], row[hit]), np.sort([without, middle, idle], axis=0)[:, hit]
        without, idle = np.where(error < _NO_SOLUTION, [without, middle], [middle, idle])[:, ~hit]
        reading, row = reading[~hit], row[~hit]
