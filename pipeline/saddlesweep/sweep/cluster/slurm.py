"""SLURM's commands, made independent of the user's variables and confined to our own jobs."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

# Of an empty file, NAME@CLUSTER.slurm: a crash could cut its content short, but not its name.
_RECORD = ".slurm"
# sbatch lets these variables override the directive in a script's header.
_OVERRIDES = {
    "SBATCH_PARTITION": r"-p |--partition",
    "SBATCH_ACCOUNT": r"-A |--account",
    "SBATCH_TIMELIMIT": r"-t |--time[= ]",
    "SBATCH_(MEM_PER_.*)": r"--mem[= ]|--mem-per-",
    "SBATCH_(GRES|GPUS.*)": r"--gres|--gpus|-G",
    "SBATCH_(OUTPUT|ERROR)": r"-o |-e ",
}


def title(directives: list[str], unique: str) -> str:
    """The name of a run's jobs. One that the user has chosen goes in front of ours."""
    chosen = re.findall(
        r"(?:^|\s)(?:--job-name[= ]|-J ?)\s*(\"[^\"]+\"|'[^']+'|\S+)", "\n".join(directives)
    )
    if not chosen:
        return unique
    return re.sub(r"[^\w.+-]+", "_", chosen[-1].strip("\"'"))[:60] + f"-{unique}"


def sbatch(name: str, header: str) -> list[str]:
    overruled = [
        variable
        for variable, directive in _OVERRIDES.items()
        if re.search(rf"^#SBATCH\s+({directive})", header, re.MULTILINE)
    ]
    # On the command line, the name beats any directive or variable.
    return [
        *_without("SBATCH_WAIT", "SBATCH_ARRAY_INX", *overruled),
        "sbatch",
        f"--job-name={name}",
    ]


def scancel(name: str, cluster: str) -> list[str]:
    """It cancels only jobs with this name: those whose ids follow, or else all of them."""
    return [*_without("SCANCEL_.*"), "scancel", "--quiet", f"--name={name}", *_on(cluster)]


def squeue(cluster: str) -> list[str]:
    """It lists the user's unfinished jobs, also those in hidden partitions."""
    options = ["--noheader", "--all", f"--user={os.getuid()}", "--format=%i", *_on(cluster)]
    return [*_without("SQUEUE_.*"), "squeue", *options]


def listed_ids(output: str) -> set[str]:
    # The members of an array or of a heterogeneous job have a suffix.
    return set(re.findall(r"^\s*(\d+)(?:[_+]\S+)?\s*$", output, re.MULTILINE))


def record(folder: Path, name: str, cluster: str) -> None:
    """Leave word of our jobs, for the run that clears up if this one is killed."""
    (folder / f"{name}@{cluster}{_RECORD}").touch()


def cancel_recorded(folder: Path) -> None:
    for path in folder.glob(f"*{_RECORD}"):
        name, _, cluster = path.stem.partition("@")
        cancel_named(name, cluster)


def cancel_named(name: str, cluster: str = "") -> None:
    """By their unique name: a job's number could by now be another's."""
    # To scancel, an empty name might be no filter at all.
    if name.strip():
        with suppress(OSError):
            subprocess.run(scancel(name, cluster), capture_output=True, check=False)


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def _without(*patterns: str) -> list[str]:
    """The start of a command that is to run without the variables that match."""
    names = [name for name in os.environ if re.fullmatch("|".join(patterns), name)]
    return ["env", *(word for name in names for word in ("-u", name))] if names else []
