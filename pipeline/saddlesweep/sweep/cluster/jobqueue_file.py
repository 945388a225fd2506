"""What a site, or the user, has set for dask-jobqueue in Dask's own `jobqueue.yaml`."""

from contextlib import AbstractContextManager
from typing import Any

_RENAMED = {
    "env_extra": "job_script_prologue",
    "job_extra": "job_extra_directives",
    "header_skip": "job_directives_skip",
}


def site_wide(kind: str, section: str) -> dict[str, Any]:
    """The settings in Dask's files and variables, by the names that a `site.yaml` gives them."""
    import dask

    # Collected anew, because `dask.config.config` cannot tell these from dask-jobqueue's defaults.
    found = dask.config.get(f"jobqueue.{section}", None, config=dask.config.collect()) or {}
    values = with_todays_names({key.replace("-", "_"): found[key] for key in found})
    if kind == "lsf" and str(values.get("walltime")).count(":") == 1:
        values["walltime"] += ":00"
    if isinstance(values.get("memory"), int | float):
        values["memory"] = f"{values['memory'] / 2**20:f}M"
    return values


def with_todays_names(values: dict[str, Any]) -> dict[str, Any]:
    """Without empty values, and with one name for each setting that dask-jobqueue has two for."""
    renamed = _RENAMED | {"project": "account", "queue": "partition"}
    given = {key: value for key, value in values.items() if value not in (None, [], {})}
    old = {renamed[key]: value for key, value in given.items() if key in renamed}
    return old | {key: value for key, value in given.items() if key not in renamed}


def ignoring_site_wide() -> AbstractContextManager[Any]:
    """A job class fills each keyword that we leave out from those files, for either pool alike."""
    import dask
    import dask_jobqueue  # noqa: F401 (registers its defaults)

    return dask.config.set(jobqueue=dask.config.merge(*dask.config.defaults)["jobqueue"])
