"""Large studies through the workflow, on two cores. It takes about three minutes.

`ROWS` in the environment picks among "theory points", "dry run of trials" and "workers busy".
"""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.commands import SADDLESWEEP, is_wanted, measure, write_study
from benchmarks.timing import Limit

RUN = (SADDLESWEEP, "run", "--cores", "2")


def theory_sweep(rng: np.random.Generator, ridges: int) -> dict[str, Any]:
    grid = {
        "alpha": {"log": [rng.uniform(0.1, 1), 1e6], "num": 500},
        "r": {"linear": [0.05, rng.uniform(2, 3)], "num": 250},
        "eta": [0.25, 0.5, 1, 2],
        "lam": {"log": [1, 30], "num": ridges},
    }
    return {"model": "linear_gan", "grid": grid}


def exact_sweep(rng: np.random.Generator, trials: int, **grid: Any) -> dict[str, Any]:
    grid = {"alpha": {"log": [rng.uniform(0.5, 1), 1000], "num": 10}, "r": [0.5, 1.5]} | grid
    return {"model": "linear_gan", "grid": grid, "exact": {"d": 10**6, "trials": trials}}


def run(seed: int) -> Iterator[Limit]:
    for case, rows in [
        ("theory points", _large_theories),
        ("dry run of trials", _half_done),
        ("workers busy", _busy_workers),
    ]:
        if is_wanted(case):
            yield from rows(np.random.default_rng(seed))


def _large_theories(rng: np.random.Generator) -> Iterator[Limit]:
    with TemporaryDirectory() as folder:
        write_study(folder, theory_sweep(rng, ridges=2))
        yield Limit("dry run of 10⁶ points", measure(folder, *RUN, "-n").seconds, 10, " s")
        small = measure(folder, *RUN).seconds
        yield Limit("10⁶ theory points, with Zarr and figures", small, 30, " s")
    with TemporaryDirectory() as folder:
        write_study(folder, theory_sweep(rng, ridges=20))
        large = measure(folder, *RUN)
        yield Limit("10⁷ theory points, over the time of 10⁶", large.seconds / small, 12, "×")
        yield Limit("10⁷ theory points, largest process", large.peak_bytes / 1e9, 1.5, " GB")
        files = sum(path.is_file() for path in Path(folder, "results").rglob("*"))
        yield Limit("10⁷ theory points, files left", files, 2000)


def _half_done(rng: np.random.Generator) -> Iterator[Limit]:
    with TemporaryDirectory() as folder:
        write_study(folder, exact_sweep(rng, trials=500, lam=[1, 2, 4, 8, 16]))
        measure(folder, *RUN, "results/bench/exact.zarr")
        dry = measure(folder, *RUN, "-n", "--set", "sweeps.bench.exact.trials=1000")
    assert "50,000 simulations to do, 50,000 done" in dry.output
    yield Limit("dry run of 10⁵ trials, half of them done", dry.seconds, 10, " s")


def _busy_workers(rng: np.random.Generator) -> Iterator[Limit]:
    with TemporaryDirectory() as folder:
        write_study(folder, exact_sweep(rng, trials=200, q_max=1))
        long = measure(folder, *RUN)
    busy = float(re.findall(r"([\d,.]+) worker-seconds", long.output)[0].replace(",", ""))
    case = f"workers busy, over the whole of a {long.seconds:.0f} s run"
    yield Limit(case, 100 * busy / (2 * long.seconds), 90, "%", at_least=True)
