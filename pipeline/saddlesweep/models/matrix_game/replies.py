"""The free energy of y's replies to x."""

import math
from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array


class Replies(NamedTuple):
    """Each has a row for each x."""

    energy: Array  # log ∫dy exp(β_max V)/β_max
    gradient: Array  # of that, by x
    level: Array
    error: Array  # of the energy: the largest that the next term of the expansion can be


def replies(x: Array, payoffs: Array, beta_max: float) -> Replies:
    """By Laplace's method in the multiplier μ of Σy = M. V = x·payoffs·y."""
    count = payoffs.shape[1]
    if np.isinf(beta_max):
        pure = x @ payoffs
        best = pure.max(axis=1)
        return Replies(count * best, count * payoffs.T[pure.argmax(axis=1)], best, np.zeros(len(x)))

    fields = beta_max * (x @ payoffs)
    # The mean reply is y = 1/(μ − field). From this side Newton's method on 1/Σy cannot overshoot.
    mu = np.maximum(fields.max(axis=1) + 1 / count, fields.mean(axis=1) + 1)
    for _ in range(100):
        y = 1 / (mu[:, None] - fields)
        total, square = y.sum(axis=1), np.vecdot(y, y)
        if total.max() < count * (1 + 1e-9):
            break
        mu = mu + (total / count - 1) * total / square

    # The simplex is given the volume e^M, which spares the value a term in log(M)/M.
    volume = (count - 1) * math.log(count) - math.lgamma(count) - count
    log_integral = count * mu + np.log(y).sum(axis=1) - np.log(2 * np.pi * square) / 2 - volume
    shares = y * y / square[:, None]
    mean_reply = y - shares * (y - np.vecdot(shares, y)[:, None])
    error = 0.75 * np.vecdot(shares, shares)
    return Replies(log_integral / beta_max, mean_reply @ payoffs.T, mu / beta_max, error / beta_max)
