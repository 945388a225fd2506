"""The workflow against other ways to sweep the same function, on two cores.

It takes about three minutes. `ROWS=xyzpy` in the environment picks rows by their names.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import SADDLESWEEP, SNAKEMAKE, is_wanted, measure, write_study
from benchmarks.timing import Row

POINT = """
from saddlesweep import linear_gan

def point(alpha, r):
    return linear_gan.{method}(alpha=alpha, r=r, **{options!r})
"""
XYZPY = """
import xyzpy
from point import point

if __name__ == "__main__":
    result = xyzpy.combo_runner_to_ds(point, {grid!r}, var_names=None, num_workers=2, verbosity=0)
    result.to_zarr("out.zarr", zarr_format=2)
"""
# Its jobs are threads of one process, which is the quickest that Snakemake offers.
JOB_A_POINT = """
import sys
import xarray as xr
sys.path.insert(0, ".")
from point import point
import pickle

rule collect:
    input: expand("points/{{alpha}}_{{r}}.pickle", **{grid!r})
    output: directory("out.zarr")
    run:
        parts = [pickle.load(open(path, "rb")).expand_dims(["alpha", "r"]) for path in input]
        xr.combine_by_coords(parts).to_zarr(output[0], zarr_format=2)

rule point:
    output: "points/{{alpha}}_{{r}}.pickle"
    run:
        with open(output[0], "wb") as file:
            pickle.dump(point(float(wildcards.alpha), float(wildcards.r)), file)
"""
THREADS = ("-c2", "-q", "--force-use-threads", "--scheduler=greedy")
RIVALS = {
    "xyzpy": (XYZPY, (sys.executable, "script")),
    "Snakemake, a job a point": (JOB_A_POINT, (SNAKEMAKE, "-s", "script", *THREADS)),
}


def run(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    for method, options in [("theory", {}), ("exact", {"d": 10**6, "trials": 8})]:
        for side in (5, 30):
            grid = {
                "alpha": np.geomspace(rng.uniform(1, 2), 1000, side).tolist(),
                "r": np.linspace(rng.uniform(0.1, 0.3), 2.5, side).tolist(),
            }
            yield from _against_rivals(f"{method} at {side**2:,} points", method, options, grid)

    grid = {"alpha": {"log": [rng.uniform(1, 2), 100], "num": 4}, "r": 0.5, "q_max": 1}
    if is_wanted(case := "two workers against one, whole runs of simulations"):
        sweep = {"model": "linear_gan", "grid": grid, "exact": {"d": 10**6, "trials": 500}}
        yield Row(case, _our_seconds(sweep, cores=2), _our_seconds(sweep, cores=1), 1.8)


def _against_rivals(work: str, method: str, options: dict, grid: dict) -> Iterator[Row]:
    cases = {f"workflow, {work}, against {name}": rival for name, rival in RIVALS.items()}
    cases = {case: rival for case, rival in cases.items() if is_wanted(case)}
    if not cases:
        return
    sweep = {"model": "linear_gan", "grid": grid} | ({method: options} if options else {})
    ours = _our_seconds(sweep, cores=2)
    for case, (script, command) in cases.items():
        with TemporaryDirectory() as folder:
            Path(folder, "point.py").write_text(POINT.format(method=method, options=options))
            Path(folder, "script").write_text(script.format(grid=grid))
            yield Row(case, ours, measure(folder, *command).seconds)


def _our_seconds(sweep: dict, cores: int) -> float:
    with TemporaryDirectory() as folder:
        write_study(folder, sweep)
        return measure(folder, SADDLESWEEP, "run", "--cores", str(cores)).seconds
