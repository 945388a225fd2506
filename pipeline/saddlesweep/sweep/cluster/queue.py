"""A pool of batch jobs that follows the work, built on dask-jobqueue's job classes.

Dask's own `adapt()` drives one pool a scheduler, and waits for ever on jobs that die unseen.
"""

import asyncio
import itertools
import math
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Scheduler

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster import slurm
from saddlesweep.sweep.cluster.hardware import most_remote_workers
from saddlesweep.sweep.cluster.job_script import ENDED, LOGS, make_job
from saddlesweep.sweep.cluster.site import Site
from saddlesweep.sweep.cluster.submission import RefusedError, Submitted, submit

_MAX_FALSE_STARTS = 3
_IDLE_SECONDS = 30
_SQUEUE_SECONDS = 10
_RESUBMIT_SECONDS = 60


class JobPool:
    def __init__(
        self, site: Site, pool: str, scheduler: Scheduler, private: Path, name: str
    ) -> None:
        self._kind, self._resource, self._pool = site.kind, pool, site.pools[pool]
        self._scheduler, self._private = scheduler, private
        self._title = name
        if site.kind == "slurm":
            self._title = slurm.title(self._pool.passed_on["job_extra_directives"], name)
        self._jobs: dict[str, Submitted] = {}
        self._last_busy: dict[str, float] = {}  # of the jobs whose workers have connected
        self._numbers = itertools.count()
        self._false_starts = 0
        self._served = False
        self._next_squeue = self._next_submit = 0.0
        self._said: set[str] = set()
        self._max_jobs = self._pool.jobs.max_jobs
        if (room := most_remote_workers()) < site.most_workers:
            self._max_jobs = max(int(self._max_jobs * room / site.most_workers), 1)

    async def adapt(self) -> None:
        now, alive, tasks = time.monotonic(), set(), self._unassigned_tasks()
        for worker in self._scheduler.workers.values():
            name = str(worker.name).rpartition("-")[0]
            if name in self._jobs:
                alive.add(name)
                tasks += len(worker.processing)
                self._served, self._false_starts = True, 0
                if worker.processing or name not in self._last_busy:
                    self._last_busy[name] = now
        ended = await self._ended()
        for name in list(self._jobs):
            if name in ended and name not in self._last_busy:
                self._false_starts += 1
            # A job whose workers have all gone for good counts as idle too.
            if name in ended or now - self._last_busy.get(name, now) > _IDLE_SECONDS:
                await self._cancel(name)
        if self._false_starts >= _MAX_FALSE_STARTS and not alive:
            raise SaddlesweepError(
                f"{self._false_starts} {self._resource} jobs in a row ended before a worker "
                f"connected. Check `interface` and `modules`; the jobs' logs are in "
                f"{Path(LOGS).absolute()}"
            )

        wanted = min(self._pool.jobs.max_jobs, math.ceil(tasks / self._pool.workers_per_job))
        if wanted > self._max_jobs:
            wanted = self._max_jobs
            self._say_once(
                f"The limit on open files (`ulimit -Hn`) allows {wanted} {self._resource} jobs."
            )
        queued = [name for name in self._jobs if name not in self._last_busy]
        for name in queued[::-1][: max(len(self._jobs) - wanted, 0)]:
            await self._cancel(name)
        if len(self._jobs) < wanted and now >= self._next_submit:
            await self._submit(wanted - len(self._jobs))

    async def close(self) -> None:
        for name in list(self._jobs):
            await self._cancel(name)
        # sbatch may have queued a job and then failed to say so.
        slurm.cancel_recorded(self._private)

    def job(self, name: str) -> Any:
        address = self._scheduler.contact_address or self._scheduler.address
        return make_job(self._kind, self._pool, address, self._private, name, self._title)

    def _unassigned_tasks(self) -> int:
        """Counted no further than a full pool needs, since a run may have 100,000."""
        # Dask queues only tasks that name no pool, and those are for the CPUs.
        queued = self._scheduler.queued if self._resource == "cpu" else ()
        tasks = itertools.chain(self._scheduler.unrunnable, queued)
        ours = (task for task in tasks if self._resource in (task.resource_restrictions or ["cpu"]))
        enough = self._pool.jobs.max_jobs * self._pool.workers_per_job
        return sum(1 for _ in itertools.islice(ours, enough))

    async def _submit(self, count: int) -> None:
        for _ in range(count):
            name = f"{self._resource}{next(self._numbers)}"
            self._record(cluster="")
            try:
                self._jobs[name] = await submit(self._kind, self.job(name))
            except RefusedError as refusal:
                # Once jobs have been accepted, a refusal is a quota or a passing outage.
                if not (self._jobs or self._served):
                    raise
                self._say_once(f"{refusal}\nThe run goes on, and tries again each minute.")
                self._next_submit = time.monotonic() + _RESUBMIT_SECONDS
                return
            self._record(self._jobs[name].cluster)

    def _record(self, cluster: str) -> None:
        if self._kind == "slurm":
            slurm.record(self._private, self._title, cluster)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            print(message, file=sys.stderr)

    async def _cancel(self, name: str) -> None:
        self._last_busy.pop(name, None)
        with suppress(OSError):
            await self._jobs.pop(name).job.close()

    async def _ended(self) -> set[str]:
        """Jobs say when they exit. SLURM is also asked, for those cancelled while they waited."""
        ended = {path.stem for path in self._private.glob(f"*{ENDED}")}
        if self._kind != "slurm" or time.monotonic() < self._next_squeue:
            return ended
        waiting = {name: x for name, x in self._jobs.items() if name not in self._last_busy}
        for cluster in {submitted.cluster for submitted in waiting.values()}:
            self._next_squeue = time.monotonic() + _SQUEUE_SECONDS
            squeue = await asyncio.create_subprocess_exec(
                *slurm.squeue(cluster),
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
            )
            listed = slurm.listed_ids((await squeue.communicate())[0].decode(errors="replace"))
            if squeue.returncode == 0:
                here = {name: x.job.job_id for name, x in waiting.items() if x.cluster == cluster}
                ended |= {name for name, number in here.items() if number not in listed}
        return ended
