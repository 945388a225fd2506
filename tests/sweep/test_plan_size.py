"""A plan for very many simulations stays small, or is refused."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

from saddlesweep import SaddlesweepError
from saddlesweep.sweep.storage import tiling
from support import plan_for

SWEEP = "{model: linear_gan, grid: {alpha: 9, r: 1}, exact: {d: 100, trials: %s}}"


def test_a_plan_takes_a_few_bytes_a_simulation(tmp_path, monkeypatch):
    monkeypatch.setattr(tiling, "_MAX_ROWS", 2**12)
    plan_for(tmp_path, f"sweeps: {{s: {SWEEP % 1}}}")  # for its imports
    tracemalloc.start()
    plan = plan_for(tmp_path, f"sweeps: {{s: {SWEEP % 200_000}}}")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sum(tile.size for tile in plan.missing["sweep0-exact"]) == 200_001
    assert peak < 40 * 200_000


@pytest.mark.parametrize("most", [1, 7, 50])
def test_planning_in_slabs_has_each_row_once_and_splits_no_draw(tmp_path, monkeypatch, most):
    monkeypatch.setattr(tiling, "_MAX_ROWS", most)
    grid = "grid: {alpha: [3, 9], r: [1, 2], lam: [1, 2, 3]}, exact: {d: [20, 30], trials: 3}"
    plan = plan_for(tmp_path, f"sweeps: {{s: {{model: linear_gan, {grid}}}}}")
    tiles = [tile for tile in plan.tiles.values() if tile.request.method.size]
    assert sorted(np.concatenate([tile.places for tile in tiles])) == list(range(72))
    for tile in tiles:
        draws = zip(*(tile.rows[name] for name in ("alpha", "r", "d", "trial")), strict=True)
        assert set(Counter(draws).values()) == {3}


def test_the_sweeps_together_have_a_limit(tmp_path):
    sweep = "{model: linear_gan, grid: {alpha: {log: [1, 9], num: 1000}, r: 1}, exact: %s}"
    sweeps = ", ".join(f"s{number}: {sweep % '{d: 9, trials: 1e4}'}" for number in range(11))
    with pytest.raises(SaddlesweepError, match="110,000,000 simulations"):
        plan_for(tmp_path, f"sweeps: {{{sweeps}}}")
