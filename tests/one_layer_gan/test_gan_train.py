import jax
import numpy as np
import pytest
import xarray as xr

from saddlesweep import InputError, one_layer_gan
from saddlesweep.models.one_layer_gan import train
from saddlesweep.models.one_layer_gan.figures import draw
from saddlesweep.numerics.streams import stream
from support import ROOT, assert_same, carry_out, names, plan_for


@pytest.fixture(scope="module")
def identity():
    return one_layer_gan.train(d=2, n=[2, 300, 3000, 100_000], trials=8)


@pytest.fixture(scope="module")
def relu():
    return one_layer_gan.train(activation="relu", d=2, n=[1, 200, 5000, 20_000], trials=4)


def test_the_fit_is_maximum_likelihood_with_its_slope(identity):
    assert (names(identity.status.sel(n=2)) == "too_few_samples").all()
    solved = identity.drop_sel(n=2)
    assert (solved.n_solved == 8).all()
    assert (solved.n_usable == solved.n).all()
    # An independent error of 0.46 times that of maximum likelihood would add 10% to it.
    assert (solved.from_mle.mean("trial") < 0.46 * solved.mle_error_mean).all()
    assert (abs(solved.cov_error - solved.mle_error) <= solved.from_mle + 1e-12).all()
    slope, sem, _ = one_layer_gan.fit_slope(identity)
    assert abs(slope + 0.5) < 3 * sem < 0.15
    assert not jax.config.jax_enable_x64


def test_relu_uses_the_orthant_and_reaches_its_maximum_likelihood(relu):
    assert (names(relu.status.sel(n=[1, 200])) == "too_few_samples").all()
    assert relu.cov_error.notnull().all()
    assert relu.cov_error_mean.sel(n=200).isnull()
    assert relu.mle_error.sel(n=1).isnull().all()
    solved = relu.sel(n=[5000, 20_000])
    assert (solved.n_solved == 4).all()
    assert (solved.from_mle.mean("trial") < 0.46 * solved.mle_error_mean).all()
    assert (solved.moment_error_mean < solved.cov_error_mean).all()
    trial = train.draw(2, 5000, 0.75, True, stream(0, "train", 2, 5000, 3))
    assert relu.n_usable.sel(n=5000, trial=3) == np.sum(trial.samples.min(axis=1) > 0)


def test_the_largest_dimension_works_untuned():
    result = one_layer_gan.train(d=32, n=5000, trials=1)
    assert result.from_mle < 0.1 * result.mle_error
    assert result.cov_error.item() == pytest.approx(np.sqrt(32 * 33 / 5000), rel=0.1)


def test_a_target_out_of_reach_is_flagged():
    result = one_layer_gan.train(d=2, n=10_000, distance=0.99, trials=16).squeeze()
    targets = [train.draw(2, 1, 0.99, False, stream(0, "train", 2, 10_000, i)) for i in range(16)]
    assert np.allclose([np.linalg.norm(t.target - np.eye(2)) for t in targets], 0.99)
    outside = np.array([np.linalg.eigvalsh(t.target)[0] < 0.09 for t in targets])
    assert 0 < outside.sum() < 16
    assert ((names(result.status) == "truth_outside") == outside).all()
    assert result.from_mle[outside].max() > 10 * result.from_mle[~outside].max()


def test_stores_hold_the_same_numbers_at_any_tiling_and_are_reused(tmp_path, identity):
    def study(trials, seconds):
        sweep = f"model: one_layer_gan, grid: {{n: [300, 3000]}}, train: {{d: 2, trials: {trials}}}"
        return plan_for(tmp_path, f"tile_seconds: {seconds}\nsweeps: {{s: {{{sweep}}}}}")

    assert len(carry_out(study(1, 1e-3)).tiles) == 2
    grown = carry_out(study(5, 100), figures=True)
    assert [tile.size for tile in grown.tiles.values()] == [8]
    assert study(5, 100).is_empty
    folder = tmp_path / "results/s"
    assert not (folder / "theory.zarr").exists()
    assert (folder / "figures/collapse.pdf").exists()
    assert_same(folder / "train.zarr", one_layer_gan.train(d=2, n=[300, 3000], trials=5))
    stored = xr.open_zarr(folder / "train.zarr").cov_error.load()
    xr.testing.assert_allclose(stored, identity.cov_error.sel(n=[300, 3000], trial=range(5)), 1e-9)


