"""What a report says, against the stores that it was made from."""

import csv
import io
import re
import sys
from collections import Counter

import numpy as np
import pytest
import xarray as xr
from PIL import Image

from report_page import read_page
from saddlesweep import analysis, linear_gan
from saddlesweep.sweep.partial import collect_partial
from saddlesweep.sweep.report import attachments, page, results, verdicts, words
from saddlesweep.sweep.report.captions import caption
from saddlesweep.sweep.report.explorer import phases
from saddlesweep.sweep.report.explorer.axes import Axis
from saddlesweep.sweep.storage.failed import failures
from saddlesweep.sweep.storage.tiles import compute_tile
from support import carry_out, command, names, plan_for

MARKUP = r'</script><img src="x" id="injected"> $$\x$$ &amp;'


@pytest.fixture(scope="module")
def report(finished):
    return read_page(finished.report.path)


@pytest.fixture(scope="module")
def plane(finished):
    stores = analysis.open_sweep(finished.study.results / "plane")
    return {name: store.load() for name, store in stores.items()}


def number(text):
    return float(text.replace("∞", "inf") or "nan")


def assert_rounded(text, value, error):
    """`text` is such as 0.1162(13)."""
    if np.isnan(value):
        assert text == ""
        return
    whole, decimals, last = re.fullmatch(r"(-?\d+)\.(\d+)\((\d+)\)", text).groups()
    unit = 10.0 ** -len(decimals)
    assert abs(float(f"{whole}.{decimals}") - value) <= unit / 2
    assert abs(int(last) * unit - error) <= unit / 2


def test_it_opens_with_what_was_run_and_whether_it_agrees(report):
    plane, line, untested, sums, point = (
        each.text for each in report.one("header").all(".summary")
    )
    # The model is off at x = 30, and its trials are stuck at one point.
    assert "The model mine." in plane
    assert "theory: 120 points (12 values of x × 5 of cap × 2 of drive)." in plane
    assert "size d: 100, 400; 6 trials at each." in plane
    assert "disagree in 5 of 16 comparisons. They agree in 11." in plane
    assert "It is open whether" in line
    assert "no theory to compare with" in untested
    assert "At d = 100, where both have values, its largest distance" in sums
    assert "is 0.04 in level" in sums
    assert "Theory only" in point
    assert report.one("#finding").text == (
        "Theory and simulation disagree in 5 of 18 comparisons. They agree in 11. "
        "The data do not decide in 2 comparisons."
    )
    assert not report.all("#partial") + report.all(".gap") + report.all(".left-out")


@pytest.mark.parametrize(
    ("counts", "tone", "phrase"),
    [
        ({"agrees": 3}, "good", "agree in 3 of 3"),
        (
            {"agrees": 3, "neither_has_a_solution": 2},
            "good",
            "5 of 5 comparisons (3 on the numbers",
        ),
        ({"neither_has_a_solution": 2}, "open", "(0 on the numbers"),
        ({"agrees": 3, "not_computed": 1}, "open", "missing in 1 comparison."),
        ({"agrees": 999, "only_theory_has_a_solution": 1}, "bad", "disagree in 1 of 1,000"),
    ],
)
def test_the_summary_claims_no_more_than_the_verdicts(counts, tone, phrase):
    found = verdicts.finding(Counter(counts))
    assert (found.tone, phrase in found.text) == (tone, True)


def test_every_verdict_is_explained(plane):
    assert {*verdicts.VERDICTS} == {*plane["simulate_agreement"].verdict.flag_meanings.split()}


def test_parameters_phases_and_outcomes_are_those_of_the_stores(report, plane):
    first, line = report.one("#sweep1"), report.one("#sweep2")
    values = {row["name"]: row["values"] for row in first.table("parameters").rows()}
    assert values["cap"] == "theory: 0.25, 0.5, 1, 2, ∞ simulate: 0.5, 1, 2, ∞"
    assert values["drive"] == "theory: weak, strong simulate: strong"
    assert (values["shift"], values["seed"]) == ("0.5", "simulate: 0")
    assert "theory: 40 values from 1 to 10, in equal steps" in line.table("parameters").text

    counts = {row["name"]: int(row["count"].split()[0]) for row in first.table("outcomes").rows()}
    stored = [*names(plane["theory"].phase).flat, *names(plane["simulate"].status).flat]
    assert counts == Counter(stored)


