"""`saddlesweep.run`, with a model and a loss that exist in no file."""

import sys

import pytest

import saddlesweep
from support import command

# Through `-c`, as in a notebook: the functions belong to __main__, under a running event loop.
NOTEBOOK = """
import asyncio, warnings
import jax.numpy as jnp
import numpy as np
import saddlesweep
from saddlesweep import Model, linear_gan

GAIN = 2

def theory(p):
    return {"y": GAIN * p.x, "phase": np.where(p.x < 1.5, "low", "high")}

def simulate(p, d, rng):
    return {"y": rng.normal(p.x * 2, d**-0.5) / (p.x != 3)}

model = Model(parameters={"x": (0, 9)}, phases=("low", "high"), theory=theory, simulate=simulate)
loss = lambda u: jnp.sqrt(u**2 + 1)
point = {"alpha": 10, "r": 1, "eta": 0.5, "lam": 5}
mine = {"model": model, "grid": {"x": np.array([1, 2])}, "simulate": {"d": 100}}
study = {
    "cluster": {"dashboard_port": 0},
    "sweeps": {"mine": mine, "gan": {"model": "linear_gan", "loss": loss, "grid": point}},
}

async def cell():
    return saddlesweep.run(study, "--cores", 1)

first = asyncio.run(cell())
assert first["mine/simulate"].y.equals(model.simulate(x=[1, 2], d=100).y)
assert abs(first["mine/boundaries"].x.item() - 1.5) < 1e-8
assert abs(first["gan/theory"].eps - linear_gan.theory(**point, loss=loss).eps) < 1e-10

print("EDITED")
GAIN, mine["grid"] = 3, {"x": [1, 2, 3]}
with warnings.catch_warnings(record=True) as caught:
    second = saddlesweep.run(study, "--cores", 1)
assert "ZeroDivisionError" in str(caught[-1].message)
assert second["mine/theory"].y.values.tolist() == [3, 6, 9]
assert first["mine/theory"].y.values.tolist() == [2, 4]
"""


@pytest.mark.slow
def test_a_notebooks_study_runs_and_an_edit_recomputes_only_what_it_reaches(tmp_path):
    jupyter = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    again = command(tmp_path, sys.executable, "-c", NOTEBOOK, env=jupyter).partition("EDITED")[2]
    assert "mine.theory: 3 points to do" in again
    assert "mine.simulate: 8 simulations to do, 16 done" in again
    assert "gan.theory: 0 points to do" in again
    assert (tmp_path / "results/mine/figures/phase_diagram.pdf").exists()


def test_a_faulty_study_raises_before_anything_starts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(saddlesweep.InputError, match=r"sweeps\.s\.grid\.alpha: alpha must be"):
        saddlesweep.run({"sweeps": {"s": {"model": "linear_gan", "grid": {"alpha": -1, "r": 1}}}})
    with pytest.raises(saddlesweep.SaddlesweepError, match=r"none\.yaml: No such file"):
        saddlesweep.run("none.yaml")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_override_that_would_be_ignored_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = {"sweeps": {"s": {"model": "linear_gan", "grid": {"alpha": 1, "r": 1}}}}
    with pytest.raises(saddlesweep.SaddlesweepError, match=r"--set .* would be ignored"):
        saddlesweep.run(study, "-n", "--set", "seed=3")
