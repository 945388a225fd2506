"""Whether one scheduler and one login node can keep 1,000 workers busy. It takes 90 s or so.

The scheduler, its TLS and `saddlesweep run` are the real ones. The workers are simulated: each
speaks Dask's protocol over its own connections, sends heartbeats, and sleeps in place of a tile.
Its tiles are short, which is the hard case: a study that fills so many workers has far longer ones.
"""

import asyncio
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from distributed import Worker
from distributed.comm import connect as open_comm
from distributed.versions import get_versions

from benchmarks.commands import SADDLESWEEP, is_wanted, write_study
from benchmarks.timing import Limit, on_one_core
from saddlesweep.sweep.cluster.connection import Order, connect
from saddlesweep.sweep.cluster.credentials import credentials
from saddlesweep.sweep.cluster.hardware import raise_descriptor_limit
from saddlesweep.sweep.cluster.site import parse_site
from saddlesweep.sweep.config.study import load_study
from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.storage.tiles import compute_tile

WORKERS, TILES_EACH, TILE_SECONDS = 1000, 6, 5
COLLECTED_TILES = 500
# A trial of this cost is a tile of its own.
MODEL = """
from saddlesweep import Model, Simulation

trial = Simulation(lambda p, d, rng: {"y": rng.random()}, variables={"y": "y"}, cost=300)
model = Model(parameters={"x": (0, 1)}, simulate=trial)
"""


class SimulatedWorkers:
    def __init__(self, address: str, security: Any) -> None:
        self._address, self._security = address, security
        self._versions = get_versions()
        self.spans: list[tuple[float, float]] = []  # of the tiles
        self._has_begun = asyncio.Event()
        self._loops: list[asyncio.Task[None]] = []
        self._comms: list[Any] = []

    async def join(self, count: int) -> None:
        self._metrics = await Worker(self._address, security=self._security).get_metrics()
        self._tls = self._security.get_connection_args("worker")
        for number in range(count):
            stream, calls = [await open_comm(self._address, **self._tls) for _ in range(2)]
            # It needs no server of its own, since a tile's result is never fetched.
            name = stream.local_address
            self._comms += [stream, calls]
            await self._register(stream, name)
            for loop in (self._work(stream, name), self._beat(calls, name, number / count)):
                self._loops.append(asyncio.create_task(loop))

    def leave(self) -> None:
        for loop in self._loops:
            loop.cancel()
        for comm in self._comms:
            comm.abort()

    async def until_first_tile(self) -> None:
        await self._has_begun.wait()

    async def _register(self, stream: Any, name: str) -> None:
        unused = dict.fromkeys(["nanny", "memory_limit"]) | {"services": {}, "extra": {}}
        await stream.write(
            {"op": "register-worker", "reply": False, "status": "running", "now": time.time()}
            | dict.fromkeys(["address", "name", "server_id", "stimulus_id"], name)
            | {"nthreads": 1, "resources": {"cpu": 1}, "local_directory": ""}
            | {"versions": self._versions, "metrics": self._metrics}
            | unused
        )
        assert (await stream.read())["status"] == "OK"

    async def _beat(self, calls: Any, name: str, phase: float) -> None:
        pause = phase * TILE_SECONDS
        while True:
            await asyncio.sleep(pause)
            beat = {"op": "heartbeat_worker", "address": name, "metrics": self._metrics}
            await calls.write(beat | {"now": time.time(), "executing": {}, "reply": True})
            pause = (await calls.read())["heartbeat-interval"]

    async def _work(self, stream: Any, name: str) -> None:
        while True:
            for message in await stream.read():
                if message["op"] == "compute-task":
                    await self._compute(stream, message)

    async def _compute(self, stream: Any, task: dict[str, Any]) -> None:
        self._has_begun.set()
        began = time.time()
        await asyncio.sleep(TILE_SECONDS)
        # Where this process is late, that counts as idle time.
        self.spans.append((began, time.time()))
        _, argument, _, topic = task["run_spec"].args
        span = {"action": "compute", "start": began, "stop": began + TILE_SECONDS}
        announced = {"op": "log-event", "topic": topic, "msg": [argument.name, TILE_SECONDS]}
        finished = {"op": "task-finished", "key": task["key"], "run_id": task["run_id"]}
        finished |= {"nbytes": 24, "type": b"", "typename": "float", "metadata": {}, "thread": 1}
        finished |= {"startstops": [span], "status": "OK", "stimulus_id": "finished"}
        await stream.write([announced, finished])