def test_every_number_of_a_comparison_is_that_of_its_store(report, plane):
    table = report.one("#sweep1").table("simulate_agreement")
    rows, frame, store = table.rows(), table.csv(), plane["simulate_agreement"].squeeze("drive")
    assert len({(row["x"], row["cap"]) for row in rows}) == len(frame) == store.verdict.size
    for row, (_, saved) in zip(rows, frame.iterrows(), strict=True):
        at = store.sel(x=number(row["x"]), cap=number(row["cap"]), d=400, outcome="solved")
        assert row["verdict"].replace(" ", "_") == names(at.verdict) == saved["verdict"]
        assert number(row["theory"]) == pytest.approx(at.theory.item(), rel=1e-5)
        assert number(row["z"]) == pytest.approx(at.z_limit.item(), abs=0.05, nan_ok=True)
        assert row["solved"] == f"{at.share.item():.0%}"
        assert_rounded(row["mean at d = 400"], at["mean"].item(), at.error.item())
        assert_rounded(row["extrapolation"], at.limit.item(), at.limit_error.item())
        for name in ("x", "cap", "shift", "d", "theory", "mean", "error", "limit", "limit_error"):
            np.testing.assert_array_equal(saved[name], at[name])
        # The mean at d = 400 is off everywhere, by its bias. The z on show is the verdict's own.
        if row["verdict"] == "agrees":
            assert abs(number(row["z"])) <= 4 < abs(at.z)
    assert [row["verdict"] for row in rows[:5]] == 4 * ["disagrees"] + [
        "only theory has a solution"
    ]


def test_a_point_that_disagrees_never_shows_the_small_z_of_a_clipped_limit(plane):
    point = plane["simulate_agreement"].sel(drive="strong", x=30, cap=1)
    table = results.comparison_table("m", point.assign(z_limit=0.0), "", rows=10)
    assert table.rows[0].cells[:2] == ["disagrees", f"{point.z[-1]:+.1f} at d = 400"]


def test_results_without_a_comparison_are_listed(finished, report):
    store = xr.open_zarr(finished.study.results / "untested/simulate.zarr").load()
    table = report.one("#sweep3").table("simulate")
    assert len(table.rows()) == store.n_solved.size
    for row, (_, saved) in zip(table.rows(), table.csv().iterrows(), strict=True):
        at = store.sel({name: number(row[name]) for name in ("x", "cap", "d")})
        assert_rounded(row["level"], at.level_mean.item(), at.level_sem.item())
        late = at.sel(time=1)
        assert saved["course(time = 1)"] == late.course_mean
        assert saved["error of course(time = 1)"] == pytest.approx(late.course_sem.item())
    (point,) = report.one("#sweep5").table("theory").rows()
    assert (point["phase"], point["level"], point["tiny"]) == ("high", "4.5", "8e-60")
    # x/2 + 0.5 = 3
    (boundary,) = report.one("#sweep2").table("boundaries").rows()
    assert (boundary["x"], boundary["phase_below"]) == ("5", "low")


def test_the_explorer_holds_the_stores_numbers_and_their_infinite_values(report, plane):
    data = report.one("#sweep1").explorer()
    titles = [each["name"] for each in data["observables"]]
    assert [[text for text, _ in axis["strips"]] for axis in data["axes"]] == [["0"], ["∞"]]
    weak, strong = data["panels"]
    assert not weak["simulations"]
    for panel, drive in [(weak, "weak"), (strong, "strong")]:
        grid, theory = panel["grid"], plane["theory"].sel(drive=drive).transpose(..., "x", "cap")
        assert data["menus"][0]["values"][panel["choices"][0]] == drive
        assert [each.tolist() for each in grid["parameters"]] == [[*theory.x], [*theory.cap]]
        np.testing.assert_array_equal(grid["phase"], theory.phase.values.ravel())
        stored = {"level": theory.level, "tiny": theory.tiny}
        for title, values in (stored | {"course(time = 1)": theory.course[-1]}).items():
            np.testing.assert_allclose(grid["values"][titles.index(title)], np.ravel(values), 1e-7)
    (points,) = strong["simulations"]
    x, cap = (xr.DataArray(each, dims="point") for each in points["parameters"])
    at = plane["simulate"].sel(x=x, cap=cap, d=400, drive="strong")
    assert x.size == 16
    for key, name in [
        ("values", "level_mean"),
        ("errors", "level_sem"),
        ("theories", "theory_level"),
    ]:
        np.testing.assert_allclose(points[key][0], at[name], 1e-7)
    judged = plane["simulate_agreement"].verdict.sel(x=x, cap=cap, drive="strong")
    assert [data["verdicts"][place][0] for place in points["verdicts"][0]] == [*names(judged)]


def test_a_boundary_between_the_end_of_a_scale_and_infinity_is_not_drawn_in_the_strip():
    theory = linear_gan.theory(alpha=[2, 4, 10, 50], r=0.5, q_max=[0.01, 0.1, 1, np.inf])
    boundaries = analysis.phase_boundaries(theory, ("alpha", "q_max"))
    assert np.any((boundaries.q_max > 1) & (boundaries.q_max < np.inf))
    plane = tuple(Axis.of({"theory": theory}, name) for name in ("alpha", "q_max"))
    ((_, heights),) = (line["path"] for line in phases.lines(theory, plane, boundaries))
    assert {*heights[heights > 0]} == {*boundaries.q_max.values[boundaries.q_max <= 1]}


