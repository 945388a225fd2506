"""The nested sums of the two-temperature free energy, over any list of states."""

from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array, slices

_BLOCK = 2**16  # pairs of states held at a time


class States(NamedTuple):
    """One player's states. V = the two players' `energy` + the dot product of their `coupling`."""

    energy: Array
    coupling: Array  # a row for each state
    log_count: Array | float = 0.0


def soft_maximum(values: Array, log_count: Array | float, beta: float) -> Array:
    """(1/β) log Σ count·exp(β·values) along the last axis, for any β ≠ 0. Overwrites `values`."""
    if np.isinf(beta):
        return values.max(axis=-1) if beta > 0 else values.min(axis=-1)
    # In place, which SciPy's logsumexp is not.
    values *= beta
    values += log_count
    top = values.max(axis=-1, keepdims=True)
    values -= top
    np.maximum(values, -100, out=values)  # exp is slow where it underflows
    return (top[..., 0] + np.log(np.exp(values, out=values).sum(axis=-1))) / beta


def sum_over_y(coupling_x: Array, y: States, beta_max: float) -> Array:
    """What y adds to the energy of each x."""
    added = np.empty(len(coupling_x))
    for block in slices(added.size, max(_BLOCK // y.energy.size, 1)):
        values = np.dot(coupling_x[block], y.coupling.T)
        values += y.energy
        added[block] = soft_maximum(values, y.log_count, beta_max)
    return added
