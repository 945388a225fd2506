import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scipy.special import gammaln, softmax

from saddlesweep import InputError, Model, Simulation, analysis, linear_gan
from saddlesweep.analysis.scaling.curves import Curves, Scaling
from saddlesweep.analysis.scaling.estimate import Outcome, estimate
from support import names

LAM_C = 18.40625
GAN_TRUTHS = {"lam_c": LAM_C, "beta_exponent": 0.5, "nu_exponent": 2, "beta_over_nu": 0.25}
# How often a check may fail by chance, if the errors are honest standard deviations.
FALSE_ALARMS = 1e-3
SIZES = np.array([100, 400, 1600, 6400])
FREE = Scaling(np.nan, np.nan, np.nan)
# Each scaling function, with its β and ν.
SHAPES = {
    "order parameter": (lambda z: np.sqrt(np.maximum(-z, 0)), 0.5, 2),
    "peak": (lambda z: 1 / np.sqrt(1 + z * z), -1, 2.5),
    "crossing": (lambda z: np.tanh(z / 2), 0, 2),
}


def gan_study(seed):
    lam = np.union1d(np.linspace(17.2, 19.2, 41), LAM_C + np.linspace(-0.06, 0.06, 13))
    sizes = [10**3, 10**4, 10**5, 10**6]
    return linear_gan.exact(alpha=30, r=1.5, lam=lam, d=sizes, trials=200, seed=seed)


@pytest.fixture(scope="module")
def gan():
    return gan_study(0)


def z_limit(scores):
    """The size that any of this many normal scores passes only at the rate of false alarms."""
    return stats.norm.isf(FALSE_ALARMS / (2 * scores))


def misses_and_errors(found):
    misses = [abs(found[name].item() - truth) for name, truth in GAN_TRUTHS.items()]
    return np.array([misses, [found[f"{name}_error"].item() for name in GAN_TRUTHS]])


def curves_of(t, values):
    t, d = np.meshgrid(t, SIZES.astype(float))
    return Curves.of(t.ravel(), d.ravel(), values.reshape(t.size, -1))


def synthetic(rng, shape, shared, omega, trials=128):
    """Curves with corrections that fall as d^(−omega/ν), and the true values."""
    function, beta, nu = SHAPES[shape]
    critical, t = 2 + rng.uniform(-0.1, 0.1), np.linspace(1, 3, 41)
    d = SIZES[:, None, None] / SIZES[0]
    noise = rng.standard_normal((SIZES.size, 1 if shared else t.size, trials))
    correction = 0.5 * d ** (-omega / nu)
    z = 4 * (t[:, None] - critical) * d ** (1 / nu) + noise + correction
    values = function(z) * (1 + 0.3 * correction) * d ** (-beta / nu)
    return curves_of(t, values), [critical, beta, nu, beta / nu]


def z_scores(runs, shape, shared, omega):
    rng, scores = np.random.default_rng(0), []
    for _ in range(runs):
        curves, truth = synthetic(rng, shape, shared, omega)
        found = estimate(curves, FREE, None)
        scores.append((found.values - truth) / found.error)
    scores = np.abs(scores)
    assert np.isnan(scores).mean() < 0.25
    return scores[~np.isnan(scores[:, 0])]


def test_the_linear_gans_transition(gan):
    found = analysis.finite_size_scaling(gan, "overlap", along="lam")
    assert names(found.outcome) == "collapses"
    # 99 of 100 studies have errors below these.
    assert found.lam_c_error < 0.01
    assert found.beta_exponent_error < 0.1
    misses, errors = misses_and_errors(found)
    assert (misses < z_limit(misses.size) * errors).all()
    for name in GAN_TRUTHS:
        assert 0 < found[f"{name}_statistical_error"] <= found[f"{name}_error"]


