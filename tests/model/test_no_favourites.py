"""The built-in models have nothing that a user's model lacks."""

import ast
import re
import shutil

import pytest
import xarray as xr

from saddlesweep import analysis, bilinear
from saddlesweep.model.loading import BUILT_IN, find_model
from support import ROOT, SADDLESWEEP, carry_out, command, plan_for

PACKAGE = ROOT / "pipeline/saddlesweep"
# Words of the main model that mean nothing outside it. `alpha` also means a colour's opacity.
WORDS = {"r", "eps", "eps_norm", "norm2", "overlap", "unbounded", "learning", "no_learning"}
WORDS |= {"alpha", "lam", "lam_gen", "eta", "eta_fake", "q_max", "loss", "quadratic", *BUILT_IN}
# What docs/models.md offers to the authors of models.
OFFERED = r"saddlesweep(\.(errors|settings|numerics|replica|analysis|datasets|plots|losses)\b.*)?"


def code_outside_the_models():
    for path in PACKAGE.rglob("*.py"):
        if not {"models", "bundled"} & {*path.relative_to(PACKAGE).parts}:
            yield path, ast.parse(path.read_bytes())


def words_in(tree):
    """Attributes and texts, apart from docstrings, whose examples may use any model."""
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    looks = {
        id(key)
        for node in ast.walk(tree)
        if isinstance(node, ast.Dict) and "color" in [getattr(k, "value", 0) for k in node.keys]
        for key in node.keys
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and "finfo" not in ast.unparse(node.value):
            yield node.attr
        elif isinstance(node, ast.Constant) and id(node) not in docstrings | looks:
            text = str(node.value)
            yield from [text, *re.findall(r"\w*_\w*|\beps\b|α", text)]


def test_nothing_outside_a_models_folder_knows_its_words():
    # "r" is also a mode of `open` and a NumPy field.
    known = {
        (str(path.relative_to(PACKAGE)), word)
        for path, tree in code_outside_the_models()
        for word in words_in(tree)
        if word in (WORDS | {"α"}) - {"r"} or re.fullmatch(r"(theory_|branch_)?eps_\w+", word)
    }
    # Several models take a loss, and share the code that loads one.
    shared = {("losses/", "loss"), ("losses/", "quadratic")}
    assert {(file, word) for file, word in known if (file[:7], word) not in shared} == set()
    pages = [*PACKAGE.rglob("*.js"), *PACKAGE.rglob("*.j2"), *ROOT.glob("workflow/rules/*")]
    pattern = rf"α|\b({'|'.join(WORDS - {'r', 'alpha'})})\b"
    assert [path.name for path in pages if re.search(pattern, path.read_text())] == []


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_model_imports_only_what_users_may(name):
    imported = {
        node.module
        for path in (PACKAGE / "models" / name).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("saddlesweep")
    }
    own = rf"saddlesweep\.models\.{name}\b.*"
    assert {module for module in imported if not re.fullmatch(f"{OFFERED}|{own}", module)} == set()


GAME = {"w_xx": 1, "w_yy": 5, "b_x": -2, "b_y": -4, "beta_min": 2}
GRID = GAME | {"w_xy": {"linear": [1, 5], "num": 8}, "beta_max": {"log": [0.2, 20], "num": 8}}


def test_bilinear_outside_the_package_and_without_its_figures_gets_everything(tmp_path):
    copy = shutil.copytree(PACKAGE / "models/bilinear", tmp_path / "mine")
    (copy / "figures.py").unlink()
    (copy / "revisions.json").unlink()
    for path in copy.glob("*.py"):
        text = path.read_text().replace("saddlesweep.models.bilinear", "mine")
        path.write_text(re.sub(r" *figures=.*\n", "", text))
    sweep = {
        "model": "mine:model",
        "grid": GRID,
        "exact": {"d": [100, 400, 1600], "grid": {"w_xy": [2, 4], "beta_max": 0.3}},
        "optimum": {"of": "value", "along": "w_xy"},
    }
    carry_out(plan_for(tmp_path, f"export: csv\nsweeps: {{s: {sweep}}}"), figures=True)

    stores, theory = analysis.open_sweep(tmp_path / "results/s"), bilinear.theory(**GRID)
    xr.testing.assert_allclose(stores["theory"], theory)
    xr.testing.assert_allclose(stores["boundaries"], analysis.phase_boundaries(theory))
    assert abs(stores["exact"].value - stores["exact"].theory_value).isel(d=-1).max() < 0.01
    figures = {path.stem for path in tmp_path.glob("results/s/figures/*.pdf")}
    assert {"phase_diagram", "value_curves", "exact_value_by_size"} < figures
    assert any("optimum" in name for name in stores)
    assert any("optimum" in name for name in figures)
    assert 'class="explorer"' in (tmp_path / "results/report.html").read_text()
    assert (tmp_path / "results/s/export/theory.csv").exists()
    assert not find_model("mine:model", tmp_path).is_built_in

    point = [f"{key}={value}" for key, value in (GAME | {"w_xy": 4, "beta_max": 20}).items()]
    output = command(tmp_path, *SADDLESWEEP, "solve", "model=mine:model", *point)
    assert "phase: kink (they differ, and y has two best replies)" in output
