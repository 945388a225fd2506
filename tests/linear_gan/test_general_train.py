import functools

import jax
import numpy as np
import psutil
import pytest
import xarray as xr
from scipy import optimize, stats

from saddlesweep import InputError, linear_gan
from saddlesweep.models.linear_gan.figures import draw
from saddlesweep.models.linear_gan.general import stability
from saddlesweep.models.linear_gan.general.hessian import Bulk, Scores, plane_curvature
from saddlesweep.models.linear_gan.phases import BRANCHES
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.linear_gan.training import batches, bounds, loop, on_data
from saddlesweep.models.linear_gan.training.game import Layout
from support import names

WORKED = {"alpha": 10, "r": 1, "eta": 0.5, "lam": 5, "loss": "logcosh"}
SIGNAL = WORKED | {"alpha": 6, "r": 0.8, "lam": 3.5}
SMALL = WORKED | {"d": 40, "trials": 2}


def logcosh_game(data, u, p):
    """V/d at WORKED, with its gradient and Hessian in p."""
    real, noise, latent = data
    samples, d = np.vstack([real, noise + np.outer(latent, u)]), u.size
    sign, score = np.repeat([1, -1], [len(real), len(noise)]) / d, samples @ p
    value = sign @ np.log(np.cosh(score)) + (u @ u - 5 * p @ p) / 2
    hessian = samples.T * (sign / np.cosh(score) ** 2) @ samples - 5 * np.eye(d)
    return value, sign * np.tanh(score) @ samples - 5 * p, hessian


def inner_maximum(data, u, start):
    def negative(p):
        return tuple(-each for each in logcosh_game(data, u, p)[:2])

    return -optimize.minimize(negative, start, jac=True, tol=1e-10).fun


def test_a_solved_run_is_a_min_max_of_its_data(ends):
    result = linear_gan.train(**SMALL).squeeze("d")
    rng = np.random.default_rng(0)
    assert len(ends) == result.n_solved == 2
    for trial, (data, u, p) in enumerate(ends):
        run = result.isel(trial=trial)
        value, gradient, hessian = logcosh_game(data, u, p)
        assert np.abs(gradient).max() < 1e-7
        assert run.value.item() == pytest.approx(value, abs=1e-12)
        assert run.curvature.item() == pytest.approx(np.linalg.eigvalsh(hessian)[-1], abs=0.02)
        assert (run.norm2, run.overlap) == pytest.approx((u @ u, abs(u.sum()) / np.sqrt(40)))
        # No restart of the discriminator does better, and no nearby generator.
        for size in (0.01, 0.1, 1):
            assert inner_maximum(data, u, size * rng.normal(size=40)) < value + 1e-10
        for step in (0.01 * u, -0.01 * u, 0.002 * rng.normal(size=40)):
            assert inner_maximum(data, u + step, p) > value


def test_a_point_of_rest_that_is_a_maximum_over_w_is_not_solved(monkeypatch):
    """At u = 0 with V_uu = λ̃ − a‖p‖² < 0, too stiff a discriminator cannot make up for it."""

    class Toy(on_data.OnData):
        def gradients(self, lane, u, p, key):
            e = lane.data["teacher"]
            coupling = lane.point["lam"]
            return u - 2 * (u @ e) * e + coupling * (p - e), e - p + coupling * u

    def at_rest(game, lanes, start, *rest):
        p = np.broadcast_to(lanes.data["teacher"], (1, 4, 40))
        return descend(game, lanes, start, *rest) | {
            "u": 0 * p,
            "p": p,
            "gradient_norm": np.zeros((1, 4)),
        }

    descend = batches.descend
    monkeypatch.setattr(on_data, "OnData", Toy)
    monkeypatch.setattr(bounds, "has_one_maximum", lambda *_: np.True_)
    monkeypatch.setattr(batches, "descend", at_rest)
    monkeypatch.setattr(loop, "_jit", loop._jit.__wrapped__)
    # With v following, the curvature along e is −1 + coupling².
    result = linear_gan.train(**SMALL | {"lam": [0.9, 1.1], "trials": 1}, max_steps=1)
    assert [*names(result.status).flat] == ["not_a_minimum", "solved"]


@functools.cache
def two_sizes(**point):
    return [linear_gan.train(**point, d=d, trials=n, tol=1e-4) for d, n in [(80, 40), (320, 12)]]


def assert_extrapolates(runs, name, power, theory):
    """Within four standard errors, which must be small enough to mean something."""
    weights = np.array([-1, 4**power]) / (4**power - 1)
    samples = [run[name].values[names(run.status) == "solved"] for run in runs]
    limit = weights @ [values.mean() for values in samples]
    error = np.linalg.norm(weights * [stats.sem(values) for values in samples])
    assert abs(limit - theory) < 4 * error < 0.6 * abs(theory), name


