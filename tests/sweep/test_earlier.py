"""No run loses a result, keeps a needless copy, or leaves two formulas side by side."""

import functools
import pickle
import shutil

import pytest
import xarray as xr

from saddlesweep import SaddlesweepError, analysis
from saddlesweep.models.linear_gan.quadratic import exact
from saddlesweep.sweep.execution.isolation import attempt, compute_around_failures
from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.storage import keys, store
from saddlesweep.sweep.storage.keys import key_parts
from saddlesweep.sweep.storage.tiles import compute_tile
from saddlesweep.sweep.summary import summary
from support import carry_out, plan_for

STUDY = """
export: csv
sweeps:
  s:
    model: linear_gan
    grid: {alpha: [10, 100], r: 1.5}
    exact: {d: 40, trials: 3, tol: 0.001}
"""
SMALLER = [("trials: 3", "trials: 2"), ("[10, 100]", "100"), ("tol: 0.001", "tol: 0.01")]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    carry_out(plan_for(folder, STUDY), figures=True)
    return folder / "results"


@pytest.fixture
def sweep(first, tmp_path):
    return shutil.copytree(first, tmp_path / "results") / "s"


def plan(sweep, *change):
    return plan_for(sweep.parents[1], STUDY.replace(*change) if change else STUDY)


def earlier(sweep):
    return sorted(path.name.partition("-")[0] for path in sweep.glob("earlier/*"))


def assert_kept(sweep, first):
    (kept,) = sweep.glob("earlier/exact-*")
    xr.testing.assert_identical(xr.open_zarr(kept), xr.open_zarr(first / "s/exact.zarr"))


def change_code(patch, part, solve=None):
    """As if the user's or our code had been edited."""

    def parts(request):
        return key_parts(request) | {part: "edited"}

    patch.setattr(store, "key_parts", parts)
    patch.setattr(keys, "key_parts", parts)
    if solve:
        patch.setattr(exact, "solve", functools.wraps(exact.solve)(solve))


@functools.wraps(exact.solve)
def other_numbers(rows, solve=exact.solve, **options):
    return (columns := solve(rows, **options)) | {"q": columns["q"] + 1}


@pytest.mark.slow
def test_what_the_tiles_can_rebuild_is_not_copied(sweep):
    for change in [*SMALLER, ("tol: 0.001", "stationary: true"), ()]:
        carry_out(plan(sweep, *change))
    carry_out(Plan(plan(sweep).study, force=True))
    assert earlier(sweep) == []


@pytest.mark.parametrize("change", [*SMALLER[:2], ("sweeps:", "seed: 1\nsweeps:")])
def test_what_the_deleted_tiles_held_is_kept(sweep, first, change):
    shutil.rmtree(sweep / ".tiles")
    carry_out(plan(sweep, *change))
    assert earlier(sweep) == ["exact"]
    assert_kept(sweep, first)


@pytest.mark.slow
def test_a_slow_theory_is_kept_only_without_its_tiles(sweep, monkeypatch):
    monkeypatch.setattr(
        type(plan(sweep).all_stores[0].family.members[0]), "is_slow", lambda self: True
    )
    carry_out(plan(sweep, "[10, 100]", "[10, 20]"))
    assert earlier(sweep) == []
    shutil.rmtree(next(sweep.glob(".tiles/theory-*")))
    carry_out(plan(sweep))
    assert earlier(sweep) == ["theory"]


def test_a_forced_run_keeps_the_numbers_that_it_changes(sweep, first, monkeypatch):
    monkeypatch.setattr(exact, "solve", other_numbers)
    carry_out(Plan(plan(sweep).study, force=True))
    assert earlier(sweep) == ["exact"]
    assert_kept(sweep, first)


@pytest.mark.slow
def test_new_code_with_the_same_numbers_costs_no_copy(sweep, monkeypatch):
    change_code(monkeypatch, "saddlesweep")
    assert carry_out(plan(sweep)).tiles
    assert earlier(sweep) == []


