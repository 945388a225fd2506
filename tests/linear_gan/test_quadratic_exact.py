import numpy as np
import pytest
from scipy import optimize, stats

from saddlesweep import linear_gan
from saddlesweep.models.linear_gan.data import draw_data
from saddlesweep.models.linear_gan.draws import Draw, draws
from saddlesweep.models.linear_gan.phases import OBSERVABLES
from saddlesweep.models.linear_gan.quadratic import exact, finite_game, literal, samplers
from saddlesweep.models.linear_gan.status import Status
from support import log_uniform, names, take_row


def solve(spectra, lam, lam_gen, q_max):
    return take_row(finite_game.solve(spectra, *np.array([[lam], [lam_gen], [q_max]], float)), 0)


def curvatures(data, u, lam):
    """V is a quadratic form in v: the top two eigenvalues of its Hessian, from the raw samples."""
    fake = np.outer(data.latent, u) + data.fake_noise
    return np.linalg.eigvalsh(data.real.T @ data.real - fake.T @ fake)[-2:] / u.size - lam


def brute_force(data, lam, lam_gen, q_max, rng):
    """The least max-over-v of V/d that a generic optimiser finds, and its u."""
    d, bounded = data.teacher.size, q_max < np.inf

    def descend(u):
        # The last variable bounds the curvature from above, which makes the problem smooth.
        u = optimize.minimize(
            lambda x: (lam_gen * x[:-1] @ x[:-1] + (q_max * x[-1] if bounded else 0)) / 2,
            [*u, max(curvatures(data, u, lam)[-1], 0) * bounded],
            method="SLSQP",
            bounds=[(-1e3, 1e3)] * d + [(0, None if bounded else 0)],
            constraints={"type": "ineq", "fun": lambda x: x[-1] - curvatures(data, x[:-1], lam)},
            options={"ftol": 1e-13, "maxiter": 200},
        ).x[:-1]
        excess = curvatures(data, u, lam)[-1]
        penalty = q_max * excess if excess > (0 if bounded else 1e-9) else 0
        return (lam_gen * u @ u + penalty) / 2, u

    starts = [scale * rng.standard_normal(d) for scale in [0, *log_uniform(rng, 0.3, 5, 11)]]
    best = min(map(descend, starts), key=lambda pair: pair[0])
    # Where the two eigenvalues meet it can stall, so it starts again close by.
    for scale in np.geomspace(1e-1, 1e-4, 4):
        best = min(
            best, descend(best[1] + scale * np.cos(np.arange(d) / scale)), key=lambda pair: pair[0]
        )
    return best


def test_brute_force_reaches_the_exact_solution_and_never_beats_it():
    rng, kinds = np.random.default_rng(0), set()
    for case in range(60):
        d, (n, n_fake) = rng.integers(2, 6), rng.integers(2, 25, 2)
        data = draw_data(Draw(d, n, n_fake, *log_uniform(rng, 0.2, 2, 2), rng))
        spectra = literal.diagonalise(data)
        lam, lam_gen = abs(spectra.beta[0, 0]) * rng.uniform(0, 1.1), log_uniform(rng, 0.3, 3)
        q_max = np.inf if case % 2 else log_uniform(rng, 0.05, 20)

        ours = solve(spectra, lam, lam_gen, q_max)
        value, u = brute_force(data, lam, lam_gen, q_max, rng)
        if np.isnan(ours["value"]):
            assert value == np.inf
            kinds.add("unbounded")
            continue
        assert ours["value"] - 1e-7 <= value <= ours["value"] + 1e-5
        assert (u @ u, abs(u @ data.teacher)) == pytest.approx(
            (ours["norm2"], ours["overlap"]), abs=2e-3
        )
        on_edge = ours["value"] == pytest.approx(
            (lam_gen * ours["norm2"] + min(q_max, 1e9) * (ours["beta_2"] - lam)) / 2
        )
        held = "on the edge" if on_edge else "held by q_max"
        kinds.add("zero" if not ours["norm2"] else held if ours["q"] == q_max else "free")
    assert kinds == {"unbounded", "zero", "free", "held by q_max", "on the edge"}


