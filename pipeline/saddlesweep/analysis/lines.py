"""The lines of a theory's grid along one parameter: what is stored on them, and points between."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import xarray as xr

from saddlesweep.analysis.solver import Solver
from saddlesweep.compute.calling import Failure
from saddlesweep.datasets.flags import phases_in_doubt, unknown_phases
from saddlesweep.errors import InputError
from saddlesweep.model.method import Method
from saddlesweep.numerics.arrays import Array, Table, join, slices, take

# From a theory's parameters and columns to the quantities to minimise, one in each row.
Objective = Callable[[Mapping[str, Array]], Array]

_BLOCK = 2**14  # points solved at a time, which bounds the memory
# A larger grid leaves little between its points, and its margin would fill the memory.
_MAX_MARGINS = 2**22
# How far towards ∞ and towards 0 to look, in units of the axis, if the model sets no limit.
_FAR, _NEAR = 1e15, 1e-6
_NOT_COMPUTED, _ONLY_PHASE = 0, 1  # the second for a model without phases


class Span(NamedTuple):
    """Where a parameter may be probed. An axis may hold exceptions outside it, such as ∞."""

    low: float
    high: float
    whole: bool

    @classmethod
    def of(cls, solver: Solver, name: str) -> "Span":
        parameter = next(p for p in solver.request.model.parameters if p.name == name)
        values = solver.request.axes[name]
        far = _FAR * np.abs(values[np.isfinite(values)]).max(initial=1)
        return cls(max(parameter.low, -far), min(parameter.high, far), parameter.whole)


@dataclass(frozen=True)
class Reader:
    """Reduces a theory's columns to what a search needs.

    `region` is the phase's code, made distinct wherever another set of the objective's `values` is
    NaN. `margin` is the model's: it vanishes at most boundaries.
    """

    unknown: tuple[int, ...]  # the codes that stand for no phase
    objective: Objective | None = None
    resolution: ClassVar[float] = 0  # relative: a boundary is not narrowed beyond it
    # A boundary beside a point of unknown phase is none, but an optimum may well lie there.
    avoids_unknown: bool = True

    @classmethod
    def of(cls, theory: xr.Dataset, objective: Objective | None = None) -> "Reader":
        codes_of = unknown_phases if objective is None else phases_in_doubt
        unknown = codes_of(theory.phase) if "phase" in theory else [_NOT_COMPUTED]
        return cls(tuple(unknown), objective)

    def is_unknown(self, region: Array) -> Array:
        return np.isin(region, self.unknown)

    def is_avoided(self, region: Array) -> Array:
        return self.is_unknown(region) & self.avoids_unknown

    def solve(self, solver: Solver, rows: Table) -> Table:
        parts = []
        for block in slices(len(next(iter(rows.values()))), _BLOCK):
            part, result = _solve(solver, take(rows, block))
            margin = self._margin(solver, part, result)
            parts.append(self._reduce(part | result) | {"margin": margin})
        return parts[0] if len(parts) == 1 else join(parts)

    def solve_grid(self, solver: Solver) -> Table:
        """At the grid's own points, in C order, where they are not stored."""

        def solve(solver: Solver, chunk: Table) -> Table:
            return chunk | self.solve(solver, solver.rows_at(chunk["place"]))

        solved = solver.in_chunks(solve, {"place": np.arange(solver.request.size)}, solves=1)
        order = np.argsort(solved.pop("place"))
        return {key: column[..., order] for key, column in solved.items()}

    def stored(self, solver: Solver, theory: xr.Dataset) -> Table:
        """The same from a Dataset, without solving them again."""
        request, columns = solver.request, _StoredColumns(solver, theory)
        margin = np.broadcast_to(np.nan, request.size)
        is_whole = all(name in theory for name in request.method.variables)
        if is_whole and request.model.margin and request.size <= _MAX_MARGINS:
            margin = self._margin(solver, request.rows(), columns)
        return self._reduce(columns) | {"margin": margin}

    def _margin(self, solver: Solver, rows: Table, result: Mapping[str, Array]) -> Array:
        return _margin(solver, rows, result)

    def _reduce(self, result: Mapping[str, Array]) -> Table:
        if self.objective is None:
            return {"region": result["phase"]}
        values = self.objective(result)
        phase = result["phase"] if "phase" in result else np.full(values.shape[1], _ONLY_PHASE)
        unknown = self.is_unknown(phase)
        # One bit for each of the values, above those of the phase.
        bits = 2 ** (16 + np.arange(len(values)) % 40)
        region = np.where(unknown, phase, phase + bits @ np.isnan(values))
        return {"region": region, "values": np.where(unknown, np.nan, values)}


def is_declared_slow(solver: Solver) -> bool:
    """Whether to scan coarsely. A measured cost varies from run to run, and answers must not."""
    members = solver.request.members
    return any(m.model.methods["theory"].cost is not None and m.is_slow() for m in members)


def lines_along(solver: Solver, name: str, stored: Table) -> Table:
    """A row for each line: its first `place` on the grid, and the `stored` columns along it."""
    shape, axis = solver.request.shape, solver.request.dims.index(name)
    before, length = int(np.prod(shape[:axis])), shape[axis]
    stride = int(np.prod(shape[axis + 1 :]))
    lines = {"place": (np.arange(before)[:, None] * length * stride + np.arange(stride)).ravel()}
    for key, column in stored.items():
        blocks = column.reshape(*column.shape[:-1], before, length, stride)
        by_line = np.moveaxis(blocks, (-3, -1), (0, 1))
        lines[key] = by_line.reshape(before * stride, *by_line.shape[2:])
    return lines


