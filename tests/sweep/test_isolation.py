import functools
import importlib

import numpy as np
import pytest
import xarray as xr

from saddlesweep import linear_gan
from saddlesweep.sweep.execution.isolation import attempt, compute_around_failures
from saddlesweep.sweep.storage.failed import failures
from support import assert_same, carry_out, names, plan_for

STUDY = """
sweeps:
  s:
    model: linear_gan
    grid: {alpha: {linear: [61, 100], num: 40}, r: 1.5}
    exact: {d: 100, trials: 1}
"""
GRID = {"alpha": np.arange(61, 101), "r": 1.5}


def run_with_fault(folder, monkeypatch, method, is_bad):
    module = importlib.import_module(f"saddlesweep.models.linear_gan.quadratic.{method}")
    solve = module.solve

    @functools.wraps(solve)
    def faulty(rows, **options):
        return 1 / 0 if is_bad(rows["alpha"]).any() else solve(rows, **options)

    plan = plan_for(folder, STUDY)
    with monkeypatch.context() as patch, plan.run.claimed():
        patch.setattr(module, "solve", faulty)
        for tile in plan.tiles.values():
            compute_around_failures(tile, attempt)
        for store in plan.stores.values():
            store.collect()
        return failures(plan.run.path), xr.open_zarr(folder / f"results/s/{method}.zarr").load()


@pytest.mark.parametrize(
    ("method", "flag", "meaning"),
    [("exact", "status", "failed"), ("theory", "phase", "not_computed")],
)
def test_a_point_that_raises_is_named_and_tried_again_next_time(
    tmp_path, monkeypatch, method, flag, meaning
):
    (line,), store = run_with_fault(tmp_path, monkeypatch, method, lambda alpha: alpha == 77)
    assert line.startswith(f"s.{method} at alpha=77, r=1.5")
    assert "ZeroDivisionError" in line
    assert names(store[flag].sel(alpha=77)) == meaning
    options = {"d": 100, "trials": 1} if method == "exact" else {}
    expected = getattr(linear_gan, method)(**GRID, **options)
    assert store.eps.equals(expected.eps.where(expected.alpha != 77))

    carry_out(plan_for(tmp_path, STUDY))
    assert_same(tmp_path / f"results/s/{method}.zarr", expected)


def test_a_kernel_that_always_raises_is_not_asked_point_by_point(tmp_path, monkeypatch):
    lines, store = run_with_fault(tmp_path, monkeypatch, "exact", lambda alpha: alpha > 0)
    assert len(lines) < 20
    assert {*names(store.status).flat} == {"failed"}
