import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.special import logsumexp

from saddlesweep import InputError, bilinear
from support import names

POINT = {"w_xx": 1, "w_yy": 5, "w_xy": 4, "b_x": -2, "b_y": -4, "beta_min": 2, "beta_max": 20}
BETAS = [-np.inf, -1.5, 0.3, 20, np.inf]


def shapes(d_x, d_y):
    return {"w_xx": (d_x, d_x), "w_yy": (d_y, d_y), "w_xy": (d_x, d_y), "b_x": d_x, "b_y": d_y}


def payoffs(w_xx, w_yy, w_xy, b_x, b_y):
    """Eq. 9 of the paper, state by state."""
    d_x, d_y = w_xy.shape

    def payoff(x, y):
        quadratic = x @ w_xx @ x / (2 * d_x) + y @ w_yy @ y / (2 * d_y)
        return quadratic + x @ w_xy @ y / np.sqrt(d_x * d_y) + x @ b_x + y @ b_y

    xs, ys = (np.array(list(itertools.product([0, 1], repeat=d))) for d in (d_x, d_y))
    return np.array([[payoff(x, y) for y in ys] for x in xs])


def nested(table, beta_min, beta_max):
    def soft(values, beta):
        if np.isinf(beta):
            return np.sign(beta) * np.max(np.sign(beta) * values, axis=-1)
        return logsumexp(beta * values, axis=-1) / beta

    return soft(soft(table, beta_max), -beta_min) / np.log2(len(table))


def uniform_game(rng, d_x, d_y):
    couplings = {name: rng.normal(0, 3) for name in shapes(d_x, d_y)}
    matrices = {name: np.full(shape, couplings[name]) for name, shape in shapes(d_x, d_y).items()}
    return couplings, payoffs(**matrices)


@pytest.mark.parametrize(("d", "kappa"), [(1, 1), (5, 1), (3, 2), (6, 0.45)])
def test_the_exact_sum_is_that_over_all_states(d, kappa):
    couplings, table = uniform_game(np.random.default_rng(d), d, round(kappa * d))
    result = bilinear.exact(**couplings, kappa=kappa, beta_min=BETAS, beta_max=BETAS, d=d)
    expected = [[nested(table, outer, inner) for inner in BETAS] for outer in BETAS]
    np.testing.assert_allclose(result.value.squeeze("d"), expected, atol=1e-12)
    positive = (result.beta_min > 0) & (result.beta_max > 0)
    assert (result.theory_value.notnull() == positive).all()
    assert ((names(result.theory_phase) == "no_theory") == ~positive).all()


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("beta_max", [0.7, -0.7])
def test_the_replica_identity(p, beta_max):
    couplings, table = uniform_game(np.random.default_rng(p), 4, 3)
    copies = itertools.product(range(8), repeat=p)
    total = sum(np.exp(beta_max * table[:, list(ys)].sum(axis=1)).sum() for ys in copies)
    beta_min = -p * beta_max
    result = bilinear.exact(**couplings, kappa=0.75, beta_min=beta_min, beta_max=beta_max, d=4)
    assert result.value.item() == pytest.approx(-np.log(total) / (4 * beta_min), abs=1e-12)
    assert "trial" not in result.coords


def test_the_largest_size_nears_the_theory_in_little_memory():
    bilinear.exact(**POINT, d=2)
    tracemalloc.start()
    result = bilinear.exact(**POINT, d=[100, 10_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    small, large = abs(result.value - result.theory_value).values
    assert large < min(small / 30, np.log(10_000) / 10_000)


@pytest.mark.parametrize(("d_x", "d_y"), [(1, 4), (5, 3), (4, 4)])
def test_any_matrices(d_x, d_y):
    rng = np.random.default_rng(d_x)
    matrices = {name: rng.normal(0, 3, shape) for name, shape in shapes(d_x, d_y).items()}
    table = payoffs(**matrices)
    found = bilinear.free_energy(**matrices, beta_min=np.c_[BETAS], beta_max=BETAS)
    expected = [[nested(table, outer, inner) for inner in BETAS] for outer in BETAS]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_enumeration_in_many_blocks_and_with_terms_left_out():
    betas = {"beta_min": 2, "beta_max": 3}
    found = bilinear.free_energy(w_xy=np.full((12, 9), -2), b_y=[1] * 9, **betas)
    assert isinstance(found, float)
    exact = bilinear.exact(w_xy=-2, b_y=1, kappa=0.75, d=12, **betas)
    assert found == pytest.approx(exact.value.item(), abs=1e-12)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"w_xy": np.ones((16, 15))}, "limit .* 30 in all"),
        ({"w_xy": np.ones((1, 21))}, "20 for a player"),
        ({"w_xy": 3}, "matrix"),
        ({"w_xy": [[1, 2], [3]]}, "differ in length"),
        ({"w_xx": np.eye(3)}, r"w_xx: .*\(2, 2\)"),
        ({"b_y": [1, np.nan, 2]}, "NaN"),
        ({"b_y": [1, np.inf, 2]}, "entries must be"),
        ({"b_x": [1j, 1]}, "real numbers"),
        ({"beta_max": 0}, "beta_max"),
        ({"beta_min": [1, 2], "beta_max": [1, 2, 3]}, "broadcast"),
    ],
)
def test_enumeration_refuses(keywords, message):
    with pytest.raises(InputError, match=message):
        bilinear.free_energy(**{"w_xy": np.ones((2, 3)), "beta_min": 1, "beta_max": 1} | keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"d": 10_001}, "from 1 to 10000"),
        ({"d": 10_000, "kappa": 11}, "from 1 to 100,000"),
        ({"d": [1, 100], "kappa": 0.2}, "y 0 bits"),
        ({"d": 5, "beta_min": [-1, 0, 1]}, "found 0"),
        ({"d": 5, "trials": 2}, "unknown key 'trials'"),
    ],
)
def test_exact_refuses(keywords, message):
    with pytest.raises(InputError, match=message):
        bilinear.exact(**POINT | keywords)
