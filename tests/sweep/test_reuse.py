"""Tiles and stores, without Snakemake or a cluster."""

import json
import shutil
import sys
import warnings
from functools import wraps

import pytest
import xarray as xr

from saddlesweep import SaddlesweepError, analysis, linear_gan
from saddlesweep.models.linear_gan.quadratic import exact
from saddlesweep.sweep.consistency import set_aside_dropped_stores
from saddlesweep.sweep.plan import Plan
from support import ROOT, assert_same, carry_out, command, plan_for

STUDY = """
sweeps:
  s:
    model: linear_gan
    grid: {alpha: [3, 10, 100], r: [0.5, 1.5], eta: [0.5, 1], lam: 8, q_max: [1, .inf]}
    exact: {d: [40, 300], trials: 2, grid: {alpha: [10, 100]}}
"""
GRID = {"r": [0.5, 1.5], "eta": [0.5, 1], "lam": 8, "q_max": [1, float("inf")]}


def simulations(plan):
    return sum(tile.size for tile in plan.tiles.values() if tile.request.method.size)


@pytest.fixture
def done(tmp_path):
    assert simulations(carry_out(plan_for(tmp_path, STUDY))) == 64
    return tmp_path


@pytest.mark.parametrize("seconds", [1e-9, 2e-5, 0.02, 100])
def test_any_tiling_and_any_order_give_the_numbers_of_the_python_functions(tmp_path, seconds):
    shuffled = STUDY.replace("[3, 10, 100]", "[100, 3, 10]").replace("[40, 300]", "[300, 40]")
    plan = carry_out(plan_for(tmp_path, f"tile_seconds: {seconds}{shuffled}"))
    assert (len(plan.tiles) == 3) == (seconds == 100)
    assert_same(tmp_path / "results/s/theory.zarr", linear_gan.theory(alpha=[3, 10, 100], **GRID))
    exact = linear_gan.exact(alpha=[10, 100], **GRID, d=[40, 300], trials=2)
    assert_same(tmp_path / "results/s/exact.zarr", exact)


def test_a_grid_of_one_point(tmp_path):
    text = "sweeps: {s: {model: linear_gan, grid: {alpha: 100, r: 1.5}, exact: {d: 50}}}"
    carry_out(plan_for(tmp_path, text))
    assert_same(tmp_path / "results/s/theory.zarr", linear_gan.theory(alpha=100, r=1.5))
    assert_same(tmp_path / "results/s/exact.zarr", linear_gan.exact(alpha=100, r=1.5, d=50))


def test_stores_open_without_a_warning(done):
    for name in ("theory", "exact"):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert xr.open_zarr(done / f"results/s/{name}.zarr").load().format_version == 1


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("trials: 2", "trials: 3", 32),
        ("trials: 2", "trials: 1", 0),
        ("[10, 100]}", "[10, 30, 100]}", 32),
        ("[10, 100]}", "10.0}", 0),
        ("[0.5, 1.5]", "[0.5, 1, 1.5]", 32),
        ("[0.5, 1],", "[0.25, 0.5, 1],", 32),
        ("lam: 8", "lam: [8.0, 9]", 64),
        ("lam: 8", "lam: 8, eta_fake: 1", 32),
        ("[1, .inf]", "[1, 2, .inf]", 32),
        ("[40, 300]", "[40, 100, 300]", 32),
        ("sweeps:", "tile_seconds: 0.01\nsweeps:", 0),
        ("sweeps:", "cluster: {kind: slurm, account: a}\nsweeps:", 0),
        ("sweeps:", "seed: 1\nsweeps:", 64),
        ("trials: 2", "trials: 2, tol: 0.01", 64),
    ],
)
def test_a_change_computes_only_the_new_simulations(done, old, new, count):
    changed = STUDY.replace(old, new)
    assert simulations(carry_out(plan_for(done, changed))) == count
    carry_out(plan_for(done / "fresh", changed))
    reused, fresh = (xr.open_zarr(top / "results/s/exact.zarr") for top in (done, done / "fresh"))
    xr.testing.assert_identical(reused, fresh)
    assert simulations(plan_for(done, STUDY)) == 0


def test_the_store_of_a_dropped_method_is_set_aside(done):
    plan = plan_for(done, STUDY.partition("    exact:")[0])
    set_aside_dropped_stores(plan.all_stores)
    assert analysis.open_sweep(done / "results/s").keys() == {"theory"}
    (kept,) = done.glob("results/s/earlier/exact-*.zarr")
    assert xr.open_zarr(kept).eps.size == 64


def test_a_deleted_store_comes_back_from_its_tiles(done):
    shutil.rmtree(done / "results/s/exact.zarr")
    plan = plan_for(done, STUDY)
    assert (len(plan.tiles), len(plan.stores)) == (0, 1)


@pytest.mark.parametrize("method", ["theory", "exact"])
def test_a_truncated_tile_is_recomputed(done, method):
    store = done / f"results/s/{method}.zarr"
    before = xr.open_zarr(store).load()
    shutil.rmtree(store)
    for path in done.glob(f"results/s/.tiles/{method}-*/*"):
        path.write_bytes(path.read_bytes()[:-40])
    assert carry_out(plan_for(done, STUDY)).tiles
    xr.testing.assert_identical(xr.open_zarr(store), before)


