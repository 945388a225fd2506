"""A run fits the machine and the account that it finds."""

import builtins
import errno
import io
import os
import resource
import socket
import ssl
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import snakemake.utils
import xarray as xr

from saddlesweep import atomic
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster.credentials import create_credentials, credentials
from saddlesweep.sweep.cluster.hardware import raise_descriptor_limit, usable_cores
from saddlesweep.sweep.storage import visibility
from saddlesweep.sweep.storage.tiles import compute_tile
from saddlesweep.sweep.surroundings import shield_from_surroundings
from support import SADDLESWEEP, SNAKEMAKE, carry_out, command, plan_for

MODEL = """
from saddlesweep import Model
def simulate(p, d, rng):
    if p.x == 9:
        raise ValueError("too large")
    return {"y": p.x}
model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"y": p.x}, simulate=simulate)
"""
SWEEP = "sweeps: {s: {model: m.py:model, grid: {x: [1, 2, %s]}%s}}\n"


@pytest.fixture
def large_node(monkeypatch):
    """It has 64 cores, and the files of the dict in its /proc and /sys."""
    files, real_open = {"/proc/self/cgroup": "0::/\n"}, open

    def fake_open(path, *arguments, **options):
        if path in files:
            return io.StringIO(files[path])
        if str(path).startswith("/sys/fs/cgroup"):
            raise FileNotFoundError(path)
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(builtins, "open", fake_open)
    monkeypatch.setattr(snakemake.utils, "available_cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)))
    monkeypatch.setattr("dask.system.psutil", None)
    monkeypatch.setattr(os, "environ", {})
    return files


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are Linux's")
def test_the_default_cores_are_those_that_we_are_granted(large_node):
    assert usable_cores(64) == 64
    large_node["/sys/fs/cgroup/cpu.max"] = "650000 100000"
    assert usable_cores(64) == 7
    os.environ["NCPUS"] = "1"
    assert usable_cores(64) == 7
    os.environ.update(SLURM_JOB_ID="1", SLURM_CPUS_ON_NODE="4")
    assert usable_cores(64) == 4
    assert usable_cores(12) == 12


def test_the_limit_on_open_files_is_raised_or_named(monkeypatch):
    limits = [1024, 4096]
    monkeypatch.setattr(resource, "getrlimit", lambda _: tuple(limits))
    monkeypatch.setattr(resource, "setrlimit", lambda _, new: limits.__setitem__(slice(2), new))
    raise_descriptor_limit(2)
    assert limits == [1024, 4096]
    raise_descriptor_limit(0, remote=10**5)
    assert limits == [4096, 4096]
    with pytest.raises(SaddlesweepError, match=r"512 workers need .* allows 4096"):
        raise_descriptor_limit(512)


@pytest.mark.parametrize("number", [errno.EINVAL, errno.ENOTSUP, errno.EIO, errno.ENOSPC])
def test_only_a_lack_of_fsync_is_forgiven(tmp_path, monkeypatch, number):
    def fsync(descriptor):
        raise OSError(number, os.strerror(number))

    def write():
        with atomic.replacing(tmp_path / "a") as draft:
            draft.write_text("new")

    monkeypatch.setattr(os, "fsync", fsync)
    if number in (errno.EINVAL, errno.ENOTSUP):
        write()
        assert (tmp_path / "a").read_text() == "new"
    else:
        with pytest.raises(OSError, match=os.strerror(number)):
            write()
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("method", "last"), [("theory", 3), ("simulate", 3), ("simulate", 9)])
def test_a_tile_that_is_invisible_for_a_minute_is_waited_for(tmp_path, monkeypatch, method, last):
    (tmp_path / "m.py").write_text(MODEL)
    plan = plan_for(tmp_path, SWEEP % (last, ", simulate: {d: 2, trials: 1}"))
    for tile in plan.tiles.values():
        compute_tile(tile)
    (store,) = (store for store in plan.stores.values() if store.path.stem == method)
    hidden = {path: path.with_suffix("") for path in tmp_path.glob(f"**/.tiles/{method}-*/*.tile")}
    assert hidden
    for path, aside in hidden.items():
        path.rename(aside)
    pauses = []

    def sleep(seconds):
        pauses.append(seconds)
        for path, aside in hidden.items():
            if sum(pauses) >= 60 and aside.exists():
                aside.rename(path)

    monkeypatch.setattr(visibility.time, "sleep", sleep)
    if last == 3:
        with pytest.raises(SaddlesweepError, match="tiles are missing"):
            store.collect(patience=1)
    store.collect(patience=visibility.NETWORK_DISK_SECONDS)
    assert xr.open_zarr(store.path).y.values.ravel()[:2].tolist() == [1, 2]
    # A point that has failed is not waited for.
    assert 60 <= sum(pauses) < 70


