"""A pool of batch jobs that follows the work, built on dask-jobqueue's job classes.

Dask's own `adapt()` drives one pool a scheduler, and waits for ever on jobs that die unseen.
"""

import asyncio
import itertools
import math
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from distributed import Scheduler

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster.site import Site, job_class, job_keywords, seconds

# Relative, because dask-jobqueue does not quote it.
LOGS = ".snakemake/saddlesweep/logs"
_MAX_FALSE_STARTS = 3
_IDLE_SECONDS = 30
_SQUEUE_SECONDS = 10
_RETIRE_SECONDS = 120


class JobPool:
    def __init__(
        self, site: Site, pool: str, scheduler: Scheduler, private: Path, name: str
    ) -> None:
        self._site, self._pool, self._scheduler = site, pool, scheduler
        self._private, self._name = private, name
        self._jobs: dict[str, Any] = {}
        self._last_busy: dict[str, float] = {}  # of the jobs whose workers have connected
        self._numbers = itertools.count()
        self._false_starts = 0
        self._served = False
        self._next_squeue = self._next_submit = 0.0

    async def adapt(self) -> None:
        now, settings = time.monotonic(), self._site.pools[self._pool]
        alive = set()
        for worker in self._scheduler.workers.values():
            name = str(worker.name).rpartition("-")[0]
            if name in self._jobs:
                alive.add(name)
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
                f"{self._false_starts} {self._pool} jobs in a row ended before a worker connected. "
                f"Check `interface` and `modules`; the jobs' logs are in {Path(LOGS).absolute()}"
            )

        tasks = sum(
            task.state in ("waiting", "no-worker", "queued", "processing")
            and self._pool in (task.resource_restrictions or ())
            for task in self._scheduler.tasks.values()
        )
        wanted = min(settings.jobs.max_jobs, math.ceil(tasks / settings.workers_per_job))
        queued = [name for name in self._jobs if name not in self._last_busy]
        for name in queued[::-1][: max(len(self._jobs) - wanted, 0)]:
            await self._cancel(name)
        if len(self._jobs) < wanted and now >= self._next_submit:
            await self._submit(wanted - len(self._jobs))

    async def close(self) -> None:
        for name in list(self._jobs):
            await self._cancel(name)

    def job(self, name: str) -> Any:
        kind, pool = self._site.kind, self._site.pools[self._pool]
        jobs, walltime = pool.jobs, seconds(pool.jobs.walltime)
        hours, minutes = divmod(math.ceil(walltime / 60), 60)
        account = (
            {"account": jobs.account}
            if "account" in job_keywords(kind)
            else {"project": jobs.account}
        )
        wishes = account | {
            "queue": jobs.partition,
            "walltime": f"{hours:02}:{minutes:02}" + ("" if kind == "lsf" else ":00"),
        }
        lifetime = max(walltime - _RETIRE_SECONDS, int(walltime * 0.7))
        arguments = {"--private": self._private, "--gpus": jobs.gpus, "--lifetime": lifetime}
        arguments["--cpus"] = 0 if jobs.gpus else jobs.cores
        options: dict[str, Any] = {k: v for k, v in wishes.items() if k in job_keywords(kind)}
        options |= {"python": f"{shlex.quote(sys.executable)} -P"} | pool.passed_on
        options["job_script_prologue"] = [
            shlex.join(
                ["trap", shlex.join(["touch", str(self._private / f"{name}.ended")]), "EXIT"]
            ),
            *(f"module load {module}" for module in jobs.modules),
            *options.get("job_script_prologue", []),
        ]
        if jobs.gpus and kind == "slurm":
            directives = options.get("job_extra_directives", [])
            options["job_extra_directives"] = [f"--gres=gpu:{jobs.gpus}", *directives]
        cores = max(jobs.cores, jobs.gpus)
        return job_class(kind)(
            self._scheduler.address,
            name=name,
            job_name=self._name,
            cores=cores,
            processes=pool.workers_per_job,
            memory=jobs.memory or f"{(16 if jobs.gpus else 4) * pool.workers_per_job}GB",
            interface=self._site.settings.interface,
            worker_command="saddlesweep.sweep.cluster.worker",
            worker_extra_args=[shlex.quote(str(w)) for w in itertools.chain(*arguments.items())],
            log_directory=LOGS,
            **options,
        )

    async def _submit(self, count: int) -> None:
        for _ in range(count):
            name = f"{self._pool}{next(self._numbers)}"
            try:
                job = self.job(name)
                await job.start()
            except (RuntimeError, OSError, ValueError) as error:
                # Once jobs have been accepted, a refusal is a quota or a passing outage.
                if self._jobs or self._served:
                    self._next_submit = time.monotonic() + 60
                    return
                cause = str(error).rpartition("stderr:")[2].strip()
                raise SaddlesweepError(f"{self._site.kind} did not take a job: {cause}") from None
            self._jobs[name] = job

    async def _cancel(self, name: str) -> None:
        self._last_busy.pop(name, None)
        await self._jobs.pop(name).close()

    async def _ended(self) -> set[str]:
        """Jobs say when they exit. SLURM is also asked, for those cancelled while they waited."""
        ended = {path.stem for path in self._private.glob("*.ended")}
        waiting = self._jobs.keys() - self._last_busy.keys()
        if self._site.kind == "slurm" and waiting and time.monotonic() >= self._next_squeue:
            self._next_squeue = time.monotonic() + _SQUEUE_SECONDS
            squeue = await asyncio.create_subprocess_exec(
                *("squeue", "--noheader", "--format=%i", f"--name={self._name}"),
                stdout=asyncio.subprocess.PIPE,
            )
            listed = (await squeue.communicate())[0].decode().split()
            if squeue.returncode == 0:
                ended |= {name for name in waiting if self._jobs[name].job_id not in listed}
        return ended
