"""The keys `optimum` and `scaling` of a sweep."""

import pytest
import xarray as xr
from matplotlib.figure import Figure

from saddlesweep import InputError, SaddlesweepError, analysis, linear_gan, plots
from saddlesweep.plots.optima import optimum_figure
from saddlesweep.plots.scaling import scaling_figures
from support import carry_out, names, plan_for

MODEL = """
import numpy as np
from saddlesweep import Model, Simulation

def theory(p):
    return {"m": np.sqrt(np.maximum(p.J - p.T, 0)), "heat": p.T * np.exp(-p.T / p.J)}

def simulate(p, d, rng):
    return {"m": max(p.J - p.T + rng.normal() / d**0.5, 0) ** 0.5}

model = Model(
    parameters={"T": (0, 9), "J": (0.1, 9)}, theory=theory, simulate=Simulation(simulate, draw=())
)
"""
STUDY = """
sweeps:
  s:
    model: magnet.py:model
    grid: {T: {linear: [0.7, 1.4], num: 29}, J: [1, 1.1]}
    simulate: {d: [100, 400, 1600], trials: 64, grid: {J: 1}}
    %s
"""


def plan(folder, keys):
    (folder / "magnet.py").write_text(MODEL)
    return plan_for(folder, STUDY % keys)


@pytest.mark.slow
def test_a_users_model_gets_both_stored_and_drawn_and_a_new_question_costs_no_tile(tmp_path):
    optima = "optimum: [{of: heat, along: T, maximum: true}, {of: heat, along: T}]\n    "
    scaling = "scaling: {of: m, along: T, beta: 0.5, nu: %s}"
    carry_out(plan(tmp_path, optima + scaling % 2), figures=True)
    found = analysis.open_sweep(tmp_path / "results/s")
    assert found["optimum_max_heat_T"].T_best.values == pytest.approx([1, 1.1], abs=1e-6)
    assert found["optimum_heat_T"].at_end.all()
    stored = found["simulate_scaling_m_T"].load()
    assert abs(stored.T_c - 1) < 3 * stored.T_c_error < 0.05
    again = analysis.finite_size_scaling(found["simulate"], "m", "T", beta=0.5, nu=2)
    xr.testing.assert_allclose(stored, again)
    drawn = {path.stem for path in tmp_path.glob("results/s/figures/*.png")}
    assert {"optimum_max_heat_T", "optimum_heat_T", "simulate_scaling_m_T"} < drawn

    assert not plan(tmp_path, optima + scaling % 2).analyses
    changed = plan(tmp_path, scaling % 2.5)
    assert changed.analyses
    assert not changed.tiles
    changed.analyses["sweep0"].analyse(changed.theories["sweep0"])
    found = analysis.open_sweep(tmp_path / "results/s")
    assert found["simulate_scaling_m_T"].fixed_nu == 2.5
    assert "optimum_heat_T" not in found


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("optimum: {of: het, along: T}", r":8: sweeps.s.optimum.of: .* Did you mean 'heat'"),
        ("optimum: [{of: m, along: T}, {of: m}]", r"optimum\[1\]: the key 'along' is missing"),
        ("optimum: [{of: m, along: T}, {of: m, along: T}]", "would both be optimum_m_T"),
        ("optimum: {of: m, along: T, maximum: 1}", "maximum: should be a valid boolean"),
        ("optimum: heat", "expected `key: value` pairs"),
        ("scaling: {of: m, along: J}", "`simulate` needs several values of J"),
        ("scaling: {of: heat, along: T}", "unknown numeric variable of `simulate`"),
        ("scaling: {of: m, along: T, method: train}", "unknown simulation 'train'"),
        ("scaling: {of: m, along: T, nu: 0}", "nu: should be greater"),
    ],
)
def test_a_bad_question_is_refused_before_anything_is_computed(tmp_path, keys, message):
    with pytest.raises(SaddlesweepError, match=message):
        plan(tmp_path, keys)


@pytest.mark.parametrize(
    ("exact", "message"),
    [
        ("d: [100, 400]", "3 values of d"),
        ("d: [100, 200, 400], trials: 4", "8 trials"),
        ("d: [100, 200, 400], grid: {r: {linear: [1, 2], num: 2000}}", "the limit is 1,000"),
    ],
)
def test_a_scaling_needs_enough_data_and_few_enough_fits(tmp_path, exact, message):
    sweep = "model: linear_gan, grid: {alpha: 9, r: 1, lam: [1, 2]}, scaling: {of: q, along: lam}"
    with pytest.raises(SaddlesweepError, match=message):
        plan_for(tmp_path, f"sweeps: {{s: {{{sweep}, exact: {{{exact}}}}}}}")


def test_an_optimum_is_drawn_with_its_caveats_whatever_axes_are_left():
    theory = linear_gan.theory(alpha=[0.5, 10, 30, 900], r=[0.5, 1.5], lam=[0.1, 100])
    best = analysis.optimum(theory, "eps", along="lam")
    ax = plots.optimum(best, "eps", ax=Figure().subplots())
    labels = [text.get_text() for text in ax.get_legend().texts]
    assert {"$r = 0.5$", "held by an end of the axis", "other values do as well"} < {*labels}
    for part in (best.isel(alpha=1, r=0), analysis.optimum(theory, "branch_eps", along="lam")):
        optimum_figure(part).draw_without_rendering()
    with pytest.raises(InputError, match="one of lam_best, eps"):
        plots.optimum(best, "q")


def test_a_scaling_that_does_not_decide_shows_its_curves_and_no_numbers():
    exact = linear_gan.exact(alpha=30, r=[1, 1.5], lam=[17, 18, 19], d=[100, 200, 400])
    found = analysis.finite_size_scaling(exact, "overlap", along="lam")
    assert {*names(found.outcome)} == {"too_few_data"}
    figures = dict(scaling_figures("s", found))
    assert [*figures] == ["s", "s_2"]
    curves, collapse, _ = figures["s"].axes
    assert len(curves.containers) == 3
    assert collapse.texts[0].get_text() in figures["s"].get_suptitle()
    with pytest.raises(InputError, match="choose a value of r"):
        plots.finite_size_scaling(found)
