"""Training on a GPU, against PyTorch on the same card and against one core. No GPU, no rows."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import jax
import torch

from benchmarks import bench_game
from benchmarks.autograd import ALPHA, logcosh_trial
from benchmarks.bench_general_train import LAMS, POINT
from benchmarks.timing import Limit, Row, on_the_clock
from saddlesweep import linear_gan, one_layer_gan
from saddlesweep.models.linear_gan.training import batches
from saddlesweep.sweep.cluster.hardware import ONE_CORE, ONE_GPU, count_gpus

D = 4000


def copy_bandwidth() -> float:
    """Bytes read and written in a second."""
    source = torch.randn(2**28, dtype=torch.float64, device="cuda")
    target = torch.empty_like(source)
    seconds, _ = on_the_clock(lambda: [target.copy_(source) for _ in range(20)][-1][0].item(), 3)
    return 20 * 2 * source.nbytes / seconds


def stepping(train: Callable[[], Any]) -> float:
    """The seconds of `train` that go into its steps."""
    spent, descend = [], batches.descend

    def timed(game: Any, lanes: Any, *rest: Any) -> Any:
        jax.block_until_ready(lanes.data)
        began, end = time.perf_counter(), descend(game, lanes, *rest)
        spent.append(time.perf_counter() - began)
        return end

    with patch.object(batches, "descend", timed):
        train()
    return sum(spent)


def run(seed: int) -> Iterator[Row | Limit]:
    if count_gpus():
        yield from first_calls()
        yield from against_pytorch(seed)
        yield bench_game.against_pytorch(seed, on_the_clock, "gpu")
        yield from against_one_core(seed)
        yield at_a_million(seed)


def at_a_million(seed: int) -> Limit:
    """Last, as JAX keeps the memory that it has taken."""
    train = partial(linear_gan.train, **POINT, lam=LAMS[8], d=10**6, trials=1, seed=seed)
    seconds, result = on_the_clock(partial(train, device="gpu", max_memory=55))
    assert result.n_solved == 1
    peak = jax.devices("gpu")[0].memory_stats()["peak_bytes_in_use"] / 1e9
    return Limit(f"`logcosh`, lazy, d = 10⁶ in {seconds:.0f} s, peak on the card", peak, 80, " GB")


def first_calls(d: int = D, device: str = "gpu") -> Iterator[Limit]:
    """In new processes with a GPU worker's environment: with an empty cache, and then with that."""
    arguments = POINT | {"lam": LAMS.tolist(), "d": d, "trials": 1, "device": device}
    arguments["sampler"] = "dense"
    script = f"from saddlesweep import linear_gan; linear_gan.train(**{arguments})"
    plain = {name: value for name, value in os.environ.items() if name not in ONE_CORE}
    with tempfile.TemporaryDirectory() as folder:
        environment = plain | ONE_GPU | {"XDG_CACHE_HOME": folder}
        call = partial(subprocess.run, [sys.executable, "-c", script], env=environment, check=True)
        for case in ("nothing compiled", "compiled by an earlier run"):
            yield Limit(f"a first call on 16 values of λ, {case}", on_the_clock(call)[0], 10, " s")


def against_pytorch(seed: int) -> Iterator[Row | Limit]:
    torch.manual_seed(seed)
    card, bandwidth = torch.cuda.get_device_name(), copy_bandwidth()
    logcosh = partial(linear_gan.train, **POINT, seed=seed)
    one = LAMS[8:9]
    for d, lams, trials, case in [
        (D, one, 1, "one point"),
        (D, LAMS, 1, "a point of 16 values of λ"),
        (1000, one, 16, "a trial of 16"),
    ]:
        theirs, steps = on_the_clock(partial(logcosh_trial, d, lams, "cuda"), 3)
        torch.cuda.empty_cache()
        train = partial(logcosh, d=d, lam=lams, trials=trials, device="gpu", sampler="dense")
        (first, _), (ours, result) = on_the_clock(train), on_the_clock(train, 2)
        assert (result.n_solved == trials).all()
        notes = f"{result.steps.mean().item():.0f} and {steps.mean():.0f} steps; "
        notes += f"first call {first:.1f} s"
        times = ours / lams.size / trials, theirs / lams.size
        yield Row(f"`logcosh`, dense, d = {d}, {case}, against PyTorch", *times, accuracy=notes)
        lazy = partial(train, sampler="lazy")
        (first, _), (seconds, _) = on_the_clock(lazy), on_the_clock(lazy, 2)
        times, notes = (seconds / lams.size / trials, times[1]), f"first call {first:.1f} s"
        yield Row(f"`logcosh`, lazy, d = {d}, {case}, against PyTorch", *times, 2, notes)
        if (d, lams.size) == (D, 1):
            # Two gradients a step, and each reads both matrices twice.
            read = 4 * result.steps.item() * 8 * 2 * ALPHA * d**2
            share = 100 * read / stepping(train) / bandwidth
            case = f"its steps, as a share of the {bandwidth / 1e12:.2f} TB/s of a copy on {card}"
            yield Limit(case, share, 70, "%", at_least=True)


def against_one_core(seed: int) -> Iterator[Row]:
    logcosh = partial(linear_gan.train, **POINT, seed=seed, lam=LAMS[8:9])
    quadratic = partial(linear_gan.train, alpha=[20, 60], r=1.5, lam=[1, 10], seed=seed)
    one_layer = partial(one_layer_gan.train, n=10_000, seed=seed)
    for case, train, name in [
        ("`logcosh`, dense, d = 1500", partial(logcosh, d=1500, trials=1, sampler="dense"), "eps"),
        ("`logcosh`, d = 30,000, one point", partial(logcosh, d=30_000, trials=1), "eps"),
        ("`quadratic`, d = 400, 64 runs", partial(quadratic, d=400, trials=16), "eps"),
        ("one-layer GAN, d = 4, 32 trials", partial(one_layer, d=4, trials=32), "cov_error"),
    ]:
        first, _ = on_the_clock(partial(train, device="gpu"))
        ours, gpu = on_the_clock(partial(train, device="gpu"))
        core, cpu = on_the_clock(partial(train, device="cpu"), 2)
        notes = f"agree to {abs(gpu[name] - cpu[name]).max().item():.0e}; first call {first:.1f} s"
        yield Row(f"{case}, against one core", ours, core, accuracy=notes)