def test_only_the_seed_and_the_point_choose_the_numbers(identity):
    def error(**keywords):
        return one_layer_gan.train(d=2, n=300, trials=1, **keywords).cov_error.item()

    expected = pytest.approx(identity.cov_error.sel(n=300, trial=0).item(), rel=1e-9)
    with jax.threefry_partitionable(False), jax.default_prng_impl("rbg"):
        assert error(device="cpu") == expected
    assert error(activation="sigmoid") == error(activation="leaky_relu") == expected
    assert error(seed=1) != expected
    assert error(inner_steps=1) != expected


def test_figures_show_the_means_the_fit_and_the_flagged_trials(relu):
    figures = dict(draw({"train": relu}, {}))
    assert list(figures) == ["errors", "total_variation", "collapse"]
    (ax,) = figures["errors"].axes
    solved = relu.sel(n=[5000, 20_000], d=2)
    drawn = [line.get_ydata().tolist() for line in ax.lines]
    assert solved.cov_error_mean.values.tolist() in drawn
    assert relu.cov_error.sel(n=[1, 200]).values.ravel().tolist() in drawn
    for rival in ("mle_error_mean", "moment_error_mean"):
        assert solved[rival].values.tolist() in [values[2:] for values in drawn]
    slope = np.log(solved.cov_error_mean[1] / solved.cov_error_mean[0]).item() / np.log(4)
    assert ax.get_title().startswith(f"slope {slope:.3f} ±".replace("-", "−"))
    (bars,) = figures["collapse"].axes[0].containers
    assert bars.lines[0].get_xdata().tolist() == [6 / 5000, 6 / 20_000]


@pytest.mark.parametrize("n", [2, 300])
def test_one_point_can_be_drawn_but_has_no_slope(identity, n):
    assert np.isnan(one_layer_gan.fit_slope(identity.sel(n=n)).slope)
    for _, figure in draw({"train": identity.sel(n=n)}, {}):
        figure.draw_without_rendering()
        assert not figure.axes[0].get_title()


def test_a_slope_needs_one_curve(identity):
    two = xr.concat([identity, identity.assign_coords(d=[3])], "d")
    with pytest.raises(InputError, match="one value of d"):
        one_layer_gan.fit_slope(two)
    with pytest.raises(InputError, match="Did you mean 'tv'"):
        one_layer_gan.fit_slope(identity, "TV")


def test_the_example_is_valid(tmp_path):
    plan = plan_for(tmp_path, (ROOT / "workflow/examples/one_layer_gan.yaml").read_text())
    assert {store.path.name for store in plan.stores.values()} == {"train.zarr"}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"d": 33}, "from 2 to 32"),
        ({"d": [4, 7], "activation": "relu"}, "limit is d = 6"),
        ({"n": 1e7}, r"from 1 to 1e\+06"),
        ({"n": 10.5}, "whole number"),
        ({"distance": 1}, "from 0 to 0.99"),
        ({"inner_steps": 0}, "from 1 to 100"),
        ({"activation": "tanh"}, "leaky_relu"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(InputError, match=message):
        one_layer_gan.train(**{"d": 4, "n": 100} | keywords)


def test_a_slope_is_that_of_the_selected_trials(identity):
    two = identity.isel(trial=slice(2))
    means = two.cov_error.drop_sel(n=2).mean("trial").squeeze()
    slope = np.polyfit(np.log(means.n), np.log(means), 1)[0]
    assert one_layer_gan.fit_slope(two).slope == pytest.approx(slope)
