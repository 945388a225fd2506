"""The `cluster` settings. They say where tiles are computed, and are part of no result's key."""

import inspect
import math
import re
import socket
from collections.abc import Collection
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from saddlesweep.errors import InputError, under
from saddlesweep.settings import Count, Settings, mapping, refuse_unknown, unknown
from saddlesweep.sweep.cluster.hardware import count_gpus
from saddlesweep.sweep.cluster.jobqueue_file import site_wide, with_todays_names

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
_OURS |= {"worker_command", "worker_extra_args", "extra", "log_directory", "config_name"}
# These say how large a job is, so the CPU jobs' values are of no use to the GPU jobs.
_SIZES = {"cores", "memory", "job_cpu", "job_mem", "ncpus", "mem", "resource_spec"}
# Lines of a job's script. Those of a `site.yaml` add to those of Dask's `jobqueue.yaml`.
_LINES = ("job_script_prologue", "job_extra_directives", "job_directives_skip")
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([KMGT])i?B?", re.IGNORECASE)


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w.,:@/+=-]+", text):
        raise InputError(f"expected one word without spaces or quotes; found {text!r}")
    return text


def _size(text: str) -> str:
    if not mebibytes(text):
        raise InputError(f"expected a size with its unit, such as 8GB; found {text!r}")
    return text


def mebibytes(size: str) -> int:
    """As queues read a size: G and GB both mean 1,024 M. It is 0 for text that is no size."""
    match = _SIZE.fullmatch(size)
    if not match:
        return 0
    return math.ceil(float(match[1]) * 1024.0 ** ("KMGT".index(match[2].upper()) - 1))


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


class Listening(Settings):
    """Where the scheduler listens, by the names of dask-jobqueue's `scheduler_options`."""

    interface: Word | None = None
    host: Word | None = None
    port: Count = Field(0, ge=0, le=65535)
    contact_address: Word | None = None

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if self.host and self.interface:
            raise InputError("give either `host` or `interface`", "host")
        if self.contact_address and not re.fullmatch(r"tls://\S+:\d+", self.contact_address):
            raise InputError("expected an address such as tls://login1:8786", "contact_address")
        return self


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
    interface: Word | None = None
    # Only for SGE, where each site has its own names for a job's cores and for their memory.
    parallel_environment: Word = "smp"
    memory_resource: Word = "mem_free"


@dataclass(frozen=True)
class Pool:
    jobs: Jobs
    passed_on: dict[str, Any]  # to dask-jobqueue, as they are
    site_prologue: list[str]  # from Dask's `jobqueue.yaml`

    @property
    def workers_per_job(self) -> int:
        return self.jobs.gpus or self.jobs.cores

    @property
    def mebibytes(self) -> int:
        """Of a whole job."""
        job_mem = str(self.passed_on.get("job_mem", ""))
        asked = mebibytes(self.jobs.memory or job_mem + ("M" if job_mem.isdecimal() else ""))
        return asked or (16 if self.jobs.gpus else 4) * 1024 * self.workers_per_job


@dataclass(frozen=True)
class Site:
    kind: str  # local, address or one of QUEUES
    settings: Any = None  # Local, or Dashboard for a queue
    address: str = ""
    pools: dict[str, Pool] = field(default_factory=dict)  # "cpu", and perhaps "gpu"
    listening: Listening | None = None  # for a queue

    @property
    def most_workers(self) -> int:
        """In batch jobs."""
        return sum(pool.jobs.max_jobs * pool.workers_per_job for pool in self.pools.values())

    @property
    def scheduler_options(self) -> dict[str, Any]:
        """Where it listens. Without a host or an interface, Dask would probe a public address."""
        if not self.listening:
            return {"host": LOOPBACK, "port": 0}
        options = self.listening.model_dump(exclude_none=True)
        if options.keys() & {"host", "interface"}:
            return options
        if interface := self.pools["cpu"].jobs.interface:
            return options | {"interface": interface}
        return options | {"host": socket.gethostname()}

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

    return _queue_site(kind, values)


