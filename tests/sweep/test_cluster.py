import os
import urllib.request
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client, LocalCluster, Security

from live import STUDY, assert_undisturbed
from saddlesweep.numerics.environment import GPU_WORKER
from saddlesweep.sweep.cluster.connection import Order, connect
from saddlesweep.sweep.cluster.hardware import count_gpus
from saddlesweep.sweep.cluster.site import parse_site
from saddlesweep.sweep.execution.progress import Progress
from support import SADDLESWEEP, command


def test_the_cluster_is_private_and_leaves_nothing_behind(tmp_path):
    before = set(psutil.Process().children(recursive=True))
    order = Order(parse_site({"dashboard_port": 0}), "test", tmp_path / "private", cpus=1, gpus=1)
    with connect(order, on_failure=print) as (client, dashboard):
        for pool, name, value in [
            ("cpu", "JAX_PLATFORMS", "cpu"),
            ("cpu", "PJRT_NPROC", "1"),
            ("cpu", GPU_WORKER, None),
            ("gpu", "CUDA_VISIBLE_DEVICES", "0"),
            ("gpu", "PJRT_NPROC", os.getenv("PJRT_NPROC")),
            ("gpu", GPU_WORKER, "1"),
        ]:
            assert client.submit(os.getenv, name, resources={pool: 1}, pure=False).result() == value
        # More than a pipe holds, as a loss with a debugging line may print.
        client.submit(print, "loud " * 20_000, flush=True).result(timeout=30)
        processes = set(psutil.Process().children(recursive=True)) - before
        sockets = [c for p in processes for c in p.net_connections() if c.status == "LISTEN"]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        url = dashboard.split()[2]
        assert url.startswith("http://127.0.0.1:")
        with urllib.request.urlopen(url) as page:
            assert b"Dask" in page.read()

        key = client.security.tls_client_key
        assert os.stat(key).st_mode & 0o077 == 0
        with pytest.raises(OSError, match=r"TLS|SSL|Timed out"):
            Client(client.scheduler.address, security=Security.temporary(), timeout=2)
    assert not psutil.wait_procs(processes, timeout=10)[1]
    assert not os.path.exists(key)


@pytest.mark.slow
def test_a_running_scheduler_is_used_and_left_running(tmp_path):
    addresses = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **addresses) as cluster:
        (tmp_path / "config.yaml").write_text(STUDY)
        command(tmp_path, *SADDLESWEEP, "run", "--set", f"cluster={cluster.scheduler_address}")
        assert len(cluster.scheduler.workers) == 1
    assert_undisturbed(tmp_path)


@pytest.mark.skipif(count_gpus() > 0, reason="there is a GPU")
@pytest.mark.parametrize("cluster", ["local", "slurm"])
def test_a_missing_gpu_stops_the_run_before_it_computes(tmp_path, cluster):
    (tmp_path / "config.yaml").write_text(STUDY + "    train: {d: 50, device: gpu}\n")
    output = command(tmp_path, *SADDLESWEEP, "run", "--set", f"cluster={cluster}", succeeds=False)
    assert "GPU" in output
    assert not (tmp_path / "results/night").exists()


def test_time_left_follows_the_measured_speed():
    lines, now, tile = [], [0], SimpleNamespace(label="a", seconds=99)
    progress = Progress([tile] * 5, lines.append, clock=lambda: now[0])
    now[0] = 199
    progress.finished(tile, spent=199)
    assert lines == ["1/5 tiles computed, about 0:13:12 left"]
