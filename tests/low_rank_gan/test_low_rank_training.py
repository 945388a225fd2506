from pathlib import Path

import numpy as np
import pytest

from saddlesweep import analysis, low_rank_gan
from saddlesweep.models.low_rank_gan import options, training
from saddlesweep.numerics.arrays import Points
from saddlesweep.sweep.config.study import load_study

EXAMPLES = Path(__file__).parents[2] / "workflow/examples"


def test_one_discriminator_drops_a_mode_that_two_learn():
    (sweep,) = load_study(EXAMPLES / "one_discriminator.yaml").sweeps
    example = sweep.families[-1].members[0]
    point = {name: example.axes[name] for name in ("alpha", "r", "lam", "rank")}
    point |= {"data": example.model.settings.data, "d": 30, "trials": 6}
    steps = {name: getattr(example.options, name) for name in ("step_w", "step_v")}
    runs = low_rank_gan.train(**point, **steps, discriminators=[1, 2], trajectories=True)
    one, two = (runs.sel(discriminators=count).squeeze("d") for count in (1, 2))

    assert (analysis.flag_names(one.status) == "not_a_maximum").all()
    last = one.trajectory_mode_norm2.isel(step=-1)
    assert (last.sel(mode=1) > 1).all()
    assert (last.sel(mode=2) < 1e-12).all()

    assert (analysis.flag_names(two.status) == "solved").all()
    games = low_rank_gan.simulate(**point).squeeze("d")
    for name in ("mode_norm2", "cov_gain", "value"):
        error = np.hypot(two[f"{name}_sem"].values, games[f"{name}_sem"].values)
        assert (abs(two[f"{name}_mean"].values - games[f"{name}_mean"].values) < 4 * error).all()


@pytest.mark.parametrize(
    ("loss", "phi"), [("quadratic", lambda u: u**2 / 2), ("logcosh", lambda u: np.log(np.cosh(u)))]
)
def test_the_value_is_the_sum_over_samples_and_discriminators(loss, phi):
    settings = options.ModelSettings.parse({"loss": loss, "data": {"spikes": [4], "bulk": [1]}})
    point = {"alpha": 3, "r": 2, "eta_fake": 0.5, "rho": 2, "lam": 0.7, "lam_gen": 1.3}
    p = Points(point | {"rank": 2, "d": 5}, dict(settings))
    rng = np.random.default_rng(0)
    real = rng.standard_normal((15, 5)) * np.sqrt([7, 1, 1, 1, 1])
    latents, noise = np.split(rng.standard_normal((30, 7)), [2], axis=1)
    u, v = rng.standard_normal((5, 2)), rng.standard_normal((5, 3))
    fakes = latents @ u.T + np.sqrt(0.5) * noise
    expected = (phi(real @ v).sum() - phi(fakes @ v).sum()) / 5
    expected += (1.3 * np.sum(u**2) - 0.7 * np.sum(v**2)) / 2
    found = training.value(u, v, training.draw(p, 5, np.random.default_rng(0)), p)
    assert found == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
def test_another_loss_trains_on_rows_within_the_bound_and_has_no_theory():
    def huber(u, width=1.0):
        return width * (u**2 + width**2) ** 0.5

    rows = np.random.default_rng(0).standard_normal((500, 8)) * [3, *[0.7] * 7]
    point = {"data": rows, "alpha": 30, "r": 1, "eta_fake": 0.5, "lam": 20, "q_max": [0.001, 9]}
    runs = low_rank_gan.train(**point, loss=huber, width=2, trials=2).squeeze("d")
    assert (runs.n_solved == 2).all()
    assert "theory_norm2" not in runs
    np.testing.assert_allclose(runs.q.sel(q_max=0.001), 0.001)
    assert (runs.cov_gain.sel(q_max=9) > 10).all()
