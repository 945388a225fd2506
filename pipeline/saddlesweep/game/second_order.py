"""Whether points of rest are local min-max: v at a maximum, and w at a minimum with v following.

Curvatures are in the units of `faces.face_hessian`, in which none is much above 1.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from saddlesweep.game import faces
from saddlesweep.game.loop import State
from saddlesweep.game.simulation import Status
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.lanczos import top_eigenvalues

# Up to this many numbers in w and v, the whole Hessian costs less than Lanczos's products with it.
MOST_FOR_MATRIX = 1000
_ACCURACY = 1e-3  # of Lanczos's top eigenvalue in v
# v's response counts for more as its drag falls, and takes longer to find. Most trials need little.
_DRAGS = (1.0, 1e-2)
# The last drag, and how far below 0 the curvature in w may then be, in units of what counts as
# flat. Along a symmetry of the game the curvature is 0, less what the drag takes away.
_LAST_DRAG, _SLACK_IN_W = 0.1, 100

# Applies a function of (board, state, *arrays) to each trial of the batch.
Run = Callable[..., Any]


def flatness(tol: float) -> float:
    """A curvature below this cannot be told from 0 at a point that is only within `tol`."""
    return float(np.clip(100 * tol, 1e-7, 1e-4))


def judge(
    run: Run, state: State, probes: tuple[Array, ...], at_rest: Array, tol: float
) -> tuple[Array, Array]:
    """For each trial that is `at_rest`: its status, and the top eigenvalue in v."""
    flat = flatness(tol)
    if sum(probe.shape[1] for probe in probes) <= MOST_FOR_MATRIX:
        top, lowest = _from_matrices(run(faces.blocks, state), at_rest, flat)
    else:
        top, lowest = _by_lanczos(run, state, probes, at_rest, flat)
    status = np.select(
        [top > flat, np.isnan(lowest), lowest < -_SLACK_IN_W * flat],
        [Status.not_a_maximum, Status.not_converged, Status.not_a_minimum],
        Status.solved,
    )
    # Where the face is a single point, that is only the stand-in for the directions across it.
    return status, np.where(top > -0.99 * faces.ACROSS, top, np.nan)


def _from_matrices(blocks: Any, wanted: Array, flat: float) -> tuple[Array, Array]:
    """The top eigenvalue in v, and the lowest in w."""
    top, lowest = np.full((2, wanted.size), np.nan)
    for index, (ww, vw, vv) in enumerate(zip(*map(np.asarray, blocks), strict=True)):
        if wanted[index] and all(np.isfinite(block).all() for block in (ww, vw, vv)):
            values, vectors = np.linalg.eigh(vv)
            top[index], mixed = values[-1], vw.T @ vectors
            resistance = max(top[index], 0) - values + _LAST_DRAG * flat
            lowest[index] = np.linalg.eigvalsh(ww + (mixed / resistance) @ mixed.T)[0]
    return top, lowest


def _by_lanczos(
    run: Run, state: State, probes: tuple[Array, ...], wanted: Array, flat: float
) -> tuple[Array, Array]:
    """The same, except that the lowest is only known to be on the right side of its threshold."""
    ones = np.ones(wanted.size)

    def in_v(x: Array) -> Array:
        return np.asarray(run(faces.in_v, state, x))

    def downwards_in_w(drag: Array, x: Array) -> Array:
        return -np.asarray(run(faces.in_w, state, x, drag))

    top, is_known = top_eigenvalues(in_v, probes[1], flat * ones, _ACCURACY * ones, wanted)
    lowest, is_open = np.nan * ones, is_known & (top <= flat)
    slack = _SLACK_IN_W * flat * ones
    for drag in (*_DRAGS, _LAST_DRAG * flat):
        apply = partial(downwards_in_w, np.where(is_open, np.fmax(top, 0) + drag, 1e3))
        found, is_settled = top_eigenvalues(apply, probes[0], slack, np.inf * ones, is_open)
        lowest = np.where(is_open, np.where(is_settled, -found, np.nan), lowest)
        is_open &= ~(lowest >= -slack)
    return np.where(is_known, top, np.nan), lowest
