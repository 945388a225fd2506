"""A run on the results of commit 4b98345, and all stores as zarr-python 2 reads them."""

import json
import shutil
import sys

import numpy as np
import pytest
import xarray as xr

from saddlesweep import SaddlesweepError, analysis
from saddlesweep.sweep.summary import summary
from saddlesweep.sweep.tidying import mend_released_stores
from support import ROOT, carry_out, command, plan_for

OLD_READER = ["zarr==2.18.7", "numcodecs==0.15.1", "xarray==2024.10.0"]
# It reports each variable's kind and values, and how many chunks are absent.
READ = """
import glob, json, sys, xarray, zarr
def read(path):
    data = xarray.open_zarr(path).variables
    absent = sum(array.nchunks - len(glob.glob(f"{path}/{name}/[0-9]*"))
                 for name, array in zarr.open(path, "r").arrays() if array.fill_value is None)
    return absent, {name: (v.dtype.kind, v.values.tolist()) for name, v in data.items()}
json.dump({path: read(path) for path in sys.argv[1:]}, open("read.json", "w"))
"""


@pytest.fixture
def plan(tmp_path):
    shutil.unpack_archive(ROOT / "tests/released/4b98345.tar.xz", tmp_path, filter="data")
    return plan_for(tmp_path, (tmp_path / "study.yaml").read_text())


@pytest.mark.slow
def test_an_upgrade_keeps_every_old_store(plan):
    results = plan.study.results
    before = {path: xr.open_zarr(path).load() for path in results.glob("**/*.zarr")}
    assert len(analysis.open_sweep(results / "gan")) == 4
    assert summary(plan).count("because an earlier saddlesweep made the store") == 5
    for name, outputs in carry_out(plan).analyses.items():
        outputs.analyse(plan.theories[name])
    for path, old in before.items():
        (kept,) = path.parent.glob(f"earlier/{path.stem}*.zarr")
        xr.testing.assert_identical(xr.open_zarr(kept), old)

    (old_theory,) = results.glob("gan/earlier/theory-*")
    shutil.rmtree(results / "gan/theory.zarr")
    old_theory.rename(results / "gan/theory.zarr")
    with pytest.raises(SaddlesweepError, match="different versions of saddlesweep"):
        analysis.open_sweep(results / "gan")


@pytest.mark.slow
def test_zarr_2_reads_new_stores_and_mended_ones(plan, tmp_path):
    python = tmp_path / "old/bin/python"
    command(tmp_path, sys.executable, "-m", "venv", "old")
    command(tmp_path, python, "-m", "pip", "install", "--quiet", *OLD_READER)

    def read():
        stores = list(plan.study.results.glob("**/*.zarr"))
        command(tmp_path, python, "-c", READ, *stores)
        return json.loads((tmp_path / "read.json").read_text())

    assert any(absent for absent, _ in read().values())
    # A sweep that has left the study.
    shutil.copytree(tmp_path / "results/unbounded", tmp_path / "results/other")
    mend_released_stores(plan)
    carry_out(plan, figures=True)
    for path, (absent, variables) in read().items():
        assert absent == 0, path
        for name, expected in xr.open_zarr(path).variables.items():
            assert variables[name][0] == expected.dtype.kind
            np.testing.assert_array_equal(np.reshape(variables[name][1], expected.shape), expected)
