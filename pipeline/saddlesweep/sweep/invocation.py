"""Which config a Snakemake command line means, and the options that we must not ignore."""

import os
from pathlib import Path
from typing import Any

from saddlesweep.errors import SaddlesweepError

# `saddlesweep run` names its file here: Snakemake would parse a --configfile first, its own way.
CONFIG_VARIABLE = "SADDLESWEEP_CONFIG"
DEFAULT_CONFIG = "config.yaml"


def config_path(workflow: Any) -> Path:
    """The user's file, else config.yaml in the working directory, else the default study."""
    files = [Path(file) for file in workflow.config_settings.configfiles]
    if CONFIG_VARIABLE in os.environ:
        files.append(Path(os.environ[CONFIG_VARIABLE]))
    if overrides := workflow.config_settings.config:
        raise SaddlesweepError(
            f"--config {', '.join(overrides)} would be ignored: set it in the config file"
        )
    if len(files) > 1:
        raise SaddlesweepError("give one config file: they are never merged")
    if files:
        return files[0]
    here = Path(DEFAULT_CONFIG)
    return here if here.exists() else Path(workflow.main_snakefile).with_name(DEFAULT_CONFIG)
