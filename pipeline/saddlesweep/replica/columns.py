"""A free energy as a theory: columns of parameters in, columns of results out."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from saddlesweep.numerics.arrays import Array, Table, slices
from saddlesweep.replica.box import boxes, surveyed_sides
from saddlesweep.replica.free_energy import FreeEnergy
from saddlesweep.replica.program import Program
from saddlesweep.replica.selection import Verdict
from saddlesweep.replica.solver import Solution, solve

_POINTS_AT_ONCE = 4096


def solve_columns(
    energy: FreeEnergy,
    parameters: Mapping[str, Any],
    rows: Table,
    settings: Mapping[str, Any] | None = None,
) -> Table:
    """The points run along the last axis of every column."""
    parts, places = [], []
    for program, values, indices in programs(energy, parameters, rows, settings or {}):
        for chunk in slices(indices.size, _POINTS_AT_ONCE):
            parts.append(_columns(program, solve(program, values[chunk]), list(parameters)))
        places.append(indices)
    order = np.argsort(np.concatenate(places))
    return {
        name: np.concatenate([part[name] for part in parts], axis=-1)[..., order]
        for name in parts[0]
    }


def programs(
    energy: FreeEnergy, parameters: Mapping[str, Any], rows: Table, settings: Mapping[str, Any]
) -> Iterator[tuple[Program, Array, Array]]:
    """The program of each box that holds rows, with their values in it and their indices."""
    rows = {name: np.asarray(rows[name]) for name in parameters}
    for box, indices in boxes(parameters, surveyed_sides(parameters, energy.survey), rows):
        values = np.array([rows[name][indices] for name in box.names], dtype=float)
        yield Program(energy, box, settings), values.reshape(-1, indices.size).T, indices


def _columns(program: Program, solution: Solution, parameters: list[str]) -> Table:
    energy, (phase, roots) = program.energy, solution
    point, branch = roots["point"], roots["branch"]
    chosen = roots["verdict"] == Verdict.selected
    room = np.array([len(labels) for labels in energy.slots.values()])
    group = point * room.size + branch
    rank = np.arange(group.size) - np.searchsorted(group, group)
    stored = rank < room[branch]
    slot = (np.cumsum(room) - room)[branch] + rank

    def selected(values: Array) -> Array:
        column = np.full(phase.size, np.nan)
        column[point[chosen]] = values[chosen]
        return column

    def every(values: Array, missing: float) -> Array:
        table = np.full((room.sum(), phase.size), missing, dtype=values.dtype)
        table[slot[stored], point[stored]] = values[stored]
        return table

    quantities = {
        "value": roots["f"],
        **dict(zip(energy.order, roots["x"].T, strict=True)),
        **dict(zip(program.observed, roots["observed"].T, strict=True)),
    }
    slopes = dict(zip(program.box.names, map(selected, roots["slope"].T), strict=True))
    unknown = np.full(phase.size, np.nan)
    return {
        "phase": phase,
        **{name: selected(values) for name, values in quantities.items()},
        "residual": selected(roots["residual"]),
        "slope": np.array([slopes.get(name, unknown) for name in parameters]).reshape(
            -1, phase.size
        ),
        "roots": np.bincount(point, minlength=phase.size),
        **_coexistence(roots, phase.size),
        "branch_verdict": every(roots["verdict"], Verdict.absent),
        **{f"branch_{name}": every(values, np.nan) for name, values in quantities.items()},
    }


def _coexistence(roots: Table, count: int) -> Table:
    """How many roots pass every test, and how many of its own branch precede the selected one.

    The first changes at a spinodal, and the second at a jump within one phase.
    """
    point, verdict = roots["point"], roots["verdict"]
    chosen, others = np.flatnonzero(verdict == Verdict.selected), verdict == Verdict.metastable
    best = np.zeros(count, dtype=int)
    best[point[chosen]] = chosen
    rival = others & (roots["branch"] == roots["branch"][best[point]])
    rival &= np.isin(point, point[chosen]) & (roots["x"][:, 0] < roots["x"][best[point], 0])
    return {
        "coexisting": np.bincount(np.append(point[chosen], point[others]), minlength=count),
        "sheet": np.bincount(point[rival], minlength=count),
    }
