"""The workflow, from a script or a notebook."""

import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cloudpickle
import xarray as xr

from saddlesweep.analysis.export import open_sweep
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.config.invocation import CHECKED_STUDY, SOME_FAILED, config_path
from saddlesweep.sweep.config.study import Study, load_study, study_from_mapping

_MAX_LOADED_BYTES = 2e9


def run(study: str | Path | Mapping[str, Any] | None = None, *options: str) -> xr.DataTree:
    """Bring a study's results up to date, as `saddlesweep run` does, and return them.

    Args:
        study: A config file, or its content as a dict. In a dict, `model` may be a `Model` and a
            setting may be a function, also one from a notebook. By default, ./config.yaml.
        *options: Snakemake's, such as "--cores", "4".

    Returns:
        A tree with each store and analysis under its sweep, such as `tree["mine/theory"]`. Up to
        2 GB it is held in memory, where a later run cannot change it.

    Raises:
        SaddlesweepError: If the study is faulty or the run stops. Points that fail give a warning.

    Example:
        >>> import saddlesweep
        >>> model = saddlesweep.Model(parameters={"x": (0, 9)}, theory=lambda p: {"y": p.x**2})
        >>> sweep = {"model": model, "grid": {"x": [1, 2, 3]}}
        >>> study = {"sweeps": {"mine": sweep}, "cluster": {"dashboard_port": 0}}
        >>> saddlesweep.run(study)["mine/theory"].y.values  # doctest: +ELLIPSIS
        Using ...
        Done. Open ...report.html
        ...
        array([1., 4., 9.])
    """
    if isinstance(study, Mapping):
        checked = study_from_mapping(study)
    else:
        checked = load_study(config_path([] if study is None else [study]))
    status, output = _in_own_process(checked, [str(option) for option in options])
    cause = output[output.find("Error") :].strip() if "Error" in output else output[-2000:]
    if status and SOME_FAILED not in output:
        raise SaddlesweepError(f"the run has stopped. {cause}")
    if status:
        warnings.warn(cause.removeprefix("Error: "), stacklevel=2)
    if {"-n", "--dry-run", "--dryrun"} & {*options}:
        return xr.DataTree()
    stores = {
        f"{sweep.name}/{name}": dataset
        for sweep in checked.sweeps
        for name, dataset in open_sweep(checked.results / sweep.name).items()
    }
    tree = xr.DataTree.from_dict(stores)
    return tree.load(scheduler="synchronous") if tree.nbytes <= _MAX_LOADED_BYTES else tree


def _in_own_process(study: Study, options: list[str]) -> tuple[int, str]:
    """Snakemake needs an event loop and signal handlers of its own, which a notebook has taken."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.pickle")
        path.write_bytes(cloudpickle.dumps(study))
        environment = os.environ | {CHECKED_STUDY: str(path), "PYTHONUNBUFFERED": "1"}
        command = [sys.executable, "-P", "-m", "saddlesweep.cli", "run", *options]
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
            assert process.stdout
            lines = []
            try:
                for line in process.stdout:
                    print(line, end="", flush=True)
                    lines.append(line)
            except BaseException:
                # A notebook's stop button may reach only this process.
                process.send_signal(signal.SIGINT)
                print(process.communicate()[0], end="")
                raise
        return process.returncode, "".join(lines)
