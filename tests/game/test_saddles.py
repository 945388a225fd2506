"""Games whose solutions are known in closed form. Few of them, as each has to be compiled."""

import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy.optimize import linprog

from saddlesweep import Game, Model, Parameter, Variable
from saddlesweep.game import second_order, training
from support import names

D = 6
ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((D, D)))[0]
MIXING = ROTATION * np.linspace(1, 2, D)
PULL = np.linspace(-1.5, 1, D)
VECTORS = {"variables": dict.fromkeys("xy", Variable(dims="i")), "dimensions": {"i": D}}


def model_of(game, **defaults):
    parameters = {name: Parameter(-1e12, 1e12, default=x) for name, x in defaults.items()}
    return Model(parameters=parameters, simulate=game)


def play(model, **keywords):
    return model.simulate(**{"d": D, "trials": 1} | keywords).squeeze()


def quadratic(w, v, data, p):
    x, y = w / p.unit_w, jnp.concatenate([v["head"], v["tail"].ravel()]) / p.unit_v
    return p.unit * (
        p.a * x @ x / 2 + p.b * x @ MIXING @ y - p.c * y @ y / 2 + p.h * PULL @ (x + y)
    )


def quadratic_start(data, p, d, rng):
    x, y = p.spread * rng.standard_normal((2, d))
    return p.unit_w * x, {"head": p.unit_v * y[:2], "tail": p.unit_v * y[2:].reshape(2, 2)}


QUADRATIC = model_of(
    Game(
        quadratic,
        start=quadratic_start,
        observe={
            "x": lambda w, v, data, p: w / p.unit_w,
            "y": lambda w, v, data, p: jnp.append(v["head"], v["tail"]) / p.unit_v,
        },
        draw=(),
        **VECTORS,
    ),
    **dict.fromkeys(["a", "b", "c", "h", "spread", "unit", "unit_w", "unit_v"], 1),
)


def saddle(a=1, b=1, c=1):
    hessian = np.block([[a * np.eye(D), b * MIXING], [b * MIXING.T, -c * np.eye(D)]])
    return np.linalg.solve(hessian, -np.tile(PULL, 2))


@pytest.fixture(params=["matrix", "lanczos"])
def either_test(request, monkeypatch):
    if request.param == "lanczos":
        monkeypatch.setattr(second_order, "MOST_FOR_MATRIX", 0)


@pytest.mark.usefixtures("either_test")
@pytest.mark.parametrize(
    "point",
    [{}, {"a": 0, "c": 0}, {"a": 0}, {"c": 0}, {"b": 0}, {"a": -0.3}, {"a": 1e-3, "c": 1e3}],
    ids=["convex", "bilinear", "linear in w", "linear in v", "uncoupled", "concave in w", "stiff"],
)
def test_default_steps_reach_the_saddle(point):
    result, exact = play(QUADRATIC, **point), saddle(**point)
    assert names(result.status) == "solved"
    np.testing.assert_allclose(np.append(result.x, result.y), exact, atol=1e-7 * abs(exact).max())
    assert result.value.item() == pytest.approx(np.tile(PULL, 2) @ exact / 2, rel=1e-9)
    assert result.curvature.item() == pytest.approx(-point.get("c", 1), abs=1e-6)
    assert result.x_time_average.isnull().all()


def test_random_convex_games_are_solved():
    for a, b, c, spread in 10 ** np.random.default_rng(1).uniform(-3, 3, (25, 4)):
        result, exact = play(QUADRATIC, a=a, b=b, c=c, spread=spread), saddle(a, b, c)
        assert names(result.status) == "solved", (a, b, c, spread)
        for found, expected in zip((result.x, result.y), np.split(exact, 2), strict=True):
            assert np.linalg.norm(found - expected) < 1e-6 * np.linalg.norm(expected)


@pytest.mark.parametrize("point", [{}, {"a": 0, "c": 0}])
def test_the_units_of_the_players_and_of_the_value_change_nothing(point):
    units = dict.fromkeys(["unit", "unit_w", "unit_v"], (2.0**-25, 1, 2.0**25))
    result = play(QUADRATIC, **point, **units)
    assert (result.n_solved == 1).all()
    assert np.ptp(result.steps.values) <= 1
    assert abs(result.x - result.x.sel(dict.fromkeys(units, 1))).max() < 1e-8


