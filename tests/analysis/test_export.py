"""A study as tables, and our Datasets under ordinary work with xarray."""

import csv
import io
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

from saddlesweep import InputError, Model, analysis, linear_gan, plots
from saddlesweep.analysis.csv_files import csv_bytes
from saddlesweep.datasets import stores, unchanged
from saddlesweep.version import version
from support import ROOT, carry_out, names, plan_for

# Of xarray's default format, about text and consolidated metadata.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

MODEL = """\
import numpy as np
from saddlesweep import Model, Simulation, Variable

def simulate(p, d, rng):
    y = p.x * p.version + rng.normal() / d
    return {"y": y, "y_truncation_error": 0.01, "status": "solved" if y < 6 else "diverged"}

model = Model(
    parameters={"x": (0, 9), "version": (0, 9)},
    phases={"low": "=below, or so", "high": "above"},
    variables={"y": Variable("the product")},
    theory=lambda p: {"y": p.x * p.version, "phase": np.where(p.x < 2.5, "low", "high")},
    simulate=Simulation(simulate, statuses=["diverged"]),
)
"""
STUDY = """\
seed: 3
tile_seconds: 1e-9
sweeps:
  mine:
    model: mine.py:model
    grid: {x: [1, 2, 3], version: [1, 2]}
    simulate: {d: [10, 100], trials: 8}
  gan:
    model: linear_gan
    grid: {alpha: [100, 200], r: 1.5}
    exact: {d: 100, trials: 2, tol: [0.01, 0.001]}
  alone: {model: mine.py:model, grid: {x: [4, 5], version: 1}}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    (folder / "mine.py").write_text(MODEL)
    plan = carry_out(plan_for(folder, STUDY))
    plan.analyses["sweep0"].analyse(plan.theories["sweep0"])
    return folder / "results"


@pytest.fixture(scope="module")
def mine(results):
    return analysis.open_sweep(results / "mine")


def test_the_main_table_has_theory_mean_error_and_settings_in_one_row(results, mine, tmp_path):
    first, *others = analysis.to_csv(results, tmp_path)
    table = pd.read_csv(first)
    counts = {("alone", "theory"): 2, ("gan", "exact"): 4, ("mine", "simulate"): 12}
    assert table.value_counts(["sweep", "method"]).to_dict() == counts
    assert {*table.version} == {version()}
    gan = table[table.sweep == "gan"]
    assert ({*gan.loss}, {*gan.seed}, {*gan.tol}) == ({"quadratic"}, {3}, {0.01, 0.001})
    assert table[table.sweep == "alone"].theory_y.tolist() == [4, 5]

    rows = table[table.sweep == "mine"]
    assert rows.n_solved.min() < 8
    for row in rows.itertuples():
        trials = mine["simulate"].sel(x=row.x, version=row.version_parameter, d=row.d)
        solved = trials.y.values[names(trials.status) == "solved"]
        error = np.hypot(solved.std(ddof=1) / solved.size**0.5, 0.01)
        assert (row.y_mean, row.y_total_error) == pytest.approx((solved.mean(), error), rel=1e-12)
        assert (row.n_trials, row.n_solved) == (8, solved.size)
        assert row.theory_y == row.x * row.version_parameter
        assert row.theory_phase == ("low" if row.x < 2.5 else "high")
    pd.testing.assert_frame_equal(analysis.to_table(results), table, check_dtype=False)

    sections = (tmp_path / "guide.txt").read_text().split("\n\n")
    for path in (first, *others):
        (section,) = (s for s in sections if s.startswith(str(path.relative_to(tmp_path))))
        explained = [line.split()[0] for line in section.splitlines()[2:] if line[0] != " "]
        assert explained == [*pd.read_csv(path)]
    assert "low: =below, or so" in sections[4]
    assert {"theory_eps", "eps_mean", "loss", "seed"} < {*pd.read_csv(tmp_path / "gan/exact.csv")}


def test_a_study_in_netcdf_has_flag_values_of_their_variables_type(results, mine, tmp_path):
    with xr.open_datatree(analysis.to_netcdf(results, tmp_path / "study.nc")) as tree:
        assert {*tree.children} == {"alone", "gan", "mine"}
        xr.testing.assert_equal(tree["mine/simulate"].to_dataset(), mine["simulate"])
        pd.testing.assert_frame_equal(analysis.to_table(tree), analysis.to_table(results))
        datasets = [node.to_dataset() for node in tree.leaves]
    model = Model(parameters={"x": (0, 9)}, simulate=lambda p, d, rng: {"y": p.x})
    datasets += [model.simulate(x=1, d=2, trials=2), analysis.compare(mine["simulate"])]
    flags = [x for data in datasets for x in data.variables.values() if "flag_values" in x.attrs]
    assert len(flags) > 8
    assert [x.attrs["flag_values"].dtype for x in flags] == [x.dtype for x in flags]


def test_numbers_read_back_exactly():
    bits = np.random.default_rng(0).integers(0, 2**64, 5000, dtype=np.uint64)
    values = np.r_[bits.view(float), np.nan, np.inf, -np.inf, 0, -0.0, 5e-324]
    frame = pd.DataFrame({"x": values, "n": np.arange(values.size) - 9, "odd": values > 0})
    back = pd.read_csv(io.BytesIO(csv_bytes(frame)))
    pd.testing.assert_frame_equal(back, frame, check_exact=True)
    assert csv_bytes(frame[:0]) == b"x,n,odd\n"


def test_text_stays_text():
    formulas = ["=1+1", "+A1", "-alpha", "@x", " =1", "\t1", '=f("a", b)']
    plain = ["a,b", 'say "so"', "two\nlines", "α;=1", "null", "-1.5e3", "a-b"]
    content = csv_bytes(pd.DataFrame({"=name": [*formulas, *plain, None], "n": -1}))
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    assert header == ["'=name", "n"]
    assert rows == [[text, "-1"] for text in (*(f"'{x}" for x in formulas), *plain, "")]


def test_masked_and_joined_trials_give_the_table_of_the_selected_ones(mine, tmp_path):
    whole = mine["simulate"]
    few = whole.isel(trial=slice(5))
    joined = xr.concat([whole.isel(trial=[0, 1]), whole.isel(trial=[2, 3, 4])], "trial")
    expected = analysis.to_table(few)
    assert not expected.y_mean.equals(analysis.to_table(whole).y_mean)
    for same in (joined, whole.where(whole.trial < 5, drop=True)):
        pd.testing.assert_frame_equal(analysis.to_table(same), expected)
        xr.testing.assert_allclose(analysis.compare(same), analysis.compare(few))
    masked = whole.where(whole.trial < 5)
    pd.testing.assert_frame_equal(analysis.to_table(masked), expected.assign(n_trials=8))
    assert {*names(masked.status.isel(trial=-1)).ravel()} == {""}
    (table,) = analysis.to_csv(masked, tmp_path)
    assert pd.read_csv(table).status.isna().sum() == 12 * 3


def test_a_masked_point_gets_no_verdict(mine):
    whole = mine["simulate"]
    verdicts = analysis.compare(whole.where(whole.x > 1)).verdict
    assert {*names(verdicts.sel(x=1))} == {"not_computed"}
    xr.testing.assert_equal(verdicts.drop_sel(x=1), analysis.compare(whole).verdict.drop_sel(x=1))


def test_no_boundary_is_found_at_the_edge_of_a_mask():
    theory = linear_gan.theory(alpha=[2, 5, 20, 100], r=[0.2, 0.5, 1, 1.5, 2.5])
    masked = theory.where(theory.alpha > 5)
    found = analysis.phase_boundaries(masked)
    assert found.sizes["point"]
    sides = np.r_[names(found.phase_below), names(found.phase_above)]
    assert not {"", "not_computed"} & {*sides}
    for point in (found.isel(point=index) for index in (0, -1)):
        near = {name: point[name].item() for name in ("alpha", "r")}
        near[point.along.item()] *= np.array([1 - 1e-6, 1 + 1e-6])
        expected = [point.phase_below.item(), point.phase_above.item()]
        assert linear_gan.theory(**near).phase.values.tolist() == expected
    assert analysis.optimum(masked, "eps", along="r").in_doubt.values.tolist() == [1, 1, 0, 0]
    assert plots.phase_diagram(masked, ax=Figure().subplots())


def assert_survives(dataset, folder):
    dim = next(dim for dim, size in dataset.sizes.items() if size > 1)
    first, rest = dataset.isel({dim: [0]}), dataset.isel({dim: slice(1, None)})
    joined = xr.concat([first, rest], dim, data_vars="minimal")
    xr.testing.assert_equal(joined, dataset)
    xr.testing.assert_equal(xr.merge([dataset[[name]] for name in dataset]), dataset)
    # xarray saves masked text as empty, not as NaN.
    numbers = dataset.drop_vars("along", errors="ignore")
    masked = numbers.where(xr.DataArray(np.arange(dataset.sizes[dim]) > 0, dims=dim))
    for name, part in {"rest": rest, "masked": masked}.items():
        part.to_zarr(folder / f"{name}.zarr")
        xr.testing.assert_equal(xr.open_zarr(folder / f"{name}.zarr", chunks=None), part)
    joined.to_netcdf(folder / "joined.nc")
    xr.testing.assert_equal(xr.load_dataset(folder / "joined.nc"), dataset)


@pytest.mark.parametrize("name", ["theory", "analysis/boundaries"])
def test_a_store_survives_plain_xarray(results, tmp_path, name):
    assert_survives(xr.open_zarr(results / f"mine/{name}.zarr"), tmp_path)


def test_open_sweep_makes_a_released_store_survive(tmp_path):
    shutil.unpack_archive(ROOT / "tests/released/format_1.tar.xz", tmp_path, filter="data")
    theory = analysis.open_sweep(tmp_path / "results/gan")["theory"]
    assert_survives(theory[["eps", "phase"]], tmp_path)
    assert theory.eps.where(theory.eps < 1, drop=True).max().item() < 1
    table = analysis.to_table(tmp_path / "results")
    assert {*table.version} == {"0.1.0"}
    assert {*table.sweep} == {"bilinear", "gan", "logcosh", "one_layer"}
    assert {*table[table.sweep == "logcosh"].optimizer} == {"extragradient"}


def test_a_large_store_has_the_same_numbers_and_survives_through_open_sweep(
    mine, tmp_path, monkeypatch
):
    for module in (stores, unchanged):
        monkeypatch.setattr(module, "SMALL_STORE_BYTES", 0)
    (tmp_path / "mine.py").write_text(MODEL)
    carry_out(plan_for(tmp_path, STUDY[: STUDY.index("    simulate")]))
    large = analysis.open_sweep(tmp_path / "results/mine")["theory"]
    assert large.y.chunks
    xr.testing.assert_equal(large, mine["theory"])
    assert_survives(large, tmp_path)


def test_what_cannot_be_exported_is_refused(mine, tmp_path):
    with pytest.raises(InputError, match="needs a theory or a simulation"):
        analysis.to_table(mine["boundaries"])
    with pytest.raises(InputError, match="a dict of Datasets"):
        analysis.to_csv(mine["theory"].y, tmp_path)
    with pytest.raises(InputError, match="two tables would be main_table"):
        analysis.to_csv({"main_table": mine["theory"]}, tmp_path)
    assert not [*tmp_path.iterdir()]
