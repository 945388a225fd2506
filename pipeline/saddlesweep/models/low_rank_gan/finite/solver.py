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
    above, is_free = int(np.sum(game.beta > prices.lam)), np.isfinite(prices.q_max)
    if above > game.a.size and not is_free:
        return None
    least_lift = game.beta[0] - np.sum(game.y**2) - prices.lam
    if least_lift <= 0 and not (idle := _idle(game, prices)).value:
        return idle
    if not is_free:
        return _best(Search(game, prices, above), rotations, starts)
    found = _over_levels(game, prices, min(above, game.a.size), rotations, starts)
    # With a tiny q_max the cost is too flat for a search to get as low as U = 0.
    if prices.q_max * least_lift / 2 < found.value:
        idle = _idle(game, prices)
        if idle.value < found.value:
            return idle._replace(spread=found.value + found.spread - idle.value)
    return found


def _idle(game: Game, prices: Prices) -> Solution:
    """U = 0."""
    level = prices.lam
    if game.beta[0] > level:
        level = max(level, np.linalg.eigvalsh(np.diag(game.beta) - game.y @ game.y.T)[-1])
    return Solution(np.zeros_like(game.y), level, prices.of_level(level))


def _over_levels(game: Game, prices: Prices, gaps: int, rotations: Array, starts: int) -> Solution:
    # One start in each gap of the eigenvalues, from the lowest, until the level alone costs more.
    rough: dict[int, Solution] = {}
    for active in range(gaps, 0, -1):
        search = Search(game, prices, active)
        if rough and search.least_value >= min(each.value for each in rough.values()):
            break
        rough[active] = _best(search, rotations, 1)
    active = min(rough, key=lambda m: rough[m].value)
    if starts == 1:
        return rough[active]

    # All starts in the best gap, and in the next one while the level leans towards it.
    found: dict[int, Solution] = {}
    while 1 <= active <= gaps and active not in found:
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
