"""What a declaration means and what is refused, on free energies that are solved by hand."""

import math
import sys

import cloudpickle
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from saddlesweep import FreeEnergy, InputError, Model, Parameter
from saddlesweep.explanation import explain_point
from saddlesweep.replica import H, gauss, log_gauss, moreau
from support import command, names

LANDAU = {"order": {"m": (0, 3)}, "extremum": "min m"}
BOTH = {"ordered": {}, "free": {"m": 0}}
REAL = {"m": (-np.inf, np.inf)}


def landau(x, p):
    return p.a * x.m**2 / 2 + x.m**4 / 4


def model_of(f, a=(-1, 1), **declared):
    return Model(parameters={"a": a}, theory=FreeEnergy(f, **declared))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"extremum": None}, 'extremum: there is no default.*"unique".*"min m; max q"'),
        ({"extremum": "min m; max qq"}, "unknown order parameter 'qq'. Did you mean 'q'"),
        ({"extremum": "min m"}, "leaves out q"),
        ({"extremum": "min m q; max q"}, "q is named twice"),
        ({"extremum": "m; max q"}, "must begin with min or max"),
        ({"order": {"m": (1, 0), "q": (0, 1)}}, r"order.m: the range \(1, 0\) is empty"),
        ({"order": {"m": "positive"}}, "expected a range"),
        ({"order": {"value": (0, 1)}}, "'value' is taken"),
        ({"branches": {"a": {"n": 0}}}, "branches.a: unknown order parameter 'n'"),
        ({"branches": {"a": {"m": 2}}}, "outside the range"),
        ({"branches": {"a": {"m": np.inf}}}, "declare it under `limits`"),
        ({"branches": {"a": {}, "b": {}}}, "pins the same values as a"),
        ({"limits": {"end": {"q": 1}}}, "a limit needs its free energy"),
        ({"limits": {"solution": {"f": 0}}}, "'solution' is taken"),
        ({"otherwise": "no_solution"}, "is taken"),
        ({"stable": 1}, "stable: expected a function"),
        ({"survey": {"a": (0, 1, "log")}}, "expected a finite range"),
        ({"max_roots": 0}, "whole number"),
    ],
)
def test_bad_declarations_are_refused(changes, message):
    usual = {"order": {"m": (0, 1), "q": (0, 1)}, "extremum": "min m; max q"}
    with pytest.raises(InputError, match=message):
        FreeEnergy(landau, **usual | changes)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x, p: math.log(x.m), r"test_declarations.py:\d+: .*use jax.numpy"),
        (lambda x, p: np.log(x.m), "use jax.numpy"),
        (lambda x, p: x.m if p.a > 0 else 0.0, "jnp.where in place of `if`"),
        (lambda x, p: x.mm, r"test_declarations.py:\d+: unknown order parameter 'mm'"),
        (lambda x, p: p.b, "unknown parameter 'b'"),
        (lambda x, p: None, "must return one real number"),
        (lambda x, p: jnp.ones(2), r"an array of shape \(2,\)"),
    ],
)
def test_functions_that_cannot_be_traced_are_refused(f, message):
    with pytest.raises(InputError, match=message):
        model_of(f, **LANDAU).theory(a=0.5)


def test_a_second_root_under_unique_is_refused():
    model = model_of(landau, order={"m": (0, 3)}, extremum="unique", branches=BOTH)
    with pytest.raises(InputError, match=r"several solutions at a=-.*ordered \(m=.*free \(m=0\)"):
        model.theory(a=0.5)


def test_a_missing_branch_is_refused_unless_its_place_has_a_name():
    with pytest.raises(InputError, match=r"no root qualifies at \d+ of 64.*`branches`.*otherwise"):
        model_of(landau, **LANDAU).theory(a=-0.5)
    theory = model_of(landau, **LANDAU, otherwise="none").theory(a=[-0.25, 0.5])
    assert names(theory.phase).tolist() == ["solution", "none"]
    np.testing.assert_allclose(theory.m, [0.5, np.nan])


