"""A model made from plain functions, used from Python."""

import functools
import operator
import pkgutil

import numpy as np
import pytest
import scipy.special
import xarray as xr

from saddlesweep import InputError, Model, Parameter, Simulation, Theory, Variable, analysis
from saddlesweep.compute import in_memory
from saddlesweep.model.loading import find_model
from support import ROOT, names

X = {"x": (0, 10)}
TIMES = np.linspace(0, 2, 5)


@pytest.fixture(scope="module")
def ridge():
    return find_model("ridge.py:model", ROOT / "workflow/examples")


def test_ridge_regression_meets_its_theory(ridge):
    runs = ridge.simulate(alpha=[0.5, 2], lam=[0.03, 1], d=[40, 120], trials=16, seed=3)
    assert runs.error.dims == ("alpha", "lam", "d", "trial")
    np.testing.assert_allclose(runs.error_mean, runs.error.mean("trial"))
    np.testing.assert_allclose(runs.error_sem, runs.error.std("trial", ddof=1) / 4)
    assert (abs(runs.error_mean - runs.theory_error) < 4 * runs.error_sem + 3 / runs.d).all()
    assert {*names(runs.status).flat} == {"solved"}


def test_its_boundary_and_its_best_ridge_are_the_known_ones(ridge):
    theory = ridge.theory(alpha=[0.5, 1, 2], lam={"log": [1e-4, 10], "num": 12})
    best = analysis.optimum(theory, "error", along="lam", model=ridge)
    np.testing.assert_allclose(best.lam_best, 0.5 / best.alpha, rtol=1e-5)
    found = analysis.phase_boundaries(theory.sel(alpha=1), model=ridge)
    assert ridge.theory(alpha=1, lam=found.lam).error.item() == pytest.approx(1, abs=1e-7)
    with pytest.raises(InputError, match="give it as `model=`"):
        analysis.phase_boundaries(theory)
    other = Model(
        parameters={p.name: p for p in ridge.parameters}, theory=lambda p: {"error": p.lam}
    )
    with pytest.raises(InputError, match="does not give the Dataset's numbers"):
        analysis.phase_boundaries(theory, model=other)


def test_a_trial_depends_on_its_point_and_not_on_the_grid():
    model = Model(parameters=X, simulate=lambda p, d, rng: {"y": rng.random()})
    many = model.simulate(x=[1, 2, 3], d=[5, 6], trials=4, seed=1).y
    assert np.unique(many).size == many.size
    assert model.simulate(x=2, d=6, trials=2, seed=1).y.values.tolist() == [
        many[1, 1, :2].values.tolist()
    ]
    assert not np.isin(model.simulate(x=2, d=6, seed=2).y, many).any()


def test_results_along_time_have_means_and_a_theory():
    def decay(p, d, rng):
        lives = rng.exponential(1 / p.x, d)
        return {"alive": (lives > TIMES[:, None]).mean(axis=1), "longest": np.sort(lives)[-3:]}

    model = Model(
        parameters=X,
        theory=lambda p: {"alive": np.exp(-p.x[:, None] * TIMES)},
        simulate=decay,
        variables={"alive": Variable(dims="time"), "longest": Variable(dims="rank")},
        dimensions={"time": TIMES},
    )
    runs = model.simulate(x=[0.5, 1, 1.5, 2, 2.5], d=2000, trials=8)
    assert runs.alive_mean.dims == ("time", "x", "d")
    assert runs["rank"].values.tolist() == [0, 1, 2]
    xr.testing.assert_allclose(runs.theory_alive, np.exp(-runs.time * runs.x))
    assert (abs(runs.alive_mean - runs.theory_alive) <= 5 * runs.alive_sem).all()


def test_a_trial_that_raises_is_failed_with_its_traceback_and_the_rest_goes_on():
    def fragile(p, d, rng):
        if p.x == 3:
            return {"status": "stuck"}
        return {"y": 1 / (p.x - 1)}

    model = Model(parameters=X, simulate=Simulation(fragile, statuses=["stuck"]))
    with pytest.warns(UserWarning, match=r"x=1, d=2, trial=0 and 1 more: .*ZeroDivisionError"):
        runs = model.simulate(x=[1, 2, 3], d=2, trials=2).squeeze("d")
    assert names(runs.status)[:, 0].tolist() == ["failed", "solved", "stuck"]
    np.testing.assert_equal(runs.y_mean.values, [np.nan, 1, np.nan])
    assert 'return {"y": 1 / (p.x - 1)}' in runs.failures


def test_settings_reach_the_functions_and_can_be_swept():
    def theory(p, power):
        return {"y": {"sin": np.sin, "cos": np.cos}[p.wave](p.x) ** power}

    model = Model(parameters=X, settings={"wave": ("sin", "cos"), "power": 1}, theory=theory)
    assert model.theory(x=1).wave == "sin"
    swept = model.theory(x=[1, 2], wave=["cos", "sin"], power=[3, 1])
    assert swept.y.dims == ("wave", "power", "x")
    assert swept.y.sel(wave="cos", power=3, x=2) == np.cos(2) ** 3
    with pytest.raises(InputError, match=r"wave\[1\]: should be 'sin' or 'cos'"):
        model.theory(x=1, wave=["sin", "tan"])


