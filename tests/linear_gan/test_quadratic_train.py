import jax
import numpy as np
import pytest
from scipy import optimize

from saddlesweep import InputError, linear_gan
from saddlesweep.models.linear_gan.data import draw_data
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic import finite_game, literal, train
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.linear_gan.training.game import Lane
from support import log_uniform, names


def twin(spectra, lam):
    """norm2 and overlap at the secular equation's root above b₁."""
    beta, y, teacher, a = (field[0] for field in spectra)
    b = beta - lam
    nu = optimize.brentq(lambda nu: b @ (y / (b - nu)) ** 2 - 1, b[0] + 1e-9, 1e3 * b[0] + 1e3)
    u = nu * y / (b - nu) / np.sqrt(a)
    return u @ u, abs(u @ teacher)


def test_training_ends_at_the_exact_solution_of_its_data_or_at_the_twin(monkeypatch):
    rng, d, ends = np.random.default_rng(0), 50, []
    for _ in range(60):
        n, eta = round(d * log_uniform(rng, 3, 100)), log_uniform(rng, 0.1, 1)
        draw = Draw(d, n, round(n * rng.uniform(0.3, 1.2)), eta, eta, rng)
        spectra = literal.diagonalise(draw_data(draw))
        low, high = max(spectra.beta[0, 1], 0), spectra.beta[0, 0]
        lam = low + rng.uniform(0.1, 0.9) * (high - low)
        point = {"lam": [lam], "lam_gen": [log_uniform(rng, 0.1, 10)], "q_max": [np.inf]}
        point = {name: np.array(value) for name, value in point.items()}
        monkeypatch.setattr(train, "whole_game", lambda draw, spectra=spectra: spectra)
        sizes = {"alpha": n / d, "r": draw.n_fake / n, "d": d}
        end = linear_gan.train(**sizes, **point, trials=1).squeeze()
        end = {name: variable.item() for name, variable in end.items()}

        assert end["status"] == Status.solved
        best = {name: value[0] for name, value in finite_game.solve(spectra, **point).items()}
        if end["norm2"] == pytest.approx(best["norm2"], abs=1e-6):
            ends.append("global")
            for name in ("eps", "overlap", "q", "value"):
                assert end[name] == pytest.approx(best[name], abs=1e-6, rel=1e-6)
        else:
            ends.append("twin")
            assert (end["norm2"], end["overlap"]) == pytest.approx(twin(spectra, lam), abs=1e-6)
    assert "global" in ends


@pytest.mark.parametrize(
    "point",
    [
        {"alpha": 10, "r": 0.5, "eta": 0.5, "lam": 8},
        {"alpha": 1e6, "r": 1.5},
        {"alpha": 0.6, "r": 0.4, "eta": 0.1, "lam": 0.6, "lam_gen": 30},
        {"alpha": 10, "r": 3},
        {"alpha": 10, "r": 0.5, "q_max": 0.1},
    ],
)
def test_default_steps_solve_the_game(point):
    result = linear_gan.train(**point, d=200, trials=4)
    assert {*names(result.status).flat} == {"solved"}
    assert (result.gradient_norm <= 1e-9).all()
    # The twin has a larger norm, by about d^−½.
    assert (result.norm2 >= result.exact_norm2 - 1e-6).all()
    assert (abs(result.norm2 - result.exact_norm2) < 5 / np.sqrt(200)).all()


def test_an_unbounded_game_is_never_called_solved():
    result = linear_gan.train(alpha=[1, 20, 200], r=[0.5, 1], d=200, trials=3)
    assert result.exact_eps.isnull().all()
    assert {*names(result.status).flat} == {"diverged", "not_a_maximum"}
    at_rest = names(result.status) == "not_a_maximum"
    assert (result.gradient_norm.values[at_rest] <= 1e-9).all()
    assert (result.curvature.values[at_rest] > 0).all()
    assert result.eps.isnull().all()


def test_running_out_of_steps_gives_no_numbers():
    result = linear_gan.train(alpha=100, r=1.5, d=200, trials=2, max_steps=10)
    assert {*names(result.status).flat} == {"not_converged"}
    assert (result.steps == 10).all()
    assert result.eps.isnull().all()


def test_training_leaves_the_users_jax_settings_alone():
    linear_gan.train(alpha=100, r=1.5, d=200, trials=1)
    assert jax.numpy.ones(1).dtype == np.float32


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_an_error():
    with pytest.raises(InputError, match="no GPU"):
        linear_gan.train(alpha=100, r=1.5, d=200, device="gpu")


def test_the_saddle_between_the_solution_and_its_twin_is_not_a_minimum():
    rng, d, lam, q_max = np.random.default_rng(0), 50, 8.0, 1.0
    spectra = literal.diagonalise(draw_data(Draw(d, 10 * d, 5 * d, 0.5, 0.5, rng)))
    beta, y, _, a = data = spectra._make(field[0] for field in spectra)

    def best_reply(u):
        s = np.sqrt(a) * u + y
        values, vectors = np.linalg.eigh(np.diag(beta - lam) - np.outer(s, s))
        return (u @ u + q_max * values[-1]) / 2, np.sqrt(q_max) * vectors[:, -1]

    mu = optimize.brentq(lambda mu: y @ (y / (beta - mu)) - 1 + a * q_max, beta[0] + 1e-9, 1e3)
    direction = y / (beta - mu)
    u = np.sqrt(a) * q_max * direction / (direction @ direction)
    cost, p = best_reply(u)
    assert max(best_reply(u + step * p)[0] for step in (-1e-3, 1e-3)) < cost

    point = {"lam": lam, "lam_gen": 1.0, "q_max": q_max, "scale": beta[0]}
    lanes = Lane(data._asdict(), (), {name: np.array([[x]]) for name, x in point.items()})
    verdict = train.InEigenbasis().judge(lanes, {"u": u[None, None], "p": p[None, None]}, 1e-9)
    assert (verdict["status"], verdict["value"]) == (Status.not_a_minimum, pytest.approx(cost))