def test_a_forgotten_branch_is_refused_where_another_root_would_take_its_place():
    """The ordered root exists up to a = 1, and m = 0 has the lower f from a = 3/4."""

    def f(x, p):
        return p.a * x.m**2 / 2 - x.m**4 / 2 + x.m**6 / 6 - (x.q - x.m**2 - 1) ** 2

    declared = {"order": {"m": (0, 3), "q": (0, np.inf)}, "extremum": "min m; max q"}
    with pytest.raises(InputError, match=r'missing. At a=0.[789].*Add {"m": 0} to `branches`'):
        model_of(f, a=(0, 0.95), **declared).theory(a=0.9)
    for cure, phase in [
        ({"branches": BOTH}, "free"),
        ({"admissible": lambda x, p: x.m > 0}, "solution"),
    ]:
        assert names(model_of(f, a=(0, 0.95), **declared, **cure).theory(a=0.9).phase) == phase


@pytest.mark.parametrize(
    ("name", "message"),
    [("kind", "rename that parameter"), ("slope", "rename that parameter"), ("m", "is both")],
)
def test_a_parameter_cannot_take_the_name_of_a_result(name, message):
    with pytest.raises(InputError, match=f"'{name}'.*{message}"):
        Model(parameters={name: (0, 1)}, theory=FreeEnergy(landau, **LANDAU))


def test_a_point_without_a_root_is_not_given_a_phase():
    model = model_of(landau, **LANDAU, survey={"a": (-1, -0.5)})
    theory = model.theory(a=[-0.01, 0.5])
    assert names(theory.phase).tolist() == ["solution", "no_solution"]
    np.testing.assert_allclose(theory.m, [0.1, np.nan])
    assert "phase: not known (no_solution)" in explain_point(model, {"a": 0.5})


def test_admissible_comes_before_the_choice_and_stable_after_it():
    model = model_of(
        lambda x, p: (x.m**2 - 1) ** 2 + p.a * x.m,
        order=REAL,
        extremum="min m",
        admissible=lambda x, p: {"sign": (x.m > 0) | (p.a < 0.5)},
        stable=lambda x, p: x.m > 0,
    )
    theory = model.theory(a=[-0.3, 0.3, 0.7])
    roots = np.sort([np.roots([4, 0, -4, a]) for a in theory.a.values])
    np.testing.assert_allclose(theory.m, roots[[0, 1, 2], [2, 0, 2]])
    np.testing.assert_allclose(np.sort(theory.branch_m.T), roots)
    assert theory.stable.values.tolist() == [1, -1, 1]
    assert names(theory.branch_verdict).T.tolist() == [
        ["selected", "metastable", "wrong_extremum"],
        ["selected", "metastable", "wrong_extremum"],
        ["selected", "wrong_extremum", "inadmissible"],
    ]
    assert "solution#3: inadmissible: it fails sign" in explain_point(model, {"a": 0.7})


def test_inner_variables_follow_the_outer_ones():
    """At fixed q this f has a maximum in m; with q at its best, a minimum if a > 1."""
    model = model_of(
        lambda x, p: -(x.m**2) / 2 + p.a * x.m * x.q - x.q**2 / 2,
        (0, 2),
        order=REAL | {"q": REAL["m"]},
        extremum="min m; max q",
        otherwise="none",
    )
    assert names(model.theory(a=[0.9, 1.1]).phase).tolist() == ["none", "solution"]


def test_under_an_outermost_max_the_highest_wins():
    model = model_of(lambda x, p: p.a * x.m - (x.m**2 - 1) ** 2, order=REAL, extremum="max m")
    assert model.theory(a=0.3).m == pytest.approx(np.roots([4, 0, -4, -0.3]).max())


def test_zero_infinity_and_settings_reach_the_functions():
    def f(x, p):
        return (x.m - (p.sign == "plus") + 1 / (1 + p.a)) ** 2 + p.b

    model = Model(
        parameters={"a": Parameter(1e-3, 1e3, "log", also=(0, np.inf)), "b": (0, np.inf)},
        settings={"sign": ("plus", "minus")},
        theory=FreeEnergy(f, order=REAL, extremum="unique", observe={"n": lambda x, p: 2 * x.m}),
    )
    theory = model.theory(a=[0, 1, np.inf], b=[0, 1e6])
    np.testing.assert_allclose(theory.n.transpose("b", "a"), [[0, 1, 2]] * 2, atol=1e-12)
    assert model.theory(a=1, b=0, sign="minus").m == pytest.approx(-0.5)


