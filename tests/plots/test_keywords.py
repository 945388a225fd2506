"""What users may ask of the plot functions."""

import pickle

import numpy as np
import pytest
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from saddlesweep import InputError, Model, Simulation, analysis, linear_gan, plots

ALPHA = np.geomspace(20, 500, 8)
MODEL = Model(
    parameters={"a": (0, 9), "b": (0, 9)},
    phases=("too_low", "high"),
    theory=lambda p: {"m": p.a + p.b, "q": p.a, "phase": np.where(p.a < 1, "too_low", "high")},
    simulate=Simulation(
        lambda p, d, rng: {"m": p.a + p.b + rng.normal() / d**0.5}, options={"batch_size": 1}
    ),
)
THEORY = MODEL.theory(a=np.linspace(0, 2, 11), b=[0.1, 0.3, 0.7])
RUNS = MODEL.simulate(a=[0.2, 1.6], b=[0.1, 0.3, 0.7], d=[10, 100], trials=4)


def axes():
    return Figure().subplots()


def entries(ax):
    legend = ax.get_legend()
    return dict(zip((t.get_text() for t in legend.texts), legend.legend_handles, strict=True))


def test_calls_on_one_axes_get_colours_and_labels_of_their_own():
    ax = axes()
    for r in (1.2, 1.5, 1.8):
        plots.learning_curves(linear_gan.theory(alpha=ALPHA, r=r), ax=ax)
    colours = [line.get_color() for line in ax.lines]
    assert len({*colours}) == 3
    found = {label: handle.get_color() for label, handle in entries(ax).items()}
    assert found == dict(zip(["$r = 1.2$", "$r = 1.5$", "$r = 1.8$"], colours, strict=True))
    assert ax.get_ylabel().startswith(r"$\varepsilon$")
    assert pickle.loads(pickle.dumps(ax.figure)).axes[0].get_legend()

    ax.clear()
    plots.learning_curves(linear_gan.theory(alpha=ALPHA, r=1.8), ax=ax)
    assert ([*entries(ax)], ax.lines[0].get_color()) == (["theory"], colours[0])


def test_calls_differ_by_observable_by_size_or_else_by_number():
    ax, line = axes(), THEORY.sel(b=0.1)
    for name in ("m", "q", "q"):
        plots.learning_curves(line, y=name, ax=ax)
    assert ([*entries(ax)], ax.get_ylabel()) == (["$m$", "$q$", "$q$ (3)"], "")

    ax = axes()
    for d in (10, 100):
        plots.learning_curves(line, RUNS.sel(b=0.1, d=d), ax=ax)
    markers = [handle.get_marker() for label, handle in entries(ax).items() if "s.e." in label]
    assert len({*markers}) == 2


def test_keywords_reach_the_artists():
    look = {"lw": 3, "ls": "--", "marker": "*", "ms": 11, "alpha": 0.5, "capsize": 2}
    frame = {"yscale": "log", "xlim": (0, 5), "ylabel": "mine", "title": True}
    data = THEORY.sel(b=0.3), RUNS.sel(b=0.3, d=100)
    ax = plots.learning_curves(*data, ax=axes(), label="$x_1$", color="red", **look, **frame)
    line, (means, caps, _) = ax.lines[0], ax.containers[0]
    assert (line.get_label(), line.get_color(), line.get_alpha()) == ("$x_1$", "red", 0.5)
    assert (line.get_linewidth(), line.get_linestyle(), line.get_marker()) == (3, "--", ".")
    assert (means.get_marker(), means.get_markersize(), means.get_linestyle()) == ("*", 11, "None")
    assert (means.get_color(), len(caps)) == ("red", 2)
    assert (ax.get_yscale(), ax.get_xlim(), ax.get_ylabel()) == ("log", (0, 5), "mine")
    assert ax.get_title() == "$m$,  $b = 0.3$"


def test_lists_and_dicts_name_each_curve():
    ax = plots.learning_curves(THEORY, ax=axes(), label=["A", "B", "C"], color={0.3: "red"})
    assert [*entries(ax)] == ["A", "B", "C"]
    assert [line.get_color() == "red" for line in ax.lines] == [False, True, False]
    ax = plots.learning_curves(THEORY, ax=axes(), label="A", color="k")
    assert next(iter(entries(ax))) == "A, $b = 0.1$"
    assert len({line.get_linestyle() for line in ax.lines}) == 3


