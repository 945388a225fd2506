"""How far a point is from the end of its phase, which guides the search for boundaries."""

from collections.abc import Mapping

import numpy as np

from saddlesweep.models.linear_gan.phases import BRANCHES
from saddlesweep.numerics.arrays import Array

_SIGNAL = BRANCHES.index("signal")


def margin(rows: Mapping[str, Array], result: Mapping[str, Array]) -> Array:
    """The least of three distances, each in the units of λ. It is negative where w is 0 or absent.

    A phase ends where the bulk reaches the ridge; where w shrinks to 0, or the outlier reaches the
    ridge at v = 0; and where the v of the signal branch reaches its bound.
    """
    norm2, q, lam = result["norm2"], result["q"], rows["lam"]
    with np.errstate(divide="ignore", invalid="ignore"):
        signal = np.where(q > 0, norm2 * rows["lam_gen"] / q, result["outlier"] - lam)
    edge = result["edge"]
    if "branch_edge" in result:
        # Without a solution, the signal branch tells how far it is from being one.
        edge = np.where(np.isnan(edge), result["branch_edge"][_SIGNAL], edge)
    least = np.fmin(np.abs(edge - lam), np.where(signal != 0, np.abs(signal), np.nan))
    # To confirm a solution with a generator takes the longest, most of all beside a boundary.
    sign = np.where(norm2 > 0, 1, -1)
    if np.isinf(rows["q_max"]).all():
        return sign * least
    needed = result["branch_q"][_SIGNAL]
    with np.errstate(divide="ignore", invalid="ignore"):
        # In `marginal` there may be no signal branch at λ. Its q at the edge follows from norm2.
        at_edge = norm2 * rows["lam_gen"] / (result["outlier"] - result["edge"])
        room = 1 - np.where(np.isnan(needed), at_edge, needed) / rows["q_max"]
    # With other losses the signal branch goes on along the bound, where it has no room at all.
    is_known = (room < 1) & (room != 0)
    return sign * np.fmin(least, np.where(is_known, np.abs(room) * result["outlier"], np.nan))
