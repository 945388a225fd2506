import itertools

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from saddlesweep import adversarial, analysis
from saddlesweep.models.adversarial.training import TOLERANCE, Problem, error_rate
from saddlesweep.plots.every import every_figure
from support import log_uniform, names


def logistic(u):
    return np.array([np.logaddexp(0, -u), -expit(-u), expit(u) * expit(-u)])


def labelled(rng, count, d):
    samples = rng.standard_normal((count, d)) / np.sqrt(d)
    return samples * np.sign(samples @ rng.standard_normal(d))[:, None]


def test_the_minimiser_is_that_of_the_game_against_every_corner_of_the_cube():
    rng, d, lam, attack = np.random.default_rng(0), 4, 0.1, 0.6
    samples = labelled(rng, 12, d)
    corners = attack / d * np.array(list(itertools.product((-1, 1), repeat=d)))

    def worst_losses(w):
        return np.logaddexp(0, -(samples[:, None] + corners) @ w)

    # Each sample's loss is a variable, which must lie above its loss under every attack.
    above = {"type": "ineq", "fun": lambda v: (v[d:, None] - worst_losses(v[:d])).ravel()}
    game = minimize(
        lambda v: v[d:].sum() + lam * v[:d] @ v[:d] / 2,
        np.append(np.zeros(d), np.ones(len(samples))),
        constraints=above,
        tol=1e-13,
    )
    problem = Problem(samples, logistic, lam, attack, np.inf)
    w, _, _ = problem.solve(100)
    assert 0 < np.count_nonzero(w) < d
    assert problem.objective(w)[0] == pytest.approx(game.fun, rel=1e-9)
    np.testing.assert_allclose(w, game.x[:d], atol=1e-5)


@pytest.mark.parametrize("norm", [2, np.inf])
def test_random_problems_are_solved_and_no_nearby_point_is_lower(norm):
    rng, zeros = np.random.default_rng(1), 0
    for _ in range(60):
        d = rng.integers(2, 40)
        samples = labelled(rng, int(log_uniform(rng, 0.1, 20) * d) + 1, d)
        problem = Problem(samples, logistic, log_uniform(rng, 1e-4, 10), rng.uniform(0, 2), norm)
        w, distance, _ = problem.solve(300)
        assert distance <= TOLERANCE
        moves = 1e-3 * np.vstack([np.eye(d), -np.eye(d), samples.mean(axis=0)])
        assert min(problem.objective(w + move)[0] for move in moves) > problem.objective(w)[0]
        zeros += not w.any()
    assert 0 < zeros < 60


def test_the_bound_on_the_distance_holds_before_convergence():
    rng = np.random.default_rng(2)
    for norm in (2, np.inf):
        problem = Problem(labelled(rng, 60, 30), logistic, 0.05, 0.4, norm)
        best = problem.solve(100)[0]
        for steps in (1, 2, 3, 4):
            w, distance, _ = problem.solve(steps)
            assert TOLERANCE < np.linalg.norm(w - best) / np.linalg.norm(w) <= distance


def test_the_error_is_that_of_fresh_samples():
    rng, count = np.random.default_rng(3), 400_000
    teacher, w = np.array([1.0, 0]), np.array([1.5, -1.0])
    x = rng.standard_normal((count, 2))
    margins = np.sign(x @ teacher + 0.4 * rng.standard_normal(count)) * (x @ w)
    for drop in (0, 0.7):
        expected = np.mean(margins < drop)
        assert error_rate(1.5, w @ w, 0.4, drop) == pytest.approx(expected, abs=2 / count**0.5)


def test_w_is_exactly_zero_beyond_the_critical_attack():
    runs = adversarial.simulate(alpha=2, lam=0.1, attack=1.5, d=100, trials=3)
    assert set(names(runs.status).ravel()) == {"solved"}
    assert (runs.q == 0).all()
    assert runs.error.isnull().all()
    assert runs.value.values == pytest.approx(2 * np.log(2))


def test_a_trial_that_is_cut_short_says_so():
    runs = adversarial.simulate(alpha=2, lam=0.1, attack=0.2, d=30, trials=2, max_steps=2)
    assert set(names(runs.status).ravel()) == {"not_converged"}


@pytest.mark.parametrize("norm", [2, np.inf])
@pytest.mark.parametrize(
    ("points", "sizes"),
    [(1, [50, 150]), pytest.param(6, [60, 120, 360], marks=pytest.mark.slow)],
    ids=["quick", "heavy"],
)
def test_simulation_meets_the_theory(norm, points, sizes):
    rng = np.random.default_rng([points, norm == 2])
    for _ in range(points):
        point = {"alpha": rng.integers(5, 40) / 10, "lam": log_uniform(rng, 0.01, 1)}
        point |= {name: rng.uniform(0, 0.6) for name in ("attack", "test_attack", "label_noise")}
        runs = adversarial.simulate(**point, norm=norm, d=sizes, trials=24)
        assert (runs.n_solved == 24).all()
        for name in ("value", "m", "q", "l1", "nonzero", "error", "adversarial_error"):
            assert names(analysis.compare(runs, name).verdict).item() == "agrees", (name, point)


@pytest.mark.slow
def test_the_exponential_loss_meets_its_simulation():
    point = {"alpha": 2, "lam": 0.1, "attack": 0.2, "label_noise": 0.3}
    runs = adversarial.simulate(**point, loss=lambda u: jnp.exp(-u), d=[50, 200], trials=24)
    for name in ("value", "q", "adversarial_error"):
        assert names(analysis.compare(runs, name).verdict).item() == "agrees", name


def test_the_trade_off_shows_both_errors_of_theory_and_simulation():
    grid = {"alpha": [2, 4], "lam": 0.1, "test_attack": 0.3}
    theory = adversarial.theory(**grid, attack=[0, 0.2, 0.4])
    runs = adversarial.simulate(**grid | {"alpha": 2}, attack=0.2, d=30, trials=3)
    figures = dict(every_figure(adversarial, {"theory": theory, "simulate": runs}, {}))
    assert {"phase_diagram", "error_curves", "trade_off"} <= figures.keys()
    drawn = [line.get_xydata().tolist() for line in figures["trade_off"].axes[0].lines]
    curve = theory.sel(alpha=2)
    assert np.column_stack([curve.error, curve.adversarial_error]).tolist() in drawn
    assert [[runs.error_mean.item(), runs.adversarial_error_mean.item()]] in drawn