@pytest.mark.slow
def test_going_back_and_forth_keeps_each_store_once(sweep, monkeypatch):
    for _ in range(3):
        with monkeypatch.context() as patch:
            change_code(patch, "user_code", other_numbers)
            carry_out(plan(sweep))
        carry_out(plan(sweep))
    assert earlier(sweep) == ["exact", "exact"]


@pytest.mark.parametrize("is_damaged", [False, True], ids=["new code", "a damaged store"])
@pytest.mark.slow
def test_a_failing_kernel_does_not_put_nan_in_place_of_results(sweep, monkeypatch, is_damaged):
    before = xr.open_zarr(sweep / "exact.zarr").eps.load()
    if is_damaged:
        shutil.rmtree(sweep / ".tiles")
        (sweep / "exact.zarr/q/0.0.0").unlink()
    else:
        change_code(monkeypatch, "saddlesweep")
    monkeypatch.setattr(exact, "solve", lambda rows, **options: 1 / 0)
    failing = plan(sweep)
    with failing.run.claimed():
        for tile in failing.tiles.values():
            compute_around_failures(tile, attempt)
        for each in failing.stores.values():
            each.collect()
    assert xr.open_zarr(sweep / "exact.zarr").eps.isnull().all()
    (kept,) = sweep.glob("earlier/exact-*")
    xr.testing.assert_equal(xr.open_zarr(kept).eps, before)
    assert "points failed last time" in summary(plan(sweep))


def collect_only(interrupted, method):
    for tile in interrupted.tiles.values():
        compute_tile(tile)
    interrupted.stores[f"sweep0-{method}"].collect()


def test_an_interrupted_run_leaves_nothing_of_the_old_formula_in_place(sweep, monkeypatch):
    change_code(monkeypatch, "user_code", other_numbers)
    collect_only(plan(sweep), "exact")
    assert analysis.open_sweep(sweep).keys() == {"exact"}
    assert earlier(sweep) == ["exact", "theory"]
    assert list(sweep.glob("analysis/earlier/exact_agreement-*"))
    assert [*sweep.glob("figures/[!.]*"), *sweep.glob("export/[!.]*")] == []
    assert not (sweep.parent / "report.html").exists()


@pytest.mark.parametrize(
    ("part", "cause"), [("user_code", "your code"), ("saddlesweep", "saddlesweep's numbers")]
)
def test_stores_of_different_code_are_not_handed_out_together(sweep, monkeypatch, part, cause):
    change_code(monkeypatch, part)
    assert f"because {cause}" in summary(plan(sweep))
    collect_only(plan(sweep), "theory")
    with pytest.raises(SaddlesweepError, match=f"do not belong together: {cause}"):
        analysis.open_sweep(sweep)
    with pytest.raises(SaddlesweepError, match="do not belong together"):
        analysis.to_netcdf(sweep, sweep / "all.nc")


def test_new_numbers_are_not_read_under_the_labels_of_a_store_that_was_open(sweep):
    opened = analysis.open_sweep(sweep)["theory"]
    assert pickle.loads(pickle.dumps(opened)).eps.sel(alpha=100) < 1
    carry_out(plan(sweep, "[10, 100]", "[10, 1000]"))
    with pytest.raises(SaddlesweepError, match="open it again"):
        opened.eps.load()


def test_an_analysis_of_an_older_store_is_not_handed_out(sweep, first):
    carry_out(plan(sweep, *SMALLER[0]))
    assert analysis.open_sweep(sweep).keys() == {"theory", "exact"}
    shutil.copytree(first / "s/analysis", sweep / "analysis", dirs_exist_ok=True)
    with pytest.raises(SaddlesweepError, match="an earlier state"):
        analysis.open_sweep(sweep)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (SMALLER[0], "the grid changed in trial"),
        (SMALLER[1], "the grid changed in alpha"),
        (SMALLER[2], "tol changed from 0.001 to 0.01"),
    ],
)
def test_the_plan_says_why(sweep, change, reason):
    assert f"    because {reason}" in summary(plan(sweep, *change)).splitlines()