def run(seed: int) -> Iterator[Limit]:
    if is_wanted("simulated workers"):
        with TemporaryDirectory() as folder:
            yield from _busy_workers(Path(folder))
    if is_wanted("a tile's cost in the plan and the store"):
        with TemporaryDirectory() as folder:
            yield _plan_and_store(Path(folder))


def _write_study(folder: Path, tiles: int) -> None:
    (folder / "model.py").write_text(MODEL)
    sweep = {"model": "model.py:model", "grid": {"x": 0.5}, "simulate": {"d": 1, "trials": tiles}}
    write_study(folder, sweep, results=str(folder / "results"))


def _busy_workers(folder: Path) -> Iterator[Limit]:
    tiles, private = WORKERS * TILES_EACH, folder / "private"
    _write_study(folder, tiles)
    # The host inherits the limit.
    raise_descriptor_limit(local=0, remote=WORKERS)
    order = Order(parse_site({"dashboard_port": 0}), "bench", private, cpus=0, gpus=0)
    with connect(order, on_failure=lambda cause: None) as (client, _):
        host = psutil.Process(client.run_on_scheduler(os.getpid))
        workers = SimulatedWorkers(client.scheduler.address, credentials(private))
        login, scheduler, threads = asyncio.run(_serve_run(folder, client, host, workers, tiles))

    seconds = max(end for _, end in workers.spans) - min(workers.spans)[0]
    busy = 100 * tiles * TILE_SECONDS / (WORKERS * seconds)
    case = f"{WORKERS:,} simulated workers busy, with tiles of {TILE_SECONDS} s"
    yield Limit(case, busy, 90, "%", at_least=True)
    # At 5 ms a tile would fill a core. The scheduler's time includes the workers' heartbeats.
    yield Limit("a tile's cost to the scheduler", 1e3 * scheduler / tiles, 5, " ms")
    yield Limit("a tile's cost to the login node's Snakemake", 1e3 * login / tiles, 5, " ms")
    yield Limit("threads of that Snakemake", threads, 32)


async def _serve_run(
    folder: Path, client: Any, host: psutil.Process, workers: SimulatedWorkers, tiles: int
) -> tuple[float, float, int]:
    """From the first tile to the last: the run's and the host's processor time, and the threads."""
    await workers.join(WORKERS)
    tls = {
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": client.security.tls_ca_file,
        "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": client.security.tls_client_cert,
        "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": client.security.tls_client_key,
    }
    command = [SADDLESWEEP, "run", "--cores", "2", "--set", f"cluster={client.scheduler.address}"]
    log = folder / "log"
    with log.open("w") as output:
        login = psutil.Popen(
            command, cwd=folder, env=os.environ | tls, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        await asyncio.wait_for(workers.until_first_tile(), 120)
        before, threads = [_processor_seconds(process) for process in (login, host)], 0
        while f"{tiles}/{tiles} tiles" not in log.read_text():
            if login.poll() is not None:
                raise RuntimeError(log.read_text())
            threads = max(threads, login.num_threads())
            await asyncio.sleep(0.2)
        return _processor_seconds(login) - before[0], _processor_seconds(host) - before[1], threads
    finally:
        # No tile was written, so there is nothing to collect.
        login.kill()
        login.wait()
        workers.leave()


def _processor_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def _plan_and_store(folder: Path) -> Limit:
    _write_study(folder, COLLECTED_TILES)
    study = load_study(folder / "config.yaml")
    Plan(study)  # the first hashes our code
    planning, plan = on_one_core(lambda: Plan(study))
    for tile in plan.tiles.values():
        compute_tile(tile)
    (store,) = plan.stores.values()
    collecting, _ = on_one_core(store.collect, repeats=2)
    seconds = (planning + collecting) / len(plan.tiles)
    return Limit("a tile's cost in the plan and the store", 1e3 * seconds, 5, " ms")
