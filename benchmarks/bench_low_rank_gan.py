"""The low-rank GAN: its theory, a simulated trial, and a large data file."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

from benchmarks.timing import Limit, Row, on_one_core
from saddlesweep import low_rank_gan

SPIKES, BULK, WEIGHTS = np.array([6, 4, 3.0]), np.array([0.3, 1, 1.5]), np.array([0.5, 0.3, 0.2])
DATA = {"spikes": SPIKES, "bulk": BULK, "weights": WEIGHTS}
FIXED = {"eta_fake": 0.8, "lam": 2, "q_max": 0.7, "rank": 3}
D, ALPHA = 2000, 10
# A sweep of every method that reads the file. It prints the decompositions, and the memory it adds.
SWEEP = """
import sys, time
import numpy as np
from saddlesweep import low_rank_gan as gan
from saddlesweep.models.low_rank_gan.data import decomposition

def sweep(data):
    point = {"data": data, "alpha": [2, 10], "r": 1, "lam": 0, "q_max": 1, "rank": [1, 3]}
    gan.theory(**point)
    gan.simulate(**point, trials=1, starts=2)
    gan.on_rows(**point, trials=1, starts=2)

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024

sweep(np.random.default_rng(0).random((50, 5)))
calls, eigh, before, began = [], decomposition.eigh, peak(), time.process_time()
decomposition.eigh = lambda *a, **k: calls.append(1) or eigh(*a, **k)
gan.theory(data=sys.argv[1], alpha=1, r=1)
seconds = time.process_time() - began
sweep(sys.argv[1])
print(len(calls), peak() - before, seconds)
"""


def run(seed: int) -> Iterator[Row | Limit]:
    rng = np.random.default_rng(seed)
    yield from _theory(rng)
    yield from _trials(rng, seed)
    yield from _files(rng)


def _by_hand(alpha: float, r: float) -> float:
    eta, lam, q_max, rank = FIXED.values()

    def terms(theta: float) -> tuple[float, float, float, float, float]:
        g = 1 / (theta - BULK)
        a, u = alpha + WEIGHTS @ (BULK * g), WEIGHTS @ g
        a_slope, u_slope = -WEIGHTS @ (BULK * g * g), -WEIGHTS @ (g * g)
        b = r * alpha * a / (a + eta * u)
        b_slope = r * alpha * eta * (a_slope * u - a * u_slope) / (a + eta * u) ** 2
        return a, b, theta * a - eta * b, a + theta * a_slope - eta * b_slope, b_slope

    start = brentq(lambda theta: terms(theta)[3], BULK[-1] + 1e-6, 1e3)
    level, learned, used = max(lam, terms(start)[2]), [], 0.0
    for a, b, z, z_slope, b_slope in map(terms, SPIKES[start < SPIKES]):
        used += 1 / b
        if len(learned) == rank or z <= level or used >= q_max:
            level = max(level, z)
            break
        learned.append((a, b, z, z_slope, b_slope))
    modes = []
    for a, b, z, z_slope, b_slope in learned:
        s2 = (z - level) / b
        modes.append(
            (s2, (z_slope - s2 * b_slope) / a, (alpha * level + b * b * (eta + s2) / r) / a**2)
        )
    return sum(each[0] for each in modes)


def _theory(rng: np.random.Generator) -> Iterator[Row]:
    for side in (100, 1000):
        alpha, r = np.sort(np.exp(rng.uniform([0, -1], [4, 1], (side, 2))), axis=0).T
        ours, found = on_one_core(
            lambda alpha=alpha, r=r: low_rank_gan.theory(data=DATA, alpha=alpha, r=r, **FIXED), 3
        )
        picks = rng.integers(side, size=(2, 500))
        points = list(zip(alpha[picks[0]], r[picks[1]], strict=True))
        theirs, values = on_one_core(lambda points=points: [_by_hand(*x) for x in points], 3)
        note = f"agree to {np.abs(found.norm2.values[*picks] - values).max():.0e}"
        yield Row(
            f"low-rank theory, a point of {side**2:,}", ours / side**2, theirs / 500, 100, note
        )


def _trials(rng: np.random.Generator, seed: int) -> Iterator[Row | Limit]:
    def dense() -> None:
        """Only the draws and `eigh`: it does not go on to solve the game."""
        sigma = np.concatenate([[4, 2.5, 1.9], np.full(D - 3, 0.5)])
        real = rng.standard_normal((ALPHA * D, D)) * np.sqrt(sigma)
        noise = rng.standard_normal((ALPHA * D // 2, D)) * np.sqrt(0.5)
        np.linalg.eigh((real.T @ real - noise.T @ noise) / D)

    baseline, _ = on_one_core(dense)
    point = {"data": {"spikes": [4, 2.5, 1.9], "bulk": [0.5]}, "alpha": ALPHA, "r": 0.5, "lam": 9}
    point |= {"rank": 3, "d": D, "trials": 16, "seed": seed}
    seconds = []
    for case, changes, target in [
        ("`learning`, d = 2000", {}, 100),
        ("`learning`, d = 10⁹ (baseline at 2000)", {"d": 10**9}, None),
        ("`mode_dropping`, d = 2000", {"q_max": 5, "rank": 2}, 100),
        ("`marginal`, d = 2000", {"q_max": 2, "lam": 5, "trials": 4}, None),
        (
            "`marginal`, d = 10⁹ (baseline at 2000)",
            {"q_max": 2, "lam": 5, "trials": 4, "d": 10**9},
            None,
        ),
    ]:
        total, runs = on_one_core(lambda c=changes: low_rank_gan.simulate(**point | c), 2)
        seconds.append(total / runs.sizes["trial"])
        note = f"{runs.n_solved.item()} solved; spread {runs.spread.max().item():.0e}"
        yield Row(f"low-rank trial, {case}", seconds[-1], baseline, target, note)
    yield Limit("low-rank trial, d = 10⁹ against d = 2000", seconds[1] / seconds[0], 1.2, "×")


def _files(rng: np.random.Generator) -> Iterator[Limit]:
    pixels = (rng.random((60_000, 784)) < 0.2) * rng.integers(
        256, size=(60_000, 784), dtype=np.uint8
    )
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, name) for name in ("bytes.npy", "floats.npy", "pixels.csv")}
        np.save(files["bytes.npy"], pixels)
        np.save(files["floats.npy"], pixels / 255)
        np.savetxt(files["pixels.csv"], pixels, "%d", ",")
        for name, path in files.items():
            output = subprocess.check_output([sys.executable, "-c", SWEEP, path], text=True)
            calls, added, seconds = map(float, output.split())
            size = path.stat().st_size
            case = f"`{name}`, 60,000 × 784, {size / 1e6:.0f} MB, read in {seconds:.1f} s"
            yield Limit(f"{case}: memory over its size", added / size, 2, "×")
            yield Limit("its decompositions in a sweep", calls, 1)
