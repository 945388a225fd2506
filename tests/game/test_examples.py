"""The example games, against the exact solution and against their own conditions of rest."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from saddlesweep import Model, Variable
from saddlesweep.game import second_order
from saddlesweep.models.linear_gan.data import Data
from saddlesweep.models.linear_gan.quadratic import finite_game, literal
from support import ROOT, carry_out, names, plan_for

EXAMPLES = ROOT / "workflow/examples"
SPARSE = runpy.run_path(str(EXAMPLES / "sparse_gan.py"))
D = 20
POINT = {"alpha": 10, "r": 1, "eta": 0.5, "density": 0.2}


@pytest.fixture(scope="module")
def sparse_gan():
    """The example, with the data of each trial among its observables."""
    game, rows = SPARSE["game"], POINT["alpha"] * D
    start = game.start
    kept = {"w": "i", "v": "i", "teacher": "i", "z": "n", "real": ("n", "i"), "noise": ("n", "i")}
    observe = {x: lambda w, v, data, p, x=x: (data | {"w": w, "v": v})[x] for x in kept}
    game = replace(
        game,
        start=lambda data, p, d, rng: start(data, p, d, rng) + p.side * data["teacher"],
        observe=game.observe | observe,
        variables={name: Variable(dims=dims) for name, dims in kept.items()},
        dimensions={"i": D, "n": rows},
    )
    parameters = {p.name: p for p in SPARSE["model"].parameters} | {"side": (-1, 1)}
    return Model(parameters=parameters, simulate=game)


@pytest.mark.parametrize("most_for_matrix", [1000, pytest.param(0, marks=pytest.mark.slow)])
def test_without_a_penalty_it_ends_at_the_exact_solution(sparse_gan, monkeypatch, most_for_matrix):
    monkeypatch.setattr(second_order, "MOST_FOR_MATRIX", most_for_matrix)
    lams = [1, 5, 7, 30]
    result = sparse_gan.simulate(**POINT, lam=lams, l1=0, side=[-0.5, 0.5], d=D, trials=4).squeeze()
    kinds = set()
    for trial in result.trial:
        drawn = result.sel(trial=trial, lam=30, side=0.5)
        spectra = literal.diagonalise(
            Data(*(drawn[x].values for x in ("teacher", "real", "z", "noise")))
        )
        for lam in lams:
            exact = finite_game.solve(spectra, *np.array([[lam], [1], [np.inf]], dtype=float))
            trained, eps = (
                result.sel(trial=trial, lam=lam),
                exact["norm2"] - 2 * exact["overlap"] + 1,
            )
            kinds.add("unbounded" if np.isnan(eps) else "learning" if exact["q"] else "zero")
            assert ((names(trained.status) == "solved") == np.isfinite(eps)).all()
            # There is a local minimum near each sign of the teacher. The lower one is the solution.
            trained = trained.isel(side=trained.value.fillna(0).values.argmin())
            found = trained.eps, trained.v @ trained.v, trained.value
            np.testing.assert_allclose(
                found, np.ravel([eps, exact["q"], exact["value"]]), atol=1e-6
            )
    assert kinds == {"unbounded", "learning", "zero"}


def test_with_a_penalty_the_players_meet_the_conditions_of_a_solution(sparse_gan):
    result = sparse_gan.simulate(**POINT, lam=5, l1=0.5, side=0, d=D, trials=4).squeeze()
    solved = result.trial[names(result.status) == "solved"]
    assert solved.size >= 2
    for trial in solved:
        w, v, real, z, noise = (
            result[x].sel(trial=trial).values for x in ("w", "v", "real", "z", "noise")
        )
        fake = np.outer(z, w) + noise
        hessian = (real.T @ real - fake.T @ fake) / D - 5 * np.eye(D)
        assert np.linalg.eigvalsh(hessian)[-1] < 1e-6
        np.testing.assert_allclose(hessian @ v, 0, atol=1e-7)
        pull, threshold = (z @ fake @ v) * v / D - w, 0.5 / np.sqrt(D)
        assert 0 < np.count_nonzero(w) < D
        np.testing.assert_allclose(pull[w != 0], threshold * np.sign(w[w != 0]), atol=1e-7)
        assert (abs(pull[w == 0]) < threshold).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sparse_gan", "two_layer_gan"])
def test_the_studies_are_valid(name, tmp_path):
    text = (EXAMPLES / f"{name}.yaml").read_text().replace(f"{name}.py", f"{EXAMPLES / name}.py")
    assert plan_for(tmp_path, text).tiles


@pytest.mark.slow
def test_the_workflow_gives_the_numbers_of_a_call_and_reuses_them(tmp_path):
    grid, section = {"alpha": 8, "lam": [0.3, 1]}, {"d": 5, "trials": 3, "trajectories": True}
    sweep = {"model": f"{EXAMPLES}/two_layer_gan.py:model", "grid": grid, "simulate": section}
    text = f"tile_seconds: 0.01\nsweeps: {{gan: {sweep}}}"
    assert len(carry_out(plan_for(tmp_path, text), figures=True).tiles) > 1
    model = runpy.run_path(str(EXAMPLES / "two_layer_gan.py"))["model"]
    expected = model.simulate(**grid, **section)
    assert (expected.n_solved == 3).all()
    stored = xr.open_zarr(tmp_path / "results/gan/simulate.zarr").load()
    xr.testing.assert_equal(stored, expected)
    assert plan_for(tmp_path, text).is_empty