@pytest.mark.usefixtures("either_test")
@pytest.mark.parametrize(
    ("point", "status"),
    [
        ({"c": -1e-3}, "not_a_maximum"),
        # With v following, the least curvature in w is a + 1/c.
        ({"a": -1.01}, "not_a_minimum"),
        ({"a": -0.99}, "solved"),
        ({"a": -50, "c": 0.01}, "solved"),
        ({"a": -150, "c": 0.01}, "not_a_minimum"),
    ],
)
def test_a_point_of_rest_must_be_a_min_max(point, status):
    result = play(QUADRATIC, h=0, spread=0, **point)
    assert (result.steps, names(result.status)) == (0, status)
    assert result.value.notnull() == (status == "solved")


def test_a_slow_escape_from_the_origin_is_not_rest():
    result = play(QUADRATIC, b=0, c=-1, h=0, spread=1e-12, trajectories=True)
    assert names(result.status) == "diverged"
    assert result.x.isnull().all()
    assert result.x_time_average.isnull().all()
    assert (result.trajectory_value.notnull() == (result.step < result.steps)).all()


def test_a_player_that_falls_to_zero_is_zero():
    result = play(QUADRATIC, h=0)
    assert names(result.status) == "solved"
    assert (result.x == 0).all()


def test_given_steps_trajectories_and_time_averages_are_those_of_a_plain_loop():
    steps = {"step_w": 0.02, "step_v": 0.05, "schedule": "constant", "max_steps": 41}
    result = play(QUADRATIC, **steps, optimizer="simultaneous", trajectories=True)
    x, y = result.trajectory_x.sel(step=0).values, result.trajectory_y.sel(step=0).values
    path = [x]
    for _ in range(41):
        x, y = x - 0.02 * (x + MIXING @ y + PULL), y + 0.05 * (x @ MIXING - y + PULL)
        path.append(x)
    assert (names(result.status), result.steps) == ("not_converged", 41)
    assert result.x.isnull().all()
    np.testing.assert_allclose(result.trajectory_x, np.array(path)[result.step], atol=1e-13)
    np.testing.assert_allclose(result.x_time_average_mean, np.mean(path[21:], axis=0), atol=1e-13)


def test_a_trial_depends_on_nothing_around_it(monkeypatch):
    grid = {"a": [-0.3, 1], "c": [-1, 0.5], "trials": 3}
    whole = play(QUADRATIC, **grid)
    assert {*names(whole.status).flat} == {"solved", "diverged"}
    alone = play(QUADRATIC, a=1, c=0.5, trajectories=True)
    for name in ("x", "steps", "gradient_norm"):
        np.testing.assert_array_equal(alone[name], whole[name].sel(a=1, c=0.5, trial=0))
    # As on a GPU, where trials share a batch, and the last batch is filled up.
    monkeypatch.setattr(training, "batch_size", lambda *_: 8)
    batched = play(QUADRATIC, **grid | {"a": [-0.3, 1, 2], "trials": 5}).sel(a=whole.a)
    exact = ["status", "steps", "x", "y", "value", "curvature"]
    xr.testing.assert_allclose(batched[exact].sel(trial=whole.trial), whole[exact], atol=1e-12)


LEVELS = np.arange(D, 0.0, -1)


def on_a_ball(w, v, data, p):
    return p.a * w @ w / 2 - p.h * PULL @ w + v @ (LEVELS * v) / 2 + p.tilt * v[0]


def start_on_an_axis(data, p, d, rng):
    w, v = p.spread * rng.standard_normal((2, d))
    return w + p.w_0 * np.eye(d)[0], v + p.side * np.eye(d)[int(p.axis)]


CONSTRAINED = model_of(
    Game(
        on_a_ball,
        start=start_on_an_axis,
        penalty_w=lambda w, p: p.l1 * abs(w).sum() + p.l2 * w @ w / 2,
        prox_w=lambda w, t, p: jnp.sign(w) * jnp.maximum(abs(w) - t * p.l1, 0) / (1 + t * p.l2),
        project_v=lambda v, p: v / jnp.maximum(1, jnp.linalg.norm(v) / 2),
        observe={"x": lambda w, v, data, p: w, "y": lambda w, v, data, p: v},
        **VECTORS,
    ),
    **{"a": 1, "h": 1, "l1": 0.6, "l2": 0, "tilt": 0, "spread": 0, "axis": 0, "side": 2, "w_0": 0},
)


