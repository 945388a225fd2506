"""What one finite game is drawn from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array, Table, groups
from saddlesweep.numerics.sizes import sample_counts
from saddlesweep.numerics.streams import stream


class Draw(NamedTuple):
    """One data set. It serves every λ, λ̃ and q_max."""

    d: int
    n: float
    n_fake: float
    eta: float
    eta_fake: float
    rng: np.random.Generator
    rho: float = 1.0


def draws(rows: Table, seed: int, method: str) -> Iterator[tuple[Draw, Array]]:
    """Each distinct draw among `rows`, with the indices of the rows that share it."""
    n, n_fake = sample_counts(rows["alpha"], rows["r"], rows["d"])
    d, trial, eta, eta_fake = rows["d"], rows["trial"], rows["eta"], rows["eta_fake"]
    rho = rows["rho"]
    for members in groups(d, n, n_fake, eta, eta_fake, rho, trial):
        i = members[0]
        rng = stream(seed, method, d[i], n[i], n_fake[i], trial[i])
        yield Draw(int(d[i]), n[i], n_fake[i], eta[i], eta_fake[i], rng, rho[i]), members
