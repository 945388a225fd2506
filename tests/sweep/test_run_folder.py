"""A live run is never taken for dead, nor a dead one for alive: on any node, and without locks."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from live import until
from saddlesweep import SaddlesweepError
from saddlesweep.sweep.storage import run_folder
from saddlesweep.sweep.storage.heartbeat import ENDED, last_beat
from saddlesweep.sweep.storage.run_folder import RunFolder, describe_runs

RUN = """
import pathlib, socket, sys
from saddlesweep.sweep.storage.run_folder import RunFolder
if sys.argv[1] == "another node":
    socket.gethostname = lambda: "login2"
run = RunFolder(pathlib.Path("results"))
with run.claimed():
    print(run.path, flush=True)
    sys.stdin.read()
"""
NODES = ["this node", "another node"]


@pytest.fixture(autouse=True)
def no_locks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(fcntl, "flock")
    monkeypatch.delattr(fcntl, "lockf")


@contextmanager
def other_run(folder, node):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", RUN, node], text=True, **pipes) as process:
        try:
            yield process, folder / process.stdout.readline().strip()
        finally:
            process.kill()


def seconds_to_take_over(results, dead):
    began = time.monotonic()
    with RunFolder(results).claimed():
        assert not dead.exists()
        return time.monotonic() - began


@pytest.mark.parametrize(("node", "skew"), [("this node", 0), ("another node", 3600)])
def test_a_live_run_is_left_alone_though_suspended(tmp_path, monkeypatch, node, skew):
    results, now = tmp_path / "results", time.time
    monkeypatch.setattr(time, "time", lambda: now() + skew)
    with other_run(tmp_path, node) as (process, path):
        os.killpg(process.pid, signal.SIGSTOP)
        assert f"as process {process.pid} on " in describe_runs(results)
        with pytest.raises(SaddlesweepError, match="another run"), RunFolder(results).claimed():
            pass
        assert list(results.glob(".run/*")) == [path]


@pytest.mark.parametrize("node", NODES)
def test_a_killed_run_does_not_block(tmp_path, node):
    with other_run(tmp_path, node) as (process, path):
        os.killpg(process.pid, signal.SIGKILL)
        until(lambda: last_beat(path / "heartbeat") == ENDED, 30)
        assert "was killed" in describe_runs(tmp_path / "results")
        assert seconds_to_take_over(tmp_path / "results", path) < run_folder._SILENT_SECONDS / 2
    assert describe_runs(tmp_path / "results") == "No run is going."


@pytest.mark.parametrize("node", NODES)
def test_a_run_that_died_with_its_heartbeat_blocks_only_from_afar(tmp_path, monkeypatch, node):
    monkeypatch.setattr(run_folder, "_SILENT_SECONDS", 60 if node == "this node" else 2)
    monkeypatch.setattr(run_folder, "_WATCH_SECONDS", 0.2)
    with other_run(tmp_path, node) as (process, path):
        (heart,) = psutil.Process(process.pid).children()
        heart.kill()
        process.kill()
        process.wait()
    silent_since = float(last_beat(path / "heartbeat"))
    assert seconds_to_take_over(tmp_path / "results", path) < 30
    assert node == "this node" or time.time() - silent_since >= 2