@pytest.mark.parametrize("name", ["s/theory.zarr/notes.txt", "s/exact.zarr", "report.html"])
def test_a_strangers_file_is_not_overwritten(tmp_path, name):
    path = tmp_path / "results" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(SaddlesweepError, match="not written by saddlesweep"):
        plan_for(tmp_path, STUDY)


@pytest.mark.parametrize(("key", "other"), [("model", "bilinear"), ("loss", "vanilla")])
def test_a_store_of_another_model_or_loss_is_not_overwritten(done, key, other):
    path = done / "results/s/theory.zarr/.zattrs"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: other}))
    with pytest.raises(SaddlesweepError, match=f"holds results for {key} '{other}'"):
        plan_for(done, STUDY)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    carry_out(plan_for(folder, STUDY), figures=True)
    return folder


@pytest.mark.parametrize(
    ("file", "old", "new", "computed", "collected", "redrawn"),
    [
        ("numerics/roots.py", '"""Vectorised', '# A remark.\n\n"""Other words:', [], 0, 0),
        ("plots/styles.py", 'dpi": 160', 'dpi": 200', [], 0, 1),
        ("models/linear_gan/variables.py", "value of the game", "value", [], 2, 1),
        ("numerics/wishart.py", "standard_normal", "normal", ["exact"], 1, 1),
        ("numerics/roots.py", "= 300", "= 301", ["exact", "theory"], 2, 1),
    ],
)
def test_an_edit_to_the_code_redoes_what_depends_on_it(
    drawn, tmp_path, file, old, new, computed, collected, redrawn
):
    copy = tmp_path / "saddlesweep"
    shutil.copytree(ROOT / "pipeline/saddlesweep", copy, ignore=shutil.ignore_patterns("bundled"))
    source = (copy / file).read_text()
    assert old in source
    (copy / file).write_text(source.replace(old, new))
    script = (
        "from pathlib import Path; from saddlesweep.sweep import plan\n"
        "from saddlesweep.sweep.config.study import load_study\n"
        "p = plan.Plan(load_study(Path('study.yaml')))\n"
        "print(sorted({t.request.method.name for t in p.tiles.values()}), len(p.stores), "
        "len(p.figures))"
    )
    output = command(drawn, sys.executable, "-c", script, env={"PYTHONPATH": str(tmp_path)})
    assert output.strip() == f"{computed} {collected} {redrawn}"


def test_a_forced_run_replaces_the_rows_of_every_older_tile(tmp_path, monkeypatch):
    study = (
        "sweeps: {s: {model: linear_gan, grid: {alpha: 100, r: 1.5}, exact: {d: 40, trials: %d}}}"
    )
    for trials in range(1, 9):
        plan = carry_out(plan_for(tmp_path, study % trials))
    solve = exact.solve
    monkeypatch.setattr(
        exact, "solve", wraps(solve)(lambda *a, **k: (new := solve(*a, **k)) | {"q": -new["q"]})
    )
    carry_out(Plan(plan.study, force=True))
    assert (xr.open_zarr(tmp_path / "results/s/exact.zarr").q < 0).all()


@pytest.mark.parametrize(
    ("store", "kept"),
    [("exact.zarr", "earlier/exact-*"), ("analysis/boundaries.zarr", "analysis/earlier/*")],
)
def test_a_variable_that_a_user_adds_to_a_store_is_not_lost(done, store, kept):
    def run(trials):
        plan = carry_out(plan_for(done, STUDY.replace("trials: 2", f"trials: {trials}")))
        plan.analyses["sweep0"].analyse(plan.theories["sweep0"])
        return list(done.glob(f"results/s/{kept}"))

    assert run(3) == run(4) == []
    path = done / "results/s" / store
    xr.Dataset({"mine": 7}, attrs=xr.open_zarr(path).attrs).to_zarr(path, mode="a")
    (old,) = run(5)
    assert xr.open_zarr(old).mine == 7


def test_training_that_never_rests_is_planned_by_its_steps(tmp_path):
    def seconds(options):
        grid = "model: linear_gan, loss: logcosh, grid: {alpha: 10, r: 1}"
        plan = plan_for(tmp_path, f"sweeps: {{s: {{{grid}, train: {{d: 50, {options}}}}}}}")
        return sum(tile.seconds for tile in plan.tiles.values())

    assert seconds("max_steps: 1e6") == seconds("max_steps: 1e4")
    for options in ("optimizer: adam", "batch_size: 50"):
        assert seconds(f"{options}, max_steps: 1e6") > 50 * seconds(f"{options}, max_steps: 1e4")


@pytest.mark.parametrize(
    ("options", "wants_gpu"), [("", False), (", device: gpu", True), (", optimizer: adam", True)]
)
def test_a_gpu_gets_the_training_that_it_is_much_faster_at(tmp_path, options, wants_gpu):
    sweep = f"{{model: linear_gan, grid: {{alpha: 9, r: 1}}, train: {{d: 9{options}}}}}"
    tiles = plan_for(tmp_path, f"sweeps: {{s: {sweep}}}").tiles.values()
    assert any(tile.wants_gpu for tile in tiles) == wants_gpu
