"""Snakemake, Dask and Zarr together."""

import pytest

from saddlesweep import linear_gan
from saddlesweep.sweep.storage.run_folder import RunFolder
from support import SADDLESWEEP, SNAKEMAKE, assert_same, command, snapshot

STUDY = """\
seed: 5
results: out {put}
tile_seconds: 0.01
cluster: {dashboard_port: 0}
sweeps:
  mine:
    model: linear_gan
    grid: {alpha: [100, 10], r: [0.5, 1.5], lam: [1, 14]}
    exact: {d: [200, 1e6], trials: 3}
    train: {d: 60, trials: 3}
"""
GRID = {"alpha": [10, 100], "r": [0.5, 1.5], "lam": [1, 14]}
MINE = ["--configfile", "mine.yaml"]


def assert_right(folder):
    sweep = folder / "out {put}" / "mine"
    assert_same(sweep / "theory.zarr", linear_gan.theory(**GRID))
    assert_same(sweep / "exact.zarr", linear_gan.exact(**GRID, d=[200, 10**6], trials=3, seed=5))
    assert_same(sweep / "train.zarr", linear_gan.train(**GRID, d=60, trials=3, seed=5), tol=1e-6)


@pytest.fixture
def fresh(tmp_path):
    (tmp_path / "mine.yaml").write_text(STUDY)
    return tmp_path


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "mine.yaml").write_text(STUDY)
    return folder, command(folder, *SNAKEMAKE, "--cores", "2", *MINE)


def test_two_workers_give_the_numbers_of_the_python_functions(finished):
    folder, output = finished
    assert_right(folder)
    assert "Dask dashboard: http://127.0.0.1:" in output
    assert " left" in output
    assert "Traceback" not in output
    # The user's file stands in place of the default study.
    assert {path.name for path in (folder / "out {put}").glob("[!.]*")} == {
        "mine",
        "report.html",
    }
    assert "ssh -L " in output
    figures = {path.name for path in (folder / "out {put}/mine/figures").glob("[!.]*")}
    assert figures == {
        f"{a}.{b}"
        for a in ("phase_diagram", "learning_curves", "exact_agreement", "train_agreement")
        for b in ("png", "pdf")
    }


def test_one_worker_and_large_tiles_give_them_too(fresh):
    (fresh / "mine.yaml").write_text(STUDY.replace("0.01", "100"))
    command(fresh, *SADDLESWEEP, "run", "mine.yaml", "--cores", "1")
    assert_right(fresh)


def test_a_second_run_does_nothing(finished):
    folder, _ = finished
    before = snapshot(folder / "out {put}")
    assert "Nothing to be done" in command(folder, *SNAKEMAKE, *MINE)
    assert snapshot(folder / "out {put}") == before


def test_forceall_computes_everything_again(finished):
    output = command(
        finished[0], *SADDLESWEEP, "run", "-n", "-F", "--default-resources", "a=1", "mine.yaml"
    )
    assert "mine.exact: 48 simulations" in output


def test_bad_input_stops_without_a_traceback_and_spares_the_results(finished):
    folder, _ = finished
    before = snapshot(folder / "out {put}")
    (folder / "bad.yaml").write_text(STUDY.replace("[100, 10]", "[100, -10]"))
    output = command(folder, *SNAKEMAKE, "--configfile", "bad.yaml", succeeds=False)
    assert "bad.yaml:8: sweeps.mine.grid.alpha[1]: alpha must be" in output
    assert "Traceback" not in output
    assert snapshot(folder / "out {put}") == before


def test_a_dry_run_writes_no_results(fresh):
    assert "mine.exact: 48 simulations to do, 0 done" in command(fresh, *SNAKEMAKE, "-n", *MINE)
    assert not (fresh / "out {put}").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mine.yaml", "--config", "seed=1"], "would be ignored"),
        (["-n", "mine.yaml", "other.yaml"], "one config file"),
    ],
)
def test_what_we_would_ignore_is_an_error(fresh, arguments, cause):
    assert cause in command(fresh, *SADDLESWEEP, "run", *arguments, succeeds=False)


def test_a_second_live_run_is_refused(fresh):
    with RunFolder(fresh / "out {put}").claimed():
        assert "another run" in command(fresh, *SNAKEMAKE, *MINE, succeeds=False)