def _queue_site(kind: str, values: dict[str, Any]) -> Site:
    of_site = ["kind", *Dashboard.model_fields, "scheduler_options", "config_name", "gpu"]
    refuse_unknown(values, [*of_site, *_pool_keys(kind, gpu=False)])
    section = str(values.get("config_name", kind))
    defaults, own = site_wide(kind, section), _own(kind, values)
    if "config_name" in values and not defaults:
        raise InputError(f"Dask's configuration has no `jobqueue.{section}`", "config_name")
    # Another Python would hardly have saddlesweep.
    defaults.pop("python", None)

    pools = {"cpu": _pool(kind, own, defaults)}
    if "gpu" in values:
        with under("gpu"):
            of_gpu = mapping(values["gpu"])
            refuse_unknown(of_gpu, _pool_keys(kind, gpu=True))
            shared = _without(own, {*_SIZES, "partition"})
            # An empty value in `gpu` takes back what it would inherit.
            shared = _without(shared, with_todays_names(dict.fromkeys(of_gpu, True)).keys())
            of_gpu = shared | {"gpus": 1} | _own(kind, of_gpu)
            pools["gpu"] = _pool(kind, of_gpu, _without(defaults, _SIZES))
            if not pools["gpu"].jobs.gpus:
                raise InputError("a GPU job needs at least one GPU", "gpus")
    with under("scheduler_options"):
        if "scheduler_options" in values:
            listening = Listening.parse(values["scheduler_options"])
        else:
            found = mapping(defaults.get("scheduler_options", {}))
            listening = Listening.pick({key.replace("-", "_"): found[key] for key in found})
    return Site(kind, Dashboard.pick(values), pools=pools, listening=listening)


def _pool_keys(kind: str, gpu: bool) -> list[str]:
    unused = set() if kind == "sge" else {"parallel_environment", "memory_resource"}
    ours = [key for key in Jobs.model_fields if key not in unused and (gpu or key != "gpus")]
    return [*ours, "queue", *sorted(job_keywords(kind) - _OURS - {*ours, "queue"})]


def _own(kind: str, values: dict[str, Any]) -> dict[str, Any]:
    if "queue" in values and "partition" in values:
        raise InputError("`queue` and `partition` are one setting: give one", "queue")
    key = "queue" if "queue" in values else "partition"
    if kind == "htcondor" and key in values:
        raise InputError(
            "HTCondor has no partitions. Choose machines with "
            "`job_extra_directives: {requirements: ...}`",
            key,
        )
    return with_todays_names(values)


def _pool(kind: str, own: dict[str, Any], defaults: dict[str, Any]) -> Pool:
    try:
        jobs = Jobs.pick(defaults | own)
    except InputError as error:
        if error.keys[0] in own:
            raise
        raise InputError(
            f"`{error.keys[0]}` in Dask's jobqueue.yaml: {error.cause}. Give it here instead"
        ) from None
    theirs = job_keywords(kind) - _OURS - {*Jobs.model_fields, *_LINES}
    passed_on = {key: value for key, value in (defaults | own).items() if key in theirs}
    prologue, extra, skip = _LINES
    passed_on[prologue] = _lines(own, prologue)
    passed_on[skip] = _lines(defaults, skip) + _lines(own, skip)
    if kind == "htcondor":
        with under(extra):
            passed_on[extra] = mapping(defaults.get(extra, {})) | mapping(own.get(extra, {}))
    else:
        unwanted = _lines(own, skip)
        kept = [x for x in _lines(defaults, extra) if not any(word in x for word in unwanted)]
        passed_on[extra] = kept + _lines(own, extra)
    return Pool(jobs, passed_on, _lines(defaults, prologue))


def _lines(values: dict[str, Any], key: str) -> list[str]:
    lines = values.get(key, [])
    lines = [lines] if isinstance(lines, str) else lines
    if not isinstance(lines, list | tuple) or not all(isinstance(line, str) for line in lines):
        raise InputError(f"expected a line of text or a list of them; found {lines!r}", key)
    return list(lines)


def _without(values: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}