@pytest.mark.parametrize(
    ("point", "branch", "power", "observables"),
    [
        (SIGNAL, "signal", 0.5, ("norm2", "overlap", "q")),
        (SIGNAL | {"lam_gen": 10}, "detected", 1, ("q",)),
        ({"alpha": 4, "r": 1, "lam_gen": 0.1, "loss": "vanilla"}, "noise", 0.5, ("norm2", "q")),
        ({"alpha": 4, "r": 1, "loss": "vanilla"}, "trivial", 1, ("q",)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_training_extrapolates_to_the_theory(point, branch, power, observables):
    assert linear_gan.theory(**point).branch_stable.sel(branch=branch)
    runs = two_sizes(**point)
    assert all(run.n_solved >= 0.9 * run.sizes["trial"] for run in runs)
    for name in ("value", *observables):
        assert_extrapolates(runs, name, power, runs[0][f"theory_{name}"].item())


def test_the_top_curvature_extrapolates_to_the_edge():
    edge = linear_gan.theory(**SIGNAL).edge.item()
    assert_extrapolates(two_sizes(**SIGNAL), "curvature", 2 / 3, edge - SIGNAL["lam"])


def test_the_plane_of_v_and_the_teacher_can_hold_an_eigenvalue_above_the_ridge(monkeypatch):
    """The Schur complement at the ridge λ + μ is singular where μ is an eigenvalue."""
    point = WORKED | {"eta_fake": 1.35, "lam": 0.3, "lam_gen": 2.3}
    seen, scores = {}, stability._scores

    def recording(nodes, etas, root):
        sides = scores(nodes, etas, root)
        for row, branch in enumerate(root["branch"]):
            seen[BRANCHES[branch]] = [Scores(*(field[[row]] for field in side)) for side in sides]
        return sides

    monkeypatch.setattr(stability, "_scores", recording)
    theory = linear_gan.theory(**point).sel(branch="signal")
    edge = theory.branch_edge.item()
    assert edge < point["lam"]
    assert not theory.branch_stable
    sides = seen["signal"]
    bulk = Bulk(np.hstack([s.weight for s in sides]), np.hstack([s.eta * s.bend for s in sides]))
    t_edge = bulk.t_edge(np.array([1.001 * point["eta"]]))

    def curvature(level):
        level = np.array([level])
        return plane_curvature(sides, bulk.t_level(level, t_edge), level, False)[0]

    top = optimize.brentq(curvature, point["lam"], 1)
    found = linear_gan.train(**point, d=80, trials=40, tol=1e-4).curvature.values[0] + point["lam"]
    assert abs(found.mean() - top) < 4 * stats.sem(found) + 80**-0.5 < (top - edge) / 2


@pytest.mark.parametrize("optimizer", ["optimistic", "alternating", "simultaneous", "nested"])
def test_every_optimiser_that_comes_to_rest_finds_the_same_point(optimizer):
    expected, result = (
        linear_gan.train(**SMALL, optimizer=x) for x in ("extragradient", optimizer)
    )
    assert (result.steps != expected.steps).all()
    np.testing.assert_allclose(result.norm2, expected.norm2, atol=1e-6, equal_nan=False)


@pytest.mark.parametrize("options", [{"optimizer": "adam"}, {"batch_size": 200}], ids=str)
def test_a_run_that_never_rests_keeps_time_averages_and_no_solution(options):
    at_rest = linear_gan.train(**SMALL)
    assert at_rest.q_time_average.isnull().all()
    misses = []
    for step_scale in (1, 0.2):
        result = linear_gan.train(**SMALL, max_steps=3000, step_scale=step_scale, **options)
        assert {*names(result.status).flat} == {"not_converged"}
        assert result.eps.isnull().all() & result.eps_mean.isnull().all()
        misses.append(abs(result.q_time_average / at_rest.q - 1).max().item())
    # The run jitters about the solution, the less the shorter its steps.
    assert misses[1] < min(0.05, misses[0])


def test_the_quadratic_loss_on_its_data_ends_at_the_exact_solution_or_is_caught():
    grid = {"alpha": 10, "r": 0.5, "eta": 0.5, "lam": [3, 8], "q_max": [0.05, np.inf]}
    run = linear_gan.train(**grid, d=40, trials=1, max_steps=5000, sampler="dense").squeeze()
    points = {"lam": [8, 8, 3], "q_max": [np.inf, 0.05, np.inf]}
    run = run.sel({name: xr.DataArray(values, dims="row") for name, values in points.items()})
    end = {name: variable.values for name, variable in run.items()}
    assert [*end["status"]] == [Status.solved, Status.solved, Status.not_a_maximum]
    assert end["q"][1] == pytest.approx(0.05)
    assert end["norm2"][1] == pytest.approx(end["exact_norm2"][1], abs=1e-7)
    # Or at the twin, which is longer.
    assert -1e-7 < end["norm2"][0] - end["exact_norm2"][0] < 5 / np.sqrt(40)
    assert np.isnan(end["exact_eps"][2])


@pytest.mark.parametrize("loss", ["logcosh", "quadratic"])
def test_batches_of_draws_and_points_give_the_numbers_of_lone_runs(loss, monkeypatch):
    grid = SMALL | {"loss": loss, "lam": [5, 6, 7, 8, 30], "trials": 5, "trajectories": True}
    monkeypatch.setattr(batches, "layout_for", lambda *_: Layout((1,), 2**18, None))
    alone = linear_gan.train(**grid)

    sizes, descend = [], batches.descend

    def recording(game, lanes, *rest):
        sizes.append(lanes.point["used"].shape)
        return descend(game, lanes, *rest)

    # Room for three draws.
    memory = {"logcosh": 2e6, "quadratic": 1.3e5}[loss]
    monkeypatch.setattr(batches, "descend", recording)
    monkeypatch.setattr(batches, "layout_for", lambda *_: Layout((1, 4), None, memory))
    together = linear_gan.train(**grid)
    assert sizes == [(2, 4), (2, 1)] * 2 + [(1, 4), (1, 1)]
    assert (alone.n_solved == 5).all()
    assert len(np.unique(alone.steps)) > 10
    xr.testing.assert_allclose(together, alone, rtol=1e-8, atol=1e-9)

    monkeypatch.setattr(batches, "layout_for", lambda *_: Layout((1, 4), None, 1e4))
    with pytest.raises(InputError, match="more than the GPU has"):
        linear_gan.train(**grid)


def test_single_precision_is_single_and_has_the_same_data(ends):
    double, single = (linear_gan.train(**SMALL, precision=p) for p in ("float64", "float32"))
    assert [end[1].dtype for end in ends] == [np.float64] * 2 + [np.float32] * 2
    assert (single.n_solved, single.attrs["tol"]) == (2, 1e-5)
    np.testing.assert_allclose(single.eps, double.eps, atol=1e-3)


def test_products_ask_for_full_precision(monkeypatch):
    seen = set()
    monkeypatch.setattr(
        loop, "_run_some", lambda *a: seen.add(jax.default_matmul_precision.value) or 10**9
    )
    linear_gan.train(**SMALL)
    assert seen == {"highest"}


def test_trajectories_are_the_states_at_their_steps():
    whole = linear_gan.train(**SMALL | {"alpha": 10.01}, trajectories=True)
    assert (whole.n_over_d == 10).all()
    for name in ("eps", "overlap", "q"):
        np.testing.assert_array_equal(whole[f"trajectory_{name}"].isel(step=-1), whole[name])
    # The second half of a run of four steps: the states after two, three and four.
    short = linear_gan.train(**SMALL, max_steps=4)
    np.testing.assert_allclose(
        short.q_time_average, whole.trajectory_q.sel(step=[2, 3, 4]).mean("step")
    )

    figures = dict(
        draw({"theory": linear_gan.theory(**WORKED | {"alpha": 10.01}), "train": whole}, {})
    )
    *trials, mean, theory = figures["trajectories"].axes[0].lines
    assert [line.get_ydata()[-1] for line in trials] == [*whole.eps.values.flat]
    assert mean.get_ydata()[-1] == pytest.approx(whole.eps_mean.item())
    assert theory.get_ydata()[0] == whole.theory_eps


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "sgd"}, "optimizer.*extragradient"),
        ({"inner_steps": 3}, "only `optimizer: nested`"),
        ({"batch_size": 0}, "batch_size.*whole number"),
        ({"batch_size": 2.5}, "batch_size.*whole number"),
        ({"precision": "float32", "tol": 1e-9}, "float32 cannot reach"),
        ({"trajectories": "yes"}, "trajectories"),
        ({"alpha": 1e6, "d": 100}, "data matrices of 2e\\+10 numbers"),
        ({"alpha": 1e6, "d": 100, "loss": "quadratic", "optimizer": "adam"}, "data matrices"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        linear_gan.train(**SMALL | options)


def test_200_values_of_alpha_take_few_compilations_and_level_memory(monkeypatch):
    compiled, jit = [], jax.jit
    monkeypatch.setattr(jax, "jit", lambda function: compiled.append(function) or jit(function))
    loop._jit.cache_clear()
    memory = []
    # Each part spans the whole range, so the first meets every shape.
    for alphas in np.geomspace(8, 30, 200).reshape(50, 4).T:
        linear_gan.train(**WORKED | {"alpha": alphas}, d=64, trials=1, max_steps=2)
        memory.append(psutil.Process().memory_info().rss)
    assert 0 < len(compiled) <= 6
    # The data of those last 150 draws come to 160 MB.
    assert memory[-1] - memory[0] < 40e6


def test_a_linear_loss_trains_at_a_small_ridge():
    result = linear_gan.train(alpha=3, r=1, lam=0.1, d=50, trials=2, loss=lambda u: u)
    assert result.n_solved == 2