def test_q_is_the_slope_of_the_value_in_lambda():
    rng = np.random.default_rng(1)
    spectra = literal.diagonalise(draw_data(Draw(30, 300, 150, 0.5, 0.5, rng)))
    lam = spectra.beta[0, :2].mean()
    up, here, down = (solve(spectra, lam + h, 2, np.inf) for h in (1e-5, 0, -1e-5))
    assert here["q"] == pytest.approx((down["value"] - up["value"]) / 1e-5, rel=1e-7)


@pytest.mark.parametrize(
    ("alpha", "r", "eta", "eta_fake", "lam", "q_max"),
    [
        (10, 0.5, 0.5, 0.5, 8, np.inf),
        (3, 1.0, 1.0, 0.6, 6, np.inf),  # some unbounded, some idle
        (5, 0.5, 1.0, 1.0, 1, 1.0),  # marginal
        (0.5, 0.4, 0.1, 0.2, 0.4, np.inf),  # fewer samples than dimensions
        (0.1, 0.5, 0.3, 0.3, 0, 30.0),  # Lanczos breaks down
    ],
)
def test_the_samplers_agree_with_the_literal_route_in_law(alpha, r, eta, eta_fake, lam, q_max):
    d, trials, rng = 60, 600, np.random.default_rng(0)
    draw = Draw(d, round(alpha * d), round(r * alpha * d), eta, eta_fake, rng)

    def sample(route):
        results = [solve(route(), lam, 1, q_max) for _ in range(trials)]
        return np.array([[result[name] for name in OBSERVABLES] for result in results])

    oracle = sample(lambda: literal.diagonalise(draw_data(draw)))
    dense = sample(lambda: samplers.whole_game(draw))
    point = {"alpha": alpha, "r": r, "eta": eta, "eta_fake": eta_fake, "lam": lam, "q_max": q_max}
    lazy = linear_gan.exact(**point, d=d, trials=trials, tol=1e-6)
    lazy = np.column_stack([lazy[name].values[0] for name in OBSERVABLES])
    assert np.nanstd(oracle[:, 0]) > 0
    for ours in (dense, lazy):
        # Unbounded games count as −1, so their share is compared too.
        p_values = stats.ks_2samp(np.nan_to_num(ours, nan=-1), np.nan_to_num(oracle, nan=-1)).pvalue
        assert p_values.min() > 1e-4


def test_truncation_error_bounds_the_distance_to_the_whole_game():
    rng, d, count, depths = np.random.default_rng(0), 250, 40, []
    for trial in range(40):
        eta = log_uniform(rng, 0.1, 3)
        point = {"alpha": log_uniform(rng, 0.2, 1000), "r": log_uniform(rng, 0.2, 2)}
        point |= {"eta": eta, "eta_fake": eta, "d": d, "trial": trial, "lam_gen": 1.0, "rho": 1.0}
        rows = {name: np.full(count, value) for name, value in point.items()}
        ((draw, _),) = draws(rows, 0, "exact")
        game = samplers.KrylovGame(draw)
        for depth in exact.LADDER:
            whole, _ = game.project(min(depth, d))
        # Ridges close to the two eigenvalues at which the phase changes.
        beta = whole.beta[0]
        offsets = np.ptp(beta) * rng.choice([-1, 1], count) * log_uniform(rng, 1e-4, 0.3, count)
        rows["lam"] = np.abs(rng.choice(beta[:2], count) + offsets)
        rows["q_max"] = np.where(rng.random(count) < 0.5, np.inf, log_uniform(rng, 0.01, 10, count))

        ours = exact.solve(rows, seed=0, tol=1e-3, max_steps=2048)
        games = whole.take(np.zeros(count, int))
        truth = finite_game.solve(games, rows["lam"], rows["lam_gen"], rows["q_max"])
        solved = ours["status"] == Status.solved
        assert np.array_equal(ours["status"] == Status.unbounded, np.isnan(truth["eps"]))
        assert np.array_equal(solved, np.isfinite(truth["eps"]))
        for name in OBSERVABLES:
            bar = ours.get(f"{name}_truncation_error", ours["truncation_error"] * ours[name])
            assert (abs(ours[name] - truth[name]) <= bar + 1e-9 * truth[name])[solved].all()
        depths += list(ours["depth"])
    assert np.mean(np.less(depths, d)) > 0.9


