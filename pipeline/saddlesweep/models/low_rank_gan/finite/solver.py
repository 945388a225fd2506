"""The best generator that local searches find for one finite game. There is no certificate."""

from typing import NamedTuple

import numpy as np

from saddlesweep.models.low_rank_gan.finite.search import Game, Prices, Search
from saddlesweep.numerics.arrays import Array


class Solution(NamedTuple):
    u: Array  # in the eigenbasis of B
    level: float
    value: float
    spread: float = 0.0  # by how much the value from the worst start is higher


def solve(game: Game, prices: Prices, rotations: Array, starts: int) -> Solution | None:
    """None if the game is unbounded. Each further pair of starts takes one of `rotations`."""
    beta, y, lam, rank = game.beta, game.y, prices.lam, game.a.size
    above = int(np.sum(beta > lam))
    if above > rank and np.isinf(prices.q_max):
        return None
    is_near = beta[0] - np.sum(y * y) <= lam
    if not above or (is_near and np.linalg.eigvalsh(np.diag(beta) - y @ y.T)[-1] <= lam):
        return Solution(np.zeros_like(y), lam, 0.0)
    if np.isinf(prices.q_max):
        return _best(Search(game, prices, above), rotations, starts)

    # One start in each gap of the eigenvalues, from the lowest, until the level alone costs more.
    rough: dict[int, Solution] = {}
    for active in range(min(above, rank), 0, -1):
        search = Search(game, prices, active)
        if rough and search.least_value >= min(each.value for each in rough.values()):
            break
        rough[active] = _best(search, rotations, 1)
    active = min(rough, key=lambda m: rough[m].value)
    if starts == 1:
        return rough[active]

    # All starts in the best gap, and in the next one while the level leans towards it.
    found: dict[int, Solution] = {}
    while 1 <= active <= min(above, rank) and active not in found:
        search = Search(game, prices, active)
        found[active] = _best(search, rotations, starts)
        share = (found[active].level - search.floor) / search.span
        active += -1 if share > 0.5 else int(share < 1e-3)
    return min(found.values(), key=lambda each: each.value)


def _best(search: Search, rotations: Array, starts: int) -> Solution:
    """The frames fall into two classes by their orientation, so each is also tried mirrored."""
    frames = [search.aligned_rotation(), *rotations]
    mirror = np.where(np.arange(len(frames[0])) == search.active - 1, -1, 1)
    ends = [search.run(frames[i // 2] * mirror ** (i % 2)) for i in range(starts)]
    u, level, value = min(ends, key=lambda end: end[2])
    return Solution(u, level, value, max(end[2] for end in ends) - value)
