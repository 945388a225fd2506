"""The workflow against other ways to sweep the same function, on two cores."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import SADDLESWEEP, SNAKEMAKE, measure, write_study
from benchmarks.timing import Limit, Row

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


def run(seed: int) -> Iterator[Row | Limit]:
    rng = np.random.default_rng(seed)
    for method, options in [("theory", {}), ("exact", {"d": 10**6, "trials": 8})]:
        for side in (5, 50):
            alpha, r = (
                np.geomspace(rng.uniform(1, 2), 1000, side),
                np.linspace(rng.uniform(0.1, 0.3), 2.5, side),
            )
            grid = {"alpha": alpha.tolist(), "r": r.tolist()}
            with TemporaryDirectory() as folder:
                write_study(
                    folder,
                    {"model": "linear_gan", "grid": grid} | ({method: options} if options else {}),
                )
                ours = measure(folder, SADDLESWEEP, "run", "--cores", "2")
            for name, script, command in [
                ("xyzpy", XYZPY, (sys.executable, "script")),
                (
                    "Snakemake, a job a point",
                    JOB_A_POINT,
                    (
                        SNAKEMAKE,
                        "-s",
                        "script",
                        "-c2",
                        "-q",
                        "--force-use-threads",
                        "--scheduler=greedy",
                    ),
                ),
            ]:
                with TemporaryDirectory() as folder:
                    Path(folder, "point.py").write_text(
                        POINT.format(method=method, options=options)
                    )
                    Path(folder, "script").write_text(script.format(grid=grid))
                    theirs = measure(folder, *command)
                yield Row(
                    f"workflow, {method} at {side**2:,} points, against {name}",
                    ours.seconds,
                    theirs.seconds,
                )

    grid = {"alpha": {"log": [rng.uniform(1, 2), 100], "num": 4}, "r": 0.5, "q_max": 1}
    seconds = []
    for cores in "12":
        with TemporaryDirectory() as folder:
            write_study(
                folder, {"model": "linear_gan", "grid": grid, "exact": {"d": 10**6, "trials": 1000}}
            )
            seconds.append(measure(folder, SADDLESWEEP, "run", "--cores", cores).seconds)
    yield Row("two workers against one, whole runs of simulations", seconds[1], seconds[0], 1.8)
