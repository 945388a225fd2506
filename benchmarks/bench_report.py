"""A sweep's figures and report from its stores, against scripts with xarray's plots and Bokeh."""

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

# The same page from figures that exist: a diagram to point at, and the files inside it.
PAGE = """
import base64, pathlib
import xarray as xr
from bokeh.embed import file_html
from bokeh.plotting import figure
from bokeh.resources import INLINE

theory = xr.open_zarr("results/bench/theory.zarr", chunks=None)
step = slice(None, None, -(-theory.r.size // 160))
table = theory.drop_dims("branch").isel(alpha=step, r=step).to_dataframe().reset_index()
plot = figure(x_axis_type="log", tooltips=[(name, "@" + name) for name in table])
plot.scatter("alpha", "r", source=table)
page = file_html(plot, INLINE) + theory.phase.to_series().value_counts().to_frame().to_html()
files = [path.read_bytes() for path in pathlib.Path("results/bench/figures").glob("*.p*")]
for path in pathlib.Path("results/bench/analysis").glob("*.zarr"):
    files.append(xr.open_zarr(path, chunks=None).to_dataframe().to_csv().encode())
for content in files:
    page += f'<a download href="data:;base64,{base64.b64encode(content).decode()}">file</a>'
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
            report = measure(*command).seconds
            size = Path(folder, "results/report.html").stat().st_size
            idle = measure(*command).seconds
            page = measure(folder, sys.executable, "-c", PAGE).seconds
            theirs = measure(folder, sys.executable, "-c", SCRIPT).seconds
        yield Row(f"four figures and the report, {side**2:,} points", ours, theirs)
        notes = f"{size / 1e6:.1f} MB; a run with nothing to do takes {idle:.1f} s"
        yield Row(f"the report alone, {side**2:,} points", report, page, accuracy=notes)
