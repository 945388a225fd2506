"""One batch job, as dask-jobqueue's class for its queue writes it, with what that class omits."""

import math
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from saddlesweep.sweep.cluster.jobqueue_file import ignoring_site_wide
from saddlesweep.sweep.cluster.site import Pool, job_class, job_keywords, seconds

# Relative, because dask-jobqueue does not quote it.
LOGS = ".snakemake/saddlesweep/logs"
ENDED = ".ended"  # a job leaves a file with its name and this suffix when it exits
_RETIRE_SECONDS = 120


def make_job(kind: str, pool: Pool, address: str, private: Path, name: str, title: str) -> Any:
    """Its workers are named after `name`, and the queue lists it under `title`."""
    jobs, walltime = pool.jobs, seconds(pool.jobs.walltime)
    hours, minutes = divmod(math.ceil(walltime / 60), 60)
    known = job_keywords(kind)
    wishes = {
        "account" if "account" in known else "project": jobs.account,
        "queue": jobs.partition,
        "walltime": f"{hours:02}:{minutes:02}" + ("" if kind == "lsf" else ":00"),
        "python": f"{shlex.quote(sys.executable)} -P",
    }
    options: dict[str, Any] = {key: value for key, value in wishes.items() if key in known}
    options |= pool.passed_on
    options["job_script_prologue"] = [
        shlex.join(["trap", shlex.join(["touch", str(private / (name + ENDED))]), "EXIT"]),
        # PBS and HTCondor start a job elsewhere.
        shlex.join(["cd", str(Path.cwd())]),
        # It may define `module`, or purge the modules.
        *pool.site_prologue,
        *(f"module load {module}" for module in jobs.modules),
        *options["job_script_prologue"],
    ]
    if complete := _COMPLETIONS.get(kind):
        options |= complete(pool, options)
    arguments = {
        "--private": private,
        "--cpus": 0 if jobs.gpus else jobs.cores,
        "--gpus": jobs.gpus,
        "--lifetime": max(walltime - _RETIRE_SECONDS, int(walltime * 0.7)),
    }
    with ignoring_site_wide():
        return job_class(kind)(
            address,
            name=name,
            job_name=title,
            cores=_cores(pool),
            # From these it works out each worker's share of the memory.
            processes=pool.workers_per_job,
            memory=f"{pool.mebibytes}MiB",
            interface=jobs.interface,
            worker_command="saddlesweep.sweep.cluster.worker",
            worker_extra_args=[shlex.quote(str(x)) for pair in arguments.items() for x in pair],
            log_directory=LOGS,
            **options,
        )


def _cores(pool: Pool) -> int:
    return max(pool.jobs.cores, pool.jobs.gpus)


def _with_directives(options: dict[str, Any], ours: dict[str, str]) -> list[str]:
    """Each of ours has a pattern, and gives way to a directive of the user's that matches it."""
    theirs, skipped = options["job_extra_directives"], options["job_directives_skip"]
    said = " ".join(theirs)
    if spec := options.get("resource_spec"):
        said += f" -l {spec}"
    needed = [line for line, pattern in ours.items() if not re.search(pattern, said)]
    return [line for line in needed if not any(word in line for word in skipped)] + theirs


def _slurm(pool: Pool, options: dict[str, Any]) -> dict[str, Any]:
    gpus = {f"--gres=gpu:{pool.jobs.gpus}": r"--gres[= ]\S*gpu|--gpus|(^| )-G"}
    directives = _with_directives(options, gpus if pool.jobs.gpus else {})
    # dask-jobqueue would round up to whole G, which may be more than a node has.
    whole, rest = divmod(pool.mebibytes, 1024)
    # SLURM refuses a job that asks for memory in two ways.
    by_part = any("--mem-per-" in line for line in directives)
    return {
        "job_mem": options.get("job_mem", f"{pool.mebibytes}M" if rest else f"{whole}G"),
        # With --quiet, sbatch would not tell the job's id.
        "job_extra_directives": [x for x in directives if x.strip() not in ("-Q", "--quiet")],
        "job_directives_skip": options["job_directives_skip"] + (["--mem="] if by_part else []),
    }


def _sge(pool: Pool, options: dict[str, Any]) -> dict[str, Any]:
    jobs, cores = pool.jobs, _cores(pool)
    ours = {
        # By default SGE ignores the first line of a script, and runs it with csh.
        "-S /bin/bash": r"(^| )-S ",
        # It counts memory by the slot.
        f"-l {jobs.memory_resource}={math.ceil(pool.mebibytes / cores)}M": (
            rf"(^| )-l .*(mem\w*|h_data|h_rss|{re.escape(jobs.memory_resource)})="
        ),
    }
    if cores > 1:
        ours[f"-pe {jobs.parallel_environment} {cores}"] = r"(^| )-pe "
    return {"job_extra_directives": _with_directives(options, ours)}


def _lsf(pool: Pool, options: dict[str, Any]) -> dict[str, Any]:
    from dask_jobqueue.lsf import lsf_detect_units

    # dask-jobqueue divides by powers of 1,000, and LSF's units are powers of 1,024.
    unit = options.get("lsf_units") or lsf_detect_units()
    power = "kmgtpez".index(unit[0].lower()) + 1
    count = math.ceil(pool.mebibytes * 2**20 / 1024**power)
    return {"lsf_units": unit, "mem": options.get("mem", count * 1000**power)}


def _htcondor(pool: Pool, options: dict[str, Any]) -> dict[str, Any]:
    ours = {"accounting_group": pool.jobs.account, "request_gpus": pool.jobs.gpus}
    return {
        # Results go to the shared disk, so a job needs hardly any of its own.
        "disk": options.get("disk", "100MiB"),
        "job_extra_directives": {key: value for key, value in ours.items() if value}
        | options["job_extra_directives"],
    }


_COMPLETIONS = {"slurm": _slurm, "sge": _sge, "lsf": _lsf, "htcondor": _htcondor}
