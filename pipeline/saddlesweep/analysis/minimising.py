"""The global minimum on each line of a grid, of a function with jumps and gaps.

A line falls into stretches, on each of which the region is the same and the function is taken to be
continuous. Its least value is at an end of a stretch, or at a local minimum inside one.
"""

from collections.abc import Callable

import numpy as np

from saddlesweep.analysis.lines import Reader, Span, survey
from saddlesweep.analysis.narrowing import find_brackets, narrow
from saddlesweep.analysis.solver import Solver
from saddlesweep.numerics.arrays import Array, Table, take
from saddlesweep.numerics.brackets import split

# A stretch with fewer points of the scan than this is sampled at these shares of its length.
_THIN, _THIN_SHARES = 4, np.arange(1, 8) / 8
# The most local minima to refine on a line, best first. Rounding noise on a plateau makes many.
_CANDIDATES = 8
# Where to look for a lower value beside the end of a stretch, as shares of the gap there.
_INWARDS = np.array([1e-7, 1e-4, 1e-2, 0.3])
_ROUNDING = 1e-14
_WORST = 1e300  # for NaN: the minimiser takes no infinity

Evaluate = Callable[[Array, Array], Table]  # from lines and values of the parameter


def minimise(solver: Solver, lines: Table, reader: Reader, name: str, scan: Array) -> Table:
    """For each objective (a row) and line: the best `x`, the `value`, and the flags."""

    def evaluate(line: Array, x: Array) -> Table:
        return reader.solve(solver, solver.rows_at(lines["place"][line]) | {name: x})

    span, count = Span.of(solver, name), lines["place"].size
    lines = survey(solver, reader, name, lines, scan)
    edges = narrow(solver, find_brackets(solver, reader, name, lines, scan), reader)
    edges["line"] = np.searchsorted(lines["place"], edges["place"])
    samples = _samples(lines, scan, _beside_edges(edges, scan, span), evaluate)

    in_doubt = np.zeros(count, dtype=bool)
    in_doubt[samples["line"][reader.is_unknown(samples["region"])]] = True

    x, value, tied = _best_samples(samples, count)
    minima = _refine(_local_minima(samples, span), evaluate, span)
    # The worst first, so that the best is written last.
    for index in np.argsort(-minima["value"]).tolist():
        where, lower = (minima["objective"][index], minima["line"][index]), minima["value"][index]
        if lower < value[where] - _ROUNDING * abs(lower):
            x[where], value[where], tied[where] = minima["x"][index], lower, False
    return {
        "place": lines["place"],
        "x": x,
        "value": value,
        "at_end": np.isin(x, scan[[0, -1]]),
        "tied": tied,
        "in_doubt": np.broadcast_to(in_doubt, x.shape),
    }


def _beside_edges(edges: Table, scan: Array, span: Span) -> tuple[Array, Array]:
    """The lines and values of new samples: both sides of each edge, and inside thin stretches."""
    edges = take(edges, np.lexsort([edges["low"], edges["line"]]))
    line, low, high = edges["line"], edges["low"], edges["high"]
    follows = np.diff(line, prepend=-1) == 0
    is_last = np.diff(line, append=-1) != 0
    # The stretch before each edge, then the one after the last edge of each line.
    owner = np.append(line, line[is_last])
    start = np.append(np.where(follows, np.roll(high, 1), scan[0]), high[is_last])
    stop = np.append(low, np.full(is_last.sum(), scan[-1]))
    thin = np.searchsorted(scan, stop) - np.searchsorted(scan, start) < _THIN
    # A stretch of one point, as between two edges that coincide, has no inside.
    thin &= (stop > start) & np.isfinite(start) & np.isfinite(stop)
    inside = split(start[thin, None], stop[thin, None], _THIN_SHARES).clip(span.low, span.high)
    inside = np.rint(inside) if span.whole else inside
    line = np.concatenate([line, line, owner[thin].repeat(_THIN_SHARES.size)])
    x = np.concatenate([low, high, inside.ravel()])
    line, x = np.unique([line, x], axis=1)
    is_new = ~np.isin(x, scan)
    return line[is_new].astype(int), x[is_new]


def _samples(lines: Table, scan: Array, extra: tuple[Array, Array], evaluate: Evaluate) -> Table:
    """The scan with the `extra` points among its own, line after line and rising on each."""
    count = lines["place"].size
    samples = {
        "line": np.arange(count).repeat(scan.size),
        "x": np.tile(scan.astype(float), count),
        "region": lines["region"].ravel(),
        "values": np.moveaxis(lines["values"], 1, 0).reshape(-1, count * scan.size),
    }
    line, x = extra
    if not line.size:
        return samples
    new, before = evaluate(line, x) | {"line": line, "x": x}, np.searchsorted(scan, x)
    places = line * scan.size + before
    return {key: np.insert(column, places, new[key], axis=-1) for key, column in samples.items()}


