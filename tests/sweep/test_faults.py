"""Whatever happens to a run, the same command ends with the numbers of an undisturbed one."""

import os
import random
import signal
import subprocess

import pytest
import xarray as xr

from live import STUDY, LiveRun, assert_undisturbed, tiles
from support import SADDLESWEEP, carry_out, command, names, plan_for, snapshot

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "config.yaml").write_text(STUDY)
    return tmp_path


def test_a_killed_worker_and_an_edited_config_do_not_disturb_a_run(folder):
    with LiveRun(folder, "--cores", "2") as run:
        run.until_tiles(1)
        (folder / "config.yaml").write_text("sweeps: [")
        run.workers()[0].kill()
        assert run.end() == 0
    assert_undisturbed(folder)


def test_one_blow_after_another_loses_no_finished_tile(folder):
    """The moments differ from run to run, since no seed can fix them."""
    blows = {
        "host": lambda run: run.processes("cluster.host")[0].kill(),
        "snakemake": lambda run: run.process.kill(),
        "ctrl-c": lambda run: os.killpg(run.process.pid, signal.SIGINT),
        "everything": lambda run: os.killpg(run.process.pid, signal.SIGKILL),
    }
    finished = {}
    for name, blow in blows.items():
        with LiveRun(folder, "--cores", "1") as run:
            run.until_tiles(len(finished) + random.choice([1, 2]))
            blow(run)
            assert run.end(60) != 0, name
            assert "Traceback" not in run.output, name
            assert "RuleException" not in run.output, name
        assert tiles(folder).items() >= finished.items()
        finished = tiles(folder)
    assert "was killed" in command(folder, *SADDLESWEEP, "status")

    with LiveRun(folder, "--cores", "1") as run:
        drafts = run.until(lambda: list(folder.glob("results/night/.*.partial")))
        run.process.kill()
        run.end()
    assert drafts
    for store in folder.glob("results/night/*.zarr"):
        assert xr.open_zarr(store).eps.notnull().all()
    with LiveRun(folder) as run:
        assert run.end() == 0
    assert tiles(folder).items() >= finished.items()
    assert_undisturbed(folder)


def test_nohup_protects_a_run_from_a_closed_terminal(folder):
    with LiveRun(folder, "--cores", "1", command=("nohup", *SADDLESWEEP, "run")) as run:
        run.until_tiles(1)
        workers = run.workers()
        os.killpg(run.process.pid, signal.SIGHUP)
        run.until_tiles(len(tiles(folder)) + 2)
        assert run.workers() == workers
        assert run.end() == 0
    assert_undisturbed(folder)


def test_status_and_a_second_run_beside_a_live_one(folder):
    with LiveRun(folder, "--cores", "1") as run:
        run.until(lambda: " left" in run.output)
        run.until_tiles(1)
        os.killpg(run.process.pid, signal.SIGSTOP)
        status = command(folder, *SADDLESWEEP, "status")
        assert f"as process {run.process.pid}" in status
        assert "ssh -L" in status
        assert "160 simulations to do" not in status
        assert "another run" in command(folder, *SADDLESWEEP, "run", succeeds=False)

        command(folder, *SADDLESWEEP, "collect")
        partial = xr.open_zarr(folder / "results/partial/night/exact.zarr").load()
        assert {*names(partial.status).flat} == {"solved", "not_computed"}
        assert (partial.eps.isnull() == (partial.status == 0)).all()
        assert (folder / "results/partial/night/figures/phase_diagram.png").exists()


HUNGRY = """
import time
import numpy as np
from saddlesweep import Model, Simulation

def trial(p, d, rng):
    held = np.ones((d, 2 * d))
    time.sleep(d / 1000)
    return {"y": held[0, 0]}

model = Model(parameters={"x": (0, 1)}, simulate=Simulation(trial, variables={"y": "y"}, cost=1))
"""


