"""Diagrams of the matrix game. A minute on two cores is 120 s on one."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Limit, on_one_core
from saddlesweep import matrix_game

SIDE = 200


def run(seed: int) -> Iterator[Limit]:
    rng = np.random.default_rng(seed)
    gamma, betas = np.geomspace(0.1, 10, SIDE), np.geomspace(0.2, 20, SIDE)
    cold = {"beta_min": np.inf, "beta_max": np.inf}
    for name, grid in [
        ("zero temperature", {"gamma": gamma, "sigma": np.geomspace(0.1, 10, SIDE), **cold}),
        ("two temperatures", {"gamma": rng.choice(gamma), "beta_min": betas, "beta_max": betas}),
    ]:
        seconds, theory = on_one_core(partial(matrix_game.theory, **grid))
        assert theory.value.notnull().all()
        case = f"matrix game at {name}, a {SIDE} × {SIDE} diagram and its start, on one core"
        yield Limit(case, seconds, 120, " s")
