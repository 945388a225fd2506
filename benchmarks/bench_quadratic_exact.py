"""The Krylov sampler against drawing the data and calling `eigh`."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Row, on_one_core
from saddlesweep import linear_gan
from saddlesweep.models.linear_gan.data import draw_data
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic import finite_game, literal

D, ALPHA, R, ETA, LAM = 2000, 10, 0.5, 0.5, 8.0
# The solution is a small difference from the edge of the bulk, which takes a depth of about 1,000.
AT_THE_EDGE = {"alpha": 2.3, "r": 1.5, "eta": 1, "lam": 1, "q_max": 1, "d": 10**6, "trials": 4}


def run(seed: int) -> Iterator[Row]:
    def literal_trial() -> float:
        draw = Draw(D, ALPHA * D, R * ALPHA * D, ETA, ETA, np.random.default_rng(seed))
        spectra = literal.diagonalise(draw_data(draw))
        return finite_game.solve(spectra, *np.array([[LAM], [1], [np.inf]]))["eps"][0]

    baseline, _ = on_one_core(literal_trial)
    point = {"alpha": ALPHA, "r": R, "eta": ETA, "lam": LAM, "d": D, "trials": 16, "seed": seed}
    for case, changes, target in [
        ("`learning`, d = 2000, a trial of 16", {}, 1000),
        ("`learning`, d = 2000, a lone trial", {"trials": 1}, None),
        ("`marginal`, d = 2000, a trial of 16", {"lam": 1, "q_max": 1}, None),
        ("`learning`, d = 10⁹ (baseline at 2000)", {"d": 10**9}, None),
        ("`marginal`, d = 10⁹ (baseline at 2000)", {"d": 10**9, "lam": 1, "q_max": 1}, None),
        ("close to where the outlier leaves the bulk, d = 10⁶", AT_THE_EDGE, None),
    ]:
        seconds, result = on_one_core(
            lambda changes=changes: linear_gan.exact(**point | changes), 3
        )
        accuracy = f"truncation {result.truncation_error.max().item():.0e}"
        yield Row(f"exact, {case}", seconds / result.sizes["trial"], baseline, target, accuracy)
