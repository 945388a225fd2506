"""One run mends whatever a purge or a failed copy has done to the results."""

import random
import shutil

import numpy as np
import pytest
import xarray as xr

from saddlesweep import SaddlesweepError, analysis
from saddlesweep.datasets import stores
from saddlesweep.sweep.storage.run_folder import RunFolder
from saddlesweep.sweep.storage.tiles import DamagedTileError, read_columns, write_columns
from saddlesweep.sweep.summary import summary
from support import carry_out, plan_for

STUDY = """
export: [csv, netcdf]
tile_seconds: 1e-3
sweeps:
  s:
    model: linear_gan
    grid: {alpha: [10, 100], r: 1.5}
    exact: {d: 40, trials: 3}
"""
HARM = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
}


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intact")
    carry_out(plan_for(folder, STUDY), figures=True)
    return folder


@pytest.fixture
def folder(intact, tmp_path):
    shutil.copytree(intact / "results", tmp_path / "results")
    plan_for(tmp_path, STUDY).report.write([])  # it quotes the config, and so the folder
    assert plan_for(tmp_path, STUDY).is_empty
    return tmp_path


def assert_as_before(folder, intact):
    mended, before = (analysis.open_sweep(top / "results/s") for top in (folder, intact))
    assert mended.keys() == before.keys()
    for name in before:
        xr.testing.assert_identical(mended[name], before[name])


@pytest.mark.parametrize("harm", HARM)
def test_harm_to_any_kind_of_file_is_noticed(folder, harm):
    results = folder / "results"
    files = (
        path for path in sorted(results.rglob("*")) if path.is_file() and path.suffix != ".tile"
    )
    # One of each folder and ending, such as a chunk of the theory, or a PDF.
    kinds = {(path.relative_to(results).parts[:2], path.name[-4:]): path for path in files}.values()
    assert len(kinds) > 20
    for path in kinds:
        content = path.read_bytes()
        HARM[harm](path)
        assert not plan_for(folder, STUDY).is_empty, path
        path.write_bytes(content)


@pytest.mark.parametrize("share", [0.2, 1])
@pytest.mark.slow
def test_one_run_mends_a_purge(folder, intact, share):
    rng = random.Random(0)
    for path in sorted(filter(lambda path: path.is_file(), folder.glob("results/**/*"))):
        if rng.random() < share:
            rng.choice(list(HARM.values()))(path)
    carry_out(plan_for(folder, STUDY), figures=True)
    assert plan_for(folder, STUDY).is_empty
    assert_as_before(folder, intact)
    for path in intact.glob("results/s/figures/*.png"):
        assert (folder / path.relative_to(intact)).read_bytes() == path.read_bytes()


def test_lost_chunks_are_named_and_come_back_from_the_tiles(folder, intact):
    store = folder / "results/s/exact.zarr"
    xr.open_zarr(store).assign(mine=7)[["mine"]].to_zarr(store, mode="a")
    assert plan_for(folder, STUDY).is_empty
    (store / "eps_mean/0.0").unlink()
    with pytest.raises(SaddlesweepError, match=r"eps_mean/0\.0 is missing"):
        analysis.open_sweep(store.parent)
    plan = plan_for(folder, STUDY)
    assert "because the store is damaged: eps_mean/0.0 is missing" in summary(plan)
    assert not carry_out(plan).tiles
    mended = xr.open_zarr(store)
    assert mended.mine == 7
    xr.testing.assert_equal(mended.drop_vars("mine"), xr.open_zarr(intact / "results/s/exact.zarr"))
    assert not (store.parent / "earlier").exists()


def test_a_store_that_has_lost_its_record_too_is_not_handed_out(folder):
    for name in (".zattrs", ".zmetadata", "eps_mean/0.0"):
        (folder / "results/s/exact.zarr" / name).unlink()
    with pytest.raises(SaddlesweepError, match="is damaged"):
        analysis.open_sweep(folder / "results/s")


def test_a_flipped_bit_in_every_tile_costs_no_failed_run(folder, intact):
    tiles = sorted(folder.glob("results/s/.tiles/*/*"))
    assert len(tiles) > 3
    for path in tiles:
        content = bytearray(path.read_bytes())
        content[60] ^= 1
        path.write_bytes(content)
    for store in folder.glob("results/s/*.zarr"):
        shutil.rmtree(store)
    carry_out(plan_for(folder, STUDY))
    assert_as_before(folder, intact)


@pytest.mark.parametrize("content", ["", "[]", '{"key": 1, "files": 2}', "\0" * 9, "[" * 3000])
@pytest.mark.slow
def test_garbled_bookkeeping_is_no_obstacle(folder, content):
    run = RunFolder(folder / "results")
    run.path.mkdir(parents=True)
    for path in (run.path / "state.json", folder / "results/s/export/.manifest.json"):
        path.write_text(content)
    assert "pid" not in run.state()
    carry_out(plan_for(folder, STUDY), figures=True)
    assert plan_for(folder, STUDY).is_empty


def test_a_compressed_chunk_that_is_cut_short_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "SMALL_STORE_BYTES", 0)
    store = tmp_path / "a.zarr"
    stores.write_store(xr.Dataset({"x": ("i", [0.5] * 1000)}), store)
    stores.seal(store, {}, "key")
    assert (store / "x/0").stat().st_size < 1000
    assert stores.damage(store) is None
    HARM["halved"](store / "x/0")
    assert stores.damage(store) == "x/0 is cut short"


@pytest.mark.filterwarnings("ignore")  # of format 3, about text and consolidated metadata
def test_a_part_of_a_store_can_be_saved_with_the_defaults_of_xarray(intact, tmp_path):
    part = xr.open_zarr(intact / "results/s/theory.zarr").isel(alpha=[1])
    part.to_zarr(tmp_path / "theory.zarr")
    xr.testing.assert_equal(analysis.open_sweep(tmp_path)["theory"], part)


def test_short_and_bulky_columns_come_back_from_a_tile_and_a_flipped_bit_does_not(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.tile"
    columns = {"short": rng.random(9), "bulky": rng.random((2, 50_000))}
    columns["flags"] = rng.integers(3, size=300_001, dtype=np.int8)
    write_columns(path, columns)
    np.testing.assert_equal(dict(read_columns(path, columns)), columns)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(DamagedTileError):
        dict(read_columns(path, columns))
