import mpmath
import numpy as np
import pytest
from scipy.special import logsumexp

from saddlesweep import InputError, analysis, matrix_game
from saddlesweep.explanation import explain_point
from saddlesweep.models.matrix_game import finite
from saddlesweep.models.matrix_game.replies import replies
from saddlesweep.numerics.arrays import Points
from support import REFERENCE, log_uniform, names

INF = np.inf
COLD = {"beta_min": INF, "beta_max": INF}
TABLE = np.genfromtxt(REFERENCE / "matrix_game.csv", delimiter=",", names=True)


def at_rows(rows):
    """The theory at separate points, which a grid would cross."""
    columns = {p.name: np.array(rows[p.name], float) for p in matrix_game.parameters}
    return matrix_game.methods["theory"].function(Points(columns))


def exact_energy(payoffs, beta):
    """log(e^M × the mean of exp(β·payoffs·y) over the simplex)/β, by divided differences."""
    with mpmath.workdps(120):
        count = len(payoffs)
        nodes = [mpmath.mpf(each) * beta * count for each in payoffs]
        terms = (mpmath.exp(a) / mpmath.fprod(a - b for b in nodes if b != a) for a in nodes)
        return float(count + mpmath.log(mpmath.factorial(count - 1) * mpmath.fsum(terms))) / beta


def test_the_reference_values():
    found = at_rows(TABLE)
    assert set(found["phase"]) == {"mixed"}
    with np.errstate(invalid="ignore"):
        found["mu"] = np.where(
            np.isinf(TABLE["beta_max"]), np.nan, found["level"] * TABLE["beta_max"]
        )
    for name in TABLE.dtype.names[4:]:
        np.testing.assert_allclose(found[name], TABLE[name], rtol=1e-7, err_msg=name)


def test_the_players_exchange_their_roles_at_zero_temperature():
    theory = matrix_game.theory(gamma=[0.02, 0.3, 1, 1 / 0.3, 50], sigma=4, **COLD)
    np.testing.assert_allclose(theory.value, -theory.value[::-1].values, atol=1e-10)
    np.testing.assert_allclose(theory.gamma * theory.support_x, theory.support_y, rtol=1e-9)
    assert (theory.support_x[2].item(), theory.Q_x[2].item()) == pytest.approx((0.5, np.pi))


def test_solve_explains_a_point():
    text = explain_point(matrix_game, {"gamma": 0.5, **COLD})
    assert "mixed: selected" in text
    assert "f = 0.7817538262" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cooled", "other"),
    [("beta_min", 1.5), ("beta_max", 1.5), ("beta_min", INF), ("beta_max", INF)],
)
def test_an_infinite_beta_is_the_limit_of_finite_ones(cooled, other):
    betas = np.geomspace(20, 100, 7)
    grid = dict.fromkeys(COLD, other) | {cooled: [*betas, INF]}
    *warm, cold = matrix_game.theory(gamma=0.6, sigma=2, **grid).value.values
    # The entropy of a frozen player falls as log β.
    logs = np.log(betas)
    terms = [betas**0, 1 / betas, logs / betas, betas**-1.5, betas**-2, logs / betas**2]
    limit = np.linalg.lstsq(np.transpose(terms), warm)[0][0]
    assert abs(limit - cold) < 0.01 * abs(warm[-1] - cold) + 1e-4


@pytest.mark.slow
def test_every_point_of_the_declared_ranges_has_an_answer():
    rng, count = np.random.default_rng(5), 600
    rows = {p.name: log_uniform(rng, p.low, p.high, count) for p in matrix_game.parameters}
    for name in COLD:
        rows[name][rng.random(count) < 0.3] = INF
    assert set(at_rows(rows)["phase"]) == {"mixed"}


