"""Any setting is an axis, and a parameter may follow others."""

import numpy as np
import pytest
import xarray as xr

from saddlesweep import InputError, Loss, SaddlesweepError, analysis, linear_gan, one_layer_gan
from support import assert_same, carry_out, plan_for

POINT = {"alpha": 10, "r": 1, "eta": 0.5}


def assert_holds(part, alone):
    """`part` of a swept Dataset has the numbers of `alone`, and NaN for the variables it lacks."""
    for name, values in part.data_vars.items():
        if name in alone:
            labels = {dim: alone[dim].values for dim in alone[name].dims}
            np.testing.assert_array_equal(values.sel(labels), alone[name])
        else:
            assert values.isnull().all()


def test_losses_as_an_axis_with_a_parameter_that_only_one_has():
    wide = Loss(lambda u, width=1.0: width * (u**2 + width**2) ** 0.5, name="wide")
    swept = linear_gan.theory(**POINT, lam=[5, 8], loss=[wide, "quadratic"], width=[1, 2])
    assert swept.eps.dims == ("loss", "lam", "width")
    assert swept.loss.values.tolist() == ["wide", "quadratic"]
    assert_holds(
        swept.sel(loss="wide"), linear_gan.theory(**POINT, lam=[5, 8], loss=wide, width=[1, 2])
    )
    assert_holds(swept.sel(loss="quadratic", width=2), linear_gan.theory(**POINT, lam=[5, 8]))
    with pytest.raises(InputError, match="two different values are called"):
        linear_gan.theory(**POINT, loss=[lambda u: u * u, lambda u: u * u / 2])


def test_options_of_training_as_axes():
    common = POINT | {"lam": 6, "d": 12, "trials": 2, "trajectories": True}
    swept = linear_gan.train(
        **common, optimizer=["extragradient", "nested"], inner_steps=2, max_steps=[900, 30]
    )
    assert swept.eps.dims == ("optimizer", "max_steps", "d", "trial")
    assert swept.theory_eps.dims == ()
    for steps in (30, 900):
        alone = linear_gan.train(**common, max_steps=steps)
        assert_holds(swept.sel(optimizer="extragradient", max_steps=steps), alone)
    assert swept.trajectory_q.sel(max_steps=30, step=900).isnull().all()
    with pytest.raises(InputError, match="cannot be swept"):
        linear_gan.train(**common, device=["cpu", "auto"])


def test_names_beside_numbers_and_defaults_that_follow_a_swept_setting(tmp_path):
    train = "{d: 9, grid: {batch_size: [8, full], precision: [float64, float32]}}"
    text = f"sweeps: {{s: {{model: linear_gan, grid: {{alpha: 9, r: 1}}, train: {train}}}}}"
    family = plan_for(tmp_path, text).study.sweeps[0].families[1]
    assert family.axes["batch_size"].tolist() == ["8", "full"]
    assert family.varying_settings["tol"].tolist() == [[1e-9, 1e-5]] * 2


def test_activations_as_an_axis():
    runs = one_layer_gan.train(
        activation=["identity", "sigmoid"], n=200, d=2, trials=1, inner_steps=1
    )
    assert runs.cov_error.dims == ("activation", "d", "trial")
    assert runs.cov_error[0] == runs.cov_error[1]


STUDY = """
sweeps:
  s:
    model: linear_gan
    loss: quadratic
    grid: {alpha: [10, 20], r: 1, eta: 0.5, lam: 0.5 * alpha}
    exact: {d: 40, trials: 2, grid: {loss: quadratic}}
"""
GRID = POINT | {"alpha": [10, 20], "lam": "0.5 * alpha"}


def test_the_workflow_reuses_each_settings_tiles_and_stores_what_python_gives(tmp_path):
    carry_out(plan_for(tmp_path, STUDY))
    losses = ["quadratic", "logcosh"]
    plan = carry_out(plan_for(tmp_path, STUDY.replace("loss: quadratic\n", f"loss: {losses}\n")))
    assert [tile.request.settings["loss"] for tile in plan.tiles.values()] == ["logcosh"]
    assert_same(tmp_path / "results/s/theory.zarr", linear_gan.theory(**GRID, loss=losses))
    exact = linear_gan.exact(**GRID, loss=losses[:1], d=40, trials=2)
    assert_same(tmp_path / "results/s/exact.zarr", exact)
    assert not list(tmp_path.glob("results/s/earlier/*"))
    with pytest.raises(
        SaddlesweepError, match=r"exact\.grid\.loss: the sweep itself lacks vanilla"
    ):
        plan_for(tmp_path, STUDY.replace("{loss: quadratic}", "{loss: vanilla}"))


def test_another_formula_is_other_points(tmp_path):
    carry_out(plan_for(tmp_path, STUDY))
    plan = carry_out(plan_for(tmp_path, STUDY.replace("0.5 * alpha", "alpha - 5")))
    assert sum(tile.size for tile in plan.tiles.values() if tile.request.method.size) == 2
    expected = linear_gan.exact(**GRID | {"lam": "alpha - 5"}, d=40, trials=2)
    assert_same(tmp_path / "results/s/exact.zarr", expected)


def test_followers_have_the_numbers_of_the_points_that_they_stand_for():
    found = linear_gan.theory(alpha=[3, 30], r=[1, 2], eta="1 / λ", lam="0.1 * α * r**2")
    assert found.lam.values.tolist() == [[0.3, 1.2], [3, 12]]
    assert (found.eta.dims, found.lam.formula) == (("alpha", "r"), "0.1 * alpha * r ** 2")
    point = found.sel(alpha=30, r=1)
    alone = linear_gan.theory(alpha=30, r=1, eta=point.eta.item(), lam=3)
    xr.testing.assert_equal(point.edge, alone.edge)


def test_a_boundary_is_sought_along_the_formula():
    found = analysis.phase_boundaries(linear_gan.theory(alpha=[20, 100], r=1.5, lam="0.6 * alpha"))
    outlier = linear_gan.theory(alpha=found.alpha, r=1.5).outlier
    assert found.lam.size == 1
    np.testing.assert_allclose([found.lam, outlier], [0.6 * found.alpha] * 2, rtol=1e-8)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("2 * lam", "cycle: lam → lam"),
        ("2 * eta", "cycle"),
        ("2 * alhpa", "Did you mean 'alpha'"),
        ("__import__('os').getpid()", "more than arithmetic"),
        ("alpha.real", "more than arithmetic"),
        ("alpha < 3", "more than arithmetic"),
        ("alpha // 3", "more than arithmetic"),
        ("'a' * 3", "more than arithmetic"),
        ("alpha ^ 2", r"power as \*\*"),
        ("2 alpha", "cannot read"),
        ("1 - alpha", "1 - alpha gives -9"),
        ("9**9**9**9 * alpha", "gives inf"),
        ("(-alpha) ** 0.5", "gives nan"),
        ("+".join(["alpha"] * 99), "at most 200"),
    ],
)
def test_a_bad_formula_is_refused(formula, cause):
    with pytest.raises(InputError, match=cause):
        linear_gan.theory(alpha=10, r=1, eta="lam" if "eta" in formula else 1, lam=formula)
