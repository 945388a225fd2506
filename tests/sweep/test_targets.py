"""Snakemake's conventions: results by path, a Snakefile of one's own, its report and profiles."""

import re
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from saddlesweep.sweep.paths import ResultPaths
from support import ROOT, SADDLESWEEP, SNAKEMAKE, carry_out, command, plan_for, snapshot

MODEL = """\
import numpy as np
from saddlesweep import Model, Variable

def theory(p):
    if (p.alpha == 7).any():
        raise ValueError("unlucky")
    return {"error": p.alpha * p.lam, "phase": np.where(p.alpha < 2.5, "low", "high")}

model = Model(
    parameters={"alpha": (0, 9), "lam": (0, 9)},
    phases=("low", "high"),
    variables={"error": Variable("an *odd* <b>name_")},
    theory=theory,
    simulate=lambda p, d, rng: {"error": p.alpha * p.lam + rng.normal() / d},
)
"""
STUDY = """\
cluster: {dashboard_port: 0}
sweeps:
  ridge:
    model: mine.py:model
    grid: {alpha: [1, 2, 3], lam: [1, 2]}
    simulate: {d: 10, trials: 4}
  other: {model: mine.py:model, grid: {alpha: [1, 2], lam: 1}}
"""
RUN = [*SADDLESWEEP, "run", "--cores", "1"]
THEIRS = [sys.executable, "-m", "snakemake"]
THEORY = "results/ridge/theory.zarr"


def plan_in(folder, study=STUDY):
    (folder / "mine.py").write_text(MODEL)
    plan = plan_for(folder, study)
    shutil.copy(folder / "study.yaml", folder / "config.yaml")
    return plan


def made(folder):
    paths = [*folder.glob("results/*.html"), *folder.glob("results/*/[!.]*")]
    return {str(p.relative_to(folder / "results")) for p in paths if p.parent.name != "logs"}


@pytest.mark.parametrize("results", ["results", "out {put}+(1)", ".", "../beside"])
def test_each_spelling_of_a_path_names_its_result(tmp_path, monkeypatch, results):
    study = plan_in(tmp_path).study
    monkeypatch.chdir(tmp_path)
    top = Path(results).absolute()
    paths = ResultPaths(replace(study, results=top))
    assert not {*"{}"} & {*paths.pattern}
    for start in (results, f"./{results}" if results != "." else ".", top, top.resolve()):
        for text, path, kind in [
            ("report.html", "report.html", "report.html"),
            ("other/", "other", "sweep"),
            ("ridge/theory.zarr/", "ridge/theory.zarr", "store"),
            ("ridge/theory.zarr/error/0.0", "ridge/theory.zarr", "store"),
            ("ridge/figures/a.pdf", "ridge/figures/a.pdf", "figures"),
        ]:
            result = paths.parse(f"{start}/{text}")
            assert (result.path, result.kind) == (top / path, kind)
        for text in ("mine.csv", "ridge/mine.csv", "ridges/theory.zarr", "ridge/earlier/a.zarr"):
            assert paths.parse(f"{start}/{text}") is None


def test_an_analysis_of_some_stores_does_not_pass_for_that_of_all(tmp_path):
    plan = plan_in(tmp_path)
    plan.analyse_only(0, {"theory"})
    plan.bundle(0, gpu=False)
    tiles = {("tile", job) for job in plan.needs["sweep0-theory"]}
    plan.keep_only({("collect", "sweep0-theory"), ("analyse", "sweep0"), *tiles})
    assert {tile.label for tile in plan.tiles.values()} == {"ridge.theory"}
    carry_out(plan).analyses["sweep0"].analyse(plan.theories["sweep0"])
    assert [path.name for path in plan.outputs[0].analysis.files()] == ["boundaries.zarr"]

    plan = plan_in(tmp_path)
    assert ("analyse", "sweep0") in plan.to_do
    plan.analyse_only(0, {"theory"})
    assert ("analyse", "sweep0") not in plan.to_do


