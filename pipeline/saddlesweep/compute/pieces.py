"""Cutting rows into pieces of about equal cost. The rows of one draw stay together."""

from collections.abc import Callable

import numpy as np

from saddlesweep.compute.request import Request
from saddlesweep.numerics.arrays import Array, Table


def split_by_cost(
    request: Request, rows: Table, speed: float, seconds_for: Callable[[float], float]
) -> list[tuple[Array, float]]:
    """Each piece's rows and seconds, at `speed` cores. `seconds_for` the whole gives a piece's."""
    method, count = request.method, len(next(iter(rows.values())))
    once, each = (np.broadcast_to(cost, count) for cost in request.seconds(rows))
    order = starts = np.arange(count)
    if method.draw is not None:
        draw = [rows[name] for name in ("d", *method.draw, "trial") if name in rows]
        order = np.lexsort(draw[::-1])
        changes = np.any([column[order[1:]] != column[order[:-1]] for column in draw], axis=0)
        starts = np.flatnonzero(np.append(True, changes))
    costs = (
        np.maximum.reduceat(once[order], starts) + np.add.reduceat(each[order], starts)
    ) / speed
    piece_of_draw = (np.cumsum(costs) - costs) // seconds_for(costs.sum())
    firsts = np.flatnonzero(np.diff(piece_of_draw, prepend=-1))
    pieces = np.split(order, starts[firsts[1:]])
    return list(zip(pieces, np.add.reduceat(costs, firsts).tolist(), strict=True))
