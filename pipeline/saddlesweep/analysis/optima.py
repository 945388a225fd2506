"""The best value of a theory's variable along one parameter."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.lines import (
    Reader,
    Span,
    finer,
    further_dims,
    is_declared_slow,
    lines_along,
)
from saddlesweep.analysis.minimising import minimise
from saddlesweep.analysis.solver import Solver
from saddlesweep.compute.questions import OptimumQuestion
from saddlesweep.datasets.flags import with_whole_flags
from saddlesweep.datasets.grids import clashes, require
from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array, Table

# The scan has no gap above one part in this many of the axis, on a log or on a linear scale.
_STEPS, _STEPS_IF_SLOW = 128, 16
_SOLVES_TO_REFINE = 100  # a line, roughly
_FLAGS = {
    "at_end": "whether {best} is an end of the axis, beyond which a better value may lie",
    "tied": "whether other values of {along} do as well as {best}, which is the least of them",
    "in_doubt": "whether the theory failed somewhere on the axis, where a better value may lie",
}


def optimum(
    theory: xr.Dataset,
    of: str,
    along: str,
    *,
    maximum: bool = False,
    model: Any = None,
    **settings: Any,
) -> xr.Dataset:
    """The least (or greatest) value of a variable along one parameter, between the grid's points.

    The search covers the range of the parameter's axis. It locates every change of phase, and every
    edge of the points where the variable is NaN, and then searches each stretch between them. So it
    finds a window that is far narrower than the grid's step.

    Args:
        theory: A model's theory, from Python or from a store.
        of: The variable to optimise.
        along: The parameter to vary. It needs two values or more.
        maximum: Seek the greatest value instead of the least.
        model: The model, if it is one of your own.
        **settings: Those of the model's settings that a Dataset cannot hold, such as a function.

    Returns:
        A Dataset over the other axes. `<along>_best` is the best value of the parameter, and `of`
        the variable there; both are NaN where the variable is NaN all along. `at_end` says that
        the best is an end of the axis, `tied` that other values do as well, and `in_doubt` that
        the theory failed on a part of the axis.

    Example:
        >>> from saddlesweep import Model, analysis
        >>> model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"cost": p.x + 4 / (p.x + 1)})
        >>> best = analysis.optimum(model.theory(x=[0, 3, 9]), "cost", along="x", model=model)
        >>> round(best.x_best.item(), 6), round(best.cost.item(), 6), best.at_end.item()
        (1.0, 3.0, False)
    """
    question = OptimumQuestion.parse({"of": of, "along": along, "maximum": maximum})
    require(theory, "optimum", of, swept=(along,))
    return locate_optimum(theory, Solver.of(theory, model, **settings), question)


def locate_optimum(theory: xr.Dataset, solver: Solver, question: OptimumQuestion) -> xr.Dataset:
    """As `optimum`, with the solver of the theory's grid."""
    question.check(solver.request)
    theory = with_whole_flags(theory)
    of, along, maximum = question.of, question.along, question.maximum
    further, sign = further_dims(solver.request.method, of), -1.0 if maximum else 1.0
    # The Dataset may be cut from one in which another setting had further labels.
    for dim, labels in further.items():
        if not (known := np.isin(theory[dim], labels)).any():
            raise InputError(f"with these settings, {of} has no value at this {dim}", "of")
        theory = theory.isel({dim: known}) if known.ndim else theory
    picks = [
        [labels.index(label) for label in np.atleast_1d(theory[dim]).tolist()]
        for dim, labels in further.items()
    ]
    objective = partial(_signed, of, list(itertools.product(*picks)), sign)
    reader = Reader.of(theory, objective)
    found = least_along(solver, along, reader, reader.stored(solver, theory))

    best = f"{along}_best"
    if of in (best, *_FLAGS):
        raise InputError(f"the result needs the name {of!r} for itself: rename that variable", "of")
    # The variable without `along` has the result's dimensions and coordinates.
    frame = theory[[of]].drop_vars([n for n, c in theory[of].coords.items() if along in c.dims])
    renamed = clashes(frame, (best, *_FLAGS))
    dims = [dim for dim in (*further, *solver.request.dims) if dim in frame.dims and dim != along]
    shape = [frame.sizes[dim] for dim in dims]
    goal = "greatest" if maximum else "least"
    meaning = f"{theory[along].attrs['long_name']}, where {of} is {goal}"
    symbol = theory[along].attrs["symbol"]
    data = {
        best: (found["x"], {"long_name": meaning, "symbol": f"{{{symbol}}}^*"}),
        of: (sign * found["value"], theory[of].attrs),
    }
    for flag, text in _FLAGS.items():
        data[flag] = found[flag], {"long_name": text.format(best=best, along=along)}
    dims = [renamed.get(dim, dim) for dim in dims]
    return xr.Dataset(
        {name: (dims, values.reshape(shape), attrs) for name, (values, attrs) in data.items()},
        frame.rename(renamed).coords,
        theory.attrs | {"method": "optimum", "of": of, "along": along, "goal": goal},
    )


def least_along(
    solver: Solver, along: str, reader: Reader, stored: Table, steps: int = _STEPS
) -> Table:
    """Minimise each row of the reader's objective on each line of the solver's grid.

    `stored` is what the reader makes of that grid's points. Returns `x`, `value` and
    the flags of `optimum`, each with a row for each objective and the lines in C order.
    """
    request, reader = solver.request, replace(reader, avoids_unknown=False)
    lines, axis = lines_along(solver, along, stored), request.axes[along]
    scan = finer(
        axis, Span.of(solver, along), _STEPS_IF_SLOW if is_declared_slow(solver) else steps
    )
    search = partial(minimise, reader=reader, name=along, scan=scan)
    found = solver.in_chunks(search, lines, solves=scan.size - axis.size + _SOLVES_TO_REFINE)
    order = np.argsort(found.pop("place"))
    return {name: column[:, order] for name, column in found.items()}


def _signed(
    name: str, indices: list[tuple[int, ...]], sign: float, result: Mapping[str, Array]
) -> Array:
    column = result[name]
    return sign * np.array([column[index] for index in indices], dtype=float)