@pytest.mark.slow
def test_a_path_makes_that_result_and_only_what_it_needs(tmp_path):
    plan_in(tmp_path)
    (tmp_path / "profiles/default").mkdir(parents=True)
    (tmp_path / "profiles/default/config.yaml").write_text("latency-wait: 60\n")
    output = command(tmp_path, *SNAKEMAKE, "results/ridge/analysis/boundaries.zarr")
    assert made(tmp_path) == {"ridge/theory.zarr", "ridge/analysis"}
    assert not list(tmp_path.glob("results/*/.tiles/simulate*"))
    assert not re.search("simulate|localrule|Traceback", output)

    command(tmp_path, *RUN, "results/ridge/figures/phase_diagram.pdf")
    assert made(tmp_path) == {
        f"ridge/{name}" for name in ("theory.zarr", "simulate.zarr", "analysis", "figures")
    }
    output = command(tmp_path, *RUN, "results/ridge/figures/phase_diagam.pdf", succeeds=False)
    assert "Did you mean 'phase_diagram.pdf'?" in output

    before = snapshot(tmp_path / "results")
    output = command(tmp_path, *RUN, "-n", "--force", THEORY)
    assert "ridge.theory: 6 points to do" in output
    command(tmp_path, *SNAKEMAKE, THEORY, "results/report.html", "--delete-all-output")
    plan_in(tmp_path, STUDY.replace("    simulate: {d: 10, trials: 4}\n", ""))
    assert "left over" in command(tmp_path, *RUN, "results/ridge/simulate.zarr", succeeds=False)
    assert snapshot(tmp_path / "results") == before


@pytest.mark.slow
def test_a_users_rule_runs_again_exactly_when_its_store_changes(tmp_path):
    plan_in(tmp_path)
    example = (ROOT / "workflow/examples/own_rules.smk").read_text()
    (tmp_path / "Snakefile").write_text(f"{example}\nonsuccess:\n    print('my handler')\n")
    run = [*THEIRS, "--config", "saddlesweep=study.yaml", "mine=1"]
    table = tmp_path / "results/least_error.csv"
    assert "my handler" in command(tmp_path, *run)
    assert pd.read_csv(table).error.tolist() == [1, 2, 3]
    assert made(tmp_path) == {"ridge/theory.zarr"}

    # Other stores of the same sweep change, and are made.
    carry_out(plan_in(tmp_path, STUDY.replace("trials: 4", "trials: 5")))
    assert "Nothing to be done" in command(tmp_path, *run)

    # The store is made again by another command, or is out of date and made by this one.
    carry_out(plan_in(tmp_path, STUDY.replace("lam: [1, 2]", "lam: [3, 4]")))
    assert "rule least_error" in command(tmp_path, *run, "-n")
    table.touch()
    plan_in(tmp_path, STUDY.replace("lam: [1, 2]", "lam: [2, 4]"))
    command(tmp_path, *run)
    assert pd.read_csv(table).error.tolist() == [2, 4, 6]

    # A failure costs no store, and the user's rule does not read one with gaps.
    plan_in(tmp_path, STUDY.replace("[1, 2, 3]", "[1, 2, 7]"))
    assert "unlucky" in command(tmp_path, *run, succeeds=False)
    assert pd.read_csv(table).error.tolist() == [2, 4, 6]
    assert (tmp_path / THEORY / ".zmetadata").exists()


@pytest.mark.slow
def test_a_module_leaves_names_and_paths_to_the_users_rules(tmp_path):
    plan_in(tmp_path)
    (tmp_path / "Snakefile").write_text(f"""
module sweep:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: {{"saddlesweep": "study.yaml"}}

use rule * from sweep as sweep_*

rule figures:
    input: "results/other/figures/mine.txt"

rule report:
    input: "results/other/theory.zarr"
    output: "results/other/figures/{{name}}.txt"
    shell: "ls {{input}} > {{output}}"

checkpoint first:
    output: touch("first")

rule late:
    input: lambda wildcards: checkpoints.first.get() and {THEORY!r}
    output: touch("late")
""")
    assert "only after a checkpoint" in command(tmp_path, *THEIRS, "late", succeeds=False)
    command(tmp_path, *THEIRS)
    assert "error" in (tmp_path / "results/other/figures/mine.txt").read_text()
    assert made(tmp_path) == {"other/theory.zarr", "other/figures"}


@pytest.mark.slow
def test_snakemakes_report_shows_the_figures_with_their_captions(tmp_path):
    plan_in(tmp_path, STUDY[: STUDY.index("  other")])
    assert "run the study" in command(tmp_path, *RUN, "--report", "a.zip", succeeds=False)
    assert not (tmp_path / "results").exists()
    command(tmp_path, *RUN, "--report", "a.zip", "--report-after-run")
    command(tmp_path, *RUN, "--report", "b.zip")
    figures = {path.name for path in tmp_path.glob("results/ridge/figures/*.png")}
    assert "phase_diagram.png" in figures
    for name in ("a", "b"):
        with zipfile.ZipFile(tmp_path / f"{name}.zip") as archive:
            assert figures <= {entry.rpartition("/")[2] for entry in archive.namelist()}
            page = archive.read(f"{name}/report.html").decode()
        assert "an *odd* &lt;b&gt;name_" in page
