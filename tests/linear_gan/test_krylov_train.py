"""The quadratic loss, trained in a Krylov space."""

import numpy as np
import pytest
from scipy import stats

from saddlesweep import linear_gan
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic import krylov_train
from saddlesweep.models.linear_gan.quadratic.samplers import KrylovStart, whole_game
from support import names

LEARNING = {"alpha": 10, "r": 0.5, "eta": 0.5, "lam": 8}
FEW_SAMPLES = {"alpha": 0.6, "r": 0.4, "eta": 0.1, "lam": 0.6, "lam_gen": 30}


@pytest.mark.parametrize(
    "point", [LEARNING | {"lam": [3, 8, 30], "q_max": [0.05, np.inf]}, FEW_SAMPLES]
)
def test_a_run_is_that_on_the_whole_of_its_game(monkeypatch, point):
    settings = point | {"d": 256, "trials": 1, "trajectories": True, "max_steps": 3000}
    depths, project = [], KrylovStart.project
    monkeypatch.setattr(KrylovStart, "project", lambda s, k: depths.append(k) or project(s, k))
    found = linear_gan.train(**settings)
    monkeypatch.setattr(
        KrylovStart, "project", lambda s, k: [project(s, each) for each in (k, 128, 256)][-1]
    )
    whole = linear_gan.train(**settings)

    assert whole.n_solved.any()
    # Some of the rows stopped short of the whole.
    assert (found.gradient_norm != whole.gradient_norm).any() or point is FEW_SAMPLES
    np.testing.assert_array_equal(found.status, whole.status)
    for name in ("eps", "norm2", "q", "value", "exact_eps", "exact_norm2"):
        np.testing.assert_allclose(found[name], whole[name], rtol=1e-6, atol=1e-7)
    # The step's bound L comes from the projection, whose spectrum is a little narrower.
    solved = whole.eps.notnull()
    paths = (run.trajectory_overlap.where(solved) for run in (found, whole))
    np.testing.assert_allclose(*paths, atol=0.01)


@pytest.mark.parametrize(("n", "n_fake"), [(40, 25), (6, 3)])
def test_the_game_and_the_start_have_the_law_of_a_whole_draw(n, n_fake):
    d, rng = 14, np.random.default_rng(0)
    draw = Draw(d, n, n_fake, 0.5, 0.8, rng)

    def moments(spectra, start):
        beta, y, teacher, _ = (field[0] for field in spectra)
        u, p = start
        pairs = [(teacher, teacher), (y, p), (u, p), (p, p), (teacher, u)]
        return [beta[0], beta[-1], *((x * beta**k) @ z for x, z in pairs for k in (1, 3))]

    def lazily():
        game = KrylovStart(draw)
        game.project(5)
        return moments(*game.project(d)[:2])

    found = np.array([lazily() for _ in range(600)])
    whole = [moments(whole_game(draw), rng.normal(size=(2, d)) / d**0.5) for _ in range(1500)]
    assert stats.ks_2samp(found, whole, axis=0).pvalue.min() > 1e-3


def test_at_a_billion_dimensions_training_meets_the_theory_at_the_same_depth(monkeypatch):
    depths, project = [], KrylovStart.project
    monkeypatch.setattr(KrylovStart, "project", lambda s, k: depths.append(k) or project(s, k))
    run = linear_gan.train(**LEARNING | {"lam": [3, 8, 30]}, d=10**9, trials=2).squeeze("d")
    assert max(depths) <= 256
    assert [*run.n_solved] == [0, 2, 2]
    for name in ("eps", "norm2", "q"):
        np.testing.assert_allclose(run[f"{name}_mean"], run[f"theory_{name}"], atol=1e-3)
    np.testing.assert_allclose(run.exact_norm2, run.norm2, atol=1e-3)


def test_a_run_that_needs_more_depth_than_there_is_gives_no_numbers(monkeypatch):
    monkeypatch.setattr(krylov_train, "DEPTHS", (8, 16))
    run = linear_gan.train(**LEARNING, d=1000, trials=2)
    assert {*names(run.status).flat} == {"not_converged"}
    assert (run.eps.isnull() & run.eps_time_average.isnull() & run.exact_eps.isnull()).all()


def test_a_bulk_that_may_still_pass_the_ridge_is_not_called_solved(monkeypatch):
    """Just below the edge the origin is no maximum, though a shallow projection says that it is."""
    point = {"alpha": 1, "r": 1, "eta": 2}
    edge = linear_gan.theory(**point, lam=100).edge.item()
    monkeypatch.setattr(krylov_train, "DEPTHS", (32, 64))
    settings = {"d": 10**6, "trials": 3, "path_tol": 1, "tol": 1e-4}
    # Whatever the gradient lacks, the run comes to rest.
    monkeypatch.setattr(krylov_train.InKrylovSpace, "unseen", lambda *_: 0.0)
    run = linear_gan.train(**point, lam=edge * 0.9999, **settings, max_steps=99_999)
    assert (run.gradient_norm <= 1e-4).all() & (run.curvature < 0).all()
    assert {*names(run.status).flat} == {"not_converged"}


@pytest.mark.slow
@pytest.mark.parametrize("point", [LEARNING, LEARNING | {"q_max": 0.05}, FEW_SAMPLES])
def test_lazy_trials_have_the_law_of_those_on_the_spectrum(point):
    found, whole = (
        linear_gan.train(**point, d=200, trials=150, tol=1e-5, sampler=x, seed=seed)
        for seed, x in enumerate(["lazy", "spectrum"])
    )
    assert min(found.n_solved, whole.n_solved) > 130
    for name in ("norm2", "overlap", "q", "value", "exact_eps", "steps"):
        samples = [run[name].dropna("trial").values[0].round(7) for run in (found, whole)]
        assert stats.ks_2samp(*samples, method="asymp").pvalue > 1e-3, name
