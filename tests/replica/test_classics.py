"""The example models against values from hand-derived equations, and against the literature."""

import csv
from functools import cache

import numpy as np
import pytest

from saddlesweep import analysis
from saddlesweep.explanation import explain_point
from saddlesweep.model.loading import find_model
from support import REFERENCE, ROOT, names

with (REFERENCE / "classics.csv").open() as file:
    ROWS = list(csv.DictReader(file))
STORED_AS = {"f": "branch_value", "at_margin": "branch_stable"}


@cache
def example(file, name="model"):
    return find_model(f"{file}.py:{name}", ROOT / "workflow/examples")


def point_of(row):
    return {k: float(v) for k, v in (word.split("=") for word in row["parameters"].split())}


def reference_boundaries(model, parameters):
    rows = (row for row in ROWS if row["branch"] == "boundary")
    chosen = (row for row in rows if (row["model"], row["parameters"]) == (model, parameters))
    return {row["quantity"]: float(row["value"]) for row in chosen}


def boundaries(model, along, **grid):
    found = analysis.phase_boundaries(model.theory(**grid), model=model)
    kinds = names(found["kind"]).tolist()
    assert len(kinds) == len(set(kinds))
    return dict(zip(kinds, found[along].values.tolist(), strict=True))


@pytest.mark.parametrize(
    "name", ["sk", *(pytest.param(n, marks=pytest.mark.slow) for n in ("hopfield", "perceptron"))]
)
def test_every_root_of_the_reference_and_no_other(name):
    rows = [row for row in ROWS if row["model"] == name and row["branch"] != "boundary"]
    points = [point_of(row) for row in rows]
    theory = example(name).theory(**{k: sorted({p[k] for p in points}) for k in points[0]})
    for row, point in zip(rows, points, strict=True):
        root = theory.sel(**point, branch=row["branch"].replace("_unstable", "#2"))
        quantity, expected = row["quantity"], float(row["value"])
        if quantity == "selected":
            assert (names(root.branch_verdict) == "selected") == expected, row
            assert (names(root.phase) == row["branch"]) == expected, row
            known = {other["branch"] for other in rows if other["parameters"] == row["parameters"]}
            assert root.roots == len(known), row
        else:
            found = root[STORED_AS.get(quantity, f"branch_{quantity}")].item()
            assert found == pytest.approx(expected, abs=1e-7), row


def test_a_point_does_not_depend_on_its_grid():
    rng = np.random.default_rng(0)
    T, J0 = np.sort(rng.uniform(0.05, 2, (2, 12)))
    whole = example("sk").theory(T=T, J0=J0)
    part = example("sk").theory(T=T[[2, 9]], J0=J0[5:])
    assert part.equals(whole.sel(T=part["T"], J0=part.J0))


def test_points_exactly_on_transitions_have_the_symmetric_solution():
    theory = example("sk").theory(T=[1, 1.25, 1.5, 2], J0=[0.1, 0.5, 1, 1.25, 1.5, 2])
    symmetric = (theory["T"] >= theory.J0).transpose(*theory.phase.dims)
    np.testing.assert_array_equal(names(theory.phase), np.where(symmetric, "para", "ferro"))
    np.testing.assert_array_equal(theory.roots, np.where(symmetric, 1, 2))


def test_the_slopes_are_those_of_thermodynamics():
    theory = example("sk").theory(T=[0.3, 0.8, 1.4], J0=[0.5, 1.7])
    np.testing.assert_allclose(theory.slope.sel(by="J0"), -(theory.m**2) / 2, atol=1e-9)
    energy = theory.value - theory["T"] * theory.slope.sel(by="T")
    np.testing.assert_allclose(energy, theory.energy, atol=1e-9)


def test_solve_explains_every_root():
    text = explain_point(example("sk"), {"T": 0.5, "J0": 1.1})
    assert "phase: ferro" in text
    assert "ferro: selected" in text
    assert "m = 0.224345" in text
    assert "It is unstable" in text
    assert "glass: wrong extremum: f is not a minimum in m" in text
    assert "para: wrong extremum: f is not a maximum in q" in text


def test_the_capacity_of_the_hopfield_model():
    found = boundaries(example("hopfield", "zero_temperature"), "alpha", alpha=[0.001, 0.2])
    assert {kind: round(alpha, 4) for kind, alpha in found.items()} == {
        "first_order": 0.0519,
        "spinodal": 0.1379,
    }
    expected = reference_boundaries("hopfield", "T=0")
    assert {f"alpha_{k}": v for k, v in found.items()} == pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
def test_the_transitions_of_the_binary_perceptron():
    found = boundaries(example("perceptron"), "alpha", alpha=[0.1, 2])
    assert {k: round(v, 3) for k, v in found.items()} == {"first_order": 1.245, "spinodal": 1.493}
    expected = reference_boundaries("perceptron", "")
    assert {f"alpha_{k}": v for k, v in found.items()} == pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("T", [0.02, 0.1, 0.3, 0.6])
def test_the_boundaries_of_the_hopfield_model(T):
    found = boundaries(example("hopfield"), "alpha", alpha=[0.001, 0.2], T=T)
    expected = reference_boundaries("hopfield", f"T={T}")
    assert {f"alpha_{k}": v for k, v in found.items()} == pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
def test_both_roots_are_found_right_up_to_a_spinodal():
    end = reference_boundaries("hopfield", "T=0.02")["alpha_spinodal"]
    theory = example("hopfield").theory(alpha=end * (1 - np.geomspace(0.1, 1e-7, 200)), T=0.02)
    assert (theory.roots == 3).all()


@pytest.mark.slow
def test_the_hopfield_glass_sets_in_continuously():
    model, alpha = example("hopfield"), np.geomspace(0.001, 0.2, 12)
    theory = model.theory(alpha=alpha, T=[1.01, 1.5])
    found = analysis.phase_boundaries(theory, plane=("T",), model=model)
    assert names(found["kind"]).tolist() == ["continuous"] * alpha.size
    np.testing.assert_allclose(found["T"], 1 + np.sqrt(found.alpha), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("T", [0.2, 0.5, 0.8])
def test_the_boundaries_of_the_sk_model(T):
    found = boundaries(example("sk"), "J0", J0=[0.05, 2], T=T)
    expected = reference_boundaries("sk", f"T={T}")
    assert found == pytest.approx(
        {"continuous": expected["J0_ferro"], "stability": expected["J0_at"]}, abs=1e-7
    )


@pytest.mark.slow
def test_the_sk_simulation_meets_the_theory():
    d = 400
    runs = example("sk").simulate(T=[0.9, 1.3], J0=1.9, d=d, trials=8)
    for name in ("m", "q", "energy"):
        gap = abs(runs[f"{name}_mean"] - runs[f"theory_{name}"])
        assert (gap <= 4 * runs[f"{name}_sem"] + 0.5 / np.sqrt(d)).all(), name
