"""The kinds of boundary, for a theory that stores its slopes and how many solutions coexist."""

import warnings
from collections.abc import Mapping
from enum import IntEnum
from functools import partial

import numpy as np
import xarray as xr

from saddlesweep.analysis.lines import Reader, Span
from saddlesweep.analysis.narrowing import rows_within
from saddlesweep.analysis.slopes import (
    jumps,
    locate_jumps,
    locate_kinks,
    neighbours,
    rise,
    with_end,
)
from saddlesweep.analysis.solver import Solver
from saddlesweep.numerics.arrays import Array, Table, join, take

_NEEDED = ("value", "slope", "coexisting", "sheet")
# A region's code has these digits, in base 256.
_DIGITS = ("phase", "unstable", "sheet", "coexisting")
# Relative distances: changes closer than the first are one boundary that rounding has blurred, and
# a bracket counts up to the second even if the theory fails inside it.
_BLUR, _WIDEST = 1e-5, 1e-3
# Ten times closer to a transition, a first-order one keeps its change of slope. A continuous one
# keeps a tenth of it, or a third at a tricritical point.
_KEPT_AT_A_KINK, _LEAST_KINK = 0.6, 1e-8


class Kind(IntEnum):
    continuous = 1
    first_order = 2
    edge = 3  # beyond it no root qualifies
    spinodal = 4  # a metastable solution ends
    stability = 5  # `stable` changes sign within a phase
    jump = 6  # `value` itself jumps, which no free energy does


class LandmarkReader(Reader):
    """Its regions also end where the solution turns unstable, or another appears or takes over."""

    # Closer to a continuous transition, rounding decides which root is found.
    resolution = 1e-7

    def _reduce(self, result: Mapping[str, Array]) -> Table:
        phase = result["phase"].astype(int)
        unstable = result["stable"] < 0 if "stable" in result else False
        digits = (phase, unstable, result["sheet"], result["coexisting"])
        region = sum(np.asarray(each, dtype=int) << 8 * at for at, each in enumerate(digits))
        region = np.where(self.is_unknown(phase), phase, region)
        return {"region": region, "value": result["value"], "slope": result["slope"]}


def has_kinds(theory: xr.Dataset) -> bool:
    return all(name in theory for name in _NEEDED) and "by" in theory.slope.dims


def with_kinds(
    solver: Solver, reader: Reader, narrowed: Table, along: list[str], stored: Table
) -> Table:
    """The boundaries among the `narrowed` brackets, and the jumps and kinks, each with its `kind`.

    `below` and `above` become phases.
    """
    width = narrowed["high"] - narrowed["low"]
    usable = narrowed["located"] | (
        np.isfinite(width) & (width < _WIDEST * _scale(solver, narrowed))
    )
    pairs = join([neighbours(solver, name, stored) for name in along])
    sudden = [locate(solver, pairs, reader) for locate in (locate_jumps, locate_kinks)]
    found = join([*sudden, take(narrowed, usable)])
    found = _merged(found | {"scale": _scale(solver, found)})
    found = solver.in_chunks(partial(_classified, reader=reader), found, solves=4)
    if (broken := take(found, found["kind"] == Kind.jump))["low"].size:
        rows = rows_within(solver, broken, broken["low"])
        place = " ".join(f"{name}={rows[name][0]:.6}" for name in along)
        warnings.warn(
            f"The free energy jumps on {broken['low'].size} lines of the grid, as at {place}. A "
            "root was missed there, or a limit or a condition ends a solution too early. The "
            "boundaries have these points, with the kind `jump`.",
            stacklevel=2,
        )
    return take(found, found["kind"] > 0)


def sides(points: Table) -> Table:
    """What joins points into curves: their two phases, or else their kind."""
    within = (points["below"] == points["above"]) | (points["kind"] == Kind.jump)
    return {side: np.where(within, -points["kind"], points[side]) for side in ("below", "above")}


def _digit(region: Array, name: str) -> Array:
    return region >> 8 * _DIGITS.index(name) & 255


