"""Helpers shared by the tests."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import flag_names

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
SADDLESWEEP = [str(Path(sys.executable).with_name("saddlesweep"))]
_FILE_NAME = re.compile(r"# (\w+\.(?:py|yaml))\n")


def names(flags):
    """The meaning of each code in a `phase` or `status` variable."""
    return flag_names(flags).values.astype(str)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def command(folder, *arguments, succeeds=True, env=None):
    """Run a command, and return all that it printed."""
    done = subprocess.run(
        [str(argument) for argument in arguments],
        cwd=folder,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def plan_for(folder, text):
    """The plan for the config `text`, whose results go into `folder`."""
    from saddlesweep.sweep.config.study import load_study
    from saddlesweep.sweep.plan import Plan

    folder.mkdir(exist_ok=True)
    path = folder / "study.yaml"
    path.write_text(f"results: {folder / 'results'}\n{text}", encoding="utf-8")
    return Plan(load_study(path))


def carry_out(plan, figures=False):
    """Do a plan's jobs in this process, without Snakemake or Dask."""
    from saddlesweep.sweep.storage.tiles import compute_tile

    for tile in plan.tiles.values():
        compute_tile(tile)
    for store in plan.stores.values():
        store.collect()
    if figures:
        for name, outputs in plan.analyses.items():
            outputs.analyse(plan.theories[name])
        for outputs in plan.figures.values():
            outputs.draw()
        for outputs in plan.exports.values():
            outputs.export()
        plan.report.write([])
    return plan


def assert_same(store, dataset, tol=1e-10):
    """A store holds `dataset`: the same labels and attributes, and numbers within `tol`."""
    stored = xr.open_zarr(store).load()
    xr.testing.assert_allclose(stored, dataset, rtol=tol, atol=tol)
    assert stored.attrs == dataset.attrs | {n: stored.attrs[n] for n in ("content_key", "workflow")}
    for name, variable in dataset.variables.items():
        assert stored[name].dtype.kind == variable.dtype.kind
        np.testing.assert_equal(stored[name].attrs, variable.attrs)


def snapshot(folder):
    """Every file's size and time of writing."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in files}


def take_row(table, index):
    return {name: column[index].item() for name, column in table.items()}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def save_files(page, folder):
    """Save each block that starts with a file's name, and return the other Python blocks."""
    python = blocks(page, "python")
    for block in [*python, *blocks(page, "yaml")]:
        if name := _FILE_NAME.match(block):
            (folder / name[1]).write_text(block)
    return [block for block in python if not _FILE_NAME.match(block)]


def run_examples(page):
    """Run a page's Python blocks, one after the other, in the working directory."""
    exec("\n".join(save_files(page, Path.cwd())), {})
