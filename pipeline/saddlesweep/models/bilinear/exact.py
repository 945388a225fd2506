"""The free energy at finite size. V depends only on how many ones each player has."""

import numpy as np
from scipy.special import gammaln

from saddlesweep.models.bilinear.sums import States, soft_maximum, sum_over_y
from saddlesweep.numerics.arrays import Array, Table, groups, slices, take
from saddlesweep.numerics.threads import one_blas_thread

# Rows that agree in these share the sum over y, which is nearly all of the work.
INNER = ("d", "kappa", "w_yy", "w_xy", "b_y", "beta_max")
_BLOCK = 2**16


def size_of_y(kappa: Array, d: Array) -> Array:
    return np.rint(kappa * d)


def solve(rows: Table) -> Table:
    value = np.empty(rows["d"].size)
    with one_blas_thread():
        for members in groups(*(rows[name] for name in INNER)):
            value[members] = _sharing_y(take(rows, members))
    return {"value": value}


def _sharing_y(rows: Table) -> Array:
    d_x, kappa, w_yy, w_xy, b_y, beta_max = (rows[name][0] for name in INNER)
    d_y = int(size_of_y(kappa, d_x))
    (ones_x, log_count_x), (ones_y, log_count_y) = _counts(d_x), _counts(d_y)
    y = States(w_yy * ones_y**2 / (2 * d_y) + b_y * ones_y, ones_y[:, None], log_count_y)
    added = sum_over_y(w_xy / np.sqrt(d_x * d_y) * ones_x[:, None], y, beta_max)

    value = np.empty(rows["d"].size)
    for members in groups(rows["beta_min"]):
        for block in slices(members.size, _BLOCK // ones_x.size + 1):
            part = members[block]
            w_xx, b_x = rows["w_xx"][part, None], rows["b_x"][part, None]
            energy = w_xx * ones_x**2 / (2 * d_x) + b_x * ones_x + added
            value[part] = soft_maximum(energy, log_count_x, -rows["beta_min"][part[0]]) / d_x
    return value


def _counts(d: int) -> tuple[Array, Array]:
    """Each number of ones among d bits, and the log of how many states have it."""
    ones = np.arange(d + 1.0)
    return ones, gammaln(d + 1) - gammaln(ones + 1) - gammaln(d - ones + 1)
