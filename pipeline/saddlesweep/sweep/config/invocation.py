"""Which study a command line means, and the options that we must not ignore."""

import json
import os
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
# In the config of a Snakefile that takes in ours, this key may name the study's file.
STUDY_KEY = "saddlesweep"
SOME_FAILED = "these failed; all else is stored, with tracebacks in the attribute `failures`:"


def config_path(files: Sequence[str | Path]) -> Path:
    """The user's file, else config.yaml in the working directory, else the default study."""
    if len(files) > 1:
        raise SaddlesweepError(f"give one config file, not {' and '.join(map(str, files))}")
    here = Path(files[0] if files else DEFAULT_CONFIG)
    return here if files or here.exists() else (BUNDLED / DEFAULT_CONFIG).resolve()


def hand_over(files: Sequence[str], overrides: Sequence[str]) -> None:
    os.environ[_VARIABLE] = json.dumps([[os.path.abspath(file) for file in files], overrides])


@dataclass(frozen=True)
class StudySource:
    """Where the Snakefile gets its study, as far as Snakemake knew when it came to our rules."""

    files: list[str | Path]
    overrides: list[str]
    pickled: str | None
    # Snakemake's config files, unless the study was named apart from them.
    configfiles: list[str | Path] | None

    @classmethod
    def of(cls, workflow: Any, config: Mapping[str, Any], is_included: bool) -> "StudySource":
        if is_included and STUDY_KEY in config:
            if not isinstance(config[STUDY_KEY], str | Path):
                raise SaddlesweepError(f"config[{STUDY_KEY!r}] must be the path of a study's file")
            return cls([config[STUDY_KEY]], [], None, None)
        if ignored := workflow.config_settings.config:
            cure = "use `saddlesweep run --set KEY=VALUE`"
            if is_included:
                cure = f"if it is for your own rules, name the study in config[{STUDY_KEY!r}]"
            raise SaddlesweepError(f"--config {', '.join(ignored)} would be ignored: {cure}")
        files, overrides = json.loads(os.environ.get(_VARIABLE, "[[], []]"))
        # As in Snakemake, --configfile goes before a `configfile:` in the user's Snakefile.
        configfiles = [*(workflow.config_settings.configfiles or workflow.configfiles)]
        pickled = os.environ.pop(CHECKED_STUDY, None)
        if pickled and (overrides or configfiles):
            raise SaddlesweepError(
                "--set and --configfile would be ignored: "
                "give saddlesweep.run the study as you want it"
            )
        return cls(files + configfiles, overrides, pickled, [*workflow.configfiles])

    def load(self) -> "Study":
        from saddlesweep.sweep.config.study import load_study

        # Reading a user's loss starts JAX, which would take most of a GPU's memory from workers.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        if self.pickled:
            return pickle.loads(Path(self.pickled).read_bytes())
        return load_study(config_path(self.files), self.overrides)

    def check(self, workflow: Any) -> None:
        """Once Snakemake has read the rest of the Snakefile, and of its command line."""
        if self.configfiles is not None and self.configfiles != workflow.configfiles:
            raise SaddlesweepError(
                "`configfile:` stands after saddlesweep's rules, which would ignore it: move it "
                f"up, or name the study in config[{STUDY_KEY!r}]"
            )
        if self.pickled and workflow.dag_settings.targets:
            raise SaddlesweepError(
                "saddlesweep.run returns a whole study: for one file, use `saddlesweep run PATH`"
            )
