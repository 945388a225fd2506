"""The package as users install it, away from the checkout."""

import shutil
import sys
import sysconfig
import zipfile

import pytest
import xarray as xr

from support import ROOT, command, run_examples

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ["pyproject.toml", "README.md", "Snakefile", "config.yaml", "profiles"]:
        shutil.copy(ROOT / name, folder, follow_symlinks=False)
    for name in ["pipeline", "workflow"]:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=ignore)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
        "-c",
        "commit.gpgsign=0",
    ]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "test"]):
        command(folder, *git, *arguments)
    return folder


def test_a_wheel_from_a_git_url_runs_the_default_study_in_an_empty_folder(
    repository, tmp_path, monkeypatch
):
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    command(tmp_path, *pip, "wheel", *offline, f"git+{repository.as_uri()}")
    (wheel,) = tmp_path.glob("*.whl")
    assert "saddlesweep/bundled/config.yaml" in zipfile.ZipFile(wheel).namelist()

    # A new environment that borrows our libraries. A path file does not bring the checkout along.
    command(tmp_path, sys.executable, "-m", "venv", "--without-pip", "env")
    command(tmp_path, *pip, "--python", "env/bin/python", "install", *offline, wheel)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    empty = tmp_path / "empty"
    empty.mkdir()
    output = command(empty, tmp_path / "env/bin/saddlesweep", "run", "--cores", "2")
    assert str(site) in output
    assert (empty / "results/paper/figures/paper_figure_1.pdf").exists()
    theory = xr.open_zarr(empty / "results/phases/theory.zarr")
    assert theory.phase.min() > 0
    assert theory.residual.max() < 1e-12

    monkeypatch.chdir(empty)
    run_examples(ROOT / "docs/tutorial.md")
