"""How far a point is from the end of its phase, which guides the search for boundaries."""

from collections.abc import Mapping

import numpy as np

from saddlesweep.models.linear_gan.phases import BRANCHES
from saddlesweep.numerics.arrays import Array


def margin(rows: Mapping[str, Array], result: Mapping[str, Array]) -> Array:
    """The least of three distances, each in the units of λ.

    A phase ends where the bulk reaches the ridge; where w shrinks to 0, or the outlier reaches the
    ridge at v = 0; and where the v of the signal branch reaches its bound.
    """
    norm2, q, lam = result["norm2"], result["q"], rows["lam"]
    with np.errstate(divide="ignore", invalid="ignore"):
        signal = np.where(q > 0, norm2 * rows["lam_gen"] / q, result["outlier"] - lam)
    least = np.fmin(np.abs(result["edge"] - lam), np.where(signal != 0, np.abs(signal), np.nan))
    if np.isinf(rows["q_max"]).all():
        return least
    needed = result["branch_q"][BRANCHES.index("signal")]
    with np.errstate(divide="ignore", invalid="ignore"):
        # In `marginal` there may be no signal branch at λ. Its q at the edge follows from norm2.
        at_edge = norm2 * rows["lam_gen"] / (result["outlier"] - result["edge"])
        room = 1 - np.where(np.isnan(needed), at_edge, needed) / rows["q_max"]
    return np.fmin(least, np.where(room < 1, np.abs(room) * result["outlier"], np.nan))
