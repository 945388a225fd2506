import numpy as np
import pytest
import xarray as xr
from scipy import optimize, special, stats

from saddlesweep import InputError, analysis, low_rank_gan
from saddlesweep.models.linear_gan.quadratic import finite_game
from saddlesweep.models.low_rank_gan.data.setting import find_data
from saddlesweep.models.low_rank_gan.finite import solver, whole
from saddlesweep.models.low_rank_gan.finite.draws import Draw
from saddlesweep.models.low_rank_gan.finite.lazy import LazyGame
from saddlesweep.models.low_rank_gan.finite.search import Game, Prices

WHITE = {"spikes": [4, 2.5, 1.9], "bulk": [0.5]}
LEVELS = {"spikes": [6, 4, 3], "bulk": [0.3, 1, 1.5], "weights": [0.5, 0.3, 0.2]}
POINT = {"data": WHITE, "alpha": 10, "r": 0.5, "lam": 9, "rank": 3}


@pytest.mark.parametrize(
    ("phase", "changes"),
    [
        ("learning", {}),
        ("learning", {"data": LEVELS, "alpha": 0.8, "lam": 4.2, "rank": 4}),
        ("learning", {"data": {"spikes": [3, 3], "bulk": [1]}, "rho": 2, "lam": 20, "rank": 2}),
        ("mode_dropping", {"q_max": 5, "rank": 2}),
        ("mode_dropping", {"q_max": 0.3}),
        ("marginal", {"lam": 5, "q_max": 2}),
        ("no_learning", {"q_max": 0.1}),
        ("no_learning", {"lam": 50}),
        ("no_learning", {"data": {"spikes": [3, 3], "bulk": [1]}, "rank": 1, "q_max": 5}),
        ("unbounded", {"lam": 5}),
        ("unbounded", {"rank": 2}),
    ],
)
def test_at_d_of_a_billion_a_trial_meets_the_theory(phase, changes):
    d = 10**9
    runs = low_rank_gan.simulate(**POINT | changes, d=d, trials=1).squeeze(["d", "trial"])
    assert analysis.flag_names(runs.theory_phase).item() == phase
    assert analysis.flag_names(runs.status).item() == (
        "unbounded" if phase == "unbounded" else "solved"
    )
    for name in runs.observables.split():
        # Noise and bias are both a few times the observable over √d.
        theory = runs[f"theory_{name}"]
        slack = 30 * np.maximum(abs(theory), 1) / np.sqrt(d)
        slack += runs.get(f"{name}_truncation_error", runs.truncation_error * abs(theory))
        assert (np.isnan(runs[name]) == np.isnan(theory)).all(), name
        assert not (abs(runs[name] - theory) > slack).any(), name


def summaries(part):
    """Numbers that do not depend on a basis, nor on the depth once that is enough."""
    beta, y, a = part.game
    top = part.in_coordinates(np.eye(beta.size)[:, :1]).ravel()
    moments = np.sum(y * y, axis=1) @ beta[:, None] ** np.arange(4)
    return [*beta[:3], beta[-1], top[0] ** 2, top**2 @ part.sigma, y[0] @ y[0], *moments, *a]


@pytest.mark.parametrize(
    ("d", "n", "n_fake", "bulk"),
    [(14, 40, 25, [0.3, 0.3, 0.3, 1.5]), (16, 5, 6, [0.3, 0.3, 0.3, 1.5]), (14, 9, 25, [1.5])],
)
def test_lazy_and_whole_games_have_the_law_of_the_raw_samples(d, n, n_fake, bulk):
    data = find_data({"spikes": [5, 3], "bulk": bulk})
    draw = Draw(d, n, n_fake, 2, 0.7, 1.0, np.random.default_rng(0))
    sigma = data.eigenvalues_at(d, 1)

    def raw():
        game, vectors, _ = raw_game(draw.rng, sigma, n, n_fake, 2, 0.7)
        return whole.Projection(game, None, vectors, sigma, None)

    lazy, dense, literal = (
        np.array([summaries(make()) for _ in range(300)])
        for make in (
            lambda: LazyGame(draw, data).project(d),
            lambda: whole.gaussian_game(draw, data),
            raw,
        )
    )
    for sampled in (lazy, dense):
        # All cases together fail by chance once in 130 seeds.
        assert stats.ks_2samp(sampled, literal).pvalue.min() > 1e-4