@pytest.mark.parametrize("failing", ["send", "recv"])
def test_a_broken_connection_leaves_the_others_alone(tmp_path, failing):
    """It can fail only with a Python that has OpenSSL 3.4 or newer."""
    create_credentials(tmp_path / "private")
    security = credentials(tmp_path / "private")
    server = security.get_listen_args("scheduler")["ssl_context"]
    client = security.get_connection_args("worker")["ssl_context"]

    def connection():
        near, far = socket.socketpair()
        with ThreadPoolExecutor(1) as thread:
            worker = thread.submit(client.wrap_socket, far)
            return server.wrap_socket(near, server_side=True), worker.result()

    (broken, gone), (healthy, there) = connection(), connection()
    with broken, healthy, there:
        gone.close()
        with suppress(OSError):
            broken.send(b".") if failing == "send" else broken.recv()
        healthy.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv()


def test_a_spare_cache_is_used_only_if_needed_and_private(tmp_path, monkeypatch):
    def cache_with(**variables):
        monkeypatch.setattr(os, "environ", variables)
        shield_from_surroundings()
        return variables.get("XDG_CACHE_HOME")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert cache_with(HOME=str(tmp_path)) is None
    spare = cache_with(HOME=f"{os.devnull}/home")
    assert spare == cache_with(HOME=f"{os.devnull}/home")
    assert os.stat(spare).st_mode & 0o777 == 0o700
    os.chmod(spare, 0o777)
    assert cache_with(HOME=f"{os.devnull}/home") != spare
    assert cache_with(HOME=str(tmp_path), XDG_CACHE_HOME=spare) != spare


@pytest.mark.slow
def test_the_surroundings_change_no_figure(tmp_path):
    def study(name):
        (tmp_path / name).mkdir()
        # `saddlesweep.run` reads the model in the caller's process, whose backend is the caller's.
        imports = "" if name == "python" else "from matplotlib import pyplot"
        (tmp_path / name / "m.py").write_text(imports + MODEL)
        return tmp_path / name

    def figures(folder):
        return {path.name: path.read_bytes() for path in folder.glob("results/s/figures/*.png")}

    plain = study("plain")
    carry_out(plan_for(plain, SWEEP % (3, "")), figures=True)
    assert figures(plain)
    hostile = dict.fromkeys(["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"], "")
    # Nothing can be made under a file, not even by root.
    hostile |= {"HOME": f"{os.devnull}/home", "TMPDIR": str(tmp_path)}
    hostile |= {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    hostile |= {"DASK_TEMPORARY_DIRECTORY": f"{os.devnull}/scratch"}
    commands = {
        "cli": [*SADDLESWEEP, "run"],
        "snakemake": SNAKEMAKE,
        "python": [sys.executable, "-c", "import saddlesweep; saddlesweep.run()"],
    }
    for name, words in commands.items():
        folder = study(name)
        (folder / "config.yaml").write_text("cluster: {dashboard_port: 0}\n" + SWEEP % (3, ""))
        (folder / "matplotlibrc").write_text("text.usetex: True\nfont.size: 30\nbackend: TkAgg")
        output = command(folder, *words, env=hostile)
        assert "atplotlib" not in output
        assert figures(folder) == figures(plain)
