"""Training with `logcosh` against the same steps under PyTorch autograd."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from benchmarks.autograd import ALPHA, ETA, TOL, logcosh_trial
from benchmarks.timing import Row, on_one_core
from saddlesweep import linear_gan

D = 1000
POINT = {"alpha": ALPHA, "r": 1, "eta": ETA, "tol": TOL, "loss": "logcosh"}
LAMS = np.linspace(4.5, 7.5, 16)


def run(seed: int) -> Iterator[Row]:
    torch.manual_seed(seed)
    train = partial(linear_gan.train, **POINT, d=D, trials=1, seed=seed, device="cpu")

    def row(case: str, lams: np.ndarray, ours: tuple, theirs: tuple, target: int | None) -> Row:
        assert (ours[1].n_solved == 1).all()
        accuracy = f"{ours[1].steps.mean().item():.0f} and {theirs[1].mean():.0f} steps to {TOL:g}"
        times = ours[0] / lams.size, theirs[0] / theirs[1].size
        return Row(f"`logcosh` training, d = {D}, {case}", *times, target, accuracy)

    one = LAMS[8:9]
    alone = on_one_core(partial(logcosh_trial, D, one))
    for case, target in [("with JAX's start and compilation", None), ("compiled", 1)]:
        yield row(f"one point, {case}", one, on_one_core(partial(train, lam=one)), alone, target)
    sweep = on_one_core(partial(train, lam=LAMS), repeats=2)
    yield row("a point of 16 values of λ, against one at a time", LAMS, sweep, alone, 4)
    batched = on_one_core(partial(logcosh_trial, D, LAMS))
    yield row("a point of 16 values of λ, against a batch of 16", LAMS, sweep, batched, None)