@pytest.mark.parametrize(
    "optimizer",
    [
        "extragradient",
        *(pytest.param(x, marks=pytest.mark.slow) for x in ("optimistic", "nested", "alternating")),
    ],
)
def test_a_penalty_and_a_constraint_give_their_closed_forms(optimizer):
    result = play(CONSTRAINED, spread=0.3, l2=1, optimizer=optimizer)
    shrunk = np.sign(PULL) * np.maximum(abs(PULL) - 0.6, 0) / 2
    assert names(result.status) == "solved"
    np.testing.assert_allclose(result.x, shrunk, atol=1e-8)
    np.testing.assert_array_equal(result.x == 0, shrunk == 0)
    np.testing.assert_allclose(result.y, 2 * np.eye(D)[0], atol=1e-7)
    assert result.value.item() == pytest.approx(2 * LEVELS[0] - shrunk @ shrunk)
    assert result.curvature.item() == pytest.approx(LEVELS[1] - LEVELS[0], rel=1e-3)


@pytest.mark.slow
def test_mixed_strategies_reach_the_value_of_the_linear_program():
    def onto_simplex(x, p):
        return jnp.maximum(x - ((jnp.cumsum(jnp.sort(x)[::-1]) - 1) / np.arange(1, D + 1)).max(), 0)

    game = Game(
        lambda w, v, data, p: w @ (MIXING + p.shift * np.eye(D)[0]) @ v,
        start=lambda data, p, d, rng: 1e-6 * rng.random((2, d)),
        project_w=onto_simplex,
        project_v=onto_simplex,
        options={"schedule": "constant"},
    )
    for shift in (0, 0.5, 9):
        result, payoffs = play(model_of(game, shift=shift)), MIXING + shift * np.eye(D)[0]
        # The least t that no reply to the strategy w exceeds.
        replies, total = np.c_[payoffs.T, -np.ones(D)], [[*np.ones(D), 0]]
        bounds = [(0, None)] * D + [(None, None)]
        exact = linprog(np.eye(D + 1)[D], replies, np.zeros(D), total, [1], bounds).fun
        assert result.value.item() == pytest.approx(exact, abs=1e-7)
        assert result.curvature.isnull() == (shift == 9)


def test_adam_circles_the_solution_of_the_penalised_game():
    result = play(CONSTRAINED, spread=0.3, optimizer="adam", max_steps=3000)
    shrunk = np.sign(PULL) * np.maximum(abs(PULL) - 0.6, 0)
    np.testing.assert_allclose(result.x.fillna(result.x_time_average), shrunk, atol=0.01)


@pytest.mark.usefixtures("either_test")
@pytest.mark.parametrize(
    ("point", "status"),
    [
        # V is convex in v, and only the sphere's curvature makes its top axis a maximum.
        ({}, "solved"),
        ({"axis": 1}, "not_a_maximum"),
        # V is concave in w. The kink holds w = 0, but not the top of the hill beside it.
        ({"a": -1, "h": 0}, "solved"),
        ({"a": -1, "h": 0, "w_0": 0.6}, "not_a_minimum"),
        # The penalty's own curvature counts.
        ({"a": -1, "l2": 1.5}, "solved"),
        ({"a": -1, "l2": 0.5, "h": 0, "w_0": 1.2}, "not_a_minimum"),
        # The opposite pole is a lower maximum.
        ({"tilt": 0.1, "side": -2}, "beaten"),
        ({"tilt": 0.1, "side": -2, "rivals": 0}, "solved"),
        ({"tilt": 0.1}, "solved"),
    ],
)
def test_the_tests_keep_to_the_active_face(point, status):
    assert names(play(CONSTRAINED, **point).status) == status


@pytest.mark.slow
def test_a_rival_climbs_a_hill_that_no_ray_meets_and_a_flat_slope_is_not_rest():
    top = 3 * np.eye(D)[0]

    def value(w, v, data, p):
        hills = jnp.maximum(-(v + top) @ (v + top), p.height - (v - top[::-1]) @ (v - top[::-1]))
        return w @ w + jnp.where(p.flat, -jnp.logaddexp(0, -v).sum(), hills)

    def start(data, p, d, rng):
        return np.ones(d), 0.3 * rng.standard_normal(d) - top

    model = model_of(Game(value, start=start, draw=()), height=0, flat=0)
    # Training leads to the hill of height 0. The other is higher only within 0.1 of its top.
    assert [*names(play(model, height=[-0.01, 0.01]).status)] == ["solved", "beaten"]
    assert names(play(model, flat=1).status) == "not_converged"
