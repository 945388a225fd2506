"""What the host does with its order: a scheduler, and local workers or pools of batch jobs."""

import asyncio
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable

import dask
from distributed import Scheduler
from distributed.system import MEMORY_LIMIT

from saddlesweep.sweep.cluster import forking
from saddlesweep.sweep.cluster.connection import Order
from saddlesweep.sweep.cluster.credentials import credentials
from saddlesweep.sweep.cluster.dashboard import serve_on_first_visit
from saddlesweep.sweep.cluster.hardware import ONE_BLAS_THREAD, raise_descriptor_limit
from saddlesweep.sweep.cluster.queue import JobPool
from saddlesweep.sweep.cluster.site import LOOPBACK
from saddlesweep.sweep.cluster.worker import DASK_CONFIG, nannies


def serve(order: Order, say: Callable[..., None]) -> None:
    """Until the standard input closes, or a signal says to stop."""
    os.chdir(order.folder)
    os.environ.update(order.environment | ONE_BLAS_THREAD)
    dask.config.set(DASK_CONFIG)
    warnings.filterwarnings("ignore", r"Port \d+ is already in use")
    logging.disable(logging.ERROR)
    if order.site.kind != "local":
        forking.kill_workers()
    asyncio.new_event_loop().run_until_complete(_serve(order, say))


async def _serve(order: Order, say: Callable[..., None]) -> None:
    site, settings = order.site, order.site.settings
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_reader(sys.stdin, stop.set)
    for number in (signal.SIGTERM, signal.SIGHUP):
        # `nohup` protects a run by having it ignore SIGHUP. The workers inherit that from us.
        if signal.getsignal(number) != signal.SIG_IGN:
            loop.add_signal_handler(number, stop.set)

    raise_descriptor_limit(local=order.cpus + order.gpus, remote=site.most_workers)
    scheduler = await Scheduler(
        protocol="tls",
        security=credentials(order.private),
        dashboard=False,
        dashboard_address=f"{settings.dashboard_host}:{settings.dashboard_port}",
        **site.scheduler_options,
    )
    serve_on_first_visit(scheduler)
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
