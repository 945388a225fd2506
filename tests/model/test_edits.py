"""Edits and habits of a model's author that must not end in a stale or a wrong number."""

import decimal
import importlib
import sys

import numpy as np
import pytest
import xarray as xr

from saddlesweep import Model, Parameter, SaddlesweepError, Simulation, Theory, Variable, analysis
from saddlesweep.explanation import explain_point
from saddlesweep.sweep.config.study import study_from_mapping
from saddlesweep.sweep.plan import Plan
from support import carry_out, names, plan_for

IMPORTS = """\
import decimal, functools
from pathlib import Path
import numpy as np
from saddlesweep import Model, Simulation, Theory, Variable
X = {"x": (0, 99)}
"""
X = {"x": (0, 99)}
RUNS = "grid: {x: [1, 2]}, simulate: {d: 2, trials: 2}"


@pytest.fixture(autouse=True)
def own_decimal_context():
    with decimal.localcontext():
        yield


def run(folder, source, sweep="grid: {x: [1, 2]}", figures=False):
    (folder / "mine.py").write_text(IMPORTS + source)
    study = f"sweeps: {{s: {{model: 'mine.py:model', {sweep}}}}}"
    return carry_out(plan_for(folder, study), figures)


def stored(folder, method="theory"):
    return xr.open_zarr(folder / f"results/s/{method}.zarr").load()


def test_parameters_that_change_their_order_keep_their_numbers(tmp_path):
    for order in ("ab", "ba"):
        source = f"model = Model(parameters=dict.fromkeys('{order}', (0, 9)), theory="
        run(
            tmp_path, source + "lambda p: {'y': 10 * p.a + p.b})", "grid: {a: [1, 2], b: [1, 2, 3]}"
        )
        assert stored(tmp_path).y.sel(a=1).values.tolist() == [11, 12, 13]


def test_a_worker_forgets_what_it_has_cached_of_an_old_data_file(tmp_path):
    source = (
        "load = functools.cache(lambda: np.loadtxt(Path(__file__).parent / 'gain.txt'))\n"
        "model = Model(parameters=X, theory=lambda p: {'y': load() * p.x}, data='gain.txt')"
    )
    for gain in (1, 20):
        (tmp_path / "gain.txt").write_text(str(gain))
        run(tmp_path, source)
        assert stored(tmp_path).y.values.tolist() == [gain, 2 * gain]


def test_a_worker_refuses_an_undeclared_file_that_planning_did_not_see(tmp_path):
    (folder := tmp_path / ".hidden").mkdir()
    (folder / "gain.txt").write_text("1")
    source = (
        "f = lambda p: {'y': np.loadtxt(Path(__file__).parent / 'gain.txt') * p.x}\n"
        "model = Model(parameters=X, theory=Theory(f, variables={'y': 'y'}, cost=1e-6))"
    )
    with pytest.raises(SaddlesweepError, match=r"data=\['gain.txt'\]"):
        run(folder, source)
    assert not list(folder.rglob("*.tile"))


def test_the_arguments_of_a_partial_with_a_name_count(tmp_path):
    for gain in (1, 2):
        source = (
            "g = lambda x, gain: gain * x\n"
            f"f = functools.update_wrapper(functools.partial(g, gain={gain}), g)\n"
            "model = Model(parameters=X, theory=lambda p: {'y': f(p.x)})"
        )
        run(tmp_path, source)
        assert stored(tmp_path).y.sel(x=1) == gain


def test_a_function_that_hides_what_it_uses_is_refused(tmp_path):
    source = "model = Model(parameters=X, theory=lambda p: {'y': globals()['np'].sin(p.x)})"
    with pytest.raises(SaddlesweepError, match=r"mine\.py:6: .* calls globals\(\)"):
        run(tmp_path, source)


DIGITS = "model = Model(parameters=X, theory=lambda p: {'y': decimal.getcontext().prec})"


def test_a_library_that_a_helper_sets_up_is_set_up_on_workers_too(tmp_path):
    for digits in (40, 50):
        (tmp_path / "helper.py").write_text(f"import decimal\ndecimal.getcontext().prec = {digits}")
        run(tmp_path, f"import helper\n{DIGITS}")
        assert (stored(tmp_path).y == digits).all()


