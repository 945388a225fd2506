"""The quadratic game's global solution, to set beside the end of training on the same draw."""

import numpy as np

from saddlesweep.models.linear_gan.quadratic import finite_game
from saddlesweep.models.linear_gan.quadratic.finite_game import Spectra
from saddlesweep.numerics.arrays import Table, join, slices

_BLOCK = 64


def exact_columns(spectra: Spectra, rows: Table) -> Table:
    parts = []
    for block in slices(rows["lam"].size, _BLOCK):
        games = spectra.take(np.zeros(block.stop - block.start, dtype=int))
        solved = finite_game.solve(games, *(rows[x][block] for x in finite_game.PARAMETERS))
        parts.append({f"exact_{name}": solved[name] for name in ("eps", "norm2")})
    return join(parts)
