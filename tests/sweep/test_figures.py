import pytest
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex
from matplotlib.container import ErrorbarContainer

from saddlesweep import SaddlesweepError, analysis, linear_gan
from saddlesweep.models.linear_gan.figures import draw
from support import carry_out, names, plan_for

PLANE = {"alpha": {"log": [1, 100], "num": 12}, "r": {"linear": [0.25, 3], "num": 12}}
STUDY = "sweeps: {'a b': {model: linear_gan, grid: {alpha: [10, 100], r: [1, 1.5]}}}  # <b>bold</b>"


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_panels_hold_their_own_theory_and_simulations():
    theory = linear_gan.theory(**PLANE, lam=[1, 10])
    exact = linear_gan.exact(alpha=[3, 100], r=1.5, lam=[1, 5], d=10**4, trials=3)
    figures = dict(draw({"theory": theory, "exact": exact}, {}))
    assert list(figures) == ["phase_diagram", "learning_curves", "paper_figure_1"]

    first, off_grid, last = panels = figures["phase_diagram"].axes
    titles = [ax.get_title() for ax in panels]
    assert titles == [
        r"$\lambda = 1$",
        "$\\lambda = 5$\noutside the theory's grid",
        r"$\lambda = 10$",
    ]
    (cells,) = last.findobj(PolyCollection)
    painted = list(zip(cells.get_paths(), map(to_hex, cells.get_facecolor()), strict=True))
    phases = names(theory.phase.sel(lam=10).transpose("r", "alpha"))
    for r, row in zip(theory.r.values, phases, strict=True):
        for alpha, name in zip(theory.alpha.values, row, strict=True):
            under = {colour for path, colour in painted if path.get_extents().contains(alpha, r)}
            assert under == {linear_gan.phases[name].colour}
    assert not off_grid.findobj(PolyCollection)
    assert not last.lines
    assert {(*line.get_xydata()[0], line.get_color()) for line in first.lines} == {
        (3, 1.5, "#000000"),
        (100, 1.5, "#0072B2"),
    }
    assert "exact, $d = 10^{4}$: unbounded" in legend(figures["phase_diagram"])

    (bars,) = figures["learning_curves"].axes[0].containers
    assert isinstance(bars, ErrorbarContainer)
    at = exact.sel(alpha=100, lam=1, d=10**4)
    mean, sem = at.eps_mean.item(), analysis.total_error(at, "eps").item()
    assert bars.lines[2][0].get_segments()[0].tolist() == [[100, mean - sem], [100, mean + sem]]


def test_a_simulation_between_the_theorys_lines_gets_the_nearest_and_its_own_cross():
    exact = linear_gan.exact(alpha=100, r=1.45, d=100, trials=2)
    figure = dict(draw({"theory": linear_gan.theory(**PLANE), "exact": exact}, {}))[
        "learning_curves"
    ]
    assert [label for label in legend(figure) if "$r" in label] == ["$r = 1.45$ (line at $1.5$)"]
    (cross,) = [line for line in figure.axes[0].lines if line.get_marker() == "x"]
    assert cross.get_xydata().tolist() == [[100, exact.theory_eps.item()]]
    assert 12 in [len(line.get_xdata()) for line in figure.axes[0].lines]


def test_values_with_no_place_on_an_axis_are_named():
    point = {"alpha": 10, "r": 0.5, "q_max": [0.01, 0.1, 1, float("inf")]}
    theory = linear_gan.theory(**point, lam={"log": [0.1, 100], "num": 10})
    exact = linear_gan.exact(**point, lam=[0, 1], d=50, trials=1)
    figure = dict(draw({"theory": theory, "exact": exact}, {}))["phase_diagram"]
    assert len(figure.axes) == 1
    assert r"off the axes: $\lambda = 0$, $q_\mathrm{max} = \infty$" in figure.get_suptitle()


