"""The analyses that a sweep allows, as the workflow stores them."""

from collections.abc import Iterator, Mapping

import xarray as xr

from saddlesweep.analysis.agreement import compare
from saddlesweep.analysis.boundaries import locate_boundaries, sought_along
from saddlesweep.analysis.optima import locate_optimum
from saddlesweep.analysis.scaling.dataset import collapse
from saddlesweep.analysis.solver import Solver
from saddlesweep.compute.questions import Questions
from saddlesweep.datasets.observables import observables
from saddlesweep.model.model import Model
from saddlesweep.settings import named_files


def derive(
    model: Model,
    results: Mapping[str, xr.Dataset],
    solver: Solver | None,
    questions: Questions,
    whole: bool = True,
) -> Iterator[tuple[str, xr.Dataset]]:
    """Unless `results` are the `whole` sweep's, the model's own analyses are left out."""
    analyses = _analyses(model, results, solver, questions, whole)
    # `open_sweep` gives the methods' stores and the analyses side by side.
    return named_files(analyses, xr.Dataset, "analyses", taken=results)


def method_behind(name: str, model: Model, questions: Questions) -> str | None:
    """The one method whose store an analysis reads. None if it may read any."""
    methods = dict.fromkeys(["boundaries", *(each.name for each in questions.optima)], "theory")
    methods |= {scaling.name: scaling.method for scaling in questions.scalings}
    for method, declared in model.methods.items():
        stems = (method, *(f"{method}_{variable}" for variable in declared.variables))
        methods |= {f"{stem}_agreement": method for stem in stems}
    return methods.get(name)


def _analyses(
    model: Model,
    results: Mapping[str, xr.Dataset],
    solver: Solver | None,
    questions: Questions,
    whole: bool,
) -> Iterator[tuple[str, xr.Dataset]]:
    if solver and "phase" in results["theory"] and sought_along(results["theory"], solver):
        yield "boundaries", locate_boundaries(results["theory"], solver)
    for optimum in questions.optima:
        assert solver, "the config asks for an optimum only of a theory"
        yield optimum.name, locate_optimum(results["theory"], solver, optimum)
    for scaling in questions.scalings:
        yield scaling.name, collapse(results[scaling.method], scaling)
    if whole and model.analyses:
        yield from model.analyses(results, solver) or ()
    for method, simulation in results.items():
        yield from _agreements(model, method, simulation)


def _agreements(
    model: Model, method: str, simulation: xr.Dataset
) -> Iterator[tuple[str, xr.Dataset]]:
    for name in observables(simulation):
        is_wanted = model.compared is None or name in model.compared
        if is_wanted and f"{name}_mean" in simulation and f"theory_{name}" in simulation:
            store = method if name == simulation.attrs["headline"] else f"{method}_{name}"
            yield f"{store}_agreement", compare(simulation, name)