def test_so_is_one_of_a_file_that_a_notebook_imports_and_reloads(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module = None
    for digits in (40, 50):
        (tmp_path / "precise.py").write_text(
            f"{IMPORTS}decimal.getcontext().prec = {digits}\n{DIGITS}"
        )
        module = importlib.reload(module) if module else importlib.import_module("precise")
        decimal.getcontext().prec = 28  # as on a worker
        sweeps = {"s": {"model": module.model, "grid": {"x": 1}}}
        carry_out(Plan(study_from_mapping({"results": tmp_path / "results", "sweeps": sweeps})))
        assert stored(tmp_path).y == digits
    del sys.modules["precise"]


@pytest.mark.parametrize(
    ("top", "draw"),
    [
        ("RNG = np.random.default_rng(0)", "RNG.random()"),
        ("from scipy.stats import norm", "norm.rvs()"),
    ],
)
def test_trials_that_each_worker_would_repeat_are_refused(tmp_path, top, draw):
    source = top + "\nmodel = Model(parameters=X, simulate=lambda p, d, rng: {{'y': {}}})"
    with pytest.raises(SaddlesweepError, match=r"mine\.py:7: .* generator that was made outside"):
        run(tmp_path, source.format(draw), RUNS)
    run(tmp_path, source.format(f"({draw.split('.')[0]}, rng.random())[1]"), RUNS)


def test_a_new_outcome_of_the_theory_costs_no_simulation(tmp_path):
    source = "model = Model(parameters=X, simulate=lambda p, d, rng: {'y': rng.random()}, "
    run(tmp_path, source + "theory=lambda p: {'y': p.x})", RUNS)
    for flags in (("odd", "even"), ("even", "odd")):
        rest = f"variables={{'kind': Variable(flags={flags})}}, "
        plan = run(tmp_path, source + rest + "theory=lambda p: {'y': p.x, 'kind': 'odd'})", RUNS)
        assert {tile.label for tile in plan.tiles.values()} == {"s.theory"}
        assert {*names(stored(tmp_path).kind)} == {"odd"}


def test_results_appear_once_a_grid_has_a_solved_trial(tmp_path):
    source = (
        "f = lambda p, d, rng: {'y': 1} if p.x == 7 else {'status': 'lost'}\n"
        "model = Model(parameters=X, variables={'y': 'y'}, simulate=Simulation(f, statuses='lost'))"
    )
    run(tmp_path, source, RUNS)
    run(tmp_path, source, RUNS.replace("[1, 2]", "{linear: [0, 99], num: 100}"))
    assert stored(tmp_path, "simulate").y_mean.dropna("x").x.values.tolist() == [7]


def test_statuses_in_an_order_of_ones_own():
    variables = {"y": "y", "status": Variable(flags=("diverged", "solved"))}
    model = Model(
        parameters=X, simulate=Simulation(lambda p, d, rng: {"y": 1}, variables=variables)
    )
    assert {*names(model.simulate(x=1, d=2).status).flat} == {"solved"}


def test_a_masked_value_is_no_value_and_an_integer_is_not_rounded():
    masked = Model(parameters=X, theory=lambda p: {"y": np.ma.sqrt(p.x - 5)})
    np.testing.assert_array_equal(masked.theory(x=[1, 9]).y, [np.nan, 2])
    whole = Model(parameters=X, variables={"n": Variable(dtype=int)}, theory=lambda p: {"n": p.x})
    assert whole.theory(x=2).n == 2
    with pytest.raises(SaddlesweepError, match=r"2\.7 as 'n'"):
        whole.theory(x=2.7)


def test_a_formula_in_lambda_and_a_single_alias():
    parameters = {"lambda": Parameter(0, 9, aliases="ridge"), **X}
    model = Model(parameters=parameters, theory=lambda p: {"y": p.x})
    assert model.theory(ridge=[1, 2], x="2 * lambda").y.values.tolist() == [2, 4]


def test_a_declared_cost_sees_the_settings_and_a_dimension_finds_its_length():
    variables = {"y": Variable(dims="step")}
    simulation = Simulation(
        lambda p, d, rng: {"y": np.ones(p.steps)}, variables=variables, cost=lambda p: p.steps / 1e6
    )
    model = Model(parameters=X, settings={"steps": 3}, simulate=simulation)
    assert model.simulate(x=1, d=2).sizes["step"] == 3


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("theory=Theory(f, check=lambda p: p.z)", "p has no 'z'"),
        ("theory=Theory(f, cost=lambda p: p.z)", "p has no 'z'"),
        ("theory=f, adapt=lambda settings: 1 / 0", "ZeroDivisionError"),
        ("theory=f, headline='z'", "did not return 'z'"),
        ("theory=f, compared='zz'", "did not return 'zz'"),
    ],
)
def test_a_fault_in_the_rest_of_a_model_has_its_line_too(tmp_path, rest, cause):
    with pytest.raises(SaddlesweepError, match=rf"mine\.py:6: .*{cause}"):
        run(tmp_path, f"f = lambda p: {{'y': p.x}}; model = Model(parameters=X, {rest})")


