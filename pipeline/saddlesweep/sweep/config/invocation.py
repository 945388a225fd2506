"""Which study a command line means, and the options that we must not ignore."""

import json
import os
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saddlesweep.errors import SaddlesweepError

if TYPE_CHECKING:
    from saddlesweep.sweep.config.study import Study

BUNDLED = Path(__file__).parents[2] / "bundled"
DEFAULT_CONFIG = "config.yaml"
# `saddlesweep run` passes its arguments here: Snakemake would parse a --configfile its own way.
_VARIABLE = "SADDLESWEEP_ARGUMENTS"
# `saddlesweep.run` names a file here, with a study that it has checked and pickled.
CHECKED_STUDY = "SADDLESWEEP_STUDY"
SOME_FAILED = "these failed; all else is stored, with tracebacks in the attribute `failures`:"


def config_path(files: Sequence[str | Path]) -> Path:
    """The user's file, else config.yaml in the working directory, else the default study."""
    if len(files) > 1:
        raise SaddlesweepError(f"give one config file, not {' and '.join(map(str, files))}")
    here = Path(files[0] if files else DEFAULT_CONFIG)
    return here if files or here.exists() else (BUNDLED / DEFAULT_CONFIG).resolve()


def hand_over(files: Sequence[str], overrides: Sequence[str]) -> None:
    os.environ[_VARIABLE] = json.dumps([[os.path.abspath(file) for file in files], overrides])


def study_of(workflow: Any) -> "Study":
    from saddlesweep.sweep.config.study import load_study

    if ignored := workflow.config_settings.config:
        raise SaddlesweepError(
            f"--config {', '.join(ignored)} would be ignored: use `saddlesweep run --set KEY=VALUE`"
        )
    # Reading a user's loss starts JAX, which would take most of a GPU's memory from the workers.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    files, overrides = json.loads(os.environ.get(_VARIABLE, "[[], []]"))
    files += workflow.config_settings.configfiles
    if CHECKED_STUDY not in os.environ:
        return load_study(config_path(files), overrides)
    if overrides or workflow.config_settings.configfiles:
        raise SaddlesweepError(
            "--set and --configfile would be ignored: give saddlesweep.run the study as you want it"
        )
    return pickle.loads(Path(os.environ.pop(CHECKED_STUDY)).read_bytes())
