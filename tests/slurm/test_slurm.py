"""Both routes through a real SLURM: `make test-slurm`."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest
import xarray as xr
from distributed import Client, Security

from live import STUDY, LiveRun, assert_undisturbed, tiles, until
from saddlesweep import linear_gan
from support import SNAKEMAKE, assert_same

pytestmark = pytest.mark.skipif(
    "SADDLESWEEP_TEST_SLURM" not in os.environ,
    reason="there is no test SLURM here; `make test-slurm` starts one",
)
SITE = "kind: slurm\ninterface: lo\ndashboard_port: 0\nmax_jobs: 1\n"
EXECUTOR = ["--executor", "slurm", "--jobs", "2", "--slurm-status-command", "squeue"]
EXECUTOR += ["--slurm-no-account", "--slurm-init-seconds-before-status-checks", "2"]
EXECUTOR += ["--configfile", "config.yaml"]
TRAIN = "    train: {d: 60, optimizer: adam, max_steps: 50, grid: {alpha: 100, r: 1.5}}\n"
CPU_AS_GPU = "import jax\ncpus = jax.devices\njax.devices = lambda backend=None: cpus('cpu')\n"


def squeue(field="%i", states="PD,R,CG"):
    options = ["--noheader", f"--format={field}", f"--states={states}"]
    return subprocess.check_output(["squeue", *options], text=True).split()


def study(folder, site=None, text=STUDY):
    # A space, as in many a home folder.
    folder = folder / "my study" if site else folder
    folder.mkdir(exist_ok=True)
    if site:
        (folder / "site.yaml").write_text(site)
        text = text.replace("{dashboard_port: 0}", "site.yaml")
    (folder / "config.yaml").write_text(text)
    return folder


@pytest.fixture(autouse=True)
def no_job_is_left_behind():
    yield
    until(lambda: not squeue(), 40)


def test_cancelled_jobs_are_replaced_and_strangers_refused(tmp_path):
    folder = study(tmp_path, SITE)
    with LiveRun(folder) as run:
        run.until_tiles(1)
        (job,) = squeue()
        subprocess.run(["scancel", job], check=True)

        (host,) = run.processes("cluster.host")
        ports = [c.laddr for c in host.net_connections() if c.status == psutil.CONN_LISTEN]
        (port,) = [address for address in ports if f":{address.port}/" not in run.output]
        with pytest.raises(OSError, match=r"TLS|SSL|Timed out"):
            Client(f"tls://{port.ip}:{port.port}", security=Security.temporary(), timeout=1)
        assert run.end() == 0
    assert str(int(job) + 1) in squeue(states="all")
    assert_undisturbed(folder)


def test_only_our_jobs_are_followed_and_cancelled(tmp_path, monkeypatch):
    """Despite a banner, a name that another job has too, and variables that filter."""
    sbatch = ["sbatch", "--parsable", "--partition=closed", "--job-name=mine", "--wrap=true"]
    other = subprocess.check_output(sbatch, text=True).strip()
    wrapper = tmp_path / "sbatch"
    wrapper.write_text(f'#!/bin/sh\necho Welcome to Cluster{other}\n{shutil.which("sbatch")} "$@"')
    wrapper.chmod(0o755)
    site = SITE + "partition: closed\njob_extra_directives: [--job-name=mine, --quiet]\n"
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        for name in ("SQUEUE_PARTITION", "SCANCEL_PARTITION", "SBATCH_PARTITION"):
            patch.setenv(name, "gpu")
        run = LiveRun(study(tmp_path, site))
    with run:
        (ours,) = run.until(lambda: {*squeue()} - {other})
        # Longer than the run takes to ask squeue.
        time.sleep(12)
        assert sorted(squeue("%i:%P")) == sorted([f"{other}:closed", f"{ours}:closed"])
        run.process.send_signal(signal.SIGINT)
        run.end()
    assert squeue() == [other]
    subprocess.run(["scancel", other], check=True)


def test_the_pools_use_their_own_partitions(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CPU_AS_GPU)
    prologue = f"job_script_prologue: 'export PYTHONPATH={tmp_path}:$PYTHONPATH'"
    site = SITE + f"partition: cpu\ncores: 2\ngpu: {{partition: gpu, {prologue}}}\n"
    folder = study(tmp_path, site, STUDY + TRAIN)
    with LiveRun(folder) as run:
        run.until(lambda: sorted(squeue("%P")) == ["cpu", "gpu"])
        assert run.end() == 0
    assert_undisturbed(folder)
    expected = linear_gan.train(alpha=100, r=1.5, q_max=1, d=60, optimizer="adam", max_steps=50)
    assert_same(folder / "results/night/train.zarr", expected, tol=1e-6)


def test_a_gpu_job_that_finds_no_gpu_stops_the_run(tmp_path):
    site = SITE + "gpu: {partition: gpu, job_script_prologue: export JAX_PLATFORMS=cpu}\n"
    with LiveRun(study(tmp_path, site, STUDY + TRAIN)) as run:
        assert run.end(120) != 0
        assert "finds no GPU. Check that its job asks for one" in run.output
        assert "Traceback" not in run.output


def test_workers_retire_before_their_walltime_and_are_replaced(tmp_path):
    folder = study(tmp_path, SITE + 'walltime: "00:00:20"\n', STUDY.replace("80", "100000"))
    with LiveRun(folder) as run:
        (first,) = run.until(squeue)
        run.until(lambda: first in squeue(states="CD"), 55)
        run.until(lambda: squeue(states="R"))
        run.process.kill()
        run.end()


def test_the_same_command_cancels_the_jobs_of_a_dead_run(tmp_path):
    folder = study(tmp_path, SITE + "partition: closed\n")
    with LiveRun(folder) as run:
        (waiting,) = run.until(squeue)
        subprocess.run(["scancel", waiting], check=True)
        run.until(lambda: squeue() not in ([], [waiting]))
        os.killpg(run.process.pid, 9)
        run.end()
    assert squeue()
    (folder / "site.yaml").write_text(SITE)
    with LiveRun(folder) as run:
        assert run.end() == 0
    assert_undisturbed(folder)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("partition: none", "invalid partition"), ("job_script_prologue: exit 1", "jobs in a row")],
)
def test_jobs_that_cannot_start_stop_the_run(tmp_path, setting, cause):
    with LiveRun(study(tmp_path, SITE + setting)) as run:
        assert run.end(90) != 0
        assert cause in run.output
        assert "Traceback" not in run.output


def test_snakemakes_executor_computes_in_its_jobs_and_survives_a_kill(tmp_path):
    folder = study(tmp_path)
    closed = ["--default-resources", "slurm_partition=closed"]
    with LiveRun(folder, *EXECUTOR, *closed, command=SNAKEMAKE) as run:
        run.until(lambda: len(squeue()) == 2)
        run.process.kill()
        run.end()
    assert not tiles(folder)

    with LiveRun(folder, *EXECUTOR, command=SNAKEMAKE) as run:
        run.until(lambda: "cpu" in squeue("%P"))
        (folder / "config.yaml").write_text("sweeps: [")
        assert "closed" not in squeue("%P")
        run.until_tiles(1)
        subprocess.run(["scancel", *squeue()], check=True)
        assert run.end() == 0
        assert "dashboard" not in run.output
    assert_undisturbed(folder)


@pytest.mark.parametrize("route", ["dask", "executor"])
def test_a_users_code_reaches_jobs_without_its_files_or_a_home(tmp_path, monkeypatch, route):
    wrapper = tmp_path / "bin" / "sbatch"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nHOME=/dev/null/home exec {shutil.which("sbatch")} "$@"')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    text = "cluster: {dashboard_port: 0}\nsweeps: {s: {model: m.py:model, grid: {x: [1, 2]}}}"
    folder = study(tmp_path, SITE if route == "dask" else None, text)
    (folder / "helper.py").write_text("def triple(x): return 3 * x")
    (folder / "m.py").write_text(
        "import helper; from saddlesweep import Model\n"
        "model = Model(parameters={'x': (0, 9)}, theory=lambda p: {'y': helper.triple(p.x)})"
    )
    how = {} if route == "dask" else {"command": (*SNAKEMAKE, *EXECUTOR)}
    with LiveRun(folder, **how) as run:
        run.until(lambda: "Plan for" in run.output)
        for path in folder.glob("*.py"):
            path.unlink()
        assert run.end() == 0
    assert xr.open_zarr(folder / "results/s/theory.zarr").y.values.tolist() == [3, 6]


def test_a_users_snakefile_sends_our_tiles_and_its_own_rules_to_the_queue(tmp_path):
    sweep = "{model: linear_gan, grid: {alpha: [10, 100], r: 1.5}}"
    folder = study(tmp_path, text=f"sweeps: {{mine: {sweep}}}")
    (folder / "Snakefile").write_text(f"""
include: {SNAKEMAKE[-1]!r}

rule mine:
    input: "results/mine/theory.zarr"
    output: "job.txt"
    shell: "ls {{input}} > {{output}}; echo job $SLURM_JOB_ID >> {{output}}"
""")
    with LiveRun(folder, *EXECUTOR, command=SNAKEMAKE[:-2]) as run:
        assert run.end() == 0
    *variables, _, job = (folder / "job.txt").read_text().split()
    assert ("eps" in variables, job in squeue(states="all")) == (True, True)
    assert_same(folder / "results/mine/theory.zarr", linear_gan.theory(alpha=[10, 100], r=1.5))