def _scale(solver: Solver, found: Table) -> Array:
    """The size of each point's parameter, or near 0 a share of the grid's spacing there."""
    scale = np.abs(found["low"])
    for axis in np.unique(found["axis"]):
        values, own = (
            np.unique(solver.request.axes[solver.request.dims[axis]]),
            found["axis"] == axis,
        )
        gaps = np.nan_to_num(np.diff(values), posinf=0)
        scale[own] += gaps.take(np.searchsorted(values, found["low"][own]) - 1, mode="clip") / 100
    return scale


def _merged(found: Table) -> Table:
    """One bracket for each cluster on a line, at its change of phase if it has one.

    `start` and `end` are those of the whole cluster.
    """
    found = take(found, np.lexsort([found[name] for name in ("low", "place", "axis")]))
    starts = np.ones(found["low"].size, dtype=bool)
    starts[1:] = (np.diff(found["axis"]) != 0) | (np.diff(found["place"]) != 0)
    starts[1:] |= found["low"][1:] - found["high"][:-1] > _BLUR * found["scale"][1:]
    first, last = np.flatnonzero(starts), np.flatnonzero(np.roll(starts, -1))
    same_phase = _digit(found["below"], "phase") == _digit(found["above"], "phase")
    chosen = np.lexsort([found["high"] - found["low"], same_phase, np.cumsum(starts)])[first]
    return take(found, chosen) | {"start": found["low"][first], "end": found["high"][last]}


def _classified(solver: Solver, found: Table, reader: Reader) -> Table:
    if not found["low"].size:
        return found | {"kind": np.zeros(0, dtype=np.int8)}
    distance = np.maximum(_BLUR / 2 * found["scale"], found["end"] - found["start"])
    near, far = (_around(solver, reader, found, factor * distance) for factor in (1, 10))
    kink, far_kink = (
        np.abs(rise(solver, near, each["high_slope"] - each["low_slope"])) for each in (near, far)
    )
    size = rise(solver, near, near["low_slope"])
    has_kink = kink > np.fmax(_KEPT_AT_A_KINK * far_kink, _LEAST_KINK * np.abs(size))
    # Beside a bracket the theory may fail, and then the bracket's own ends must do.
    below, above = (
        np.where(reader.is_unknown(near[f"{end}_region"]), found[side], near[f"{end}_region"])
        for end, side in [("low", "below"), ("high", "above")]
    )
    changes = {name: _digit(below, name) != _digit(above, name) for name in _DIGITS}
    has_no_solution = (_digit(below, "coexisting") == 0) | (_digit(above, "coexisting") == 0)
    # Beside a continuous transition a margin is so small that rounding flips its sign.
    lasts = (far["low_region"] == below) & (far["high_region"] == above)
    rules = [
        (jumps(solver, near), Kind.jump),
        (changes["phase"] & has_no_solution, Kind.edge),
        (has_kink & (changes["phase"] | changes["sheet"]), Kind.first_order),
        (changes["phase"], Kind.continuous),
        (changes["coexisting"], Kind.spinodal),
        (changes["unstable"] & lasts, Kind.stability),
    ]
    kind = np.select([rule for rule, _ in rules], [each.value for _, each in rules], 0)
    phases = {"below": _digit(below, "phase"), "above": _digit(above, "phase")}
    return found | {name: each.astype(np.int8) for name, each in (phases | {"kind": kind}).items()}


def _around(solver: Solver, reader: Reader, found: Table, distance: Array) -> Table:
    """The theory at this distance before and after each cluster."""
    pairs = {name: found[name] for name in ("place", "axis")}
    for end, values in [("low", found["start"] - distance), ("high", found["end"] + distance)]:
        for axis in np.unique(found["axis"]):
            span, own = Span.of(solver, solver.request.dims[axis]), found["axis"] == axis
            values[own] = values[own].clip(span.low, span.high)
        pairs[end] = values
        pairs = with_end(pairs, end, reader.solve(solver, rows_within(solver, pairs, values)))
    return pairs
