"""What a Game refuses, and what it leaves alone."""

import inspect
import sys
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from saddlesweep import Game, InputError, Model, Variable
from saddlesweep.model.code.fingerprint import fingerprint
from support import command

TARGET = 1.0
GAME = Game(
    lambda w, v, data, p: (w - TARGET) @ (w - TARGET) - v @ v,
    start=lambda data, p, d, rng: rng.standard_normal((2, d)),
    observe={"first": lambda w, v, data, p: w[0]},
    options={"rivals": 0},
)


def model_with(**changes):
    return Model(parameters={"x": (0, 9), "y": (0, 9)}, simulate=replace(GAME, **changes))


def simulate(model, **options):
    return model.simulate(x=1, y=1, d=3, trials=1, **options)


def test_making_a_game_imports_no_jax(tmp_path):
    script = (
        "import sys; from saddlesweep import Game, Model\n"
        "Model(parameters={'x': (0, 1)}, simulate=Game(print, start=print, observe={'a': print}))\n"
        "print('jax' in sys.modules)"
    )
    assert command(tmp_path, sys.executable, "-c", script).strip() == "False"


def test_the_key_and_the_compiled_code_follow_the_users_globals_alone(monkeypatch):
    def key(model):
        return fingerprint(model.methods["simulate"].function).digest

    model = model_with()
    before = key(model)
    assert simulate(model).first_mean.item() == pytest.approx(1)
    assert key(model) == before == key(model_with(variables={"first": "another label"}, cost=1))
    monkeypatch.setitem(globals(), "TARGET", 2.0)
    assert key(model) != before
    assert simulate(model).first_mean.item() == pytest.approx(2)


def with_numpy(w, v, data, p):
    return np.tanh(w) @ v


def with_a_branch(w, v, data, p):
    return w @ v if p.x > 0 else 0.0


def with_a_loop(w, v, data, p):
    return jax.lax.while_loop(lambda x: x < 1, lambda x: 2 * x, w @ v)


def by_bisection(w, p):
    def halve(_, ends):
        middle = ends.mean()
        return ends.at[(jnp.maximum(w - middle, 0).sum() < 1).astype(int)].set(middle)

    return jnp.maximum(w - jax.lax.fori_loop(0, 80, halve, jnp.array([-1e4, 1e4]))[0], 0)


@pytest.mark.parametrize(
    ("name", "function", "below", "cause"),
    [
        ("value", with_numpy, 1, "cannot trace the game's `value`. Use jax.numpy"),
        ("value", with_a_branch, 1, "jnp.where in place of `if`"),
        ("value", with_a_loop, 0, "cannot be differentiated twice"),
        ("value", lambda w, v, data, p: w * v, 0, r"shape \(3,\); expected one number"),
        ("value", lambda w, v, data, p: w @ v[1:], 0, "cannot trace"),
        ("value", lambda w, v, data, p: None, 0, "it returned nothing"),
        ("value", lambda w, v: w @ v, 0, "takes 2 positional arguments"),
        ("value", lambda w, v, data, p: p.z, 0, "p has no 'z'"),
        ("observe", lambda w, v, data, p: w, 0, "needs a Variable with `dims`"),
        ("start", lambda data, p, d, rng: np.ones(d), 0, r"the pair \(w, v\)"),
        ("start", lambda p, d, rng: np.ones((2, d)), 0, r"must take \(data, p, d, rng\)"),
        ("data", lambda p, d, rng: {"name": "text"}, 0, "real numbers; found a str"),
        ("data", lambda p, d, rng: p.y, 0, "only the parameters that `draw` names"),
        ("project_v", lambda v, p: v[:2], 0, r"shape \(2,\); expected \(3,\)"),
        ("project_v", lambda v, p: v / 2, 0, "does not return the nearest point"),
        ("project_w", by_bisection, 0, "another derivative under JAX"),
    ],
)
def test_faulty_functions_are_refused_with_their_line(name, function, below, cause):
    changes = {name: {"first": function} if name == "observe" else function}
    with pytest.raises(InputError, match=cause) as refusal:
        simulate(model_with(**changes, draw=["x"]))
    assert f"{__file__}:{inspect.getsourcelines(function)[1] + below}:" in str(refusal.value)


def test_a_proximal_map_must_be_that_of_its_penalty():
    model = model_with(
        penalty_w=lambda w, p: abs(w).mean(),
        prox_w=lambda w, step, p: jnp.sign(w) * jnp.maximum(abs(w) - step, 0),
    )
    with pytest.raises(InputError, match="`prox_w` does not return the x that minimises"):
        simulate(model)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"start": None}, "start: expected a function"),
        ({"observe": print}, "functions by name"),
        ({"observe": {"steps": print}}, "uses the name 'steps'"),
        ({"observe": {"x": print}}, "a parameter uses the name 'x'"),
        ({"prox_v": print}, "give both `penalty_v` and `prox_v`"),
        (dict.fromkeys(["prox_w", "penalty_w", "project_w"], print), "give `prox_w` alone"),
        ({"draw": ["z"]}, "unknown parameter 'z'"),
        ({"variables": {"frist": "a"}}, "Did you mean 'first'"),
        ({"variables": {"first": Variable(dims="i")}}, "the values along 'i'"),
        ({"options": {"max_step": 5}}, "Did you mean 'max_steps'"),
    ],
)
def test_bad_declarations_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        model_with(**changes)


def test_settings_reach_the_game_and_options_can_be_swept():
    game = replace(GAME, observe={"first": lambda w, v, data, p: getattr(jnp, p.shape)(w[0])})
    model = Model(
        parameters={"x": (0, 9)},
        settings={"shape": ("sin", "cos")},
        variables={"first": "its meaning"},
        simulate=game,
    )
    result = model.simulate(x=1, d=3, trials=1, shape="cos", step_scale=[0.05, 1]).squeeze()
    np.testing.assert_allclose(result.first_mean, np.cos(1))
    assert result.steps.sel(step_scale=0.05) > 3 * result.steps.sel(step_scale=1)
    assert (result.attrs["rivals"], result["first"].long_name) == (0, "its meaning")
