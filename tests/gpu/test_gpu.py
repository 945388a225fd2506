"""A GPU gives the CPU's numbers. `make test-gpu` runs these."""

import runpy

import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

from saddlesweep import linear_gan, one_layer_gan
from saddlesweep.models.linear_gan.training import matrices
from saddlesweep.sweep.cluster.hardware import count_gpus
from support import ROOT, SNAKEMAKE, command

pytestmark = pytest.mark.skipif(not count_gpus(), reason="JAX finds no GPU")

POINTS = {"alpha": 10, "r": 1, "eta": 0.5, "lam": [5, 6, 8, 30], "d": 100, "trials": 3}


def pseudo_huber(u, width=1.0):
    return width**2 * (jnp.sqrt(1 + (u / width) ** 2) - 1)


def on_both(train, **settings):
    return (train(**settings, device=device) for device in ("gpu", "cpu"))


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "logcosh", "trajectories": True},
        {"loss": "logcosh", "optimizer": "nested", "q_max": 0.05},
        {"loss": "vanilla", "lam": [1, 2], "lam_gen": 0.1},
        {"loss": pseudo_huber, "width": [0.7, 1.5]},
        {"r": 0.5, "lam": [3, 8, 30]},
        {"loss": "logcosh", "d": 400, "lam": [5, 30]},
        {"loss": "logcosh", "d": 40, "sampler": "lazy", "q_max": 0.05},
        {"r": 0.5, "lam": [3, 8, 30], "d": 10**9},
    ],
    ids=["logcosh", "nested", "vanilla", "own", "quadratic", "lazy", "completed", "krylov"],
)
def test_training_ends_where_it_does_on_the_cpu(options):
    gpu, cpu = on_both(linear_gan.train, **POINTS | options)
    assert cpu.n_solved.sum() >= 3
    np.testing.assert_array_equal(gpu.status, cpu.status)
    # Rounding can move the step at which a run stops, and Lanczos's last digits.
    loose = ["steps", "steps_mean", "steps_sem", "gradient_norm", "curvature"]
    xr.testing.assert_allclose(gpu.drop_vars(loose), cpu.drop_vars(loose), rtol=1e-6, atol=1e-6)
    solved = cpu.eps.notnull()
    xr.testing.assert_allclose(gpu.curvature.where(solved), cpu.curvature.where(solved), atol=0.02)


def test_mini_batches_are_those_of_the_cpu():
    moving = POINTS | {"lam": [5, 6], "loss": "logcosh"}  # at λ = 30 a run rests at the origin
    gpu, cpu = on_both(linear_gan.train, **moving, batch_size=200, max_steps=200)
    np.testing.assert_allclose(gpu.q_time_average, cpu.q_time_average, rtol=1e-6, equal_nan=False)


def test_large_draws_are_those_of_the_cpu(monkeypatch):
    monkeypatch.setattr(matrices, "LARGE", 0)
    gpu, cpu = on_both(linear_gan.train, **POINTS, loss="logcosh")
    np.testing.assert_allclose(gpu.eps, cpu.eps, atol=1e-6, equal_nan=False)


def test_single_precision_reaches_a_tolerance_that_tf32_could_not():
    settings = POINTS | {"loss": "logcosh", "lam": np.linspace(5, 7, 16), "d": 256, "trials": 2}
    settings["sampler"] = "dense"
    single = linear_gan.train(**settings, precision="float32", device="gpu")
    double = linear_gan.train(**settings, device="cpu")
    np.testing.assert_allclose(single.eps, double.eps, atol=1e-3, equal_nan=False)


@pytest.mark.parametrize("activation", ["identity", "relu"])
def test_the_one_layer_gan_gives_the_numbers_of_the_cpu(activation):
    gpu, cpu = on_both(one_layer_gan.train, activation=activation, d=3, n=8000, trials=4)
    assert cpu.n_solved == 4
    xr.testing.assert_allclose(gpu, cpu, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("example", "grid"),
    [
        ("sparse_gan", {"alpha": 10, "lam": [5, 30], "l1": [0, 0.2], "d": 60}),
        ("two_layer_gan", {"alpha": 8, "lam": [0.3, 1], "d": 10}),
        ("two_layer_gan", {"alpha": 8, "lam": 1, "d": 300}),  # tested by Lanczos's method
    ],
)
def test_a_game_ends_where_it_does_on_the_cpu(example, grid):
    model = runpy.run_path(str(ROOT / f"workflow/examples/{example}.py"))["model"]
    gpu, cpu = on_both(model.simulate, **grid, trials=5)
    assert cpu.n_solved.sum() >= 3
    np.testing.assert_array_equal(gpu.status, cpu.status)
    observables = cpu.attrs["observables"].split()
    xr.testing.assert_allclose(gpu[observables], cpu[observables], rtol=1e-6, atol=1e-6)


def test_one_run_trains_on_the_gpu_beside_theory_on_the_cpu(tmp_path):
    grid = {name: POINTS[name] for name in ("alpha", "r", "eta", "lam")}
    train = {"d": 100, "trials": 3, "device": "gpu"}
    sweep = {"model": "linear_gan", "loss": "logcosh", "grid": grid, "train": train}
    (tmp_path / "study.yaml").write_text(f"sweeps: {{both: {sweep}}}")
    command(tmp_path, *SNAKEMAKE, "--configfile", "study.yaml", "--cores", "2")
    stored = xr.open_zarr(tmp_path / "results/both/train.zarr")
    expected = linear_gan.train(**POINTS, loss="logcosh", device="cpu")
    for name in ("eps", "theory_eps"):
        np.testing.assert_allclose(stored[name], expected[name], atol=1e-6, equal_nan=False)
