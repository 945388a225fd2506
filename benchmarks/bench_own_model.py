"""A user's model: a theory through the workflow, and what we add to a trial."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import SADDLESWEEP, measure, write_study
from benchmarks.timing import Limit, Row, on_one_core
from saddlesweep import Model
from saddlesweep.sweep.config.study import study_from_mapping
from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.storage.tiles import compute_tile

SIDE = 1000
# xyzpy is timed on two smaller grids, and the line through them is continued.
BASELINE_SIDES = (50, 200)
TRIALS = 10**5

THEORIES = {
    "in closed form": """
def theory(p):
    b = p.lam - 1 + 1 / p.alpha
    kappa = (b + np.sqrt(b**2 + 4 * p.lam)) / 2
    return results(p, kappa)
""",
    "by 200 fixed-point steps": """
def theory(p):
    kappa = np.sqrt(p.lam)
    for _ in range(200):
        kappa = np.sqrt(kappa * (p.lam + kappa / (p.alpha * (1 + kappa))))
    return results(p, kappa)
""",
}
FUNCTIONS = """
import numpy as np

def results(p, kappa):
    fitted = 1 / (p.alpha * (1 + kappa) ** 2)
    error = ((kappa / (1 + kappa)) ** 2 + 0.5 * fitted) / (1 - fitted)
    return {"error": error, "phase": np.where(error < 1, "learning", "overfitting")}
"""
MODEL = """
from saddlesweep import Model
from ridge import theory

ranges = {"alpha": (0.01, 100), "lam": (0, 100)}
model = Model(parameters=ranges, phases=("learning", "overfitting"), theory=theory)
"""
# In one process, which for calls this short is quicker than its pool of workers.
XYZPY = """
from types import SimpleNamespace
import numpy as np, xyzpy
from ridge import theory

def point(alpha, lam):
    found = theory(SimpleNamespace(alpha=alpha, lam=lam))
    return found["error"], str(found["phase"])

grid = {{name: np.geomspace(*ends, {side}).tolist() for name, ends in {ends}.items()}}
result = xyzpy.combo_runner_to_ds(point, grid, var_names=["error", "phase"], verbosity=0)
result.to_zarr("out{side}.zarr", zarr_format=2)
"""


def run(seed: int) -> Iterator[Row | Limit]:
    rng = np.random.default_rng(seed)
    ends = {"alpha": [rng.uniform(0.1, 0.2), 10], "lam": [rng.uniform(1e-3, 2e-3), 10]}
    for name, source in THEORIES.items():
        with TemporaryDirectory() as folder:
            Path(folder, "ridge.py").write_text(FUNCTIONS + source)
            Path(folder, "model.py").write_text(MODEL)
            grid = {key: {"log": pair, "num": SIDE} for key, pair in ends.items()}
            write_study(folder, {"model": "model.py:model", "grid": grid})
            ours = measure(folder, SADDLESWEEP, "run", "--cores", "2").seconds
            shutil.rmtree(Path(folder, "results"))
            store = "results/bench/theory.zarr"
            alone = measure(folder, SADDLESWEEP, "run", "--cores", "2", store).seconds
            seconds = [
                measure(folder, sys.executable, "-c", XYZPY.format(side=side, ends=ends)).seconds
                for side in BASELINE_SIDES
            ]
        theirs = np.polyval(np.polyfit(np.square(BASELINE_SIDES), seconds, 1), SIDE**2)
        yield Row(f"a user's theory {name}, 10⁶ points", ours, theirs, 20)
        yield Row("the same, for the store alone, which is all that xyzpy makes", alone, theirs, 20)

    def trial(p, d, rng):
        return {"first": p.x, "second": 0.0}

    model = Model(parameters={"x": (0, 1), "z": (0, 1)}, simulate=trial)
    point = {"x": rng.random(4).tolist(), "z": 0.5}
    seconds, _ = on_one_core(lambda: model.simulate(**point, d=10, trials=TRIALS // 4), 2)
    yield Limit("added to a user's trial, in Python", 1e6 * seconds / TRIALS, 50, " µs")
    with TemporaryDirectory() as folder:
        sweep = {"model": model, "grid": point, "simulate": {"d": 10, "trials": TRIALS // 4}}
        seconds, _ = on_one_core(lambda: _store({"results": folder, "sweeps": {"s": sweep}}))
    yield Limit("the same, with the plan, tiles and store", 1e6 * seconds / TRIALS, 50, " µs")


def _store(study: dict) -> None:
    plan = Plan(study_from_mapping(study))
    for tile in plan.tiles.values():
        compute_tile(tile)
    for store in plan.stores.values():
        store.collect()