def finer(values: Array, span: Span, steps: int) -> Array:
    """`values`, rising, with no gap above 1/`steps` of their range, on a log or a linear scale."""
    values = np.unique(values)
    if steps < 1:
        return values
    inner = values.clip(span.low, span.high)
    if span.low == 0 == inner[0]:
        inner = np.append(inner, _NEAR * inner[1])
    inner = np.unique(inner)

    same_sign = np.sign(inner[:-1]) * np.sign(inner[1:]) > 0
    low, high = inner[:-1][same_sign], inner[1:][same_sign]
    widths = np.log(high / low)
    gap, share = _divide(np.abs(widths), np.abs(widths).sum() / steps)
    inner = np.union1d(inner, low[gap] * np.exp(share * widths[gap]))

    # On the way to an infinite end, only the log scale means anything.
    finite = values[np.isfinite(values)]
    if finite.size > 1:
        even = inner[(inner >= finite[0]) & (inner <= finite[-1])]
        widths = np.diff(even)
        gap, share = _divide(widths, np.ptp(finite) / steps)
        inner = np.union1d(inner, even[gap] + share * widths[gap])
    return np.union1d(values, np.rint(inner) if span.whole else inner)


def survey(solver: Solver, reader: Reader, name: str, lines: Table, scan: Array) -> Table:
    """`lines` at the values `scan` of the parameter. Only what is not stored in them is solved."""
    axis = solver.request.axes[name]
    if np.array_equal(axis, scan):
        return lines
    count, new = lines["place"].size, np.setdiff1d(scan, axis)
    order, surveyed = np.argsort(np.append(axis, new)), dict(lines)
    if new.size:
        rows = solver.rows_at(lines["place"].repeat(new.size)) | {name: np.tile(new, count)}
        for key, column in reader.solve(solver, rows).items():
            by_line = np.moveaxis(column.reshape(*column.shape[:-1], count, new.size), -2, 0)
            surveyed[key] = np.concatenate([lines[key], by_line], axis=-1)
    return {key: x if key == "place" else x.take(order, axis=-1) for key, x in surveyed.items()}


def _divide(widths: Array, step: float) -> tuple[Array, Array]:
    """Cut gaps into equal parts of at most `step`: the gap of each cut, and its share of it."""
    parts = np.ceil(widths / step - 1e-6).astype(int).clip(min=1)
    gap = np.arange(parts.size).repeat(parts - 1)
    first = np.cumsum(parts - 1) - (parts - 1)
    return gap, (np.arange(gap.size) - first[gap] + 1) / parts[gap]


def _solve(solver: Solver, rows: Table) -> tuple[Table, Table]:
    """The rows with their followers, and the results, with a `phase` even if the model has none.

    It is `not_computed` where the theory raises, and where a follower leaves its allowed range.
    """
    request, failures = solver.request, list[Failure]()
    parameters = request.model.parameters
    whole = [p.name for p in parameters if p.whole and p.name in rows]
    rows = rows | {name: rows[name].astype(np.int64) for name in whole}
    result, rows = solver.solve(rows, failures), request.with_followers(rows)
    phase = result.get("phase", np.full(len(rows[parameters[0].name]), _ONLY_PHASE)).copy()
    for failure in failures:
        phase[failure.rows] = _NOT_COMPUTED
    for p in parameters:
        if p.name in request.followers:
            x = rows[p.name]
            phase[~((p.low <= x) & (x <= p.high) | np.isin(x, p.also))] = _NOT_COMPUTED
    return rows, result | {"phase": phase}


def _margin(solver: Solver, rows: Table, result: Mapping[str, Array]) -> Array:
    hook, count = solver.request.model.margin, len(next(iter(rows.values())))
    if hook is None:
        return np.full(count, np.nan)
    with solver.request.members[0].surroundings.entered():
        margin = np.asarray(hook(rows, result), dtype=float)
    if margin.shape != (count,):
        cause = f"expected one number for each of {count} points; found the shape {margin.shape}"
        raise InputError(cause, "margin")
    return margin


class _StoredColumns(Mapping[str, Array]):
    """A Dataset as the theory's kernel returned it. A variable is read when it is asked for."""

    def __init__(self, solver: Solver, theory: xr.Dataset) -> None:
        self._request, self._theory = solver.request, theory
        self._variables = [name for name in solver.request.method.variables if name in theory]

    def __getitem__(self, name: str) -> Array:
        if name not in self._request.method.variables:
            return np.broadcast_to(self._request.mesh()[name], self._request.shape).ravel()
        further = further_dims(self._request.method, name)
        values = self._theory[name]
        for dim, labels in further.items():
            # A user may have selected some of the labels.
            values = values if dim in values.dims else values.expand_dims(dim)
            if values[dim].values.tolist() != labels:
                values = values.reindex({dim: labels})
        ordered = values.variable.transpose(*further, *self._request.dims).values
        return ordered.reshape(*ordered.shape[: len(further)], -1)

    def __contains__(self, name: object) -> bool:
        return name in self._variables

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)


def further_dims(method: Method, name: str) -> dict[str, list]:
    """The labels along each dimension that a variable has besides those of the grid."""
    return {dim: list(method.dimensions[dim]) for dim in method.variables[name].along}
