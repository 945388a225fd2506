import os
import urllib.request

import psutil
import pytest
from distributed import Client, Security

from saddlesweep.sweep.cluster import local_cluster
from saddlesweep.sweep.progress import Progress


def test_the_cluster_is_private_and_leaves_nothing_behind():
    before = set(psutil.Process().children(recursive=True))
    with local_cluster(workers=1, dashboard_port=0) as (client, dashboard):
        assert client.submit(abs, -1).result() == 1
        processes = set(psutil.Process().children(recursive=True)) - before
        sockets = [c for p in processes for c in p.net_connections() if c.status == "LISTEN"]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        assert dashboard.startswith("http://127.0.0.1:")
        with urllib.request.urlopen(dashboard) as page:
            assert b"Dask" in page.read()

        key = client.security.tls_client_key
        assert os.stat(key).st_mode & 0o077 == 0
        with pytest.raises(OSError, match=r"TLS|SSL|Timed out"):
            Client(client.scheduler.address, security=Security.temporary(), timeout=2)
    assert not psutil.wait_procs(processes, timeout=10)[1]
    assert not os.path.exists(key)


def test_time_left_follows_the_measured_speed():
    lines = []
    progress = Progress([("a", 99)] * 5, workers=2, show=lines.append)
    progress.finished("a", estimated=99, spent=199)
    assert lines == ["1/5 tiles computed, about 0:06:36 left"]
