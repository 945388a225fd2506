"""The linear GAN's best ratio of fake to real data, and how fast its error falls."""

from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.solver import Solver
from saddlesweep.errors import InputError
from saddlesweep.grids import require
from saddlesweep.models.linear_gan.phases import BRANCHES
from saddlesweep.numerics.arrays import Array, Table

READINGS = {
    "paper": "the paper's curve: eps_norm on the noise branch",
    "game": "eps of the game as defined, with no bound on the discriminator",
    "bounded": "eps of the game with a finite q_max",
}
# Where a point of the theory is slow, the search starts from fewer values of r.
_SCAN, _SLOW_SCAN, _HALVINGS = 256, 32, 28


def best_ratio(theory: xr.Dataset, q_max: float | None = None, loss: Any = None) -> xr.Dataset:
    """The r with the least error at each point of the other axes, for each of three `reading`s.

    The search scans the range of the Dataset's r axis, and refines r to about 1e-8.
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
    shape = (len(READINGS), *(theory.sizes[name] for name in dims))
    reading, *indices = np.indices(shape).reshape(len(shape), -1)
    # The swept values come from `theory`, which may hold only some of the solver's.
    rows = solver.rows_at({"reading": reading})
    rows |= {name: theory[name].values[index] for name, index in zip(dims, indices, strict=True)}
    rows |= {"q_max": bounds[reading], "is_paper": reading == 0}
    ends, count = (
        (theory.r.values.min(), theory.r.values.max()),
        _SLOW_SCAN if solver.request.is_slow() else _SCAN,
    )
    scan = np.union1d(np.linspace(*ends, count // 2), np.geomspace(*ends, count // 2))
    found = solver.in_chunks(lambda s, c: _minimise(s, c, scan), rows, scan.size + 2 * _HALVINGS)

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
        result[name] = (("reading", *dims), found[name].reshape(shape), {"long_name": meaning})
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


def _minimise(solver: Solver, rows: Table, scan: Array) -> Table:
    """Halve a bracket around the least error. No slopes: the least is often at a phase's edge."""
    count, each = rows["r"].size, np.arange(rows["r"].size)

    def error_at(r: Array | float) -> Array:
        point = {name: rows[name] for name in solver.request.axes} | {"r": np.full(count, r)}
        result = solver.solve(point)
        papers = result["branch_eps_norm"][BRANCHES.index("noise")]
        return np.nan_to_num(np.where(rows["is_paper"], papers, result["eps"]), nan=np.inf)

    errors = np.array([error_at(r) for r in scan])
    best = errors.argmin(axis=0)
    low, r, high = (scan[np.clip(best + offset, 0, scan.size - 1)] for offset in (-1, 0, 1))
    error = errors[best, each]
    for _ in range(_HALVINGS):
        points = np.array([low, (low + r) / 2, r, (r + high) / 2, high])
        errors = np.array([error, error_at(points[1]), error_at(points[3])])
        best = errors.argmin(axis=0)
        centre, error = np.array([2, 1, 3])[best], errors[best, each]
        low, r, high = (points[centre + offset, each] for offset in (-1, 0, 1))
    learns = error < 1
    return {
        "r_best": np.where(learns, r, np.nan),
        "error": np.where(learns, error, np.nan),
        "at_end": learns & np.isin(r, scan[[0, -1]]),
    }