def test_each_figure_is_inside_as_a_pdf_and_each_table_as_csv(finished, report):
    for place, sweep in enumerate(finished.study.sweeps, start=1):
        section = report.one(f"#sweep{place}")
        pdfs = (finished.study.results / sweep.name).glob("figures/*.pdf")
        assert {each.file() for each in section.all("figure")} == {p.read_bytes() for p in pdfs}
        assert not any(".pdf" in each.text for each in section.all("figcaption"))
        assert len(section.all("table")) == len(section.all(".table")) >= 3
        assert all(len(table.csv()) == len(table.rows()) for table in section.all(".table"))


def test_the_whole_of_a_small_sweep_is_inside(report, plane):
    main, theory, boundaries = (each.csv() for each in report.one("#sweep1").one(".data").all("li"))
    assert len(main) == plane["simulate"].n_solved.size
    assert {"theory_level", "level_mean", "seed", "drive"} <= {*main}
    stored = theory.set_index(["drive", "x", "cap"]).level.to_xarray()
    np.testing.assert_allclose(stored.sel(drive=["weak", "strong"]), plane["theory"].level, 1e-14)
    np.testing.assert_allclose(boundaries.x, plane["boundaries"].x, 1e-14)


def test_users_text_stays_text(report):
    assert not report.all("#injected")
    assert '</pre></script><b id="injected">' in report.one("#config").text
    first = report.one("#sweep1")
    assert first.all("figcaption")[0].text == f"Figure 1. {MARKUP} PDF"
    assert [row["meaning"] for row in first.table("parameters").rows()[:2]] == ["=1+1", MARKUP]
    files = (table.file().decode("utf-8-sig") for table in first.all(".table"))
    cells = [cell for text in files for row in csv.reader(io.StringIO(text)) for cell in row]
    # A spreadsheet would compute these.
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert {MARKUP, "'=1+1", "'@SUM(A1)"} <= {*cells}


@pytest.fixture
def folder(tmp_path, model_text):
    (tmp_path / "mine.py").write_text(model_text)
    return tmp_path


def test_a_simulation_that_returns_only_a_phase(folder):
    sweep = "model: 'mine.py:signs', grid: {verdict: [0, 2, 3]}, simulate: {d: 9, trials: 2}"
    study = f"sweeps: {{s: {{{sweep}}}}}"
    report = read_page(carry_out(plan_for(folder, study), figures=True).report.path)
    assert "No observable of simulate was compared" in report.one(".finding").text
    counts = {(row["name"], row["count"]) for row in report.table("outcomes").rows()}
    assert {("high", "2 points"), ("high", "4 trials"), ("solved", "6 trials")} <= counts


def test_a_partial_report_says_so_and_how_far_the_run_is(folder):
    study = "sweeps: {s: {model: 'mine.py:failing', grid: {x: X}, simulate: {d: 9, trials: 4}}}"
    for tile in plan_for(folder, study.replace("X", "[1, 3]")).tiles.values():
        compute_tile(tile)
    report = read_page(collect_partial(plan_for(folder, study.replace("X", "[1, 3, 5]")).study))
    assert report.one("title").text == "Partial report: s"
    assert "This report is partial." in report.one("#partial").text
    assert "Incomplete: 8 of 12 trials computed." in [each.text for each in report.all(".gap")]
    assert "Results are missing in" in report.one(".finding").text


@pytest.mark.slow
def test_failed_points_are_named_with_their_tracebacks(folder):
    study = (
        "sweeps: {s: {model: 'mine.py:failing', grid: {x: [1, 2, 3]}, simulate: {d: 9, trials: 4}}}"
    )
    plan = plan_for(folder, study)
    with plan.run.claimed():
        carry_out(plan, figures=True)
        plan.report.write(failures(plan.run.path))
    report = read_page(plan.report.path)
    assert "This report is incomplete" in report.one("header").text
    assert report.one(".gap").text == "Incomplete: 8 of 12 trials computed."
    assert MARKUP in report.one("#failures").all("li")[0].text
    assert "raise ValueError(MARKUP)" in report.one("#failures").one("pre").text
    assert not report.all("#injected")
    assert not plan.report.is_current()


