"""A theory's line: broken where it jumps, and with dots where few points were computed."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from saddlesweep.datasets.planes import is_logarithmic, spans_decades
from saddlesweep.numerics.arrays import Array

COARSE = 25  # up to this many values of an axis are marked
# A step is a jump if it is this many times what the bending beside it explains. A square root
# starts with 6, and a fourth root with 13.
_AT_A_KNOWN_JUMP, _AT_A_KINK, _AT_A_TRANSITION, _ANYWHERE = 1, 3, 15, 50
_VISIBLE, _ROUNDING = 5e-3, 1e-5  # the least jumps, as shares of the line's range


def theory_line(ax: Axes, x: Any, y: Any, breaks: Array | None = None, **look: Any) -> Line2D:
    """`breaks` has a truth value for each gap between points. By default `jumps` finds them."""
    x, y = np.atleast_1d(x), np.atleast_1d(y).astype(float)
    is_coarse = x.size <= COARSE
    if x.dtype.kind in "iuf":
        after = np.flatnonzero(jumps(x, y) if breaks is None else breaks) + 1
        x, y = np.insert(x, after, x[after]), np.insert(y, after, np.nan)
    known = np.pad(np.isfinite(y), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    if "marker" not in look and (is_coarse or alone.any()):
        look = {"marker": ".", "markevery": None if is_coarse else alone.tolist()} | look
    return ax.plot(x, y, **look)[0]


def with_signs_of_jumps(theory: xr.Dataset, name: str, x: str) -> xr.Dataset:
    """`name` as `_value`, beside what tells where it may jump along `x`."""
    found = {"_value": theory[name].variable}
    if "phase" in theory:
        found["_phase"] = theory.phase.variable
    if "by" in theory.dims and {"slope", "sheet"} <= {*theory.data_vars} and x in theory.by:
        found |= {"_slope": theory.slope.sel(by=x).variable, "_sheet": theory.sheet.variable}
    return xr.Dataset(found, theory[name].coords).compute()


def jumps_in(line: xr.Dataset, x: str) -> Array:
    """For a line from `with_signs_of_jumps`, along the one rising dimension `x`."""
    at, y = line[x].values, line["_value"].values
    changes = np.zeros(at.size - 1, dtype=bool)
    for each in ("_phase", "_sheet"):
        if each in line and line[each].dims == (x,):
            changes |= np.diff(line[each].values) != 0
    if "_slope" not in line:
        return jumps(at, y, changes)
    # A free energy tells the order of its transitions: its slope jumps at the first.
    excess = _excess(at, line["_slope"].values, changes, _ROUNDING)
    is_first_order = excess > np.where(changes, _AT_A_KINK, _ANYWHERE)
    return is_first_order & (_excess(at, y, is_first_order, _ROUNDING) > _AT_A_KNOWN_JUMP)


def jumps(x: Array, y: Array, changes: Array | None = None) -> Array:
    """For each gap, whether `y` jumps there. Less is asked where the phase `changes`."""
    changes = np.zeros(max(x.size - 1, 0), dtype=bool) if changes is None else changes
    y = np.log(y) if spans_decades(y) else y
    return _excess(x, y, changes, _VISIBLE) > np.where(changes, _AT_A_TRANSITION, _ANYWHERE)


def _excess(x: Array, y: Array, changes: Array, least: float) -> Array:
    """How far each gap's slope lies outside those beside it, in units of their own bending.

    It is 0 at a kink, where the slope lies between them, and where nothing tells.
    """
    finite = y[np.isfinite(y)]
    if finite.size < 3:
        return np.zeros(changes.size)
    with np.errstate(all="ignore"):
        widths = np.diff(np.log(x) if is_logarithmic(x) else x)
        slope = np.diff(y.astype(float)) / widths
        beside = np.pad(np.where(changes, np.nan, slope), 2, constant_values=np.nan)
        far_left, left, right, far_right = beside[:-4], beside[1:-3], beside[3:-1], beside[4:]
        outside = np.maximum(slope - np.fmax(left, right), np.fmin(left, right) - slope)
        # Without a second gap on its side, a slope may bend by a good share of itself.
        bending = sum(
            np.nan_to_num(np.where(np.isnan(far), np.abs(near) / 5, np.abs(near - far)))
            for near, far in [(left, far_left), (right, far_right)]
        )
        has_both_sides = np.isfinite(left) & np.isfinite(right)
        is_large = outside * np.abs(widths) > least * np.ptp(finite)
        return np.where(is_large & (has_both_sides | changes), outside / bending, 0)
