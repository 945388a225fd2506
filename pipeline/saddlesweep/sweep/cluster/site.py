"""The `cluster` settings. They say where tiles are computed, and are part of no result's key."""

import inspect
import re
import socket
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from saddlesweep.errors import InputError, under
from saddlesweep.settings import Count, Settings, mapping, refuse_unknown, unknown
from saddlesweep.sweep.cluster.hardware import count_gpus

QUEUES = {
    "slurm": "SLURMJob",
    "pbs": "PBSJob",
    "sge": "SGEJob",
    "lsf": "LSFJob",
    "moab": "MoabJob",
    "oar": "OARJob",
    "htcondor": "HTCondorJob",
}
LOOPBACK = "127.0.0.1"
# Keywords of dask-jobqueue's jobs that we set ourselves.
_OURS = {"scheduler", "name", "job_name", "processes", "nanny", "protocol", "security"}
_OURS |= {"worker_command", "worker_extra_args", "extra", "interface", "queue", "log_directory"}


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w.,:@/+=-]+", text):
        raise InputError(f"expected one word without spaces or quotes; found {text!r}")
    return text


def _size(text: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)? ?[KMGT]i?B?", text, re.IGNORECASE):
        raise InputError(f"expected a size with its unit, such as 8GB; found {text!r}")
    return text


def _duration(text: str) -> str:
    if seconds(text) < 20:
        raise InputError("a job needs at least 20 seconds")
    return text


def seconds(walltime: str) -> int:
    match = re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)", walltime)
    if not match:
        raise InputError(f"expected HH:MM:SS or DAYS-HH:MM:SS; found {walltime!r}")
    units = (86400, 3600, 60, 1)
    return sum(int(count or 0) * unit for count, unit in zip(match.groups(), units, strict=True))


Word = Annotated[str, AfterValidator(_word)]
Size = Annotated[str, AfterValidator(_size)]


class Dashboard(Settings):
    dashboard_host: Word = LOOPBACK
    dashboard_port: Count = Field(8787, ge=0, le=65535)


class Local(Dashboard):
    memory: Size | None = None


class Network(Dashboard):
    interface: Word | None = None


class Jobs(Settings):
    """One pool of batch jobs."""

    model_config = Settings.model_config | {"coerce_numbers_to_str": True}

    account: Word | None = None
    partition: Word | None = None
    cores: Count = Field(1, ge=1, le=1024)
    gpus: Count = Field(0, ge=0, le=64)
    memory: Size | None = None
    walltime: Annotated[str, AfterValidator(_duration)] = "01:00:00"
    max_jobs: Count = Field(10, ge=1, le=1000)
    modules: list[Word] = Field(default_factory=list)


@dataclass(frozen=True)
class Pool:
    jobs: Jobs
    passed_on: dict[str, Any]  # to dask-jobqueue, as they are

    @property
    def workers_per_job(self) -> int:
        return self.jobs.gpus or self.jobs.cores


@dataclass(frozen=True)
class Site:
    kind: str  # local, address or one of QUEUES
    settings: Any = None  # Local, or Network for a queue
    address: str = ""
    pools: dict[str, Pool] = field(default_factory=dict)  # "cpu", and perhaps "gpu"

    @property
    def most_workers(self) -> int:
        """In batch jobs."""
        return sum(pool.jobs.max_jobs * pool.workers_per_job for pool in self.pools.values())

    @property
    def scheduler_options(self) -> dict[str, Any]:
        """Where it listens. Without a host or an interface, Dask would probe a public address."""
        if self.kind == "local":
            return {"host": LOOPBACK, "port": 0}
        if self.settings.interface:
            return {"interface": self.settings.interface, "port": 0}
        return {"host": socket.gethostname(), "port": 0}

    def has_gpu(self) -> bool:
        return count_gpus() > 0 if self.kind == "local" else "gpu" in self.pools


def job_class(kind: str) -> Any:
    return resolve_name(f"dask_jobqueue.{kind}:{QUEUES[kind]}")


def job_keywords(kind: str) -> set[str]:
    """A job class takes its own keywords, and hands the others to the classes that it extends."""
    classes = inspect.getmro(job_class(kind))
    theirs = (cls for cls in classes if cls.__module__.startswith("dask_jobqueue."))
    signatures = map(inspect.signature, theirs)
    parameters = (p for signature in signatures for p in signature.parameters.values())
    return {p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD}


def parse_site(values: Any) -> Site:
    values = {"kind": values} if isinstance(values, str) else mapping(values)
    kind = values.pop("kind", "address" if "address" in values else "local")
    if isinstance(kind, str) and "://" in kind:
        kind, values = "address", {"address": kind} | values
    if kind == "local":
        return Site(kind, Local.parse(values))
    if kind == "address":
        refuse_unknown(values, ["address"])
        if not re.fullmatch(r"((tcp|tls)://)?\S+:\d+", str(values.get("address"))):
            raise InputError("expected a scheduler's address, such as tls://node7:8786", "address")
        return Site(kind, address=values["address"])
    if not isinstance(kind, str) or kind not in QUEUES:
        raise InputError(unknown("kind of cluster", kind, ["local", *QUEUES]), "kind")

    refuse_unknown(values, ["kind", *Network.model_fields, "gpu", *_pool_keys(kind, gpu=False)])
    pools = {"cpu": _pool(kind, values)}
    if "gpu" in values:
        with under("gpu"):
            own = mapping(values["gpu"])
            refuse_unknown(own, _pool_keys(kind, gpu=True))
            # The account, the modules and such carry over; sizes and the partition do not.
            own_only = ("cores", "memory", "partition", "queue")
            shared = {key: value for key, value in values.items() if key not in own_only}
            pools["gpu"] = _pool(kind, shared | {"gpus": 1} | own)
            if not pools["gpu"].jobs.gpus:
                raise InputError("a GPU job needs at least one GPU", "gpus")
    return Site(kind, Network.pick(values), pools=pools)


def _pool_keys(kind: str, gpu: bool) -> list[str]:
    ours = [key for key in Jobs.model_fields if gpu or key != "gpus"]
    return [*ours, "queue", *sorted(job_keywords(kind) - _OURS - {*ours})]


def _pool(kind: str, values: dict[str, Any]) -> Pool:
    if "queue" in values:
        if "partition" in values:
            raise InputError("`queue` and `partition` are one setting: give one", "queue")
        values = values | {"partition": values["queue"]}
    theirs = job_keywords(kind) - _OURS - {*Jobs.model_fields}
    passed_on = {key: value for key, value in values.items() if key in theirs}
    for key in ("job_script_prologue", "job_extra_directives", "job_directives_skip"):
        if isinstance(passed_on.get(key), str):
            passed_on[key] = [passed_on[key]]
    return Pool(Jobs.pick(values), passed_on)