def test_a_changed_constant_is_noticed_and_the_object_stays_small():
    constants = {"target": 1.0}
    energy = FreeEnergy(
        lambda x, p: (x.m - constants["target"]) ** 2, order=REAL, extremum="unique"
    )
    before = cloudpickle.dumps(energy)
    model = Model(parameters={"a": (0, 1)}, theory=energy)
    assert model.theory(a=0).m == pytest.approx(1, abs=1e-13)
    assert cloudpickle.dumps(energy) == before
    constants["target"] = 1 + 1e-10
    assert model.theory(a=0).m == pytest.approx(1 + 1e-10, abs=1e-13)


@pytest.mark.slow
@pytest.mark.parametrize(
    "loss", [lambda u: jnp.maximum(1 - u, 0), lambda u: jnp.maximum(1 - u, 0) ** 2]
)
def test_a_loss_with_a_kink_is_refused(loss):
    def f(x, p):
        return x.m**2 + gauss(lambda h: moreau(loss, h, 1 + p.a), x.m, 1.0)

    with pytest.raises(InputError, match=r"kink.*[Ss]mooth"):
        model_of(f, (0, 1), order=REAL, extremum="unique").theory(a=0.5)


@pytest.mark.slow
def test_a_jump_under_an_average_is_refused():
    """Its derivative is 0 at every node, and its value at the false root is right."""

    def f(x, p):
        return x.m**2 + p.a * gauss(lambda h: h > 0, x.m, 1.0)

    with pytest.raises(InputError, match="above="):
        model_of(f, (0.5, 1), order=REAL, extremum="unique").theory(a=0.5)


@pytest.mark.slow
def test_nan_in_the_tails_of_an_average_is_refused():
    def f(x, p):
        return (x.q - p.a) ** 2 + gauss(lambda t: H(t) * jnp.log(H(t)), var=x.q / (1 - x.q))

    with pytest.raises(InputError, match=r"NaN inside the declared ranges.*H_log_H"):
        model_of(f, (0.1, 0.5), order={"q": (0, 1)}, extremum="min q").theory(a=0.3)


@pytest.mark.slow
def test_a_failed_average_is_no_phase_even_in_a_jitted_helper():
    @jax.jit
    def average(m, a):
        return gauss(lambda h: jnp.tanh(a * (h - 2)), m, 1.0)

    model = model_of(
        lambda x, p: x.m**2 + average(x.m, p.a),
        (0.1, 1e4, "log"),
        order=REAL,
        extremum="unique",
        survey={"a": (0.1, 2)},
    )
    theory = model.theory(a=[1, 1e4])
    assert names(theory.phase).tolist() == ["solution", "not_converged"]
    assert np.isnan(theory.m[1])


@pytest.mark.slow
def test_nested_averages_inside_a_free_energy():
    def f(x, p):
        inner = gauss(lambda h: log_gauss(lambda t: -t * t / 2, h, p.a), x.m, 2.0)
        return x.m - inner

    theory = model_of(f, (0, 1), order=REAL, extremum="unique").theory(a=[0, 0.5])
    np.testing.assert_allclose(theory.m, -1 - theory.a, rtol=1e-9)


SCRIPT = """
import sys
from saddlesweep import FreeEnergy, Model
energy = FreeEnergy(lambda x, p: (x.m - p.a) ** 2, order={"m": (0, 1)}, extremum="unique")
model = Model(parameters={"a": (0, 1)}, theory=energy)
assert "jax" not in sys.modules
import jax
events = []
jax.monitoring.register_event_listener(lambda name, **_: events.append(name.rpartition("/")[2]))
assert abs(model.theory(a=0.25).m - 0.25) < 1e-12
assert not jax.config.jax_compilation_cache_dir
print("counts", events.count("cache_misses"), events.count("cache_hits"))
"""


@pytest.mark.slow
def test_a_second_run_does_not_compile_and_no_cache_folder_is_needed(tmp_path):
    def counts(cache):
        folders = {"XDG_CACHE_HOME": str(cache), "HOME": str(cache)}
        printed = command(tmp_path, sys.executable, "-W", "error", "-c", SCRIPT, env=folders)
        return [int(word) for word in printed.split("counts")[1].split()[:2]]

    compiled, _ = counts(tmp_path)
    assert compiled
    assert counts(tmp_path) == [0, compiled]
    (tmp_path / "file").touch()
    assert counts(tmp_path / "file") == [0, 0]