def test_the_integral_over_y_is_within_its_stated_error():
    rng = np.random.default_rng(0)
    for _ in range(40):
        beta, payoffs = log_uniform(rng, 0.05, 100), rng.standard_normal((3, rng.integers(2, 30)))
        x, move = rng.uniform(0, 1, (2, 1, 3))
        found = replies(x, payoffs, beta)
        assert abs(found.energy[0] - exact_energy((x @ payoffs)[0], beta)) <= found.error[0]
        ahead, behind = (replies(x + h * move, payoffs, beta).energy[0] for h in (1e-6, -1e-6))
        assert (ahead - behind) / 2e-6 == pytest.approx(np.sum(found.gradient * move), abs=1e-3)


def test_the_linear_programme_solves_rock_paper_scissors_with_a_useless_strategy():
    payoffs = 0.5 + np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0], [2, 2, 2]])
    found = finite.linear_programme(payoffs)
    assert found["energy"] == pytest.approx((0.5 * 4 * 3, 0), abs=1e-9)
    assert (found["support_x"], found["support_y"]) == (0.75, 1)


@pytest.mark.parametrize(("beta_min", "beta_max"), [(2, 1), (8, 3), (1, INF), (INF, 2)])
def test_sampling_agrees_with_brute_force_within_its_stated_error(beta_min, beta_max):
    rng = np.random.default_rng(1)
    payoffs = rng.standard_normal((3, 8)) / 24**0.25
    x = 3 * rng.dirichlet(np.ones(3), 100_000)
    exact = replies(x, payoffs, beta_max)
    if np.isinf(beta_min):
        found = finite.minimised(payoffs, beta_max)
        assert 0 <= exact.energy.min() - found["energy"][0] < 0.02
        return
    found = finite.sampled(payoffs, beta_min, beta_max, 150, rng)
    log_weights = -beta_min * exact.energy
    weights = np.exp(log_weights - logsumexp(log_weights))
    expected = {
        "energy": -(3 + logsumexp(log_weights, b=1 / len(x))) / beta_min,
        "Q_x": weights @ (x * x).mean(axis=1),
        "q_x": np.mean((weights @ x) ** 2),
        "level": weights @ exact.level,
    }
    for name, value in expected.items():
        estimate, error = found[name]
        assert abs(estimate - value) < 4 * error < 0.8, name


def test_chains_that_do_not_mix_are_not_solved():
    runs = matrix_game.simulate(gamma=1, beta_min=2, beta_max=1, d=30, trials=2, steps=4)
    assert set(names(runs.status).ravel()) == {"not_converged"}
    assert (runs.mixing < finite.LEAST_MIXING).all()


def test_sizes_past_the_limits_are_refused():
    for gamma, d in [(0.02, 20), (50, 1000)]:
        with pytest.raises(InputError, match="at least 2 rows, and at most"):
            matrix_game.simulate(gamma=gamma, d=d, **COLD)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("seed", "infinite", "sizes", "trials"),
    [
        (0, COLD, [20, 40], 24),
        (1, {}, [10, 30], 6),
        slow(2, COLD, [20, 40, 80], 64),
        slow(3, {"beta_min": INF}, [20, 40, 160], 64),
        slow(4, {}, [20, 80], 16),
        slow(5, {"beta_max": INF}, [10, 20], 6),
    ],
)
def test_simulation_meets_the_theory(seed, infinite, sizes, trials):
    rng = np.random.default_rng(seed)
    point = {name: log_uniform(rng, 0.5, 2) for name in ("sigma", "beta_min", "beta_max")}
    point |= {"gamma": rng.integers(4, 20) / 10} | infinite
    runs = matrix_game.simulate(**point, d=sizes, trials=trials)
    assert (runs.n_solved == trials).all()
    assert (analysis.total_error(runs, "value") >= runs.value_sem).all()
    for name in (*finite.ESTIMATED, *finite.OF_COLD_PLAYERS):
        verdict = "agrees" if runs[f"theory_{name}"].notnull() else "neither_has_a_solution"
        assert names(analysis.compare(runs, name).verdict).item() == verdict, (name, point)
