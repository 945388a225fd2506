"""A sweep's figures and report from its stores, against a script with xarray's own plots."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import SADDLESWEEP, measure, write_study
from benchmarks.timing import Row

SCRIPT = """
import base64, pathlib
import matplotlib.pyplot as plt, xarray as xr

plt.rcParams["pdf.fonttype"] = 42
theory = xr.open_zarr("results/bench/theory.zarr")
best = xr.open_zarr("results/bench/analysis/best_ratio.zarr")
curves = theory.eps.isel(r=slice(None, None, theory.r.size // 5))
page = ""
for draw in [
    lambda: theory.phase.plot(x="alpha", xscale="log", rasterized=True),
    lambda: curves.plot.line(x="alpha", xscale="log", yscale="log"),
    lambda: best.r_best.plot.line(x="alpha", xscale="log"),
    lambda: best.error.plot.line(x="alpha", xscale="log", yscale="log"),
]:
    plt.figure(layout="constrained")
    draw()
    for name in ("figure.png", "figure.pdf"):
        plt.savefig(name, dpi=160)
    image = base64.b64encode(pathlib.Path("figure.png").read_bytes()).decode()
    page += f'<img src="data:image/png;base64,{image}">'
pathlib.Path("page.html").write_text(page)
"""


def run(seed: int) -> Iterator[Row]:
    eta = np.random.default_rng(seed).uniform(0.5, 0.9)
    for side in (50, 500):
        grid = {"alpha": {"log": [1, 1000], "num": side}, "r": {"linear": [0.05, 2.5], "num": side}}
        with TemporaryDirectory() as folder:
            write_study(folder, {"model": "linear_gan", "grid": grid | {"eta": eta}})
            command = (folder, SADDLESWEEP, "run", "--cores", "2")
            measure(*command)
            shutil.rmtree(Path(folder, "results/bench/figures"))
            ours = measure(*command).seconds
            Path(folder, "results/report.html").unlink()
            notes = f"the report alone {measure(*command).seconds:.1f} s"
            theirs = measure(folder, sys.executable, "-c", SCRIPT).seconds
        yield Row(f"four figures and the report, {side**2:,} points", ours, theirs, accuracy=notes)
