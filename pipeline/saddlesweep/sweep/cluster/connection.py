"""A client of the run's cluster, which is started unless the config gives an address."""

import getpass
import importlib
import json
import logging
import os
import pickle
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster.launch import HOST
from saddlesweep.sweep.cluster.site import LOOPBACK, Site

if TYPE_CHECKING:
    from distributed import Client


class Order(NamedTuple):
    """What to start."""

    site: Site
    name: str  # of the batch jobs
    private: Path  # a folder to make for the key, which the workers can reach
    cpus: int  # local workers
    gpus: int
    # The run's own, which `connect` fills in. They may have changed since the host began.
    folder: str = "."
    environment: dict[str, str] = {}  # noqa: RUF012


class Connection(NamedTuple):
    client: "Client"
    dashboard: str  # lines that say how to reach it


@contextmanager
def connect(order: Order, on_failure: Callable[[str], None]) -> Iterator[Connection]:
    """`on_failure` is called from another thread, with the cause, if our cluster goes away."""
    if order.site.kind == "address":
        HOST.close()
        with _client(order.site.address) as client:
            yield Connection(client, f"Dask dashboard: {client.dashboard_link}")
        return

    process = HOST.start()
    assert process.stdin
    assert process.stdout
    with process.stdout as answers, ExitStack() as stack:
        stack.callback(HOST.close)
        # First an empty line, so that both processes import Dask at the same time.
        _tell(process.stdin, b"\n")
        from saddlesweep.sweep.cluster.credentials import create_credentials, credentials

        create_credentials(order.private)
        order = order._replace(folder=os.getcwd(), environment=dict(os.environ))
        _tell(process.stdin, pickle.dumps(order))
        # The stores will need these, and the host is still starting.
        for module in ("zarr", "dask.array"):
            importlib.import_module(module)
        addresses = _hear(answers)
        if "error" in addresses:
            raise SaddlesweepError(addresses["error"])
        watcher = threading.Thread(target=lambda: on_failure(_hear(answers)["error"]), daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(HOST.close)
        with _client(addresses["scheduler"], security=credentials(order.private)) as client:
            where = order.site.settings.dashboard_host, addresses["dashboard_port"]
            yield Connection(client, _directions(*where))


def performance_report(client: "Client", since: float) -> str:
    """Dask's own page about the run. Its public wrapper works only for a default client."""
    report = client.scheduler.performance_report
    return client.sync(
        report, start=since, last_count=0, code="", mode="inline", callback_timeout=60
    )


def _client(address: str, **options: Any) -> "Client":
    from distributed import Client

    # It would log each try to reach a scheduler that has gone, which the run reports once.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, set_as_default=False, **options)
    except (OSError, RuntimeError) as error:
        raise SaddlesweepError(
            f"cannot connect to the Dask scheduler at {address}: {error}"
        ) from None
    # The scheduler records tasks only once it has been asked for them.
    client.get_task_stream(start=time.time())
    return client


def _tell(pipe: IO[bytes], message: bytes) -> None:
    # If the host has gone, `_hear` says so.
    with suppress(BrokenPipeError):
        pipe.write(message)
        pipe.flush()


def _hear(pipe: IO[bytes]) -> dict[str, Any]:
    line = pipe.readline()
    return json.loads(line) if line else {"error": "the Dask cluster has stopped"}


def _directions(host: str, port: int) -> str:
    machine = socket.gethostname()
    shown, target = (machine, LOOPBACK) if host == "0.0.0.0" else (host, host)
    return (
        f"Dask dashboard: http://{shown}:{port}/status\n"
        f"  from another machine: ssh -L {port}:{target}:{port} {getpass.getuser()}@{machine}"
    )
