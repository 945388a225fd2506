"""Training with `logcosh` against the same steps under PyTorch autograd."""

import multiprocessing
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch

from benchmarks.autograd import ALPHA, ETA, TOL, logcosh_trial
from benchmarks.timing import Limit, Row, on_one_core
from saddlesweep import linear_gan

POINT = {"alpha": ALPHA, "r": 1, "eta": ETA, "tol": TOL, "loss": "logcosh"}
LAMS = np.linspace(4.5, 7.5, 16)
ONE = LAMS[8:9]
LARGE = 100_000


def ours(seed: int, d: int, lams: np.ndarray, trials: int = 1, **options: str) -> tuple:
    """Seconds for a point and a trial, and the mean number of steps."""
    train = partial(linear_gan.train, **POINT, lam=lams, d=d, trials=trials, seed=seed, **options)
    seconds, result = on_one_core(partial(train, device="cpu"))
    assert (result.n_solved == trials).all()
    return seconds / lams.size / trials, result.steps.mean().item()


def theirs(d: int, lams: np.ndarray) -> tuple:
    seconds, steps = on_one_core(partial(logcosh_trial, d, lams))
    return seconds / lams.size, steps.mean()


def at_the_largest_size(seed: int) -> tuple[float, float]:
    """Seconds, and the peak of the whole process in GB."""
    seconds, _ = ours(seed, LARGE, ONE)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def row(case: str, found: tuple, baseline: tuple, target: int | None = None) -> Row:
    accuracy = f"{found[1]:.0f} and {baseline[1]:.0f} steps to {TOL:g}"
    return Row(f"`logcosh` training, {case}", found[0], baseline[0], target, accuracy)


def run(seed: int) -> Iterator[Row | Limit]:
    torch.manual_seed(seed)
    alone = theirs(1000, ONE)
    yield row("d = 1000, with JAX's start and compilation", ours(seed, 1000, ONE), alone)
    yield row("d = 1000, a trial of 4", ours(seed, 1000, ONE, 4), alone, 10)
    case = "d = 1000, a point of 16 values of λ, against a batch of 16"
    yield row(case, ours(seed, 1000, LAMS), theirs(1000, LAMS), 4)
    middle = ours(seed, 4000, ONE, 4)
    yield row("d = 4000, a trial of 4", middle, theirs(4000, ONE), 40)

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        seconds, peak = fresh.submit(at_the_largest_size, seed).result()
    case = f"`logcosh` training, d = {LARGE:,}"
    yield Limit(f"{case}, peak memory", peak, 6, " GB")
    yield Limit(f"{case}, its {seconds:.0f} s against d = 4000", seconds / middle[0], 30, "×")
