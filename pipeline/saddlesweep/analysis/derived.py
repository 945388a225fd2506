"""The analyses that a sweep allows, as the workflow stores them."""

from collections.abc import Iterator, Mapping

import xarray as xr

from saddlesweep.analysis.agreement import compare
from saddlesweep.analysis.boundaries import locate_boundaries, sought_along
from saddlesweep.analysis.ratio import search_ratio
from saddlesweep.analysis.solver import Solver
from saddlesweep.datasets.planes import evenly_spaced

_MIN_RATIOS = 10
# Where a point of the theory is slow, the best ratio is sought at fewer values of α.
_FEW_ALPHAS = 16


def derive(
    results: Mapping[str, xr.Dataset], solver: Solver | None
) -> Iterator[tuple[str, xr.Dataset]]:
    theory = results.get("theory", xr.Dataset())
    if theory.attrs.get("model") != "linear_gan":
        solver = None
    if solver and sought_along(theory):
        yield "boundaries", locate_boundaries(theory, solver)
    if solver and theory.sizes.get("r", 0) >= _MIN_RATIOS:
        if solver.request.is_slow() and "alpha" in theory.dims:
            theory = theory.isel(alpha=evenly_spaced(range(theory.sizes["alpha"]), _FEW_ALPHAS))
        yield "best_ratio", search_ratio(theory, solver)
    for method, simulation in results.items():
        if "eps_mean" in simulation and "theory_eps" in simulation:
            yield f"{method}_agreement", compare(simulation)
