import numpy as np
import pytest
import xarray as xr

from saddlesweep import InputError, analysis, linear_gan
from support import names

POINT = {"alpha": 10, "r": 0.5, "eta": 0.5}


@pytest.fixture(scope="module")
def exact():
    return linear_gan.exact(**POINT, lam=[1, 8, 30], d=[200, 1000, 10**5], trials=40)


def test_verdicts_and_shares(exact):
    result = analysis.compare(exact)
    assert list(names(result.verdict)) == ["neither_has_a_solution", "agrees", "agrees"]
    assert (result.share.sel(outcome="unbounded", lam=1) == 1).all()
    assert (result.share.sum("outcome") == 1).all()
    assert result.z_limit.sel(lam=30) == 0


def test_the_fit_is_numpys(exact):
    result = analysis.compare(exact, "norm2").sel(lam=8)
    fit = np.polyfit(result.d**-0.5, result["mean"], 1, w=1 / result.error, cov="unscaled")
    (slope, limit), covariance = fit
    assert (result.slope.item(), result.limit.item()) == pytest.approx((slope, limit))
    widening = max(result.chi2.item(), 1)
    assert result.limit_error.item() == pytest.approx(np.sqrt(covariance[1, 1] * widening))


@pytest.mark.parametrize(
    ("theory", "sizes", "verdicts"),
    [
        (lambda eps: eps + 0.01, slice(None), ["disagrees", "disagrees"]),
        (lambda eps: eps + 0.01, [-1], ["off_at_one_d", "off_at_one_d"]),
        (lambda eps: eps * np.nan, slice(None), ["only_simulation_has_a_solution"] * 2),
    ],
)
def test_a_wrong_theory_is_shown_up(exact, theory, sizes, verdicts):
    wrong = exact.assign(theory_eps=theory(exact.theory_eps)).isel(d=sizes)
    assert list(names(analysis.compare(wrong).verdict))[1:] == verdicts


def test_unsolved_trials_are_not_taken_for_agreement(exact):
    result = analysis.compare(exact.assign(theory_eps=exact.theory_eps.fillna(1)))
    assert names(result.verdict)[0] == "only_theory_has_a_solution"
    partly = linear_gan.exact(alpha=3, r=1, eta_fake=0.6, lam=5.5, d=60, trials=40)
    assert names(analysis.compare(partly).verdict) == "too_few_solved"


def test_z_scores_of_independent_points_are_standard(exact):
    base = (
        exact.sel(lam=8, drop=True).isel(d=[0, 1])[["status", "theory_eps"]].expand_dims(copy=4000)
    )
    noise = xr.DataArray(
        np.random.default_rng(0).standard_normal((4000, 2, 40)), dims=base.status.dims
    )
    z = analysis.compare(base.assign(eps=base.theory_eps + (3 + noise) / np.sqrt(base.d))).z_limit
    assert (z.mean().item(), z.std().item()) == pytest.approx((0, 1), abs=0.06)


def test_a_selection_of_the_trials_is_compared_by_itself(exact):
    fewer = linear_gan.exact(**POINT, lam=exact.lam, d=exact.d, trials=10)
    xr.testing.assert_identical(
        analysis.compare(exact.isel(trial=slice(10))), analysis.compare(fewer)
    )


def test_a_branch_is_judged_by_its_own_status():
    exact = linear_gan.exact(alpha=100, r=0.25, d=[10**4, 10**6], stationary=True)
    assert names(analysis.compare(exact.sel(branch="noise"), "branch_eps_norm").verdict) == "agrees"
    with pytest.raises(InputError, match="choose a branch"):
        analysis.compare(exact, "branch_eps_norm")


def test_trials_that_gave_up_say_nothing_about_a_solution():
    gave_up = linear_gan.exact(alpha=[10, 100], r=1.5, d=1000, max_steps=10)
    assert gave_up.theory_eps.isnull().values.tolist() == [True, False]
    assert {*names(analysis.compare(gave_up).verdict)} == {"too_few_solved"}
