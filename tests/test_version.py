"""Versions rise with each commit, and results say which version made them."""

import json
import shutil
import sys
from dataclasses import replace

import pytest
import xarray as xr
from packaging.version import Version

from saddlesweep.version import version
from support import ROOT, SADDLESWEEP, carry_out, command, plan_for

GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=0"]
SOURCE = "pipeline/saddlesweep/version.py"


def running(folder):
    script = f"import runpy; print(runpy.run_path({SOURCE!r})['version']())"
    return Version(command(folder, sys.executable, "-c", script))


def built(folder):
    return Version(command(folder, sys.executable, "-m", "hatchling", "version"))


def commit_all(folder):
    command(folder, *GIT, "add", ".")
    command(folder, *GIT, "commit", "--allow-empty", "--message", "test")
    return command(folder, *GIT, "rev-parse", "HEAD")[:12]


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    (folder / SOURCE).parent.mkdir(parents=True)
    for name in (SOURCE, "pyproject.toml", "README.md", ".gitattributes", ".gitignore"):
        shutil.copy(ROOT / name, folder / name)
    command(folder, *GIT, "init")
    return folder


def test_each_commit_raises_the_version_and_an_edit_shows(checkout):
    commit_all(checkout)
    first = running(checkout)
    commit = commit_all(checkout)
    second = built(checkout)
    assert Version("0.1.0") < Version(first.public) < Version(second.public)
    assert (second.local, running(checkout)) == (f"g{commit}", second)
    (checkout / "config.yaml").write_text("a study is no edit of the code")
    assert running(checkout) == second
    (checkout / "pipeline/saddlesweep/new.py").touch()
    assert running(checkout).local == f"g{commit}.edited"


def test_an_archive_knows_its_commit_and_a_bare_copy_claims_none(checkout):
    commit = commit_all(checkout)
    command(checkout, *GIT, "archive", "HEAD", "--output", "source.tar")
    shutil.unpack_archive(checkout / "source.tar", checkout / "archive", filter="data")
    commit_all(checkout)  # of the repository around it
    assert built(checkout / "archive").local == f"g{commit}"
    shutil.rmtree(checkout / ".git")
    assert built(checkout).local == "unknown"


def test_the_command_shows_it(tmp_path):
    assert command(tmp_path, *SADDLESWEEP, "--version").strip() == version()


def test_a_store_names_each_version_that_computed_its_rows(tmp_path):
    study = "sweeps: {s: {model: linear_gan, grid: {alpha: 9, r: 1}, exact: {d: 9, trials: %d}}}"
    plan = plan_for(tmp_path, study % 1)
    plan.tiles = {path: replace(tile, version="0.0.1") for path, tile in plan.tiles.items()}
    carry_out(plan)
    carry_out(plan_for(tmp_path, study % 2))
    record = json.loads(xr.open_zarr(tmp_path / "results/s/exact.zarr").workflow)
    assert (record["computed_by"], record["written_by"]) == (["0.0.1", version()], version())
