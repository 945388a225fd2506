"""The figures and the explorer of a model that brings none of its own."""

import itertools
import tarfile

import numpy as np
import pytest
from matplotlib.collections import PolyCollection, QuadMesh
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure

from saddlesweep import InputError, Model, Parameter, Phase, Simulation, Variable, analysis, plots
from saddlesweep.plots.every import every_figure
from support import ROOT

TIMES = np.array([0.5, 1, 2])
GAINS = {"weak": 1, "middling": 2, "strong": 3}


def theory(p):
    level = GAINS[p.drive] * p.a + p.b
    phase = np.where(level < 2, "low", "high")
    return {"level": level, "course": np.outer(level, TIMES), "phase": phase}


def trial(p, d, rng):
    level = GAINS[p.drive] * p.a + p.b + p.noise * rng.standard_normal() / d**0.5
    return {"level": level, "course": level * TIMES}


DECLARED = {
    "parameters": {
        "a": Parameter(0, 9, meaning="costs $1 or $x^", symbol=r"\nosuch"),
        "b": Parameter(0, 9, default=0, also=(np.inf,)),
    },
    "settings": {"drive": tuple(GAINS)},
    "variables": {"course": Variable(dims="time")},
    "dimensions": {"time": TIMES},
    "simulate": Simulation(trial, options={"noise": 1.0}),
}
MODEL = Model(**DECLARED, theory=theory, phases=(Phase("low", "under $2, or $_"), "high"))
A = np.linspace(0, 3, 13)


def figures_of(**results):
    return dict(plots.default_figures(results))


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def bars(ax):
    return [each for each in ax.containers if isinstance(each, ErrorbarContainer)]


def heights(ax):
    return [np.asarray(line.get_ydata()).tolist() for line in ax.lines]


def test_three_settings_come_in_one_figure():
    drives = list(GAINS)
    runs = MODEL.simulate(a=[1, 2], drive=drives, d=100, trials=4)
    figures = figures_of(theory=MODEL.theory(a=A, drive=drives), simulate=runs)
    assert list(figures) == ["phase_diagram", "level_curves", "course_curves"]
    titles = [ax.get_title() for ax in figures["phase_diagram"].axes]
    assert titles == [f"drive: {name}" for name in drives]

    (ax,) = figures["level_curves"].axes
    assert legend(figures["level_curves"])[:3] == titles
    for name, gain in GAINS.items():
        assert (gain * A).tolist() in heights(ax)
        assert runs.level_mean.sel(drive=name, d=100).values.tolist() in heights(ax)
    # Users' text would not parse as TeX.
    figures["phase_diagram"].draw_without_rendering()
    assert r"low: under \$2, or \$_" in legend(figures["phase_diagram"])


def test_a_simulation_may_sweep_what_the_theory_lacks():
    runs = MODEL.simulate(a=[1, 2], noise=[0.5, 1], d=100, trials=4)
    figures = figures_of(theory=MODEL.theory(a=A), simulate=runs)
    (ax,) = figures["level_curves"].axes
    assert heights(ax).count(A.tolist()) == 1
    assert len(ax.containers) == 2
    assert [len(ax.findobj(PolyCollection)) for ax in figures["phase_diagram"].axes] == [1, 1]


def test_a_further_dimension_has_the_theory_of_each_simulated_point():
    runs = MODEL.simulate(a=[0.1, 1.1], d=100, trials=4)
    (ax,) = figures_of(theory=MODEL.theory(a=A), simulate=runs)["course_curves"].axes
    assert ax.get_xlabel() == "time"
    for a in (0.1, 1.1):
        assert (a * TIMES).tolist() in heights(ax)
        assert runs.course_mean.sel(a=a, d=100).values.tolist() in heights(ax)


def test_a_formula_is_named_and_not_mixed_with_a_number():
    following = MODEL.theory(a=A, b="2 * a")
    alike, fixed = (MODEL.simulate(a=1, b=b, d=100, trials=2) for b in ("2 * a", 1))
    figure = figures_of(theory=following, simulate=alike)["level_curves"]
    assert "$b$ = 2 * a" in figure.get_suptitle()
    assert [len(ax.containers) for ax in figure.axes] == [1]
    with pytest.raises(InputError, match="no points at the theory's b='2 \\* a'"):
        plots.learning_curves(following, fixed)


