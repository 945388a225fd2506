"""Trial calls of a function that leaves its variables or its cost open.

They find its faults before any cluster starts, and take about a second, or else one call.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from saddlesweep.compute.calling import Caller, Failure, check_signature
from saddlesweep.compute.measurement import Measurement
from saddlesweep.compute.request import Request
from saddlesweep.compute.returned import as_array, as_mapping, fault
from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.model.method import SOLVED
from saddlesweep.numerics.arrays import Array, Table, take

_QUICK_SECONDS = 0.05
_TRIES, _MAX_TRIES, _SEARCH_SECONDS = 8, 1000, 1
_BATCHES = (3, 32, 512, 8192)
_GROWTH = 4  # of d, from one timing to the next: a square stays a square
_GOLDEN = (5**0.5 - 1) / 2


def needs_trying(request: Request) -> bool:
    method = request.method
    unlabelled = {dim for variable in method.variables.values() for dim in variable.along}
    unlabelled -= {*request.model.dimensions, *method.dimensions}
    return not method.variables or method.cost is None or bool(unlabelled)


def try_out(request: Request, thorough: bool) -> Measurement:
    """Without `thorough`, only the calls that find the variables, and one quick check."""
    check_signature(request.method, request.chosen)
    with request.surroundings.entered():
        result, rows, seconds = _first_result(request)
        count = len(next(iter(rows.values()))) if request.method.vectorised else None
        shapes = {name: _shape(request, name, value, count) for name, value in result.items()}
        timing = [float(rows.get("d", [1])[0]), seconds / (count or 1)]
        first = Measurement(shapes, [timing], _is_solved(result))
    complete = request.measured(first)
    caller = Caller(complete.method, complete.chosen)
    if count is None:
        caller.store_one(complete.method.blank(1), 0, result)
    else:
        columns = caller.as_columns(result, count)
        if not thorough and count > 1 and seconds < _QUICK_SECONDS:
            _check_independence(complete, rows, columns)
    if not thorough:
        return first
    timer = _time_sizes if request.method.size else _time_batches
    return replace(first, timings=timer(complete, rows, seconds) or first.timings)


def _first_result(request: Request) -> tuple[Mapping[str, Any], Table, float]:
    """From the first of a few points at which the function has a full result."""
    method, caller = request.method, Caller(request.method, request.chosen)
    size = _BATCHES[0] if method.vectorised and not method.size else 1
    # A further dimension of this length could not be told from the points.
    lengths = {
        len(labels) for labels in (request.model.dimensions | dict(method.dimensions)).values()
    }
    while size > 1 and size in lengths:
        size += 1
    unsolved, errors = None, []
    for rows in _samples(request, size):
        began = time.perf_counter()
        try:
            result = caller.call_on_all(rows) if method.vectorised else next(caller.calls(rows))()
        except SaddlesweepError:
            raise
        except (Exception, SystemExit) as error:
            errors.append(error)
            continue
        found = as_mapping(method, result), rows, max(time.perf_counter() - began, 1e-9)
        if not result:
            raise fault(method, "returned no results")
        if _is_solved(result):
            return found
        unsolved = unsolved or found
    if unsolved:
        return unsolved
    cause = Failure.of(np.empty(0), errors[0]).cause
    if method.vectorised and isinstance(errors[0], ValueError | TypeError):
        cause += " `p` holds arrays. For one point at a time, write `Theory(f, vectorised=False)`."
    raise InputError(f"`{method.name}` raised at each point that was tried: {cause}") from errors[0]


def _is_solved(result: Mapping[str, Any]) -> bool:
    return bool(np.all(result.get("status", SOLVED) == SOLVED))


def _samples(request: Request, size: int) -> Iterator[Table]:
    """Batches from all over the grid, then single points. A simulation takes its least d."""
    deadline = time.perf_counter() + _SEARCH_SECONDS
    places = _places(request, _TRIES * size)
    yield from (_rows(request, part) for part in np.split(places, _TRIES))
    if size > 1:
        yield from (_rows(request, np.full(size, place)) for place in places[:_TRIES])
    # A method may give up over most of its grid, and tell its results only elsewhere.
    for place in _places(request, min(request.size, _MAX_TRIES))[_TRIES:]:
        if time.perf_counter() > deadline:
            return
        yield _rows(request, np.full(size, place))


def _places(request: Request, count: int) -> Array:
    """The first point, the last, and others that avoid the grid's periods."""
    size = _least_d(request).size
    places = (np.arange(count) * _GOLDEN % 1 * size).astype(int)
    places[1:2] = size - 1
    return places


def _least_d(request: Request) -> Request:
    return request.within(tuple(slice(1 if dim == "d" else None) for dim in request.dims))


def _rows(request: Request, places: Array) -> Table:
    return request.with_followers(_least_d(request).rows_at(places))


def _shape(request: Request, name: str, value: Any, count: int | None) -> list[int]:
    shape = list(as_array(request.method, name, value).shape)
    variable = request.method.variables.get(name) or request.model.variables.get(name)
    place = variable.dims.index(...) if variable and ... in variable.dims else 0
    if shape[place : place + 1] == [count]:
        shape[place] = -1
    return shape


def _time_batches(request: Request, rows: Table, seconds: float) -> list[list[float]]:
    """Ever more points, for as long as that is quick. They show up undeclared phases too."""
    timings: list[list[float]] = []
    for count in _BATCHES:
        if seconds > (_QUICK_SECONDS if timings else 40 * _QUICK_SECONDS):
            break
        rows = _rows(request, _places(request, count))
        columns, seconds, failed = _timed(request, rows)
        if failed:
            break
        timings = [[1, seconds / count]]
        if count == _BATCHES[1] and request.method.vectorised:
            _check_independence(request, rows, columns)
    return timings


def _time_sizes(request: Request, rows: Table, seconds: float) -> list[list[float]]:
    """Ever larger d, for as long as that is quick. The first call may have been compiling."""
    timings: list[list[float]] = []
    d, largest = int(rows["d"][0]), int(request.axes["d"].max())
    while seconds < (_QUICK_SECONDS if timings else 10 * _QUICK_SECONDS):
        _, seconds, failed = _timed(request, rows | {"d": np.full_like(rows["d"], d)})
        if failed:
            break
        timings.append([d, seconds])
        if d == largest:
            break
        d = min(_GROWTH * d, largest)
    return timings


def _timed(request: Request, rows: Table) -> tuple[Table, float, bool]:
    """A point that raises is left for the run to name."""
    began = time.perf_counter()
    columns = _unless_raising(lambda: request.run(rows))
    return columns, max(time.perf_counter() - began, 1e-9), not columns


def _unless_raising(call: Callable[[], Table]) -> Table:
    try:
        return call()
    except SaddlesweepError:
        raise
    except (Exception, SystemExit):
        return {}


def _check_independence(request: Request, rows: Table, together: Table) -> None:
    """Tiles cut the grid anywhere. A solver's tolerance may differ between batches, but no more."""
    for index in (1, 2):
        alone = _unless_raising(lambda i=index: request.run(take(rows, slice(i, i + 1))))  # type: ignore[misc]
        for name, column in alone.items():
            if column.dtype.kind != "f":
                continue
            finite = together[name][np.isfinite(together[name])]
            slack = 1e-3 * np.abs(finite).max(initial=0) + 1e-6
            if not np.allclose(column[..., 0], together[name][..., index], 0, slack, True):
                raise fault(
                    request.method,
                    f"gives another {name!r} for a point alone than among other points. A point's "
                    "results must depend neither on the others nor on chance.",
                )