def test_a_theory_for_one_point_at_a_time():
    def piecewise(p):
        return {"y": p.x if p.x < 2 else 2, "phase": "low" if p.x < 2 else "high"}

    model = functools.partial(Model, parameters=X, phases=("low", "high"))
    with pytest.raises(InputError, match=r"test_own_model.py:\d+: ValueError.*vectorised=False"):
        model(theory=piecewise).theory(x=[1, 3])
    found = model(theory=Theory(piecewise, vectorised=False)).theory(x=[1, 3])
    assert (found.y.values.tolist(), names(found.phase).tolist()) == ([1, 2], ["low", "high"])


def test_jax_computes_in_double_precision():
    import jax.numpy as jnp

    model = Model(parameters=X, theory=lambda p: {"y": jnp.asarray(p.x) / 3})
    assert model.theory(x=1).y.item() == 1 / 3


def test_a_long_call_shows_its_progress_and_gives_the_same_numbers(monkeypatch, capsys):
    slow = Simulation(lambda p, d, rng: {"y": rng.random()}, cost=0.1)
    quick = Simulation(slow.function, cost=1e-6)
    whole = Model(parameters=X, simulate=quick).simulate(x=[1, 2], d=3)
    assert not capsys.readouterr().err
    monkeypatch.setattr(in_memory, "_SILENT_SECONDS", 0)
    assert Model(parameters=X, simulate=slow).simulate(x=[1, 2], d=3).identical(whole)
    assert "0/16" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        ({"parameters": {"x": (3, 1)}}, "parameters.x: the range runs backwards"),
        ({"parameters": {"x": (0, 1, "log")}}, "starts above 0"),
        ({"parameters": {"x": 3}}, r"expected \(low, high\)"),
        ({"parameters": {"x": ("relu", "tanh")}}, "belongs in `settings`"),
        ({"parameters": {"d": (1, 2)}}, "uses the name 'd'"),
        ({"parameters": {"a b": (1, 2)}}, "needs a name of letters"),
        ({"phases": ("spin glass",)}, "needs a name of letters"),
        ({"phases": "glass"}, "several names"),
        ({"theory": 3}, "theory: expected a function"),
        ({"theory": None}, "needs `theory`, `simulate` or both"),
        ({"plane": ("x", "z")}, "unknown parameter 'z'"),
        ({"settings": {"method": ("a", "b")}}, "rename that setting"),
        ({"dimensions": {"time": [1, 1]}}, "distinct values"),
    ],
)
def test_a_bad_declaration_names_its_cause(declaration, cause):
    with pytest.raises(InputError, match=cause):
        Model(**{"parameters": X, "theory": lambda p: {"y": p.x}} | declaration)


def test_a_value_outside_the_range_is_refused():
    model = Model(parameters={"n": Parameter(1, 9, whole=True)}, theory=lambda p: {"y": p.n // 2})
    for value in (0, 2.5, np.inf):
        with pytest.raises(InputError, match="n must be a whole number from 1 to 9"):
            model.theory(n=value)


def whole_model(formula):
    parameters = {"n": Parameter(1, 1e6, whole=True)}
    return Model(parameters=parameters, theory=lambda p: {"y": formula(p.n)})


@pytest.mark.parametrize(
    "formula",
    [
        lambda n: n**4,
        lambda n: 1 / 2**n,
        lambda n: n * (n - 1) * (n - 2) * (n - 3) / 24,
        lambda n: 1 << n,
        lambda n: operator.imul(n**2, n**2),
    ],
)
def test_whole_numbers_do_not_overflow_unnoticed(formula):
    assert whole_model(formula).theory(n=[5, 6]).y.values.tolist() == [formula(5), formula(6)]
    with pytest.raises((OverflowError, InputError), match="does not fit in 64 bits"):
        whole_model(formula).theory(n=[5, 100_000])


@pytest.mark.parametrize(
    "formula",
    [
        lambda n: np.arange(9.0)[n % 4],
        lambda n: np.divmod(n, 2)[1] + scipy.special.comb(n, 2),
        lambda n: n.astype(float) ** 30,
        lambda n: np.add(n, 1, out=np.zeros(n.size), where=n.astype(bool)),
        lambda n: np.array([sum(range(each)) for each in n]),
        lambda n: pkgutil.resolve_name("jax.jit")(lambda n: 2 * n)(n),
    ],
)
def test_whole_numbers_are_integers_all_the_same(formula):
    expected = formula(np.array([5, 6]))
    np.testing.assert_array_equal(whole_model(formula).theory(n=[5, 6]).y, expected)
