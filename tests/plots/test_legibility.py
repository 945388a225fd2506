"""Nothing overlaps and nothing is cut off, at a journal's column width too."""

import itertools

import numpy as np
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure
from PIL import Image

from legibility import faults, tick_labels
from saddlesweep import SaddlesweepError, adversarial, analysis, bilinear, linear_gan, plots
from saddlesweep.plots.every import every_figure
from saddlesweep.plots.parts import ticks
from saddlesweep.plots.parts.files import save
from support import carry_out, plan_for

COLUMN = (3.375, 2.5)
GRID = {"alpha": {"log": [2, 50], "num": 40}, "r": {"linear": [0.1, 2.5], "num": 12}, "lam": 10}


@pytest.fixture(scope="module")
def gan():
    theory = linear_gan.theory(**GRID)
    exact = linear_gan.exact(alpha=[5, 30], r=[0.3, 1.5], lam=10, d=[100, 100_000], trials=2)
    return theory, exact, analysis.phase_boundaries(theory)


def test_tick_labels_keep_apart_and_say_where_they_are():
    rng, figure = np.random.default_rng(0), Figure()
    axis = figure.subplots().xaxis
    ranges = [("log", 2, 50), ("log", 0.3, 5), ("log", 1e-9, 1e9), ("linear", 18.401, 18.409)]
    for low in 10 ** rng.uniform(-6, 6, 12):
        ranges += [(s, low, low * (1 + 10 ** rng.uniform(-1, 3))) for s in ("log", "linear")]
    for (scale, low, high), inches in itertools.product(ranges, (2, 5)):
        figure.set_figwidth(inches)
        axis.axes.set(xscale=scale, xlim=(low, high))
        ticks.fit(axis, 0.775 * 72 * inches)
        labels = tick_labels(axis)
        assert len(labels) >= (3 if inches == 5 else 2), (scale, low, high)
        boxes = [label.get_window_extent() for label in labels]
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes)), (scale, low, high)
        for label in labels:
            text = label.get_text().strip("$}").replace(r"\times 10^{", "e").replace("10^{", "1e")
            assert float(text) == pytest.approx(label.get_position()[0], rel=1e-9)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_panel_in_a_column(gan, layout):
    theory, exact, boundaries = gan
    for function, more in [
        (plots.phase_diagram, {"boundaries": boundaries}),
        (plots.learning_curves, {}),
    ]:
        ax = function(theory, exact, ax=Figure(COLUMN, layout=layout).subplots(), **more)
        assert faults(ax.figure, least_inches=1.2) == []
        assert [label.get_text() for label in tick_labels(ax.xaxis)] == ["2", "5", "10", "20", "50"]


def test_a_figure_that_is_made_narrow_afterwards(gan):
    figure = plots.learning_curves(*gan[:2]).figure
    figure.set_size_inches(COLUMN)
    assert faults(figure, least_inches=1.2) == []
    pyplot.close(figure)


@pytest.mark.slow
@pytest.mark.parametrize("style", ["default", "paper"])
def test_the_figures_of_a_run(gan, style):
    theory, exact, boundaries = gan
    found = {"boundaries": boundaries, "best_ratio": analysis.best_ratio(theory)}
    found |= {"agreement": analysis.compare(exact), "best": analysis.optimum(theory, "eps", "r")}
    game = {"w_xx": 1, "w_yy": 5, "w_xy": 4, "b_x": -2, "b_y": -4, "beta_min": [1, 2, 5, np.inf]}
    game |= {"beta_max": [0.5, 1, 2, np.inf]}
    attacks = adversarial.theory(alpha=[3, 3.2], lam=0.1, attack=np.linspace(0, 0.5, 6))
    for model, results, analyses in [
        (linear_gan, {"theory": theory, "exact": exact}, found),
        (linear_gan, {"theory": linear_gan.theory(**GRID | {"lam": 1, "q_max": [1, np.inf]})}, {}),
        (
            bilinear,
            {"theory": bilinear.theory(**game), "exact": bilinear.exact(**game, d=[9, 99])},
            {},
        ),
        (adversarial, {"theory": attacks[["error", "adversarial_error"]]}, {}),
    ]:
        with plots.figure_style(style):
            for name, figure in every_figure(model, results, analyses):
                assert faults(figure) == [], name
                assert (figure.get_figwidth() == 3.375) == (style == "paper")


def test_a_users_own_figure_gets_room_for_its_labels_unless_its_margins_are_set(tmp_path):
    with plots.figure_style("paper", dpi=100):
        plain, by_hand = Figure(), Figure()
        by_hand.subplots_adjust(left=0.5)
        for figure in (plain, by_hand):
            figure.subplots().set(xlabel="two\nlines", ylabel="y")
            save(figure, tmp_path / "mine")
        assert (faults(plain), plain.get_figwidth()) == ([], 3.375)
        assert by_hand.axes[0].get_position().x0 == 0.5


STUDY = "sweeps: {s: {model: linear_gan, grid: {alpha: [10, 100], r: 1.5}}}\n"


def test_a_configs_style_redraws_and_computes_nothing(tmp_path):
    style, path = tmp_path / "mine.mplstyle", tmp_path / "results/s/figures/learning_curves.png"
    study = STUDY + "figures: {style: mine.mplstyle, width: 4, dpi: 100}"
    style.write_text("figure.facecolor: red")
    with rc_context({"savefig.bbox": "tight", "savefig.facecolor": "blue"}):
        carry_out(plan_for(tmp_path, study), figures=True)
    with Image.open(path) as image:
        assert (image.width, image.getpixel((0, 0))[:3]) == (400, (255, 0, 0))
        assert image.info["Description"].startswith("The generator's error")
    assert plan_for(tmp_path, study).is_empty

    style.write_text("figure.facecolor: white")
    for text in (study, STUDY, STUDY + "figures: paper"):
        plan = plan_for(tmp_path, text)
        assert [*map(len, (plan.tiles, plan.stores, plan.analyses, plan.figures))] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ("papre", "Did you mean 'paper'"),
        ("{style: [paper]}", "expected the name"),
        ("{width: 86}", "width"),
        ("none.mplstyle", "cannot read"),
        ("{rc: {font.sise: 3}}", "no setting 'font.sise'"),
        ("{rc: {axes.grid: perhaps}}", "axes.grid"),
        ("{rc: {text.usetex: true}}", "usetex"),
    ],
)
def test_a_wrong_style_is_refused_before_the_run(tmp_path, figures, message):
    with pytest.raises(SaddlesweepError, match=message):
        plan_for(tmp_path, f"{STUDY}figures: {figures}")