def test_a_shallow_lazy_game_is_a_projection_of_the_deep_one():
    data = find_data(LEVELS)
    games = [LazyGame(Draw(10**6, 2e6, 1e6, 2, 1, 1, np.random.default_rng(3)), data) for _ in "ab"]
    shallow, deep = games[0].project(6), games[0].project(20)
    np.testing.assert_array_equal(games[1].project(20).game.beta, deep.game.beta)
    assert (shallow.game.beta <= deep.game.beta[: shallow.game.beta.size] + 1e-12).all()
    np.testing.assert_allclose(deep.basis.T @ deep.basis, np.eye(100), atol=1e-13)


def raw_game(rng, sigma, n, n_fake, rank, eta_fake):
    """The game in B's eigenbasis, that basis, and the Hessian in v and its slope for a raw U."""
    d = sigma.size
    x = rng.standard_normal((n, d)) * np.sqrt(sigma)
    z, noise = rng.standard_normal((n_fake, rank)), rng.standard_normal((n_fake, d))
    a, turn = np.linalg.eigh(z.T @ z / d)
    z, noise = z @ turn, np.sqrt(eta_fake) * noise
    y = noise.T @ z / np.sqrt(a) / d
    beta, vectors = np.linalg.eigh((x.T @ x - noise.T @ noise) / d + y @ y.T)
    vectors = vectors[:, ::-1]

    def hessian(u):
        fakes = z @ u.T + noise
        return (x.T @ x - fakes.T @ fakes) / d, -2 * fakes.T @ z / d

    return Game(beta[::-1], vectors.T @ y, a), vectors, hessian


def rotations(rng, rank):
    return np.linalg.qr(rng.standard_normal((4, rank, rank)))[0]


def value_on_samples(hessian, u, prices):
    lift = max(np.linalg.eigvalsh(hessian(u)[0])[-1] - prices.lam, 0)
    return (prices.lam_gen * np.sum(u * u) + prices.q_max * lift) / 2


def general_solver(hessian, start, prices):
    """BFGS on U itself, with the top eigenvalue softened less and less."""

    def softened(flat, softness):
        u = flat.reshape(start.shape)
        matrix, slope = hessian(u)
        values, vectors = np.linalg.eigh(matrix)
        lifts = np.append(values - prices.lam, 0) / softness
        shares = (vectors * special.softmax(lifts)[:-1]) @ vectors.T
        cost = prices.lam_gen * flat @ flat + prices.q_max * softness * np.logaddexp.reduce(lifts)
        return cost / 2, (prices.lam_gen * u + prices.q_max * shares @ slope / 2).ravel()

    flat = start.ravel()
    for softness in (1e-1, 1e-3, 1e-5):
        flat = optimize.minimize(softened, flat, (softness,), "BFGS", jac=True).x
    return value_on_samples(hessian, flat.reshape(start.shape), prices)


@pytest.mark.parametrize("games", [6, pytest.param(60, marks=pytest.mark.slow)])
def test_a_general_solver_on_the_samples_does_not_beat_ours_by_more_than_the_spread(games):
    rng, gaps = np.random.default_rng(games), []
    for _ in range(games):
        rank, sigma = rng.integers(2, 4), np.array([6, 4, 2.5, 1, 1, 0.5])
        prices = Prices(rng.uniform(0, 15), rng.uniform(0.5, 2), np.exp(rng.uniform(-2, 2)))
        game, vectors, hessian = raw_game(rng, sigma, 40, 30, rank, 0.8)
        ours = solver.solve(game, prices, rotations(rng, rank), 8)
        assert value_on_samples(hessian, vectors @ ours.u, prices) == pytest.approx(
            ours.value, 1e-7
        )
        theirs = min(general_solver(hessian, rng.standard_normal((6, rank)), prices) for _ in "ab")
        assert ours.value <= theirs + ours.spread + 1e-9
        gaps.append(theirs / ours.value - 1)
    # The rival is a real one, and as a rule ours needs none of its spread.
    assert -1e-9 < np.median(gaps) < 1e-3


