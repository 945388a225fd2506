"""Free energies, against SciPy's `root` on hand-derived equations with `quad` and warm starts."""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.integrate import quad
from scipy.optimize import root

from benchmarks.timing import Limit, Row, on_one_core
from saddlesweep import analysis
from saddlesweep.model.loading import find_model

EXAMPLES = Path(__file__).parents[1] / "workflow/examples"
SIDE, BASELINE_LINES = 200, 10
# A minute on two cores.
CORE_SECONDS = 120
FIRST_POINT = """
import time, jax
from saddlesweep.model.loading import find_model
events = []
jax.monitoring.register_event_listener(lambda name, **_: events.append(name))
began = time.process_time()
find_model("sk.py:model").theory(T=0.5, J0=1.5)
print(time.process_time() - began, sum(name.endswith("cache_misses") for name in events))
"""


def sk_along(T: float, J0: np.ndarray) -> np.ndarray:
    """(m, q) on one branch. From the ordered end of the line, it stays on the right one."""

    def excess(x: np.ndarray, J0: float) -> list[float]:
        mean, sigma = J0 * x[0] / T, math.sqrt(abs(x[1])) / T

        def moment(z: float, power: int) -> float:
            return math.tanh(mean + sigma * z) ** power * math.exp(-z * z / 2)

        return [quad(moment, -9, 9, (k + 1,))[0] / math.sqrt(2 * math.pi) - x[k] for k in (0, 1)]

    found = [np.array([0.9, 0.9])]
    for value in J0[::-1]:
        found.append(root(excess, found[-1], args=(value,)).x)
    return np.abs(found[:0:-1])


def run(seed: int) -> Iterator[Row | Limit]:
    rng = np.random.default_rng(seed)

    def axis(low: float, high: float, count: int = SIDE) -> np.ndarray:
        return np.linspace(low, high - rng.uniform(0, 0.02) * (high - low), count)

    grids = {
        "sk": {"T": axis(0.05, 2), "J0": axis(0.05, 2)},
        "hopfield": {"T": axis(0.02, 1.5), "alpha": axis(0.001, 0.2)},
        "perceptron": {"alpha": axis(0.1, 2, SIDE**2)},
    }
    for name, grid in grids.items():
        model = find_model(f"{name}.py:model", EXAMPLES)
        start, _ = on_one_core(lambda m=model, g=grid: m.theory(**{k: g[k][0] for k in g}))
        seconds, theory = on_one_core(lambda m=model, g=grid: m.theory(**g))
        if name == "sk":
            yield against_scipy(theory, seconds, rng)
        lines, _ = on_one_core(lambda m=model, t=theory: analysis.phase_boundaries(t, model=m))
        case = (
            f"{name}, {SIDE**2:,} points ({seconds:.0f} s) and boundaries ({lines:.0f} s), one core"
        )
        yield Limit(case, start + seconds + lines, CORE_SECONDS, " s")
    yield from first_points()


def against_scipy(theory, seconds: float, rng: np.random.Generator) -> Row:
    # One line at random from each of equal parts of the range of T.
    places = (np.arange(BASELINE_LINES) + rng.random(BASELINE_LINES)) * SIDE / BASELINE_LINES
    lines = theory.isel(T=places.astype(int)).transpose("T", "J0", ...)
    baseline, found = on_one_core(lambda: [sk_along(T, lines.J0.values) for T in lines["T"].values])
    error = np.abs(np.array(found) - np.stack([lines.m, lines.q], axis=-1)).max(axis=-1)
    accuracy = f"agree to {np.median(error):.0e} (median); {(error > 1e-3).sum()} points differ"
    case = "SK, a point with every branch, against one branch"
    return Row(case, seconds / theory.value.size, baseline / error.size, 2, accuracy)


def first_points() -> Iterator[Row | Limit]:
    with tempfile.TemporaryDirectory() as cache:
        (cold, _), (warm, compiled) = (
            subprocess.check_output(
                [sys.executable, "-c", FIRST_POINT],
                cwd=EXAMPLES,
                env=os.environ | {"XDG_CACHE_HOME": cache},
                text=True,
            ).split()
            for _ in range(2)
        )
    yield Row("SK, the first point of a second run, against a first run", float(warm), float(cold))
    yield Limit("SK, programs compiled in a second run", int(compiled), 0)
