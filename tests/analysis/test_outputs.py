"""What the workflow makes of its stores, and the same from Python."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

from saddlesweep import InputError, analysis, plots
from saddlesweep.analysis import csv_files
from saddlesweep.version import commit, version
from support import SADDLESWEEP, carry_out, command, names, plan_for

STUDY = """\
export: [netcdf, csv]
sweeps:  # </script><b id="bold">markup</b>
  s:
    model: linear_gan
    grid:
      alpha: {log: [1, 1000], num: 10}
      r: {linear: [0.25, 2.5], num: 10}
      eta: [0.5, 1]
      lam: [1, 10]
    exact: {d: [100, 10000], trials: 3, stationary: true, grid: {alpha: 100, r: [0.5, 1.5]}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    carry_out(plan_for(folder, STUDY), figures=True)
    return folder


@pytest.fixture(scope="module")
def sweep(folder):
    return analysis.open_sweep(folder / "results/s")


def test_the_workflow_stores_what_the_functions_give(folder, sweep):
    xr.testing.assert_allclose(sweep["boundaries"], analysis.phase_boundaries(sweep["theory"]))
    xr.testing.assert_allclose(sweep["best_ratio"], analysis.best_ratio(sweep["theory"]))
    xr.testing.assert_allclose(sweep["exact_agreement"], analysis.compare(sweep["exact"]))
    drawn = {path.stem for path in folder.glob("results/s/figures/*.pdf")}
    assert {"paper_test", "best_ratio", "best_error", "exact_agreement"} < drawn
    assert plan_for(folder, STUDY).is_empty


def test_netcdf_holds_every_store(folder, sweep):
    with xr.open_datatree(folder / "results/s/export/s.nc") as tree:
        assert tree.children.keys() == sweep.keys()
        for name, dataset in sweep.items():
            xr.testing.assert_equal(tree[name].to_dataset(), dataset)
        assert (names(tree["theory"].phase) == names(sweep["theory"].phase)).all()


def test_csv_is_tidy_and_names_its_flags(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(csv_files, "_ROWS_READ", 70)
    monkeypatch.setattr(csv_files, "_ROWS_FORMATTED", 30)
    paths = analysis.to_csv(sweep["theory"], tmp_path)
    assert {path.name for path in paths} == {"theory.csv", "theory_by_branch.csv"}
    table = pd.read_csv(tmp_path / "theory.csv")
    back = table.set_index(["alpha", "r", "eta", "lam"]).to_xarray()
    np.testing.assert_allclose(back.eps, sweep["theory"].eps, rtol=1e-14)
    assert (back.phase.values == names(sweep["theory"].phase)).all()
    assert (table.eta_fake == table.eta).all()
    assert len(pd.read_csv(tmp_path / "theory_by_branch.csv")) == 4 * len(table)
    with pytest.raises(InputError, match="exists"):
        analysis.to_csv(sweep["theory"], tmp_path)


def test_exports_say_which_code_made_them(folder):
    note = json.loads((folder / "results/s/export/exact.json").read_text())
    with xr.open_datatree(folder / "results/s/export/s.nc") as tree:
        assert tree.exported_by == note["exported_by"] == version()
        for name in ("versions", "workflow"):
            assert json.loads(tree["exact"].attrs[name]) == note[name]
    assert (note["versions"]["commit"], note["seed"]) == (commit(), 0)
    assert note["workflow"]["computed_by"] == [version()]
    assert note["workflow"]["made_from"]["exact loss=quadratic"]["user_code"] == ""


def test_export_from_the_command_line(folder, tmp_path):
    command(folder, *SADDLESWEEP, "export", "results/s", tmp_path)
    assert {*pd.read_csv(tmp_path / "exact_by_d_trial.csv").status} == {"solved", "unbounded"}
    assert "no store" in command(folder, *SADDLESWEEP, "export", "nowhere", "a.nc", succeeds=False)


def test_exports_that_are_no_longer_wanted_do_not_go_stale(folder, tmp_path):
    shutil.copytree(folder / "results", tmp_path / "results")
    (outputs,) = plan_for(tmp_path, STUDY.partition("\n")[2]).exports.values()
    outputs.export()
    assert not list(tmp_path.glob("results/s/export/[!.]*"))


def test_plot_functions_draw_on_the_axes_given(sweep):
    theory, exact = sweep["theory"].sel(eta=1, lam=1), sweep["exact"]
    for draw in [
        lambda ax: plots.phase_diagram(theory, exact, boundaries=sweep["boundaries"], ax=ax),
        lambda ax: plots.learning_curves(theory, exact, name="overlap", ax=ax),
        lambda ax: plots.paper_curve(sweep["theory"], exact, ax=ax),
        lambda ax: plots.paper_curve(theory, x="r", ax=ax),
        lambda ax: plots.best_ratio(sweep["best_ratio"].sel(eta=1, lam=1), "error", ax=ax),
        lambda ax: plots.best_ratio(sweep["best_ratio"].sel(eta=1, lam=1, reading="game"), ax=ax),
        lambda ax: plots.paper_curve(theory, r=theory.r.values[:2], ax=ax),
        lambda ax: plots.learning_curves(theory, exact.isel(trial=0), ax=ax),
        lambda ax: plots.learning_curves(
            theory.sel(branch="noise"), exact.sel(branch="noise"), name="branch_q", ax=ax
        ),
        lambda ax: plots.agreement(sweep["exact_agreement"].isel(d=-1), ax=ax),
        lambda ax: plots.agreement(sweep["exact_agreement"], "approach", ax=ax),
    ]:
        ax = Figure().subplots()
        assert draw(ax) is ax
        assert any(np.isfinite(np.asarray(line.get_ydata(), float)).any() for line in ax.lines)
    with pytest.raises(InputError, match=r"choose a value of eta, as in \.sel\(eta=0\.5\)"):
        plots.phase_diagram(sweep["theory"])
    with pytest.raises(InputError, match="no points at the theory's"):
        plots.learning_curves(theory, exact.sel(lam=10))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["α=10", "r=0.5"], ["phase: unbounded", "edge = 13.2659, above lam = 1", "residual"]),
        (["alpha=1e2", "r=1.5"], ["phase: learning", "eps = 0.188025", "stable"]),
        (["alpha=10", "r=1", "eta=.5", "lam=5", "loss=logcosh"], ["Stable: signal", "0.170848"]),
    ],
)
def test_solve_explains_a_point(tmp_path, settings, words):
    output = command(tmp_path, *SADDLESWEEP, "solve", *settings)
    assert [word for word in words if word not in output] == []


@pytest.mark.parametrize("setting", ["r=-1", "r=[1, 2]", "r", "rr=1"])
def test_solve_refuses_bad_input(tmp_path, setting):
    output = command(tmp_path, *SADDLESWEEP, "solve", "alpha=10", setting, succeeds=False)
    assert output.startswith("Error: r")
