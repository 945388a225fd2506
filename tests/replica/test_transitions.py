"""Boundaries of each kind and their figures, on Landau's free energies."""

import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib.figure import Figure

from saddlesweep import FreeEnergy, Model, analysis, plots
from saddlesweep.replica import gauss, log_H
from support import names

TRICRITICAL = Model(
    parameters={"a": (-1, 1), "b": (-2, 2)},
    theory=FreeEnergy(
        lambda x, p: p.a * x.m**2 / 2 + p.b * x.m**4 / 4 + x.m**6 / 6,
        order={"m": (0, np.inf)},
        extremum="min m",
        branches={"ordered": {}, "free": {"m": 0}},
        stable=lambda x, p: 1.7 - x.m**2,
    ),
)


@pytest.fixture(scope="module")
def diagram():
    theory = TRICRITICAL.theory(a=np.linspace(-0.95, 0.95, 10), b=np.linspace(-1.9, 1.9, 10))
    return theory, analysis.phase_boundaries(theory, model=TRICRITICAL)


def test_each_kind_lies_on_its_curve(diagram):
    theory, found = diagram
    a, b, kinds = found.a.values, found.b.values, names(found["kind"])
    on_curve = {
        "continuous": (abs(a) < 1e-7) & (b > 0),
        "first_order": np.isclose(a, 3 * b**2 / 16, atol=1e-6) & (b < 0),
        "spinodal": (np.isclose(a, b**2 / 4, atol=1e-6) | (abs(a) < 1e-7)) & (b < 0),
        "stability": np.isclose(a + 1.7 * b + 1.7**2, 0, atol=1e-6),
    }
    assert set(kinds) == set(on_curve)
    for kind, where in on_curve.items():
        np.testing.assert_array_equal(kinds == kind, where, kind)
    # Every line along a crosses the transition, and below b = 0 both spinodals.
    along_a = kinds[found.along == "a"]
    assert np.isin(along_a, ["continuous", "first_order"]).sum() == theory.b.size
    assert (along_a == "spinodal").sum() == 2 * (theory.b < 0).sum()


def test_each_kind_has_its_own_line(diagram):
    theory, found = diagram
    ax = plots.phase_diagram(theory, boundaries=found, ax=Figure().add_subplot())
    assert len({(line.get_linestyle(), line.get_linewidth()) for line in ax.lines}) == 4
    labels = {text.get_text() for text in ax.get_legend().get_texts()}
    assert {"spinodal", "first-order transition", "continuous transition"} < labels
    assert "branches" in dict(plots.default_figures({"theory": theory}))


def test_a_curve_breaks_at_a_first_order_transition_alone():
    theory = TRICRITICAL.theory(a=np.linspace(-0.5, 1, 41), b=[-1.5, 1])
    for name, expected in [("m", [[0.4375], []]), ("value", [[], []])]:
        lines = plots.learning_curves(theory, y=name, ax=Figure().add_subplot()).lines
        # The first grid point beyond a = 3b²/16.
        breaks = [line.get_xdata()[np.isnan(line.get_ydata())].round(6) for line in lines]
        assert [each.tolist() for each in breaks] == expected


def test_only_the_selected_root_is_solid():
    theory = TRICRITICAL.theory(a=np.linspace(-0.5, 1, 41), b=-1.5)
    ax = plots.branches(theory, "m", ax=Figure().add_subplot())
    solid = {
        tuple(xy) for line in ax.lines if line.get_linestyle() == "-" for xy in line.get_xydata()
    }
    assert solid == set(zip(theory.a.values, theory.m.values, strict=True))
    drawn = {tuple(xy) for line in ax.lines for xy in line.get_xydata()}
    assert len(drawn) == theory.roots.sum()
    # No line leaps from one root to another.
    assert max(abs(np.diff(line.get_ydata())).max(initial=0) for line in ax.lines) < 0.2


def test_a_jump_within_one_phase_is_first_order():
    energy = FreeEnergy(
        lambda x, p: x.m**4 / 4 - x.m**2 / 2 - p.h * x.m, order={"m": (-3, 3)}, extremum="min m"
    )
    model = Model(parameters={"h": (-1, 1)}, theory=energy)
    found = analysis.phase_boundaries(model.theory(h=[-1, 0, 0.9]), model=model).sortby("h")
    assert names(found["kind"]).tolist() == ["spinodal", "first_order", "spinodal"]
    np.testing.assert_allclose(found.h, np.array([-2, 0, 2]) / np.sqrt(27), atol=1e-7)


