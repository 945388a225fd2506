import subprocess
import sys

import numpy as np
import pytest
from matplotlib.collections import QuadMesh

from saddlesweep import SaddlesweepError, bilinear
from saddlesweep.models.bilinear.figures import draw
from support import ROOT, assert_same, carry_out, plan_for

GAME = {"w_xx": 1, "w_yy": 5, "w_xy": 4, "b_x": -2, "b_y": -4}
BETAS = {"beta_min": [0.5, 2, np.inf], "beta_max": [0.5, 1, 20, np.inf]}
STUDY = """
tile_seconds: {seconds}
sweeps:
  s:
    model: bilinear
    grid: {{w_xx: 1, w_yy: 5, w_xy: 4, b_x: -2, b_y: -4,
           beta_min: [0.5, 2, .inf], beta_max: [0.5, 1, 20, inf]}}
    exact: {{d: {d}, grid: {{beta_min: [-.inf, -1, 2]}}}}
"""


@pytest.mark.parametrize("seconds", [1e-9, 10])
def test_stores_hold_the_same_numbers_at_any_tiling_and_are_reused(tmp_path, seconds):
    first = carry_out(plan_for(tmp_path, STUDY.format(seconds=seconds, d=[5])))
    # Tiles of one point: the theory at beta_min = 2 serves both stores.
    assert len(first.tiles) == (12 + 8 + 4 if seconds < 1 else 3)
    text = STUDY.format(seconds=seconds, d=[5, 40])
    grown = carry_out(plan_for(tmp_path, text), figures=seconds > 1)
    assert np.concatenate([tile.rows["d"] for tile in grown.tiles.values()]).tolist() == [40] * 12
    assert not plan_for(tmp_path, text).stores

    assert_same(tmp_path / "results/s/theory.zarr", bilinear.theory(**GAME, **BETAS))
    betas = BETAS | {"beta_min": [-np.inf, -1, 2]}
    assert_same(tmp_path / "results/s/exact.zarr", bilinear.exact(**GAME, **betas, d=[5, 40]))


def test_the_example_is_valid_and_a_negative_beta_is_not(tmp_path):
    text = (ROOT / "workflow/examples/bilinear.yaml").read_text()
    assert len(plan_for(tmp_path, text).stores) == 3
    with pytest.raises(SaddlesweepError, match="needs beta_min > 0"):
        plan_for(tmp_path, text.replace("beta_min: [1, .inf]", "beta_min: -1"))


def test_figures_hold_the_numbers_with_infinity_on_the_axes():
    theory = bilinear.theory(**GAME, **BETAS)
    exact = bilinear.exact(**GAME, beta_min=[-1, 2], beta_max=np.inf, d=[10, 100])
    figures = dict(draw({"theory": theory, "exact": exact}, {}))
    assert list(figures) == ["phase_diagram", "free_energy", "order", "finite_size"]

    assert 0 < np.count_nonzero(theory.gap) < theory.gap.size
    for name, values in [("free_energy", theory.value), ("order", theory.gap)]:
        ax = figures[name].axes[0]
        (mesh,) = ax.findobj(QuadMesh)
        assert (mesh.get_array().filled(0) == values.values.T).all()
        assert (mesh.get_array().mask == (values.values.T == 0)).all()
        assert [t.get_text() for t in ax.get_xticklabels()] == ["0.5", "2", r"$\infty$"]

    (line,) = figures["finite_size"].axes[1].lines
    distance = abs(exact.value - exact.theory_value).sel(beta_min=2)
    assert line.get_ydata().tolist() == distance.values.tolist()


ALL = ["phase_diagram", "free_energy", "order"]


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ({}, ["free_energy"]),
        ({"beta_max": [*range(1, 30), np.inf]}, ["phase_diagram", "free_energy"]),
        ({"w_yy": range(9), "b_x": range(8), "beta_max": [1, np.inf]}, ALL),
        ({"w_yy": [-1, 0], "kappa": {"log": [0.01, 100], "num": 9}}, ALL),
    ],
)
def test_any_set_of_swept_axes_can_be_drawn(grid, expected):
    theory = bilinear.theory(**GAME | {"beta_min": 2, "beta_max": np.inf} | grid)
    figures = dict(draw({"theory": theory}, {}))
    assert list(figures) == expected
    for figure in figures.values():
        figure.draw_without_rendering()


def test_declarations_load_neither_jax_nor_matplotlib():
    code = """
import sys
from saddlesweep import bilinear, linear_gan, one_layer_gan
assert not {"jax", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
