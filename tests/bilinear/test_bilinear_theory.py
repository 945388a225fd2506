import itertools

import numpy as np
import pytest
from scipy.special import entr

from saddlesweep import InputError, bilinear
from saddlesweep.models.bilinear.phases import Phase
from saddlesweep.models.bilinear.theory import solve
from support import REFERENCE, log_uniform, names, take_row

COUPLINGS = ("w_xx", "w_yy", "w_xy", "b_x", "b_y")
PARAMETERS = (*COUPLINGS, "kappa", "beta_min", "beta_max")
KINK = {"w_xx": 1, "w_yy": 5, "w_xy": 4, "b_x": -2, "b_y": -4, "beta_min": 2, "beta_max": 20}


def potential(x, y, w_xx, w_yy, w_xy, b_x, b_y, kappa, beta_min, beta_max):
    of_x = w_xx * x**2 / 2 + b_x * x - (entr(x) + entr(1 - x)) / beta_min
    of_y = w_yy * y**2 / 2 + b_y * y + (entr(y) + entr(1 - y)) / beta_max
    return of_x + kappa * of_y + w_xy * np.sqrt(kappa) * x * y


def random_games(rng, count):
    """Half of them have competing extrema: each field nearly balances the couplings."""
    games = {name: rng.uniform(-8, 8, count) for name in COUPLINGS}
    games["kappa"] = kappa = log_uniform(rng, 0.3, 3, count)
    for name in ("beta_min", "beta_max"):
        games[name] = np.where(rng.random(count) < 0.2, np.inf, log_uniform(rng, 0.2, 100, count))
    for field, own, share in [("b_x", "w_xx", kappa**0.5), ("b_y", "w_yy", kappa**-0.5)]:
        balanced = -(games[own] + share * games["w_xy"]) / 2 + rng.normal(0, 0.3, count)
        games[field][::2] = balanced[::2]
    return games


def awkward_games(couplings, betas):
    """Round numbers meet every tie, critical point and flat direction."""
    points = np.array(list(itertools.product(*[couplings] * 5, [1.0], betas, betas)))
    return dict(zip(PARAMETERS, points.T, strict=True))


def test_reference_values():
    table = np.genfromtxt(REFERENCE / "bilinear.csv", delimiter=",", names=True)
    phases = set()
    for row in table:
        point = {name: row[name] for name in PARAMETERS}
        theory, exact = bilinear.theory(**point), bilinear.exact(**point, d=[10, 2000])
        found = [theory.value.item(), theory.max_min.item(), *exact.value.values]
        assert found == pytest.approx(row.tolist()[-4:], abs=1e-9, rel=0)
        phases.add(names(theory.phase).item())
    assert {"saddle", "kink"} <= phases


def test_both_orders_against_a_dense_grid():
    rng = np.random.default_rng(0)
    awkward = awkward_games([-4.0, -2, 0, 2, 4], [1, np.inf])
    picks = rng.choice(awkward["kappa"].size, 150)
    games = {n: np.r_[v, awkward[n][picks]] for n, v in random_games(rng, 250).items()}
    result = solve(games)
    assert set(result["phase"]) == {Phase.saddle, Phase.kink, Phase.smooth}
    grid = np.sin(np.linspace(0, np.pi / 2, 601)) ** 2
    for i in range(games["kappa"].size):
        game, found = take_row(games, i), take_row(result, i)
        surface = potential(grid[:, None], grid, **game)
        # The grid's inner extremum is second-order accurate; its outer one may straddle a kink.
        smooth, kink = 3e-5, 2e-3 * abs(game["w_xy"])
        assert -smooth < surface.max(axis=1).min() - found["value"] < smooth + kink
        assert -smooth < found["max_min"] - surface.min(axis=0).max() < smooth + kink
        assert potential(found["m_x"], grid, **game).max() <= found["value"] + 1e-12


@pytest.mark.parametrize("kind", ["random", "round", "extreme"])
def test_invariants(kind):
    rng = np.random.default_rng(1)
    games = random_games(rng, 5000)
    if kind == "round":
        games = awkward_games([-4.0, -2, 0, 1, 4], [1, 4, np.inf])
    if kind == "extreme":
        games = {n: np.sign(games[n]) * log_uniform(rng, 1e-9, 1e6, 5000) for n in COUPLINGS}
        games["kappa"] = log_uniform(rng, 1e-4, 1e4, 5000)
        games |= {n: log_uniform(rng, 1e-6, 1e12, 5000) for n in ("beta_min", "beta_max")}
    result = solve(games)
    kappa, cross = games["kappa"], games["w_xy"] * np.sqrt(games["kappa"])
    scale = sum(np.abs(games[n]) for n in COUPLINGS) + 1 / games["beta_min"] + 1 / games["beta_max"]
    tolerance = 1e-13 * (1 + scale) * (1 + kappa)
    at_solution = potential(result["m_x"], result["m_y"], **games)
    assert (np.abs(at_solution - result["value"]) <= tolerance).all()

    # Relabelling the bits of x as 1 − x only adds a constant.
    flipped = games | {
        "w_xy": -games["w_xy"],
        "b_x": -games["b_x"] - games["w_xx"],
        "b_y": games["b_y"] + cross / kappa,
    }
    other = solve(flipped)
    for name in ("value", "max_min"):
        shifted = other[name] + games["w_xx"] / 2 + games["b_x"]
        assert (np.abs(shifted - result[name]) <= tolerance).all()

    assert (result["gap"] >= 0).all()
    # Von Neumann: a convex-concave game has a saddle point.
    convex = (games["w_xx"] >= -4 / games["beta_min"]) & (games["w_yy"] <= 4 / games["beta_max"])
    assert convex.any()
    assert (result["gap"][convex] == 0).all()
    assert ((result["gap"] > 0) == (result["phase"] != Phase.saddle)).all()


def test_magnetisations_are_the_derivatives_by_the_fields():
    games, step = random_games(np.random.default_rng(2), 500), 1e-6
    result = solve(games)
    for field, slope in [("b_x", result["m_x"]), ("b_y", games["kappa"] * result["m_y_mixed"])]:
        up, down = (solve(games | {field: games[field] + s})["value"] for s in (step, -step))
        np.testing.assert_allclose((up - down) / (2 * step), slope, atol=1e-6)


def test_matching_pennies_has_its_mixed_equilibrium():
    result = bilinear.theory(w_xy=4, b_x=-1, b_y=-3, beta_min=np.inf, beta_max=np.inf)
    found = [result[name].item() for name in ("m_x", "m_y", "value", "gap")]
    assert found == pytest.approx([0.75, 0.25, -0.75, 0])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"beta_min": 0}, r"\|beta_min\| must be from 1e-06"),
        ({"beta_max": [-1, 1]}, "needs beta_max > 0"),
        ({"kappa": 0}, "kappa must be from"),
        ({"w_xy": np.inf}, "w_xy must be from"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(InputError, match=message):
        bilinear.theory(**KINK | keywords)