def test_x_and_y_choose_the_axes():
    ax = plots.learning_curves(THEORY.isel(a=[0, 5]), x="b", y="m", ax=axes())
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[0.1, 1.1], [0.3, 1.3], [0.7, 1.7]])

    ax = plots.phase_diagram(THEORY, RUNS, x="b", ax=axes())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$b$", "$a$")
    assert {*map(tuple, ax.lines[0].get_xydata())} == {
        (b, a) for a in RUNS.a.values for b in RUNS.b.values
    }
    (dots,) = ax.findobj(PathCollection)
    assert {*map(tuple, dots.get_offsets())} == {
        (b, a) for a in THEORY.a.values for b in THEORY.b.values
    }


def test_a_coarse_grid_shows_its_points():
    (squares,) = plots.phase_diagram(THEORY, ax=axes(), color=["red", "blue"]).findobj(
        PathCollection
    )
    is_red = [to_hex(colour) == "#ff0000" for colour in squares.get_facecolor()]
    np.testing.assert_array_equal(is_red, squares.get_offsets()[:, 0] < 1)
    boundaries = analysis.phase_boundaries(THEORY, model=MODEL)
    (dots,) = plots.phase_diagram(THEORY, boundaries=boundaries, ax=axes()).findobj(PathCollection)
    assert len(dots.get_offsets()) == THEORY.phase.size


def test_phases_take_names_and_colours():
    assert "too low" in entries(plots.phase_diagram(THEORY, ax=axes()))
    ax = plots.phase_diagram(THEORY, ax=axes(), label={"too_low": "I"}, color={"high": "red"})
    assert [*entries(ax)][:2] == ["I", "high"]
    assert "#ff0000" in map(to_hex, ax.findobj(PolyCollection)[0].get_facecolor())


def test_without_our_legend_matplotlibs_own_finds_every_entry():
    ours = entries(plots.learning_curves(THEORY, RUNS, ax=axes()))
    ax = plots.learning_curves(THEORY, RUNS, ax=axes(), legend=False)
    assert ax.get_legend() is None
    assert {text.get_text() for text in ax.figure.legend().texts} == {*ours}


def test_what_the_user_drew_or_set_before_stays():
    ax = axes()
    ax.plot([1, 2], [1, 2], color="#0072B2", label="data")
    ax.set(yscale="log", xlim=(0, 7))
    plots.learning_curves(THEORY.sel(b=0.1), ax=ax, legend={"title": "T"})
    assert ([*entries(ax)], ax.get_legend().get_title().get_text()) == (["theory", "data"], "T")
    assert (ax.get_yscale(), ax.get_xlim()) == ("log", (0, 7))
    assert to_hex(ax.lines[1].get_color()) != "#0072b2"
    ax.figure.subplots_adjust(left=0.4)
    ax.figure.draw_without_rendering()
    assert ax.get_position().x0 == 0.4


def test_every_function_takes_them():
    gan = linear_gan.theory(alpha=ALPHA, r=[0.5, 2])
    best = analysis.optimum(THEORY, "m", "a", model=MODEL)
    comparison = analysis.compare(RUNS)
    ratio = analysis.best_ratio(gan.isel(alpha=[0, -1])).sel(reading="game")
    boundaries = analysis.phase_boundaries(THEORY, model=MODEL)
    for function, data, more in [
        (plots.phase_diagram, THEORY, {"boundaries": boundaries, "x": "a", "y": "b"}),
        (plots.optimum, best, {"x": "b", "y": "m"}),
        (plots.agreement, comparison, {"x": "a", "y": "z"}),
        (plots.agreement, comparison, {"kind": "approach"}),
        (plots.paper_curve, gan, {"x": "r", "y": "overlap"}),
        (plots.best_ratio, ratio, {"x": "alpha", "y": "error"}),
    ]:
        ax = function(data, ax=axes(), label="mine", color="red", zorder=7, **more)
        assert any(label.startswith("mine") for label in entries(ax)), function
        drawn = {(to_hex(line.get_color()), line.get_zorder()) for line in ax.lines}
        assert ("#ff0000", 7) in drawn, function


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"colour": "red"}, "Did you mean 'color'"),
        ({"color": "rde"}, "'rde' is not a color"),
        ({"color": ["red", "blue"]}, "one for each of 0.1, 0.3, 0.7; found 2"),
        ({"label": {0.2: "A"}}, "unknown entry '0.2'"),
        ({"legend": "top"}, "unknown place 'top'"),
        ({"x": "c"}, "one of a, b; found 'c'"),
        ({"x": "a", "hue": "a"}, "one of b; found 'a'"),
        ({"name": "m", "y": "q"}, "give one of them"),
        ({"figsize": (3, 3)}, "only a new figure"),
    ],
)
def test_a_wrong_keyword_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        plots.learning_curves(THEORY, ax=axes(), **keywords)
