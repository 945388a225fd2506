"""What a run needs of Snakemake. It is set here, where no profile of the user's displaces it."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.io import IOFile
from snakemake.logging import DefaultFilter, logger
from snakemake.settings.enums import Quietness
from snakemake.settings.types import SharedFSUsage
from snakemake.utils import available_cpu_count

from saddlesweep.errors import SaddlesweepError

# Lines that Snakemake prints for each job, however quiet it is told to be.
_CHATTER = ("Select jobs to execute", "Execute ", "Touching output file", "Trying to restart job")


def default_cores(workflow: Any) -> None:
    """Use every core, unless the user has given a number of cores, or of jobs in a queue."""
    settings = workflow.resource_settings
    if settings.cores is None and settings.nodes is None:
        settings.cores = workflow.global_resources["_cores"] = available_cpu_count()


def quieten(workflow: Any) -> None:
    """The run prints its own plan and progress. `--quiet host` shows every job."""
    settings = workflow.output_settings
    if settings.quiet is None and not settings.verbose:
        settings.quiet = {Quietness.RULES, Quietness.PROGRESS, Quietness.HOST}
        logger.addFilter(
            DefaultFilter(
                settings.quiet, settings.debug_dag, False, settings.dryrun, settings.printshellcmds
            )
        )
    if Quietness.PROGRESS in (settings.quiet or ()):
        logger.addFilter(_is_news)


def prepare_execution(workflow: Any, is_included: bool) -> None:
    """Snakemake has these settings only after it has read the Snakefile."""
    settings = workflow.execution_settings
    if settings.no_hooks:
        raise SaddlesweepError("--no-hooks would keep the run from starting its cluster")
    # Jobs are threads that share the run's Dask client: 10 ms each, against seconds for a process.
    settings.use_threads = True
    if not is_included:
        settings.keep_going = True
        settings.keep_metadata = False  # the plan decides what is out of date


def prepare_queued_jobs(workflow: Any, is_included: bool) -> None:
    # Snakemake keeps that cache in the home, which compute nodes may mount read-only.
    storage = workflow.storage_settings
    storage.shared_fs_usage = {*storage.shared_fs_usage} - {SharedFSUsage.SOURCE_CACHE}
    if not is_included:
        # Or each job would parse the file again, as it is by then.
        workflow.config_settings.configfiles.clear()


def forget(workflow: Any, outputs: list[Path]) -> None:
    if workflow.execution_settings.keep_metadata:
        for output in outputs:
            workflow.persistence.cleanup_metadata(IOFile(str(output)))


def add_handlers(workflow: Any, start: Callable[[], None], finish: Callable[[bool], None]) -> None:
    """Snakemake keeps one handler of each kind, so ours also call those of the user's Snakefile."""

    def add(name: str, ours: Callable[[], None]) -> None:
        theirs = workflow.globals.get(name, lambda: None)

        def both(log: Any) -> None:
            ours()
            theirs()

        getattr(workflow, name)(both)

    add("onstart", start)
    add("onsuccess", lambda: finish(True))
    add("onerror", lambda: finish(False))


def _is_news(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith(_CHATTER)