def test_a_simulation_along_a_line_lies_on_the_theorys_plane():
    runs = MODEL.simulate(a=[0.5, 1], b="2 * a", d=100, trials=2)
    (ax,) = figures_of(theory=MODEL.theory(a=A, b=A), simulate=runs)["phase_diagram"].axes
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0.5, 1], [1, 2]]]


def test_without_a_theory_or_without_phases_there_is_a_map():
    grid = {"a": [1, 2, 3, 4, 5], "b": [0, 1, 2, 3]}
    runs = Model(**DECLARED).simulate(**grid, d=[10, 100], trials=2)
    no_phases = MODEL.theory(**grid).drop_vars("phase")
    for results, expected in [
        ({"simulate": runs}, runs.level_mean.sel(d=100)),
        ({"theory": no_phases}, no_phases.level),
    ]:
        (mesh,) = figures_of(**results)["level_map"].axes[0].findobj(QuadMesh)
        np.testing.assert_array_equal(mesh.get_array(), expected.transpose("b", "a"))


def test_one_parameter_and_a_simulation_without_trials():
    model = Model(
        parameters={"x": (0, 3)},
        phases=("low", "high"),
        theory=lambda p: {"y": p.x, "phase": np.where(p.x < 1, "low", "high")},
        simulate=Simulation(lambda p, d: {"y": p.x + 1 / d}, random=False),
    )
    figures = figures_of(theory=model.theory(x=A), simulate=model.simulate(x=1, d=[2, 4]))
    assert list(figures) == ["phase_diagram", "y_curves", "simulate_y_by_size"]
    assert heights(figures["simulate_y_by_size"].axes[1]) == [[0.5, 0.25]]
    assert "simulation, $d = 4$: computed" in legend(figures["phase_diagram"])


def test_plot_functions_take_any_model():
    theory = MODEL.theory(a=A, drive=list(GAINS))
    runs = MODEL.simulate(a=[0.25, 2], drive=list(GAINS), d=100, trials=4)
    assert len(bars(plots.learning_curves(theory, runs, ax=Figure().subplots()))) == 3
    assert len(bars(plots.learning_curves(runs, ax=Figure().subplots()))) == 3
    with pytest.raises(InputError, match=r"\.sel\(drive='weak'\)"):
        plots.phase_diagram(theory, runs)
    with pytest.raises(InputError, match="no points at the theory's"):
        plots.learning_curves(MODEL.theory(a=A), runs.sel(drive="strong"))

    telling = Model(**DECLARED, outcomes=lambda runs: {"up": runs.level_mean > 2})
    ax = plots.phase_diagram(
        theory.sel(drive="strong"), runs, model=telling, ax=Figure().subplots()
    )
    labels = [text.get_text().partition(": ")[2] for text in ax.get_legend().get_texts()]
    places = [line.get_xdata().tolist() for line in ax.lines]
    assert (labels[-2:], places) == (["up", "solved"], [[2], [0.25]])


@pytest.mark.parametrize(
    ("names", "message"), [(["../up"], "name of a file"), (["a", "a"], "two figures")]
)
def test_a_models_own_figures_need_names_for_files(names, message):
    model = Model(**DECLARED, figures=lambda *_: zip(names, itertools.repeat(Figure())))
    with pytest.raises(InputError, match=message):
        list(every_figure(model, {}, {}))


def test_stores_of_the_first_release_get_their_models_labels(tmp_path):
    with tarfile.open(ROOT / "tests/released/4b98345.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (store,) = tmp_path.rglob("gan/analysis/exact_agreement.zarr")
    sweep = analysis.open_sweep(store.parents[1])
    figures = figures_of(theory=sweep["theory"], exact=sweep["exact"])
    assert list(figures)[:2] == ["phase_diagram", "eps_curves"]
    assert "learning: finds the teacher" in legend(figures["phase_diagram"])
    assert plots.agreement(sweep["exact_agreement"], ax=Figure().subplots()).lines
    assert analysis.compare(sweep["exact"]).observable == "eps"