def test_a_large_study_stays_within_the_limit_and_says_what_it_lacks(folder, monkeypatch):
    grid = "{x: {log: [2, 50], num: 300}, cap: {linear: [1, 2], num: 200}}"
    points = "{x: {linear: [2, 9], num: 40}, cap: {linear: [1, 2], num: 10}}"
    simulate = f"{{d: 100, trials: 2, grid: {points}}}"
    plan = plan_for(
        folder, f"sweeps: {{s: {{model: 'mine.py:model', grid: {grid}, simulate: {simulate}}}}}"
    )
    outputs = carry_out(plan).figures["sweep0"]
    outputs.analyse(None)

    def noise(drafts):
        rng, paths = np.random.default_rng(0), []
        for number in range(12):
            paths += [drafts / f"noise{number}.png", drafts / f"noise{number}.pdf"]
            Image.fromarray(rng.integers(256, size=(150, 150, 3), dtype="u1")).save(paths[-2])
            paths[-1].write_bytes(rng.bytes(50_000))
        return paths

    outputs.figures.replace(noise, lasting=True)
    monkeypatch.setattr(page, "MAX_BYTES", 1_500_000)
    plan.report.write([])
    assert 1_350_000 < plan.report.path.stat().st_size <= 1_500_000
    report = read_page(plan.report.path)
    marks = [mark for mark in report.all(".left-out") if "too large" not in mark.text]
    assert f"leaves out {len(marks)} of its" in report.one("#left-out").text
    pdfs = [link for figure in report.all("figure") for link in figure.all(".file")]
    assert len(report.all("figure")) == 12 > len(pdfs) > 0 < len(report.all("img"))
    table = report.table("simulate_agreement")
    assert "holds the first 300 of 400 rows, and the CSV all of them." in table.text
    assert (len(table.rows()), len(table.csv())) == (300, 400)

    assert "left out: too large" in report.one(".data").all("li")[1].text

    (panel,) = report.explorer()["panels"]
    x, cap = panel["grid"]["parameters"]
    assert panel["grid"]["thinned"]
    assert (x[0], x[-1], cap[0], cap[-1]) == (2, 50, 1, 2)
    kept = xr.open_zarr(folder / "results/s/theory.zarr").level.sel(x=x, cap=cap)
    np.testing.assert_allclose(panel["grid"]["values"][0], np.ravel(kept), 1e-7)


@pytest.mark.parametrize(
    ("stem", "start", "end"),
    [
        ("eps_curves", "Curves of eps (error ", "where they have trials."),
        ("eps_curves_2", "Curves of eps (error ", "Page 2."),
        ("exact_overlap_agreement", "Simulation against theory for overlap (", "trials ended."),
        (
            "optimum_max_q_lam_gen",
            "The optimum of q (",
            "along lam_gen in theory, and where it lies.",
        ),
        ("my_figure_1", "My figure 1.", "My figure 1."),
        ("odd_curves", "Odd curves.", "Odd curves."),
    ],
)
def test_a_figure_without_a_label_gets_a_caption_from_its_name(tmp_path, stem, start, end):
    (tmp_path / "eps_curves.png").touch()
    text = caption(linear_gan, tmp_path / f"{stem}.png")
    assert (text[: len(start)], text[-len(end) :]) == (start, end)


def test_sweeps_take_turns_at_the_room():
    def files(sweep):
        return [attachments.Attachment(f"{sweep}{n}.csv", lambda: bytes(30_000)) for n in range(3)]

    first, second = files("a"), files("b")
    attachments.attach([], [], [first, second], room=170_000)
    assert [file.name for file in first + second if file.address] == [
        "a0.csv",
        "a1.csv",
        "b0.csv",
        "b1.csv",
    ]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(0.11623, 0.0013, "0.1162(13)"), (2512.3, 140, "2512(140)"), (3.2e-7, 4e-8, "3.20(40)e-7")],
)
def test_only_the_digits_that_the_error_supports(value, error, text):
    assert words.with_error(value, error) == text


def test_close_values_get_labels_of_their_own():
    assert words.labels([1.00000001, 1.00000002, np.inf]) == ["1.00000001", "1.00000002", "∞"]


@pytest.mark.slow
def test_a_report_is_written_without_the_plotting_libraries(tmp_path):
    study = "sweeps: {s: {model: linear_gan, grid: {alpha: [2, 5, 9], r: [0.5, 1, 2]}}}"
    plan = carry_out(plan_for(tmp_path, study), figures=True)
    plan.report.path.unlink()
    program = (
        "import sys, pathlib; from saddlesweep.sweep.plan import Plan;"
        "from saddlesweep.sweep.config.study import load_study;"
        "Plan(load_study(pathlib.Path('study.yaml'))).report.write([]);"
        "print({'matplotlib', 'bokeh', 'jax'} & {*sys.modules})"
    )
    assert command(tmp_path, sys.executable, "-c", program) == "set()\n"
    assert read_page(plan.report.path).all(".explorer")
