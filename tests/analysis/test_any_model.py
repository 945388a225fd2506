"""Boundaries and optima of users' models, with swept settings and with formulas."""

import numpy as np
import pytest
import xarray as xr

from saddlesweep import InputError, Model, Parameter, Theory, analysis, linear_gan
from saddlesweep.compute.request import Request
from support import names


def window(p):
    """No value below 2·scale, a narrow window that is best at its middle, then a plateau."""
    x = p.x / p.scale * (1 if p.side == "near" else 0.5)
    return {"loss": np.where(x < 2, np.nan, np.minimum(1, 0.5 + (1e4 * (x - 2) - 0.7) ** 2))}


WINDOW = Model(
    parameters={"x": (0, np.inf), "scale": (1e-12, 1e12)},
    settings={"side": ("near", "far")},
    theory=window,
)


def test_a_window_beside_nan_at_any_scale_and_for_each_setting():
    theory = WINDOW.theory(x=[0, 1e-3, 1e11], scale=[1e-10, 1, 1e9], side=["near", "far"])
    best = analysis.optimum(theory, "loss", along="x", model=WINDOW)
    np.testing.assert_allclose(best.loss, 0.5, atol=1e-6)
    expected = 2.00007 * best.scale * xr.where(best.side == "near", 1, 2)
    np.testing.assert_allclose(best.x_best / expected, 1, rtol=1e-7)
    with pytest.raises(InputError, match="give it as `model=`"):
        analysis.optimum(theory, "loss", along="x")
    with pytest.raises(InputError, match="unknown parameter 'side'"):
        analysis.optimum(theory, "loss", along="side", model=WINDOW)


def test_the_deepest_of_many_wells():
    model = Model(
        parameters={"x": (-50, 50), "centre": (-50, 50)},
        theory=lambda p: {"u": 1e-3 * (p.x - p.centre) ** 2 - np.cos(3 * (p.x - p.centre))},
    )
    centre = np.random.default_rng(0).uniform(-8, 8, 20)
    best = analysis.optimum(model.theory(x=[-10, 10], centre=centre), "u", "x", model=model)
    np.testing.assert_allclose(best.x_best, best.centre, atol=1e-6)


def test_a_busy_machine_does_not_change_the_answer(monkeypatch):
    model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"u": np.cos(20 * p.x) + p.x / 50})
    theory, answers = model.theory(x=[0, 9]), []
    for seconds in (1e-7, 1e-2):
        monkeypatch.setattr(Request, "row_seconds", lambda request, seconds=seconds: seconds)
        answers.append(analysis.optimum(theory, "u", along="x", model=model))
    xr.testing.assert_equal(*answers)


def test_a_whole_parameter_is_probed_at_whole_numbers():
    def theory(p):
        assert p.k.dtype.kind == "i"
        return {"error": (p.k - 4321.3) ** 2, "phase": np.where(p.k < 778, "few", "many")}

    model = Model(
        parameters={"k": Parameter(1, 1e6, whole=True)}, phases=("few", "many"), theory=theory
    )
    grid = model.theory(k=[1, 10**6])
    best = analysis.optimum(grid, "error", along="k", model=model)
    assert (best.k_best, best.in_doubt) == (4321, False)
    assert analysis.phase_boundaries(grid, model=model).k.item() == 777.5


def test_a_theory_that_raises_between_the_points_leaves_a_doubt():
    def theory(p):
        if ((p.x > 0.4) & (p.x < 0.6)).any():
            raise ArithmeticError
        return {"u": np.abs(p.x - 0.45)}

    model = Model(parameters={"x": (0, 1)}, theory=Theory(theory, variables={"u": "u"}, cost=1e-3))
    best = analysis.optimum(model.theory(x=[0, 1]), "u", along="x", model=model)
    assert best.in_doubt
    assert best.x_best.item() == pytest.approx(0.4, abs=1e-8)


def test_a_follower_moves_along_but_not_out_of_its_range():
    model = Model(parameters={"x": (-2, 2), "y": (0.25, 9)}, theory=lambda p: {"u": p.y + 0 * p.x})
    best = analysis.optimum(model.theory(x=[-1, 2], y="x ** 2"), "u", along="x", model=model)
    assert best.u.item() == pytest.approx(0.25, abs=1e-8)
    assert "y" not in best.coords


def test_boundaries_carry_their_setting_and_their_followers():
    def theory(p):
        return {
            "phase": np.where(p.x + p.y < (1 if p.side == "near" else 2), "in", "out"),
            "u": p.x,
        }

    model = Model(
        parameters={"x": (0, 5), "y": (0, 20)},
        settings={"side": ("near", "far")},
        phases=("in", "out"),
        theory=theory,
    )
    grid = model.theory(x=[0, 5], y="3 * x", side=["near", "far"])
    found = analysis.phase_boundaries(grid, model=model).swap_dims(point="side")
    np.testing.assert_allclose(found.x.sel(side=["near", "far"]), [0.25, 0.5], rtol=1e-9)
    np.testing.assert_allclose(found.y, 3 * found.x)
    with pytest.raises(InputError, match="side"):
        analysis.phase_boundaries(grid, plane=("x", "side"), model=model)


def test_a_margin_leads_to_a_thin_band_and_its_sides_join_up():
    def distance(rows):
        return np.abs(rows["y"] - 0.31 - 0.1 * rows["x"]) - 1e-5

    model = Model(
        parameters={"x": (0, 1), "y": (0, 1)},
        phases=("outside", "band"),
        theory=lambda p: {
            "phase": np.where(distance({"x": p.x, "y": p.y}) < 0, "band", "outside"),
            "u": p.x,
        },
        margin=lambda rows, result: distance(rows),
    )
    axis = {"linear": [0, 1], "num": 12}
    found = analysis.phase_boundaries(model.theory(x=axis, y=axis), model=model)
    assert np.abs(distance(found)).max() < 1e-9
    assert (found.along == "y").sum() == 24
    for _, curve in found.groupby("curve"):
        assert (curve.x.min(), curve.x.max()) == (0, 1)
    assert found.curve.max() == 1


def test_a_phase_that_is_noise_ends_the_search_all_the_same():
    model = Model(
        parameters={"x": (1, 2)},
        phases=tuple("abcdef"),
        theory=lambda p: {
            "phase": np.array(list("abcdef"))[p.x.view(np.int64) % 1009 % 6],
            "u": p.x,
        },
    )
    found = analysis.phase_boundaries(model.theory(x=[1, 2]), model=model)
    assert found.sizes["point"] < 10**5
    assert (names(found.phase_below) != names(found.phase_above)).all()


def test_the_best_ratio_with_formulas():
    grid = {"alpha": [10, 100], "r": [0.1, 2.5]}
    plain = analysis.best_ratio(linear_gan.theory(**grid, lam=[1, 10], q_max=1))
    follows = analysis.best_ratio(linear_gan.theory(**grid, lam="0.1 * alpha", q_max="alpha / 100"))
    np.testing.assert_allclose(follows.error[:, 1], plain.error.sel(alpha=100, lam=10), atol=1e-9)

    moving = linear_gan.theory(**grid, eta="r")
    best = analysis.best_ratio(moving).error.sel(reading="game")
    np.testing.assert_allclose(best, analysis.optimum(moving, "eps", along="r").eps)
    with pytest.raises(InputError, match="may follow it"):
        analysis.best_ratio(linear_gan.theory(**grid, q_max=1, lam="q_max"))
