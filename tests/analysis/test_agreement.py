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


def test_one_size_may_be_selected(exact):
    selected = analysis.compare(exact.sel(d=1000))
    xr.testing.assert_identical(selected.z, analysis.compare(exact.sel(d=[1000])).z)


def test_a_branch_is_judged_by_its_own_status():
    exact = linear_gan.exact(alpha=100, r=0.25, d=[10**4, 10**6], stationary=True)
    assert names(analysis.compare(exact.sel(branch="noise"), "branch_eps_norm").verdict) == "agrees"
    with pytest.raises(InputError, match="choose a branch"):
        analysis.compare(exact, "branch_eps_norm")


def test_trials_that_gave_up_say_nothing_about_a_solution():
    gave_up = linear_gan.exact(alpha=[10, 100], r=1.5, d=1000, max_steps=10)
    assert gave_up.theory_eps.isnull().values.tolist() == [True, False]
    assert {*names(analysis.compare(gave_up).verdict)} == {"too_few_solved"}


@pytest.fixture(scope="module")
def critical():
    """The transition is at λ = 18.40625."""
    ridges = [10, 18.2, 18.40625, 18.60625]
    return linear_gan.exact(alpha=30, r=1.5, lam=ridges, d=[250, 1000, 4000, 16000], trials=200)


def test_sizes_that_cannot_decide_near_a_transition(critical):
    for name in ("eps", "overlap", "norm2", "q", "value"):
        assert "disagrees" not in names(analysis.compare(critical, name).verdict), name
    overlap = critical.overlap.assign_attrs(lower_bound=0)
    result = analysis.compare(critical.assign(overlap=overlap), "overlap").sel(lam=18.60625)
    assert (names(result.verdict), result.limit) == ("undecided", 0)


def test_a_wrong_theory_disagrees_near_a_transition_too(critical):
    wrong = critical.assign(theory_overlap=critical.theory_overlap + 0.1)
    assert {*names(analysis.compare(wrong, "overlap").verdict)} == {"disagrees"}


def made_up(trials, theory=1.0, d=(100, 400, 1600), **attrs):
    """`trials(d)` gives an array over (…, d, trial)."""
    values = trials(np.array(d, dtype=float)[:, None])
    dims = (*("copy", "time")[: values.ndim - 2], "d", "trial")
    flags = {"flag_values": [0, 1], "flag_meanings": "not_computed solved"}
    own = [dim for dim in dims if dim != "time"]
    status = xr.ones_like(xr.DataArray(values, dims=dims).isel(time=0, missing_dims="ignore"), "i1")
    return xr.Dataset(
        {"x": (dims, values, attrs), "status": (own, status.values, flags), "theory_x": theory},
        {"d": list(d), "trial": np.arange(values.shape[-1])},
    )


@pytest.mark.parametrize("trials", [2, 3, 8])
def test_few_trials_raise_no_more_false_alarms_than_many(trials):
    noise = np.random.default_rng(0).standard_normal((5000, 2, trials))
    result = analysis.compare(made_up(lambda d: 1 + noise / d**0.5, d=(100, 1600)), "x")
    assert (names(result.verdict) == "disagrees").sum() <= 2


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_verdicts_do_not_depend_on_the_unit(unit):
    noise = np.random.default_rng(0).standard_normal((2, 3, 16))
    theory = ("copy", unit * np.array([1, 1.2]))
    result = analysis.compare(made_up(lambda d: unit * (1 + noise / d**0.5), theory), "x")
    assert list(names(result.verdict)) == ["agrees", "disagrees"]


def test_a_solvers_residue_is_not_taken_for_a_result():
    noise = np.random.default_rng(0).uniform(1, 1.1, (2, 3, 16))
    simulation = made_up(lambda d: noise * [[[1e-20]], [[1]]], ("copy", [0, 1.05]))
    assert list(names(analysis.compare(simulation, "x").verdict)) == ["agrees", "agrees"]
    assert names(analysis.compare(simulation.isel(copy=0), "x").verdict) == "undecided"


def test_the_declared_exponent_and_a_further_dimension():
    noise = 1e-3 * np.random.default_rng(0).standard_normal((1, 3, 3, 16))
    course = np.array([1.0, 2.0, np.nan])
    theory = ("time", [1, 2.1, 3])
    simulation = made_up(lambda d: course[:, None, None] + 30 / d + noise, theory, bias_exponent=1)
    result = analysis.compare(simulation, "x").isel(copy=0)
    assert list(names(result.verdict)) == ["agrees", "disagrees", "only_theory_has_a_solution"]
    np.testing.assert_allclose(result.limit, course, atol=1e-3)


def test_the_truncation_error_of_new_and_released_stores():
    simulation = made_up(lambda d: np.full((3, 4), 1e-4))
    for meaning, expected in [("relative change", 1e-7), ("change, relative above 1", 1e-3)]:
        simulation["truncation_error"] = 1e-3 * simulation.status
        simulation.truncation_error.attrs = {"long_name": meaning}
        np.testing.assert_allclose(analysis.total_error(simulation, "x"), expected)
    simulation["x_truncation_error"] = 5e-6 * simulation.status
    np.testing.assert_allclose(analysis.compare(simulation, "x").error, 5e-6)


def test_counts_that_are_all_zero_agree_with_a_rare_event():
    chance = np.array([0.1, 1e-6, 1e-6])
    rng = np.random.default_rng(0)

    def shares(d):
        return rng.binomial(d.astype(int), chance[:, None, None], (3, 3, 8)) / d

    result = analysis.compare(made_up(shares, ("copy", [0.1, 1e-6, 0.01])), "x")
    assert list(names(result.verdict)) == ["agrees", "agrees", "disagrees"]
