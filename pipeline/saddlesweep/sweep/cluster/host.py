"""The process that holds a run's scheduler, and its local workers or batch jobs.

It reads a pickled `Order` from its standard input, and exits when that closes. So it cannot outlive
the run, however the run ends. It prints lines of JSON: its addresses, and later perhaps an error.
"""

import asyncio
import json
import logging
import os
import pickle
import shutil
import signal
import sys
import warnings
from collections.abc import Callable

import dask
from distributed import Scheduler
from distributed.system import MEMORY_LIMIT

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster.connection import Order
from saddlesweep.sweep.cluster.credentials import credentials
from saddlesweep.sweep.cluster.hardware import raise_descriptor_limit
from saddlesweep.sweep.cluster.queue import JobPool
from saddlesweep.sweep.cluster.site import LOOPBACK
from saddlesweep.sweep.cluster.worker import DASK_CONFIG, nannies


async def serve(order: Order, say: Callable[..., None]) -> None:
    site, settings = order.site, order.site.settings
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_reader(sys.stdin, stop.set)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # `nohup` protects a run by having it ignore SIGHUP. The workers inherit that from us.
        if signal.getsignal(number) != signal.SIG_IGN:
            loop.add_signal_handler(number, stop.set)

    raise_descriptor_limit(local=order.cpus + order.gpus, remote=site.most_workers)
    scheduler = await Scheduler(
        protocol="tls",
        security=credentials(order.private),
        dashboard=True,
        dashboard_address=f"{settings.dashboard_host}:{settings.dashboard_port}",
        **site.scheduler_options,
    )
    pools = [JobPool(site, pool, scheduler, order.private, order.name) for pool in site.pools]
    local = []
    if site.kind == "local":
        limits = {"memory_limit": settings.memory or MEMORY_LIMIT, "local_directory": order.private}
        # The run reports what fails.
        limits["silence_logs"] = logging.CRITICAL
        limits["host"] = LOOPBACK
        local = nannies(scheduler.address, order.private, "local", order.cpus, order.gpus, **limits)
    try:
        say(scheduler=scheduler.address, dashboard_port=scheduler.http_server.port)
        await asyncio.gather(*local)
        while not stop.is_set():
            for pool in pools:
                await pool.adapt()
            await asyncio.wait([asyncio.create_task(stop.wait())], timeout=1)
    finally:
        loop.remove_reader(sys.stdin)
        logging.disable()
        for pool in pools:
            await pool.close()
        # Workers hold nothing but drafts, so there is no need to wait for them.
        for nanny in local:
            if nanny.pid:
                os.kill(nanny.pid, signal.SIGKILL)


def main() -> None:
    # Workers inherit the standard output, and a user's loss may print.
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def say(**message: object) -> None:
        print(json.dumps(message), file=pipe, flush=True)

    order = pickle.load(sys.stdin.buffer)
    dask.config.set(DASK_CONFIG)
    warnings.filterwarnings("ignore", r"Port \d+ is already in use")
    logging.disable(logging.ERROR)
    try:
        asyncio.new_event_loop().run_until_complete(serve(order, say))
    except (SaddlesweepError, OSError, ValueError) as error:
        say(error=str(error))
    finally:
        shutil.rmtree(order.private, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
