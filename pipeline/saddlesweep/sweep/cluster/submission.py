"""Handing a job to its queue, and learning for certain which job it has become."""

import re
import shlex
from typing import Any, NamedTuple

from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.cluster import slurm

# dask-jobqueue takes the first digits that it sees for the id, and a site's banner may have some.
# These are whole lines of each queue's answer: the usual one first, then the terse ones.
_BARE = r"(?P<id>\d+)"
_PBS = [r"(?P<id>\d+(\[\])?\.[A-Za-z][\w.@-]*)", _BARE]
_ANSWERS = {
    "slurm": [
        r".*Submitted batch job (?P<id>\d+)( on cluster (?P<cluster>[\w.-]+))?",
        _BARE + r"(;(?P<cluster>[\w.-]+))?",
    ],
    "pbs": _PBS,
    "moab": [r"(?P<id>Moab\.\d+)", *_PBS],
    "sge": [r".*Your job(-array)? (?P<id>\d+)\S* \(.*\) has been submitted\.?", _BARE],
    "lsf": [r".*Job <(?P<id>\d+)> is submitted to .*"],
    "oar": [r"OAR_JOB_ID=(?P<id>\d+)"],
}


class RefusedError(SaddlesweepError):
    """The queue did not take a job, and may take it later."""


class Submitted(NamedTuple):
    job: Any  # dask-jobqueue's, whose `close` cancels it
    cluster: str  # if SLURM has named one


async def submit(kind: str, job: Any) -> Submitted:
    if kind == "slurm":
        job.submit_command = shlex.join(slurm.sbatch(job.job_name, job.job_header))
    if kind == "lsf" and job.use_stdin:
        # dask-jobqueue's own way of doing this discards bsub's error messages.
        job.use_stdin, job.submit_command = False, """sh -c 'bsub < "$0"'"""
    # This makes it leave the whole answer in `job_id`. HTCondor's class reads its own well.
    job.job_id_regexp = r"(?s)(?P<job_id>.*)"
    try:
        await job.start()
    except (RuntimeError, OSError) as error:
        raise RefusedError(f"{kind} did not take a job: {_cause(error)}") from None
    except ValueError as error:
        raise _unreadable(kind, str(error).rpartition("output is:")[2]) from None
    cluster = ""
    if kind in _ANSWERS:
        answer, job.job_id = job.job_id, None
        job.job_id, cluster = identify(kind, answer)
    if kind == "slurm":
        job.cancel_command = shlex.join(slurm.scancel(job.job_name, cluster))
    return Submitted(job, cluster)


def identify(kind: str, answer: str) -> tuple[str, str]:
    """The id of the job, and its cluster or "". Never a guess: we cancel jobs by it."""
    lines = [line.strip() for line in answer.splitlines()]
    for pattern in _ANSWERS[kind]:
        matches = filter(None, (re.fullmatch(pattern, line) for line in lines))
        found = {(match["id"], match.groupdict().get("cluster") or "") for match in matches}
        if len(found) == 1:
            return found.pop()
        if found:
            break
    raise _unreadable(kind, answer)


def _unreadable(kind: str, answer: str) -> SaddlesweepError:
    return SaddlesweepError(
        f"cannot tell a job's id from {kind}'s answer, {answer.strip()!r}. "
        "If the job was queued, it will end as soon as it starts."
    )


def _cause(error: Exception) -> str:
    """What the command printed. dask-jobqueue has put it into its own message."""
    printed = re.search(r"Exit code: (-?\d+)\n.*?\nstdout:\n(.*)\nstderr:\n(.*)", str(error), re.S)
    if not printed:
        return str(error)
    status, output, errors = printed.groups()
    return f"{output.strip()}\n{errors.strip()}".strip() or f"its command gave the status {status}"
