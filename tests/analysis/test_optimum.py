import numpy as np
import pytest
import xarray as xr

from saddlesweep import InputError, analysis, bilinear, linear_gan
from saddlesweep.analysis.solver import Solver
from support import log_uniform


def assert_no_scan_does_better(function, grid, name, along, coarse, fine, maximum):
    best = analysis.optimum(function(**grid | {along: coarse}), name, along, maximum=maximum)
    sign = -1 if maximum else 1
    scanned = (sign * function(**grid | {along: fine})[name]).fillna(np.inf).min(along)
    found = (sign * best[name]).fillna(np.inf)
    assert (found <= scanned + 1e-10 * np.abs(scanned.where(np.isfinite(scanned), 0))).all()
    # And it is no invention: the theory has that value there.
    points = best.stack(point=[*best.dims]).dropna("point")
    for index in range(0, points.sizes["point"], 5):
        point = points.isel(point=index)
        at = {dim: point[dim].item() for dim in best.dims} | {along: point[f"{along}_best"].item()}
        assert function(**grid | at)[name].item() == pytest.approx(point[name].item(), rel=1e-9)


@pytest.mark.parametrize("lam", [{"log": [0.01, 1000], "num": 60}, [0, 1e12], [1, 100]])
def test_a_window_that_the_grid_misses(lam):
    theory = linear_gan.theory(alpha=3, r=0.5, lam=lam)
    assert theory.eps.min() == 1
    best = analysis.optimum(theory, "eps", along="lam")
    assert best.eps.item() == pytest.approx(0.565, abs=5e-4)
    assert best.lam_best.item() == pytest.approx(theory.edge[0].item(), rel=2e-9)
    assert not (best.at_end | best.tied | best.in_doubt)


@pytest.mark.parametrize("along", ["lam", "r", "alpha", "eta", "q_max"])
@pytest.mark.parametrize(("name", "maximum"), [("eps", False), ("overlap", True)])
def test_no_fine_scan_of_the_linear_gan_does_better(along, name, maximum):
    rng = np.random.default_rng(len(along))
    grid = {n: log_uniform(rng, 0.2, 30, 2) for n in ("alpha", "r", "eta", "lam")}
    grid["q_max"] = [rng.uniform(0.1, 2), np.inf]
    ends = [0.01, 1000]
    fine = {"log": ends, "num": 4000}
    assert_no_scan_does_better(linear_gan.theory, grid, name, along, ends, fine, maximum)


@pytest.mark.parametrize(("name", "maximum"), [("gap", True), ("m_x", False), ("m_y", True)])
def test_no_fine_scan_of_the_bilinear_game_does_better(name, maximum):
    rng = np.random.default_rng(len(name))
    grid = {n: rng.uniform(-5, 5, 2) for n in ("w_xy", "b_x")}
    grid |= {"w_xx": 1, "w_yy": 5, "beta_min": 2, "beta_max": [1, 5]}
    fine = {"linear": [-8, 2], "num": 1500}
    assert_no_scan_does_better(bilinear.theory, grid, name, "b_y", [-8, 2], fine, maximum)


@pytest.mark.parametrize("scale", [1e-10, 1e9])
def test_an_optimum_is_as_precise_at_any_scale(scale):
    # Scaling q_max with λ̃ leaves eps as it is.
    def best(lam_gen):
        theory = linear_gan.theory(alpha=100, r=0.5, lam=1, lam_gen=lam_gen, q_max=[1e-12, np.inf])
        return analysis.optimum(theory, "eps", along="q_max")

    one, scaled = best(1), best(scale)
    assert scaled.eps.item() == pytest.approx(one.eps.item(), rel=1e-9)
    assert scaled.q_max_best.item() / scale == pytest.approx(one.q_max_best.item(), rel=2e-9)


def test_an_end_a_plateau_and_no_value_at_all():
    theory = linear_gan.theory(alpha=100, r=[1.5, 1.8], lam=[1, 1000], eta=[1, 1e3])
    best = analysis.optimum(theory, "eps", along="r").stack(point=("eta", "lam"))[{"point": [0, 1]}]
    assert best.r_best.values.tolist() == [1.5, 1.5]
    assert best.at_end.all()
    assert best.tied.values.tolist() == [False, True]
    none = analysis.optimum(linear_gan.theory(alpha=100, r=[0.1, 0.2]), "eps", along="r")
    assert np.isnan([none.r_best, none.eps]).all()
    assert not none.at_end


def test_a_variable_with_a_further_dimension():
    theory = linear_gan.theory(alpha=[30, 100], r=[0.1, 2.5])
    best = analysis.optimum(theory, "branch_eps", along="r")
    assert best.branch_eps.dims == ("branch", "alpha")
    for branch in ("signal", ["trivial", "noise"]):
        one = analysis.optimum(theory.sel(branch=branch), "branch_eps", along="r")
        xr.testing.assert_allclose(one, best.sel(branch=branch), rtol=1e-6)


def test_the_stored_grid_is_not_solved_again(monkeypatch):
    theory = linear_gan.theory(alpha=3, r=0.5, lam={"linear": [5, 10], "num": 2000})
    solved, solve = [], Solver.solve
    monkeypatch.setattr(
        Solver, "solve", lambda s, rows, *rest: solved.extend(rows["lam"]) or solve(s, rows, *rest)
    )
    assert analysis.optimum(theory, "eps", along="lam").eps < 0.566
    assert len(solved) < 100


def test_points_that_were_not_computed_put_the_optimum_in_doubt():
    theory = linear_gan.theory(alpha=[30, 100], r={"linear": [1.2, 2], "num": 9})
    theory.phase[0, 4], theory.eps[0, 4] = 0, np.nan
    best = analysis.optimum(theory, "eps", along="r")
    assert best.in_doubt.values.tolist() == [True, False]
    assert best.eps.notnull().all()


@pytest.mark.parametrize(
    ("of", "along", "message"),
    [
        ("epsilon", "r", "needs epsilon"),
        ("phase", "r", "unknown numeric variable"),
        ("eps", "lam", "several values of lam"),
        ("branch_eps", "branch", "unknown parameter 'branch'"),
    ],
)
def test_bad_names_are_refused(of, along, message):
    with pytest.raises(InputError, match=message):
        analysis.optimum(linear_gan.theory(alpha=10, r=[1, 2]), of, along)