def test_missing_trials_are_not_drawn_as_an_outcome():
    exact = linear_gan.exact(alpha=10, r=0.5, d=50, trials=2)
    exact.status.values[..., 0] = 0
    figure = dict(draw({"theory": linear_gan.theory(**PLANE), "exact": exact}, {}))["phase_diagram"]
    assert [label for label in legend(figure) if "exact" in label] == [
        "exact, $d = 50$: trials missing"
    ]


def test_partly_solved_points_are_marked():
    point = {"alpha": 3, "r": 1, "eta_fake": 0.6, "lam": 5.5}
    results = {
        "theory": linear_gan.theory(**point),
        "exact": linear_gan.exact(**point, d=60, trials=40),
    }
    for _, figure in draw(results, {}):
        assert any("under 90% solved" in label for label in legend(figure))


@pytest.mark.parametrize(
    "grid",
    [
        {"alpha": 10, "r": 0.5},
        {"alpha": 10, "r": 0.5, "lam": {"linear": [0, 20], "num": 30}},
        {"alpha": 10, "r": 0.5, "eta": [0.5, 1, 2], "lam": [1, 15], "q_max": [1, float("inf")]},
        {"alpha": [10, 100], "r": [1, 2], "eta": range(1, 30), "eta_fake": [1, 2], "lam": [1, 2]},
    ],
)
def test_any_set_of_swept_axes_can_be_drawn(grid):
    for _, figure in draw({"theory": linear_gan.theory(**grid)}, {}):
        figure.draw_without_rendering()
        assert 1 <= len(figure.axes) <= 12


def test_files_are_redrawn_when_missing_and_strangers_are_spared(tmp_path):
    folder = tmp_path / "results/a b/figures"
    folder.mkdir(parents=True)
    (folder / "phase_diagram.pdf").write_text("mine")
    with pytest.raises(SaddlesweepError, match="not written by saddlesweep"):
        carry_out(plan_for(tmp_path, STUDY), figures=True)
    (folder / "phase_diagram.pdf").rename(folder / "mine.pdf")

    carry_out(plan_for(tmp_path, STUDY), figures=True)
    assert (folder / "mine.pdf").read_text() == "mine"
    assert (folder / "phase_diagram.pdf").read_bytes().startswith(b"%PDF")
    assert "&lt;b&gt;bold" in (tmp_path / "results/report.html").read_text()
    assert plan_for(tmp_path, STUDY).is_empty
    (folder / "learning_curves.png").unlink()
    plan = plan_for(tmp_path, STUDY)
    assert (len(plan.tiles), len(plan.stores), len(plan.figures)) == (0, 0, 1)

    (folder / "phase_diagram.pdf").write_text("restyled")
    carry_out(plan, figures=True)
    assert [path.read_text() for path in folder.glob("*.edited-*")] == ["restyled"]


def test_workers_that_share_a_sweep_give_the_analyses_and_figures_of_one(tmp_path):
    grid = "{alpha: {log: [2, 100], num: 5}, r: {linear: [0.2, 2], num: 10}}"
    plan = carry_out(plan_for(tmp_path, f"sweeps: {{s: {{model: linear_gan, grid: {grid}}}}}"))
    outputs, made = plan.figures["sweep0"], []
    for workers in (1, 3):
        outputs.analyse(plan.theories["sweep0"], map, workers)
        # The last share comes first, and is started again as after its worker's death.
        outputs.draw(lambda share, shares: [*map(share, shares[-1:] + shares[::-1])][1:], workers)
        files = outputs.figures.files()
        images = [path.read_bytes() for path in files if path.suffix == ".png"]
        made.append(([*files], images, [each.load() for each in outputs.open_analyses().values()]))
    alone, shared = made
    assert len(alone[1]) == 4
    assert alone[:2] == shared[:2]
    assert all(one.identical(other) for one, other in zip(alone[2], shared[2], strict=True))
    assert b"/FontFile2" in files[1].read_bytes()  # TrueType, which journals take
