"""Training as an experiment: chosen steps, means of its course, and the weights."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import saddlesweep
from saddlesweep import InputError, Model, Simulation, Variable, linear_gan
from saddlesweep.models.linear_gan.figures import draw
from support import names

POINT = {"alpha": 10, "r": 1, "eta": 0.5, "lam": 5, "loss": "logcosh"}
SMALL = POINT | {"d": 40, "trials": 2}


def test_given_steps_are_learning_rates_on_the_stored_weights(ends):
    options = {"step_w": 0.3, "step_v": 0.02, "schedule": "constant", "weights": 40, "trials": 1}
    before, after = (
        linear_gan.train(**SMALL | options, optimizer="simultaneous", max_steps=steps).squeeze()
        for steps in (20, 21)
    )
    (real, noise, latent), w, v = ends[0][0], before.w.values, before.v.values
    fakes = noise + np.outer(latent, w) / np.sqrt(40)
    on_real, on_fake = (np.tanh(x @ v / np.sqrt(40)) for x in (real, fakes))
    in_v = (on_real @ real - on_fake @ fakes) / np.sqrt(40) - 5 * v
    in_w = w - on_fake @ latent * v / 40
    np.testing.assert_allclose(after.w, w - 0.3 * in_w, atol=1e-13)
    np.testing.assert_allclose(after.v, v + 0.02 * in_v, atol=1e-13)


@pytest.mark.parametrize("settings", [{"d": 10**6, "loss": "quadratic"}, {"d": 200}], ids=str)
def test_on_a_constant_schedule_a_lone_generator_decays_at_one_rate(settings):
    """At a large λ the discriminator is soon gone, and w then falls by its ridge alone."""
    options = {"lam": 300, "trials": 1, "step_w": 0.01, "max_steps": 100, "trajectories": True}
    run = linear_gan.train(**POINT | settings | options, schedule=["constant", "decay"]).squeeze()
    norm2 = run.trajectory_eps - 1 + 2 * run.trajectory_overlap
    steps = 0.01 / (1 + np.outer([0, 1], np.arange(56, 100)) / 3000)
    expected = np.prod((1 - steps + steps**2) ** 2, axis=1)
    np.testing.assert_allclose(norm2.sel(step=100) / norm2.sel(step=56), expected, rtol=1e-9)


def test_the_weights_have_the_stored_observables_at_each_d():
    run = linear_gan.train(**SMALL | {"d": [30, 40]}, weights=40)
    assert (run.w.count("component") == run.d).all()
    for name, x, y in [("norm2", "w", "w"), ("q", "v", "v"), ("overlap", "w", "w_star")]:
        found = abs((run[x] * run[y]).mean("component"))
        np.testing.assert_allclose(found, run[name], equal_nan=False)
    with pytest.raises(InputError, match="30 components cannot hold the weights at d = 40"):
        linear_gan.train(**SMALL, weights=30)
    with pytest.raises(InputError, match="need `sampler: dense`"):
        linear_gan.train(**SMALL, weights=40, sampler="lazy")


def test_the_course_of_training_is_averaged_over_the_trials_that_have_it():
    settings = SMALL | {"trials": 7, "trajectories": True}
    middle = int(linear_gan.train(**settings).steps.median())
    run = linear_gan.train(**settings, max_steps=middle).squeeze()
    moving = names(run.status) == "not_converged"
    assert run.q_time_average_count == moving.sum() == 3
    assert run.q_time_average_mean.item() == pytest.approx(run.q_time_average[moving].mean())
    assert run.q_time_average_sem.item() == pytest.approx(stats.sem(run.q_time_average[moving]))
    assert run.steps_mean.item() == pytest.approx(run.steps.mean())
    np.testing.assert_allclose(run.trajectory_q_mean, run.trajectory_q.mean("trial"))
    np.testing.assert_allclose(run.trajectory_q_sem, stats.sem(run.trajectory_q, axis=1))
    assert "steps" not in run.observables


def test_a_failed_trial_does_not_count_as_one_of_no_steps():
    def trial(p, d, rng):
        return {"y": 1.0, "steps": 10, "status": "failed" if rng.random() < 0.5 else "solved"}

    steps = Variable(observable=False, averaged=True, dtype=np.int32)
    simulation = Simulation(trial, variables={"y": "y", "steps": steps}, cost=1e-6)
    run = Model(parameters={"x": (0, 1)}, simulate=simulation).simulate(x=1, d=2, trials=20)
    assert 0 < run.steps_count == run.n_solved < 20


def test_runs_that_never_rest_are_drawn_as_time_averages():
    grid = POINT | {"alpha": [10, 12]}
    run = linear_gan.train(**grid, d=40, trials=2, max_steps=20)
    assert not run.n_solved.any()
    figure = dict(draw({"theory": linear_gan.theory(**grid), "train": run}, {}))["learning_curves"]
    (markers,) = (line for line in figure.axes[0].lines if line.get_fillstyle() == "left")
    np.testing.assert_allclose(markers.get_ydata(), run.eps_time_average_mean.squeeze())
    assert any("time average" in text.get_text() for text in figure.legends[0].texts)


@pytest.mark.slow
def test_a_store_has_the_weights_and_the_means_of_the_python_call(tmp_path):
    grid = {name: POINT[name] for name in ("alpha", "r", "eta", "lam")}
    train = {"d": [10, 20], "trials": 2, "weights": 20, "trajectories": True, "max_steps": 30}
    train |= {"step_w": ["auto", 0.1]}
    sweep = {"model": "linear_gan", "loss": "logcosh", "grid": grid, "train": train}
    stored = saddlesweep.run({"results": str(tmp_path), "sweeps": {"s": sweep}})["s/train"]
    expected = linear_gan.train(**POINT, **train)
    for name in ("w", "w_star", "steps_mean", "trajectory_q_sem", "eps_time_average_count"):
        xr.testing.assert_allclose(stored[name], expected[name])
