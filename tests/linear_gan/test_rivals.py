"""A stationary point that another v beats, or another w undercuts, is no solution."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, special

from saddlesweep import Loss, analysis, linear_gan
from saddlesweep.losses.pair import BUILT_IN
from saddlesweep.models.linear_gan.general import rivals, theory
from saddlesweep.models.linear_gan.phases import OBSERVABLES, Phase
from support import log_uniform, names

SHIFTED = Loss(lambda u: jax.nn.softplus(u - 3))
SWISH = Loss(jax.nn.swish)
# φ and φ′, written apart from the package.
BY_HAND = {
    "shifted": (lambda u: np.logaddexp(0, u - 3), lambda u: special.expit(u - 3)),
    "cauchy": (lambda u: np.log1p(u * u), lambda u: 2 * u / (1 + u * u)),
    "quartic": (lambda u: np.log1p(u**4) / 4, lambda u: u**3 / (1 + u**4)),
    "swish": (
        lambda u: u * special.expit(u),
        lambda u: special.expit(u) * (1 + u * special.expit(-u)),
    ),
    "logcosh": (lambda u: np.logaddexp(u, -u) - np.log(2), np.tanh),
}


class Game(NamedTuple):
    """Finite data. The teacher is the diagonal."""

    real: np.ndarray
    noise: np.ndarray
    latent: np.ndarray

    @classmethod
    def draw(cls, point, d, rng):
        n, n_fake = round(point["alpha"] * d), round(point["alpha"] * point["r"] * d)
        real = point["eta"] ** 0.5 * rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) / d**0.5
        noise = point.get("eta_fake", point["eta"]) ** 0.5 * rng.normal(size=(n_fake, d))
        return cls(real, noise, rng.normal(size=n_fake))

    def maximum(self, loss, point, u, start):
        """The local maximum of V/d near `start`: in all of space, or on the sphere of `q_max`."""
        (phi, slope), d = BY_HAND[loss], u.size
        samples = np.vstack([self.real, self.noise + np.outer(self.latent, u)])
        sign = np.repeat([1, -1], [len(self.real), len(self.noise)]) / d

        def negative(x):
            shrink = (point["q_max"] / (x @ x)) ** 0.5 if "q_max" in point else 1
            p, scores = shrink * x, shrink * samples @ x
            gradient = (sign * slope(scores)) @ samples - point["lam"] * p
            if "q_max" in point:
                gradient = shrink * (gradient - p * (gradient @ p) / (p @ p))
            return point["lam"] * p @ p / 2 - sign @ phi(scores), -gradient

        best = optimize.minimize(negative, start, jac=True, method="L-BFGS-B", tol=1e-7)
        return point.get("lam_gen", 1) * u @ u / 2 - best.fun


def assert_no_solution(found):
    assert names(found.phase) == "unstable"
    assert not found.branch_stable.any()
    assert all(found[name].isnull() for name in OBSERVABLES)


@pytest.mark.parametrize(
    ("name", "loss", "point", "stationary_value"),
    [
        ("shifted", SHIFTED, {"alpha": 100, "r": 0.5, "eta": 0.1, "lam": 1}, 3.249),
        (
            "cauchy",
            Loss(lambda u: jnp.log1p(u**2)),
            {"alpha": 1000, "r": 0.3, "eta": 0.1, "lam": 10},
            546.9,
        ),
    ],
)
def test_a_stationary_point_that_is_beaten_is_no_solution(name, loss, point, stationary_value):
    found = linear_gan.theory(**point, loss=loss)
    assert_no_solution(found)
    signal = found.sel(branch="signal")
    assert signal.branch_value == pytest.approx(stationary_value, rel=2e-4)

    # On finite data, against a w of that length and overlap.
    rng, d = np.random.default_rng(0), 20
    teacher, other = np.full(d, d**-0.5), np.resize([1, -1], d) / d**0.5
    overlap = signal.branch_overlap.item()
    u = overlap * teacher + (signal.branch_norm2.item() - overlap**2) ** 0.5 * other
    game = Game.draw(point, d, rng)
    starts = 10 * teacher, rng.normal(size=d)
    assert max(game.maximum(name, point, u, x) for x in starts) > 1.25 * stationary_value


def test_training_that_is_beaten_is_not_solved_and_agrees_with_nothing(ends):
    point = {"alpha": 100, "r": 0.5, "eta": 0.1, "lam": 1}
    run = linear_gan.train(**point, loss=SHIFTED, d=10, trials=4, tol=1e-6)
    assert "beaten" in names(run.status)
    assert run.n_solved == 0
    assert run.eps.isnull().all()
    assert names(analysis.compare(run).verdict) == "neither_has_a_solution"
    for data, u, _ in ends:
        far = max(Game(*data).maximum("shifted", point, u, np.full(10, x)) for x in (-5, 5))
        assert far > 40


@pytest.mark.slow
def test_the_rival_of_the_theory_is_that_of_finite_data(ends, monkeypatch):
    """Here −v₀ leads to the better maximum, by a margin that needs the fit to the noise."""
    point = {"alpha": 6.86, "r": 0.494, "eta": 0.142, "lam": 0.66, "lam_gen": 1.5}
    gains, climb = [], rivals.climb

    def to_the_top(points, samples, start, fields):
        end = climb(points, samples, start | {"enough": start["enough"] + np.inf}, fields)
        gains.append(end["gain"].max())
        return end

    monkeypatch.setattr(rivals, "climb", to_the_top)
    signal = linear_gan.theory(**point, loss=SWISH).sel(branch="signal")
    assert_no_solution(signal)
    margin = gains[-1] + 1.5 * signal.branch_norm2.item() / 2 - signal.branch_value.item()

    run = linear_gan.train(**point, loss=SWISH, d=200, trials=8, tol=1e-4, sampler="dense")
    assert {*names(run.status).flat} == {"beaten"}
    margins = [
        np.subtract(*(Game(*data).maximum("swish", point, u, start) for start in (-p, p)))
        for data, u, p in ends
    ]
    assert abs(np.mean(margins) - margin) < 4 * np.std(margins, ddof=1) / 8**0.5 < margin / 2


def test_a_stable_branch_is_no_solution_if_another_w_costs_less(monkeypatch):
    point = {"alpha": 61, "r": 0.97, "eta": 0.053, "lam": 0.76, "lam_gen": 2.2, "q_max": 0.45}
    loss = Loss(lambda u: jnp.log1p(u**4) / 4)
    found = linear_gan.theory(**point, loss=loss)
    assert_no_solution(found)
    # w = 0 passes every other test.
    monkeypatch.setattr(rivals, "undercut", lambda points, roots: roots["q"] < 0)
    assert names(linear_gan.theory(**point, loss=loss).phase) == "no_learning"

    rng, d = np.random.default_rng(0), 20
    game, teacher = Game.draw(point, d, rng), np.full(d, d**-0.5)
    starts = teacher, *rng.normal(size=(5, d))
    at_zero, elsewhere = (
        max(game.maximum("quartic", point, size * teacher, x) for x in starts) for size in (0, 0.9)
    )
    assert elsewhere < 0.6 * at_zero


def blind_bound(point, norm2, overlap):
    """The best `logcosh` discriminator along the teacher and a direction that ignores the data."""
    z, weight = np.polynomial.hermite_e.hermegauss(120)
    q = np.geomspace(1e-3, 1e5, 80)[:, None]
    cos2 = np.linspace(0, 1, 5)

    def mean(variance):
        return BY_HAND["logcosh"][0](np.sqrt(variance)[..., None] * z) @ weight / weight.sum()

    real, fake = mean(q * (cos2 + point["eta"])), mean(q * (overlap**2 * cos2 + point["eta_fake"]))
    gain = point["alpha"] * (real - point["r"] * fake) - point["lam"] * q / 2
    return gain.max() + point["lam_gen"] * norm2 / 2


def test_logcosh_keeps_its_solutions_and_none_is_below_the_blind_bound(monkeypatch):
    rng = np.random.default_rng(0)
    ranges = {"alpha": (1, 1e3), "r": (0.05, 3), "eta": (0.1, 1), "eta_fake": (0.1, 1)}
    rows = {
        name: log_uniform(rng, *ends, 200)
        for name, ends in (ranges | {"lam": (0.5, 50), "lam_gen": (0.1, 30)}).items()
    }
    rows["q_max"] = np.full(200, np.inf)
    found = theory.solve(rows, BUILT_IN["logcosh"])
    monkeypatch.setattr(rivals, "beaten", lambda points, roots: roots["q"] < 0)
    local = theory.solve(rows, BUILT_IN["logcosh"])
    solved, locally_solved = (np.isfinite(each["value"]) for each in (found, local))
    assert (found["phase"] == Phase.learning).sum() > 40
    assert solved.sum() >= 0.97 * locally_solved.sum()
    for index in np.flatnonzero(solved):
        point = {name: column[index] for name, column in rows.items()}
        bound = blind_bound(point, found["norm2"][index], found["overlap"][index])
        assert bound <= 1.001 * found["value"][index] + 1e-12


def test_an_even_loss_has_no_sliver_of_solutions_where_the_bulk_passes_the_ridge():
    point = {"alpha": 1, "r": 1, "eta": 2, "loss": "logcosh"}
    edge = linear_gan.theory(**point, lam=100).edge.item()
    near = linear_gan.theory(**point, lam=edge * (1 + np.array([-1e-5, -1e-7, -1e-9, 1e-9])))
    assert [*names(near.phase)] == ["unstable"] * 3 + ["no_learning"]


@pytest.mark.slow
def test_a_maximum_that_needs_the_fit_to_the_noise_is_kept():
    """Without that fit, this v gains less than v = 0, and a climb from it would slide there."""
    point = {"alpha": 11.586, "r": 4.812, "eta": 0.265, "lam": 0.101, "lam_gen": 12.454}
    loss = Loss(lambda u: jax.nn.softplus(u - 3) + jax.nn.softplus(-u - 3))
    found = linear_gan.theory(**point, q_max=0.2315, loss=loss)
    assert (names(found.phase), found.q.item()) == ("no_learning", 0.2315)


@pytest.mark.slow
def test_a_rival_that_only_fits_the_noise_is_found_by_the_theory_and_by_training(ends):
    point = {"alpha": 3.131, "r": 0.2588, "eta": 0.1899, "eta_fake": 0.8716}
    point |= {"lam": 0.7111, "lam_gen": 0.4159}
    assert_no_solution(linear_gan.theory(**point, loss="logcosh"))
    run = linear_gan.train(**point, loss="logcosh", d=250, trials=8, tol=1e-4, sampler="dense")
    statuses = names(run.status)
    assert (statuses == "beaten").sum() >= 3
    rng = np.random.default_rng(0)
    for status, (data, u, p) in zip(statuses.flat, ends, strict=True):
        starts = p, *rng.normal(size=(3, 250)) / 10
        own, *others = (Game(*data).maximum("logcosh", point, u, x) for x in starts)
        if status != "not_a_maximum":
            assert (max(others) > own + 1e-4) == (status == "beaten")