def test_a_first_order_line_is_followed_to_its_critical_point():
    """At a = −0.01 two roots coexist only for |h| < 0.0004, between two points of the grid."""
    energy = FreeEnergy(
        lambda x, p: x.m**4 / 4 + p.a * x.m**2 / 2 - p.h * x.m,
        order={"m": (-3, 3)},
        extremum="min m",
    )
    model = Model(parameters={"a": (-1, 1), "h": (-1, 1)}, theory=energy)
    theory = model.theory(a=[-0.03, -0.01, 0.01], h=np.linspace(-0.93, 1, 50))
    assert (theory.coexisting == 1).all()
    found = analysis.phase_boundaries(theory, plane=("h",), model=model).sortby(["a", "h"])
    assert names(found["kind"]).tolist() == ["spinodal", "first_order", "spinodal"] * 2
    a = np.repeat([-0.03, -0.01], 3)
    h = np.tile([-2, 0, 2], 2) * (-a / 3) ** 1.5
    np.testing.assert_allclose([found.a, found.h], [a, h], atol=1e-7)


def test_a_solution_that_ends_too_early_is_flagged_and_not_altered():
    """Left of a = 0.3 one root is admissible, and right of it the other: no count changes."""
    energy = FreeEnergy(
        lambda x, p: (x.m**2 - 1) ** 2 + p.c * x.m + np.pi * p.a**3,
        order={"m": (-3, 3)},
        extremum="min m",
        admissible=lambda x, p: (x.m * (p.a - 0.3) > 0) & (p.a < 0.8),
        otherwise="none",
    )
    model = Model(parameters={"a": (-1, 1), "c": (0, 1)}, theory=energy)
    theory = model.theory(a=np.linspace(-1, 1, 30), c="0.5 + a / 4")
    with pytest.warns(UserWarning, match=r"free energy jumps on 1 line.*a=0.3"):
        found = analysis.phase_boundaries(theory, model=model).sortby("a")
    assert names(found["kind"]).tolist() == ["jump", "edge"]
    np.testing.assert_allclose(found.a, [0.3, 0.8], atol=1e-7)
    assert (names(theory.phase)[theory.a < 0.8] == "solution").all()


@pytest.mark.slow
def test_gardners_capacity_is_2():
    """The overlap q tends to 1 there, and the coarsest averages end its root at 1.99999."""

    def f(x, p):
        ratio = x.q / (1 - x.q)
        return -(ratio + jnp.log1p(-x.q)) / 2 - p.alpha * gauss(log_H, var=ratio)

    energy = FreeEnergy(f, order={"q": (0, 1)}, extremum="max q", otherwise="none")
    gaps = np.array([1e-3, 1e-5, 1e-6, 1e-7])
    theory = Model(parameters={"alpha": (0.1, 4)}, theory=energy).theory(
        alpha=[*(2 - gaps), *(2 + gaps)]
    )
    assert names(theory.phase).tolist() == ["solution"] * 4 + ["none"] * 4
    # For a large ratio R, f is (α − 2) R / 4 + (2 + α) log(R) / 4, and so 1 / R = (2 − α) / 4.
    np.testing.assert_allclose(1 - theory.q[:4], gaps / 4, rtol=0.05)


def phases_around_1(f, ends, gaps):
    energy = FreeEnergy(f, order={"q": ends}, extremum="min q", otherwise="none")
    model = Model(parameters={"a": (0.1, 2)}, theory=energy)
    return names(model.theory(a=np.sort(1 + np.array(gaps))).phase).tolist()


def test_a_root_that_rounding_loses_leaves_its_points_unknown():
    """The root is q = a, and exists up to a = 1."""
    gaps = [-1e-8, -1e-12, -1e-13, 1e-8]
    found = phases_around_1(lambda x, p: (1 - p.a) / (1 - x.q) + jnp.log1p(-x.q), (0, 1), gaps)
    assert found == ["solution", "not_converged", "not_converged", "none"]


def test_a_spinodal_at_a_large_value_is_not_taken_for_a_divergence():
    def f(x, p):
        return (x.q / 1e4 - 2) ** 3 / 3 - (1 - p.a) * x.q / 1e4

    assert phases_around_1(f, (0, np.inf), [-1e-7, 1e-7, 1e-5, 1e-3]) == ["solution", *["none"] * 3]