def _best_samples(samples: Table, count: int) -> tuple[Array, Array, Array]:
    """On each line: the first x with the least value, that value, and whether a distant x ties."""
    starts = np.searchsorted(samples["line"], np.arange(count))
    least = np.fmin.reduceat(samples["values"], starts, axis=1)
    bound = least + _ROUNDING * np.abs(np.where(np.isinf(least), 0, least))
    objective, at = np.nonzero(samples["values"] <= bound[:, samples["line"]])
    first, last = np.full((2, *least.shape), np.nan)
    np.fmin.at(first, (objective, samples["line"][at]), samples["x"][at])
    np.fmax.at(last, (objective, samples["line"][at]), samples["x"][at])
    # The two sides of one edge are one point.
    return first, least, (last > first) & ~np.isclose(first, last, rtol=1e-7, atol=0)


def _local_minima(samples: Table, span: Span) -> Table:
    """Samples below a neighbour in their stretch and above none, with their neighbours' x.

    At an end of its stretch, a sample is its own neighbour on that side.
    """
    line, x, values = samples["line"], samples["x"], samples["values"]
    allowed = (x >= span.low) & (x <= span.high)
    joined = (np.diff(line) == 0) & (np.diff(samples["region"]) == 0) & allowed[1:] & allowed[:-1]
    falls, rises = np.zeros((2, len(values), x.size + 1), dtype=bool)
    falls[:, 1:-1] = joined & (values[:, 1:] < values[:, :-1])
    rises[:, 1:-1] = joined & (values[:, 1:] > values[:, :-1])
    objective, at = np.nonzero((falls[:, :-1] | rises[:, 1:]) & ~rises[:, :-1] & ~falls[:, 1:])
    linked = np.concatenate([[False], joined, [False]])
    minima = {
        "objective": objective,
        "line": line[at],
        "low": x[at - linked[at]],
        "x": x[at],
        "high": x[at + linked[at + 1]],
        "value": values[objective, at],
    }
    minima = take(minima, np.isfinite(minima["value"]))
    minima = take(minima, np.lexsort([minima[key] for key in ("value", "line", "objective")]))
    group = minima["objective"] * (line[-1] + 1) + minima["line"]
    return take(minima, np.arange(group.size) - np.searchsorted(group, group) < _CANDIDATES)


def _refine(minima: Table, evaluate: Evaluate, span: Span) -> Table:
    """Move each of the `minima` to the least value between its neighbours."""
    from scipy.optimize.elementwise import find_minimum

    def value_at(x: Array, line: Array, objective: Array) -> Array:
        x, line, objective = np.broadcast_arrays(np.rint(x) if span.whole else x, line, objective)
        # Several objectives may ask for one point.
        points, each = np.unique(line.ravel() + 1j * x.ravel(), return_inverse=True)
        values = evaluate(points.real.astype(int), points.imag)["values"][objective.ravel(), each]
        return np.fmin(values, _WORST).clip(min=-_WORST).reshape(x.shape)

    low, x, high, value = (minima[key].copy() for key in ("low", "x", "high", "value"))
    line, objective = minima["line"], minima["objective"]
    # At the end of a stretch, only a lower value further in makes a bracket.
    ends = np.flatnonzero((x == low) | (x == high))
    if ends.size:
        other = np.where(x == low, high, low)[ends]
        tried = x[ends, None] + (other - x[ends])[:, None] * _INWARDS
        values = value_at(tried, line[ends, None], objective[ends, None])
        lower = values.min(axis=1) < value[ends] - _ROUNDING * np.abs(value[ends])
        x[ends[lower]] = tried[lower, values[lower].argmin(axis=1)]
        value[ends[lower]] = values[lower].min(axis=1)
    inner = np.flatnonzero((low < x) & (x < high))
    if inner.size:
        found = find_minimum(
            value_at,
            (low[inner], x[inner], high[inner]),
            args=(line[inner], objective[inner]),
            tolerances={"xrtol": 1e-8, "frtol": 1e-15},
        )
        lower = found.f_x < value[inner]
        x[inner[lower]], value[inner[lower]] = found.x[lower], found.f_x[lower]
    return minima | {"x": np.rint(x) if span.whole else x, "value": value}
