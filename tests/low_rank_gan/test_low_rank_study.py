import runpy

import numpy as np
import pytest
import xarray as xr

from legibility import faults
from saddlesweep import analysis, low_rank_gan, plots
from saddlesweep.models.low_rank_gan import figures
from saddlesweep.models.low_rank_gan.figures import answers, modes, pictures, spectrum
from support import ROOT, carry_out, plan_for

ROWS = np.random.default_rng(0).standard_normal((300, 9)) * np.sqrt([9, 5, 4.5, *np.ones(6)])
POINT = {"alpha": [3, 300], "r": 1, "eta_fake": 1, "lam": 0, "q_max": 5, "rank": 2}
STUDY = """
sweeps:
  s:
    model: low_rank_gan
    data: rows.csv
    grid: {alpha: [3, 30, 300], r: 1, lam: 0, q_max: 5, rank: 2}
    simulate: {trials: 2, starts: 2}
    on_rows: {trials: 2, starts: 2, grid: {alpha: 300}}
"""


def test_a_data_file_is_part_of_the_key(tmp_path):
    np.savetxt(tmp_path / "rows.csv", ROWS, delimiter=",")
    plan = carry_out(plan_for(tmp_path, STUDY))
    for name, outputs in plan.analyses.items():
        outputs.analyse(plan.theories[name])
    stores = analysis.open_sweep(tmp_path / "results/s")
    point = POINT | {"alpha": 300, "eta_fake": stores["on_rows"].eta_fake.item()}
    in_memory = low_rank_gan.on_rows(data=ROWS, **point, trials=2, starts=2)
    xr.testing.assert_allclose(stores["on_rows"].norm2, in_memory.norm2)
    assert stores["answers"].norm2.sel(answer="rows").item() == in_memory.norm2_mean.item()

    np.savetxt(tmp_path / "rows.csv", ROWS, delimiter=";", header="saved once more")
    assert not plan_for(tmp_path, STUDY).tiles
    np.savetxt(tmp_path / "rows.csv", ROWS[1:], delimiter=",")
    tiles = plan_for(tmp_path, STUDY).tiles.values()
    assert {tile.request.method.name for tile in tiles} == {"theory", "simulate", "on_rows"}


def test_the_phase_diagram_numbers_its_regions_by_the_modes_that_are_learned():
    axis = {"log": [1, 100], "num": 40}
    theory = low_rank_gan.theory(alpha=axis, lam=axis, r=0.5, q_max=1, rank=3)
    with plots.figure_style("paper"):
        ((_, diagram),) = modes.phase_figures({"theory": theory}, {}, figures.outcomes)
        ((_, water),) = spectrum.spectrum_figures(theory)
        assert faults(diagram) == faults(water) == []
    numbers = diagram.axes[0].texts
    assert {text.get_text() for text in numbers} == {"1", "2", "3"}
    for text in numbers:
        alpha, lam = text.get_position()
        assert theory.modes_learned.sel(alpha=alpha, lam=lam) == int(text.get_text())


def test_along_one_axis_the_modes_are_curves_with_a_line_where_one_more_is_learned():
    rho = {"log": [0.1, 3], "num": 40}
    theory = low_rank_gan.theory(alpha=10, r=1, lam=12, q_max=1, rank=2, rho=rho)
    drawn = dict(figures.draw({"theory": theory}, {}))
    (line,) = (each for each in drawn["phase_diagram"].axes[0].lines if each.get_ls() == ":")
    assert ((theory.rho > line.get_xdata()[0]) == (theory.modes_learned == 2)).all()
    assert "rho" in drawn["mode_cos2_curves"].axes[0].get_xlabel()


def test_no_figure_shows_the_formula_where_it_does_not_apply():
    point = POINT | {"data": ROWS.reshape(-1, 3, 3), "trials": 2, "starts": 2, "vectors": True}
    games = {"simulate": low_rank_gan.simulate(**point), "on_rows": low_rank_gan.on_rows(**point)}
    three = analysis.three_answers(*games.values())
    assert three.formula_applies.values.tolist() == [False, True]
    with plots.figure_style("paper"):
        ((_, figure),) = answers.answer_figures(three)
        ((_, images),) = pictures.picture_figures(games)
        assert faults(figure) == faults(images, least_inches=0.5) == []
    for ax in figure.axes:
        assert np.isnan(ax.lines[0].get_ydata().astype(float)).tolist() == [True, False]
    assert "does not apply" in figure.legends[0].get_texts()[-1].get_text().replace("\n", " ")
    assert sum(len(ax.images) for ax in images.axes) == 3 + 2 + 2


@pytest.mark.slow
def test_the_digits_example(tmp_path, monkeypatch):
    """The values are from a separate implementation, with 100 draws of 1,000 rows."""
    monkeypatch.chdir(tmp_path)
    tree = runpy.run_path(str(ROOT / "workflow/examples/digits.py"))["results"]
    found = tree["digits/answers"].sel(alpha=16, rank=3)
    assert found.norm2.sel(answer="formula") == pytest.approx(9.37, abs=0.02)
    for answer, (mean, error) in {"gaussian": (9.02, 0.09), "rows": (8.86, 0.09)}.items():
        own = found.sel(answer=answer)
        assert abs(own.norm2 - mean) < 4 * np.hypot(own.norm2_error, error)
    assert (tmp_path / "results/digits/digits/figures/learned_modes.pdf").exists()