def test_and_so_has_one_in_the_text_of_solve():
    theory = Theory(lambda p: {"y": p.x}, explain=lambda p, result: result["z"])
    with pytest.raises(SaddlesweepError, match=r"test_edits\.py:\d+: KeyError"):
        explain_point(Model(parameters=X, theory=theory), {"x": 1})


def step_at(place, phases=("low", "high"), rate=1):
    def theory(p):
        course = np.exp(-rate * p.x[:, None] * np.arange(3))
        return {"phase": np.where(p.x < place, "low", "high"), "course": course}

    return Model(
        parameters=X, phases=phases, variables={"course": Variable(dims="t")}, theory=theory
    )


@pytest.mark.parametrize(
    "other", [step_at(5.5), step_at(2.5, ("high", "low")), step_at(2.5, rate=2)]
)
def test_an_analysis_refuses_a_model_with_other_phases_or_other_curves(other):
    theory = step_at(2.5).theory(x=range(1, 7))
    for part in (theory, theory.sel(t=2), theory.sel(t=[2, 1])):
        found = analysis.phase_boundaries(part, model=step_at(2.5))
        assert found.x.item() == pytest.approx(2.5)
        with pytest.raises(SaddlesweepError, match="does not give the Dataset's numbers"):
            analysis.phase_boundaries(part, model=other)


def test_one_setting_of_several_with_curves_of_different_lengths_can_be_analysed():
    model = Model(
        parameters=X,
        settings={"length": 1},
        variables={"c": Variable(dims="t")},
        theory=lambda p: {"c": (p.x[:, None] - 2 - np.arange(p.length)) ** 2},
    )
    theory = model.theory(x=[1, 5], length=[2, 3])
    best = analysis.optimum(theory.sel(length=2), "c", along="x", model=model)
    np.testing.assert_allclose(best.x_best, [2, 3], atol=1e-4)


def test_a_python_call_too_refuses_a_theory_that_mixes_its_points():
    model = Model(parameters=X, theory=lambda p: {"y": np.max([p.x, 1 + 0 * p.x])})
    with pytest.raises(SaddlesweepError, match="for a point alone"):
        model.theory(x=[0, 2, 3])


@pytest.mark.parametrize(
    ("hook", "cause"),
    [
        ("analyses=lambda results, _: results.items()", "two datasets are called 'theory'"),
        ("analyses=lambda results, _: results['z']", r"mine\.py:6: KeyError"),
        ("figures=lambda results, _: results['z']", r"mine\.py:6: KeyError"),
    ],
)
def test_a_faulty_hook_is_named(tmp_path, hook, cause):
    source = f"model = Model(parameters=X, theory=lambda p: {{'y': p.x}}, {hook})"
    with pytest.raises(SaddlesweepError, match=cause):
        run(tmp_path, source, figures=True)
    assert stored(tmp_path).y.values.tolist() == [1, 2]
