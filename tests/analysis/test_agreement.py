import numpy as np
import pytest
import xarray as xr

from saddlesweep import analysis, linear_gan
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
    rng, d = np.random.default_rng(0), exact.d
    base = exact.sel(lam=8, drop=True).drop_vars("truncation_error")
    noise = xr.DataArray(rng.standard_normal((4000, 2)), dims=("copy", "d"))
    base = base.isel(d=[0, 1])
    means = base.theory_eps + 3 / np.sqrt(d[:2]) + base.eps_sem * noise
    z = analysis.compare(base.assign(eps_mean=means)).z_limit
    assert (z.mean().item(), z.std().item()) == pytest.approx((0, 1), abs=0.06)