@pytest.mark.parametrize(
    ("phase", "point"),
    [
        ("learning", {"alpha": 10, "r": 0.5, "eta": 0.5, "lam": 8}),
        (
            "learning",
            {"alpha": 0.6, "r": 0.4, "eta": 0.1, "eta_fake": 0.3, "lam": 0.5, "lam_gen": 3},
        ),
        ("learning", {"alpha": 1e8, "r": 1.5}),
        ("marginal", {"alpha": 10, "r": 0.5, "q_max": 1}),
        ("no_learning", {"alpha": 10, "r": 2.5}),
        ("no_learning", {"alpha": 10, "r": 0.5, "q_max": 0.1}),  # v finds the teacher
        ("no_learning", {"alpha": 1, "r": 0.5, "q_max": 1}),  # no outlier
        ("unbounded", {"alpha": 10, "r": 0.5}),
        ("unbounded", {"alpha": 1, "r": 0.5}),
    ],
)
def test_a_billion_dimensions_meet_the_theory(phase, point):
    d, bias_constant = 10**9, 5
    result = linear_gan.exact(**point, d=d, trials=8).squeeze("d")
    assert names(result.theory_phase) == phase
    assert {*names(result.status)} == {"unbounded" if phase == "unbounded" else "solved"}
    if phase != "unbounded":
        assert result.truncation_error.max() <= 1e-3
        for name in OBSERVABLES:
            theory = result[f"theory_{name}"]
            slack = (result.truncation_error.max() + bias_constant / np.sqrt(d)) * max(theory, 1)
            assert abs(result[f"{name}_mean"] - theory) <= 4 * result[f"{name}_sem"] + slack, name


def test_a_ridge_just_inside_the_bulk_is_unbounded():
    edge = linear_gan.theory(alpha=10, r=0.5).edge.item()
    result = linear_gan.exact(alpha=10, r=0.5, lam=[edge - 0.005, edge + 0.1], d=10**9, trials=2)
    assert names(result.status).tolist() == [[["unbounded"] * 2], [["solved"] * 2]]


def test_a_trial_that_does_not_settle_has_no_numbers():
    result = linear_gan.exact(alpha=10, r=0.5, q_max=1, d=10**9, trials=3, max_steps=64)
    assert {*names(result.status).flat} == {"not_converged"}
    assert (result.truncation_error > 1e-3).all()
    assert result.eps.isnull().all()
    assert result.eps_mean.isnull().all()
    assert result.n_solved == 0


def test_depth_does_not_grow_with_d():
    result = linear_gan.exact(alpha=10, r=0.5, eta=0.5, lam=8, d=[1e4, 1e8, 1e12], trials=3)
    assert result.depth.max() <= 64


def test_a_trial_is_blind_to_the_rest_of_the_grid():
    grid = {"alpha": [2, 10], "r": [0.5, 1], "lam": [1, 14], "q_max": [1, np.inf], "d": [30, 5000]}
    together = linear_gan.exact(**grid, trials=3)
    for index in range(2):
        point = {name: values[index] for name, values in grid.items()} | {"q_max": 1}
        alone = linear_gan.exact(**point, trials=2).squeeze("d")
        assert alone.eps.equals(together.eps.sel(point).isel(trial=[0, 1]))
    assert not linear_gan.exact(**grid, trials=3, seed=1).eps.equals(together.eps)


@pytest.mark.parametrize("d", [2, 3, 7, 40])
def test_the_smallest_games(d):
    grid = {"alpha": [1 / d, 2 / d, 3], "r": [1, 4], "lam": [0, 1], "q_max": [1e-6, 1, 1e6, np.inf]}
    result = linear_gan.exact(**grid, d=d, trials=20, tol=1e-9)
    solved = names(result.status) == "solved"
    assert {*names(result.status).flat} == {"solved", "unbounded"}
    assert np.array_equal(np.isfinite(result.eps), solved)
    # A wider ball can only help the discriminator.
    assert not (result.value.diff("q_max") < -1e-7 * result.value.clip(min=1)).any()