@pytest.mark.slow
def test_over_many_seeds_the_errors_cover_the_gans_transition_and_are_not_padded():
    runs = 13
    found = (
        analysis.finite_size_scaling(gan_study(100 + n), "overlap", "lam") for n in range(runs)
    )
    misses, errors = np.moveaxis([*map(misses_and_errors, found)], 1, 0)
    decided = ~np.isnan(misses[:, 0])
    misses, errors = misses[decided], errors[decided]
    each = FALSE_ALARMS / len(GAN_TRUTHS)

    # Under 5% of studies are undecided, and under 10% pass each cap (docs/validation.md).
    assert runs - decided.sum() <= stats.binom.isf(FALSE_ALARMS, runs, 0.05)
    caps = [0.006, 0.04, 0.5, 0.06]
    assert (np.sum(errors > caps, axis=0) <= stats.binom.isf(each, len(errors), 0.1)).all()
    assert (misses < z_limit(misses.size) * errors).all()
    squares = np.sum((misses / errors) ** 2, axis=0)
    assert (squares < stats.chi2.isf(each, len(errors))).all()


def test_the_overlap_collapses_with_the_known_exponents(gan):
    found = analysis.finite_size_scaling(gan, "overlap", "lam", critical=LAM_C, beta=0.5, nu=2)
    assert names(found.outcome) == "collapses"
    assert found.lam_c_error == found.nu_exponent_error == 0
    xr.testing.assert_allclose(found.scaled_mean.T, (gan.overlap_mean * gan.d**0.25))
    xr.testing.assert_allclose(found.scaled_x.T, (gan.lam - LAM_C) * np.sqrt(gan.d))
    first = found.isel(d=0)
    for d in found.d[1:]:
        one = found.sel(d=d)
        mean, error = (
            np.interp(one.scaled_x, first.scaled_x, first[name], np.nan, np.nan)
            for name in ("scaled_mean", "scaled_error")
        )
        # The corrections to scaling are of the order of 1/√d.
        bound = 4 * np.hypot(error, one.scaled_error) + 1 / np.sqrt(first.d)
        assert np.isfinite(mean).sum() >= 7
        assert not (abs(one.scaled_mean - mean) > bound).any()
    # At the critical point half of the trials have no overlap, at every size.
    assert (found.scaled_quantile.sel(probability=0.36) < 1e-3).all()
    top = found.scaled_quantile.sel(probability=0.9)
    np.testing.assert_allclose(top, top.mean(), rtol=0.15)
    trials = gan.overlap.sel(lam=LAM_C, method="nearest") * gan.d**0.25
    np.testing.assert_allclose(top, trials.quantile(0.9, "trial"), rtol=1e-6)


def test_a_wrong_critical_point_or_exponent_does_not_collapse(gan):
    for wrong in [{"critical": 18.3}, {"nu": 1}, {"beta": 1}]:
        known = {"critical": LAM_C, "beta": 0.5, "nu": 2} | wrong
        found = analysis.finite_size_scaling(gan, "overlap", "lam", **known)
        assert names(found.outcome) != "collapses", wrong
        assert found.lam_c.isnull()


def test_the_errors_cover_the_truth():
    scores = np.concatenate([z_scores(14, "crossing", True, 1), z_scores(14, "peak", False, 0.5)])
    assert 0.6 < np.mean(scores < 1) < 0.95
    assert np.mean(scores < 2) > 0.9


def test_of_several_collapses_on_a_coarse_grid_none_is_given_as_precise():
    """In this study one of them is a whole step of the grid off, and by itself 9 errors."""
    rng = np.random.default_rng(0)
    *_, (curves, truth) = (synthetic(rng, "order parameter", False, 1) for _ in range(42))
    found = estimate(curves, FREE, None)
    assert not (abs(found.values - truth) > z_limit(len(truth)) * found.error).any()


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("shared", "omega"), [(True, 0.5), (False, 1), (True, 2)])
def test_each_error_covers_the_truth_whatever_the_corrections(shape, shared, omega):
    scores = z_scores(60, shape, shared, omega)
    # Three standard errors below 68% and 95%.
    assert (np.mean(scores < 1, axis=0) > 0.5).all()
    assert (np.mean(scores < 2, axis=0) > 0.86).all()
    # The critical point's error is not padded.
    assert np.mean(scores[:, 0] < 1) < 0.92