def test_with_a_tiny_bound_the_generator_does_no_worse_than_none():
    rng = np.random.default_rng(0)
    for _ in range(4):
        game, _, hessian = raw_game(rng, np.array([6, 4, 2.5, 1, 1]), 2000, 6, 4, 2)
        prices = Prices(0, 1, 10 ** rng.uniform(-8, -4))
        found = solver.solve(game, prices, rotations(rng, 4), 2)
        assert found.value <= value_on_samples(hessian, np.zeros((5, 4)), prices) * (1 + 1e-12)


def test_a_generator_that_learns_only_noise_settles_too():
    runs = low_rank_gan.simulate(
        alpha=0.3, r=0.5, lam=0, q_max=50, rank=3, rho=0.1, d=200, trials=1
    )
    assert runs.modes_learned == 0
    assert runs.norm2 > 0.1
    assert runs.n_solved == 1


def test_without_a_bound_the_generator_holds_every_discriminator_at_zero():
    rng, sigma = np.random.default_rng(0), np.array([6, 4, 2.5, *np.ones(9)])
    for rank in (1, 2, 3, 5):
        game, vectors, hessian = raw_game(rng, sigma, 100, 80, rank, 0.8)
        for above in range(1, rank + 2):
            lam = game.beta[above - 1 : above + 1].mean()
            found = solver.solve(game, Prices(lam, 1, np.inf), rotations(rng, rank), 4)
            assert (found is None) == (above > rank)
            if found:
                assert np.linalg.eigvalsh(hessian(vectors @ found.u)[0])[-1] <= lam + 1e-9


def test_at_rank_one_it_finds_the_root_of_the_secular_equation():
    rng = np.random.default_rng(0)
    for _ in range(60):
        game, vectors, _ = raw_game(rng, np.array([3, *np.ones(19)]), 80, 60, 1, 0.8)
        prices = Prices(
            rng.uniform(0, 12), 1.5, rng.choice([np.inf, *np.exp(rng.uniform(-3, 2, 2))])
        )
        spectra = finite_game.Spectra(game.beta[None], game.y.T, vectors[:1], game.a)
        exact = finite_game.solve(spectra, *np.array(prices)[:, None])
        found = solver.solve(game, prices, rotations(rng, 1), 2)
        assert (found is None) == np.isnan(exact["value"].item())
        if found:
            assert found.value == pytest.approx(exact["value"].item(), rel=1e-8, abs=1e-9)
            assert np.sum(found.u**2) == pytest.approx(exact["norm2"].item(), abs=1e-4)


def test_a_trial_does_not_depend_on_the_grid_around_it():
    point = POINT | {"d": [30, 3000], "trials": 1, "starts": 2}
    among = low_rank_gan.simulate(**point | {"lam": [7.5, 9], "rank": [3, 4]})
    xr.testing.assert_equal(among.sel(lam=9, rank=3), low_rank_gan.simulate(**point))


def test_a_bulk_of_many_levels_is_drawn_whole():
    data = {"spikes": [6, 4], "bulk": np.linspace(0.2, 1.5, 40)}
    runs = low_rank_gan.simulate(
        data=data, alpha=20, r=1, lam=30, rank=2, d=202, trials=8, starts=2
    )
    assert (runs.depth == 0).all()
    assert abs(runs.norm2_mean / runs.theory_norm2 - 1).item() < 2 / np.sqrt(202)
    with pytest.raises(InputError, match="at most 16 levels"):
        low_rank_gan.simulate(data=data, alpha=20, r=1, d=10**6)


@pytest.mark.parametrize(
    ("method", "changes", "cause"),
    [
        ("simulate", {"d": 3}, "need d = 4 or more"),
        ("simulate", {"r": 0.01}, "3 fakes"),
        ("simulate", {"loss": "logcosh"}, "only for `loss: quadratic`"),
        ("simulate", {"vectors": True}, "a file or an array"),
        ("on_rows", {}, "a file or an array"),
        ("train", {"d": 10**5}, "training holds at most"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused(method, changes, cause):
    with pytest.raises(InputError, match=cause):
        getattr(low_rank_gan, method)(**POINT | {"d": 10} | changes)