def test_training_that_does_not_fit_leaves_its_worker_alive(tmp_path):
    point = "model: linear_gan, grid: {alpha: 10, r: 1, eta: 0.5, lam: 5}"
    (tmp_path / "config.yaml").write_text(
        "cluster: {dashboard_port: 0, memory: 1GB}\n"
        "sweeps:\n"
        f"  lazy: {{{point}, loss: logcosh, train: {{d: 50000, trials: 1}}}}\n"
        f"  whole: {{{point}, train: {{d: 10000, trials: 1, sampler: [dense, spectrum]}}}}\n"
    )
    output = command(tmp_path, *SADDLESWEEP, "run", "--cores", "1", succeeds=False)
    assert "a whole draw at d = 10000 needs" in output
    assert "the spectrum at d = 10000 needs" in output
    assert names(xr.open_zarr(tmp_path / "results/lazy/train.zarr").status) == "not_converged"


def test_a_point_that_exhausts_memory_is_named_and_the_others_finish(tmp_path):
    (tmp_path / "hungry.py").write_text(HUNGRY)
    (tmp_path / "config.yaml").write_text(
        "cluster: {dashboard_port: 0, memory: 800MB}\n"
        "sweeps: {s: {model: 'hungry.py:model', grid: {x: 1},\n"
        "             simulate: {d: [100, 10000], trials: 1}}}\n"
    )
    output = command(tmp_path, *SADDLESWEEP, "run", "--cores", "1", succeeds=False)
    assert "d=10000, trial=0" in output
    assert "lack of memory" in output
    assert "Traceback" not in output
    store = xr.open_zarr(tmp_path / "results/s/simulate.zarr")
    assert names(store.status).tolist() == [["solved"], ["failed"]]
    assert "lack of memory" in (tmp_path / "results/report.html").read_text()
    assert "s.simulate: 1 simulation to do, 1 done" in command(tmp_path, *SADDLESWEEP, "status")


@pytest.mark.skipif(
    subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode != 0,
    reason="needs a mount namespace for a small disk",
)
@pytest.mark.parametrize("room", ["16k", "3m"], ids=["for no tile", "for tiles but no store"])
def test_a_full_disk_is_named_and_spares_the_earlier_store(tmp_path, room):
    text = "cluster: {dashboard_port: 0}\nsweeps: {s: {model: linear_gan, grid: {alpha: 9, r: 1}}}"
    carry_out(plan_for(tmp_path, text))
    (tmp_path / "results").rename(tmp_path / "before")
    script = f"""
        mkdir results && mount -t tmpfs -o size=8m tmpfs results && cp -a before/. results
        head -c {room.upper()} /dev/zero > results/room; cat /dev/zero > results/rest 2>/dev/null
        rm results/room
        "$0" run study.yaml --set 'sweeps.s.grid.r={{log: [0.1, 1], num: 14000}}' && exit 1
        diff -r before/s/theory.zarr results/s/theory.zarr && ls results/s/.tiles/*/* | wc -l
    """
    output = command(tmp_path, "unshare", "-rm", "sh", "-c", script, *SADDLESWEEP)
    assert output.count("the disk is full") == 1
    assert "Traceback" not in output
    assert output.split()[-1] == {"16k": "1", "3m": "2"}[room]


def test_init_starts_a_study_and_overwrites_nothing(tmp_path):
    command(tmp_path, *SADDLESWEEP, "init")
    before = snapshot(tmp_path)
    assert "exists" in command(tmp_path, *SADDLESWEEP, "init", succeeds=False)
    assert snapshot(tmp_path) == before
    (tmp_path / "site.yaml").unlink()
    command(tmp_path, *SADDLESWEEP, "init")
    assert snapshot(tmp_path)[tmp_path / "config.yaml"] == before[tmp_path / "config.yaml"]
    output = command(tmp_path, *SADDLESWEEP, "run", "-n", "--set", "cluster=site.yaml")
    assert "core-hours" in output
    assert not (tmp_path / "results").exists()
