"""The analyses that a sweep allows, as the workflow stores them."""

from collections.abc import Iterator, Mapping

import xarray as xr

from saddlesweep.analysis.agreement import compare
from saddlesweep.analysis.boundaries import locate_boundaries, sought_along
from saddlesweep.analysis.solver import Solver


def derive(
    results: Mapping[str, xr.Dataset], solver: Solver | None
) -> Iterator[tuple[str, xr.Dataset]]:
    if solver:
        theory, model = results["theory"], solver.request.model
        if "phase" in theory and sought_along(theory, solver):
            yield "boundaries", locate_boundaries(theory, solver)
        if model.analyses:
            yield from model.analyses(results, solver)
    for method, simulation in results.items():
        if "eps_mean" in simulation and "theory_eps" in simulation:
            yield f"{method}_agreement", compare(simulation)
