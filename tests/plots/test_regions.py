"""What a diagram paints, read from its pixels."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from saddlesweep import analysis, linear_gan, plots
from support import names

COLOURS = {"#9ecae8": "learning", "#63c2a4": "marginal", "#fdf0d0": "no_learning"}
COLOURS |= {"#8c8c8c": "unbounded", "#ffffff": "blank"}
COARSE = {"alpha": 10, "r": 0.5, "lam": [0, 0.1, 1, 15, 100]}


def painted(points, *datasets, marks=False, **keywords):
    canvas = FigureCanvasAgg(Figure(figsize=(12, 8)))
    ax = plots.phase_diagram(*datasets, ax=canvas.figure.subplots(), **keywords)
    for artist in [*ax.collections[1:], *([] if marks else ax.lines)]:
        artist.set_visible(False)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255
    places = ax.transData.transform(points).astype(int)
    return [COLOURS.get(to_hex(pixels[y, x]), "ink") for x, y in places]


def test_colours_change_at_the_boundaries():
    theory, points = linear_gan.theory(**COARSE), [(x, 10) for x in (9, 13, 13.6, 17.1, 17.7, 50)]
    found = painted(points, theory, boundaries=analysis.phase_boundaries(theory))
    assert found == ["unbounded"] * 2 + ["learning"] * 2 + ["no_learning"] * 2
    assert painted([*points, (15, 10)], theory) == ["blank"] * 6 + ["learning"]


@pytest.mark.parametrize("plane", [("alpha", "r"), ("alpha",), ("r",)])
def test_every_line_of_a_coarse_grid_is_painted_as_the_theory_says(plane):
    grid = {"alpha": np.geomspace(1, 1000, 7), "r": np.linspace(0.1, 2.5, 6)}
    theory = linear_gan.theory(**grid, q_max=1)
    between = {"alpha": np.geomspace(1.1, 900, 60), "r": np.linspace(0.15, 2.45, 60)}
    lines = {name: values[1:-1] for name, values in grid.items()} | {plane[0]: between[plane[0]]}
    truth = names(linear_gan.theory(**lines, q_max=1).phase).ravel()
    points = [(alpha, r) for alpha in lines["alpha"] for r in lines["r"]]
    found = painted(points, theory, boundaries=analysis.phase_boundaries(theory, plane))
    # A point may share its pixel with a boundary.
    assert (truth != found).sum() <= 2


def test_a_boundary_stops_short_of_simulations_at_other_values():
    theory = linear_gan.theory(alpha={"log": [1, 1000], "num": 30}, r=1.5)
    exact = linear_gan.exact(alpha=100, r=[0.5, 1.45, 2.25], d=20, trials=1)
    boundaries = analysis.phase_boundaries(theory)
    points = [(boundaries.alpha.item(), r) for r in (0.5, 1.45, 1.5, 2.25)]
    found = painted(points, theory, exact, boundaries=boundaries, marks=True)
    assert found == ["blank", "blank", "ink", "blank"]


def test_boundaries_that_do_not_explain_a_change_vouch_for_nothing():
    theory = linear_gan.theory(alpha=10, r=0.5, lam=[1, 100])
    partial = analysis.phase_boundaries(theory).isel(point=[0])
    assert painted([(15, 10), (80, 10)], theory, boundaries=partial) == ["blank", "blank"]


def test_the_theory_at_a_simulated_point_is_not_painted_over():
    theory = linear_gan.theory(alpha=10, r=0.5, lam=[1, 10, 30, 100])
    boundaries = analysis.phase_boundaries(theory).isel(point=[])
    theory.phase.values[:] = theory.phase.values[0]
    exact = linear_gan.exact(alpha=10, r=0.5, lam=15, d=20, trials=1)
    found = painted([(5, 10), (15, 10), (22, 10)], theory, exact, boundaries=boundaries)
    assert found == ["unbounded", "learning", "blank"]


def test_without_boundaries_close_neighbours_in_one_phase_fill_their_gap():
    ratios = np.linspace(0.2, 3, 15)
    theory = linear_gan.theory(alpha={"log": [1, 300], "num": 30}, r=ratios)
    alpha, between = theory.alpha.values[-3], (ratios[1:] + ratios[:-1]) / 2
    phases = names(theory.phase.sel(alpha=alpha))
    expected = np.where(phases[1:] == phases[:-1], phases[1:], "blank").tolist()
    assert {"blank", "learning", "no_learning"} <= {*expected}
    assert painted([(alpha, r) for r in between], theory) == expected
    ax = plots.phase_diagram(theory, ax=Figure().subplots())
    assert {"not resolved by the grid", "computed in theory"} <= {
        *ax.get_legend_handles_labels()[1]
    }

    distant = theory.isel(r=[-4, -1])
    assert painted([(alpha, 2.7)], distant) == ["blank"]


def test_without_boundaries_a_simulated_point_in_another_phase_keeps_its_gap_white():
    theory = linear_gan.theory(alpha=10, r=0.5, lam=np.linspace(2, 92, 10))
    theory.phase.values[:] = theory.phase.values[0]
    exact = linear_gan.exact(alpha=10, r=0.5, lam=[7, 15], d=20, trials=1)
    assert painted([(7, 10), (15, 10)], theory, exact) == ["unbounded", "blank"]