@pytest.mark.parametrize(
    "mean",
    [
        lambda t, d: np.sin(5 * t) + 0 * d,
        lambda t, d: np.sin(5 * t) + 3 / np.sqrt(d),
        lambda t, d: np.sin(5 * t) * 10 / np.sqrt(d),
        lambda t, d: np.tanh(10 * (t - 1 - 1 / np.sqrt(d))),
        lambda t, d: np.tanh(30 * (t - 0.8 - 0.03 * np.log(d))),
    ],
    ids=["no effect", "bias", "decay", "drift", "endless drift"],
)
def test_no_transition_is_reported_where_there_is_none(mean):
    rng, t, d = np.random.default_rng(0), np.linspace(0.8, 1.2, 41), SIZES[:, None, None]
    for points in (1, t.size):
        values = mean(t[:, None], d) + rng.standard_normal((d.size, points, 64)) / np.sqrt(d)
        found = estimate(curves_of(t, values), FREE, None)
        assert found.outcome != Outcome.collapses
        assert np.isnan(found.values).all()


def curie_weiss(p, d):
    up = np.arange(d + 1)
    m = 2 * up / d - 1
    weights = softmax(p.J * d * m * m / (2 * p.T) - gammaln(up + 1) - gammaln(d - up + 1))
    return {"m": weights @ np.abs(m)}


def test_exact_sums_of_a_users_model_at_each_point_of_another_axis():
    model = Model(
        parameters={"T": (0.1, 5), "J": (0.1, 5)}, simulate=Simulation(curie_weiss, random=False)
    )
    sums = model.simulate(
        T={"linear": [0.8, 1.3], "num": 51}, J=[1, 1.1], d=[250, 1000, 4000, 16000]
    )
    found = analysis.finite_size_scaling(sums, "m", along="T")
    for name, truth, bound in [("T_c", found.J, 2e-3), ("beta_exponent", 0.5, 0.05)]:
        assert (abs(found[name] - truth) < 2 * found[f"{name}_error"]).all()
        assert (found[f"{name}_error"] < bound).all()


@pytest.mark.parametrize("scale", [1e-10, 1e9])
def test_the_units_do_not_matter(scale):
    curves, _ = synthetic(np.random.default_rng(0), "crossing", True, 1)
    scaled = Curves(curves.t * scale, curves.d * 1e3, curves.mean / scale, curves.shifts / scale)
    one, other = (estimate(each, FREE, None) for each in (curves, scaled))
    assert (abs(other.values / [scale, 1, 1, 1] - one.values) < 0.1 * one.error).all()
    np.testing.assert_allclose(other.error / [scale, 1, 1, 1], one.error, rtol=0.1)


def test_points_with_unsolved_trials_are_left_out(gan):
    broken = gan.copy(deep=True)
    broken.status[3, :, 150:], broken.overlap[3, :, 150:] = 0, 99
    broken.status[5, :, :2], broken.overlap[5, :, :2] = 0, 99
    found = analysis.finite_size_scaling(broken, "overlap", "lam", beta=0.5, nu=2)
    assert found["mean"].isel(lam=3).isnull().all()
    assert found["mean"].max() < 1
    assert abs(found.lam_c - LAM_C) < z_limit(1) * found.lam_c_error


@pytest.mark.parametrize("few", [{"d": slice(2)}, {"trial": slice(7)}, {"lam": slice(3)}])
def test_too_few_data_give_no_numbers(gan, few):
    found = analysis.finite_size_scaling(gan.isel(few), "overlap", "lam")
    assert names(found.outcome) == "too_few_data"
    assert found.lam_c.isnull()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"of": "m"}, "needs m"),
        ({"of": "status"}, "not a number"),
        ({"of": "overlap_mean"}, "each lam, d and trial"),
        ({"along": "r"}, "several values of r"),
        ({"along": "trial"}, "not a numeric parameter"),
        ({"nu": -1}, "nu: should be greater"),
        ({"critical": "here"}, "expected a number"),
    ],
)
def test_bad_input_is_refused(gan, keywords, message):
    with pytest.raises(InputError, match=message):
        analysis.finite_size_scaling(gan, **{"of": "overlap", "along": "lam"} | keywords)
