"""What users wait for before anything is computed."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import SADDLESWEEP, SNAKEMAKE, measure
from benchmarks.timing import Limit


def run(seed: int) -> Iterator[Limit]:
    with TemporaryDirectory() as folder:

        def seconds(*command: str) -> float:
            return measure(folder, *command, repeats=5).seconds

        xarray = seconds(sys.executable, "-c", "import xarray")
        for case, command in {
            "`import saddlesweep`": (sys.executable, "-c", "import saddlesweep"),
            "importing `linear_gan`": (sys.executable, "-c", "from saddlesweep import linear_gan"),
            "`saddlesweep --help`": (SADDLESWEEP, "--help"),
        }.items():
            yield Limit(
                f"{case}; the bound is `import xarray` + 0.3 s",
                seconds(*command),
                round(xarray + 0.3, 2),
                " s",
            )
        for loss in ("quadratic", "logcosh"):
            solve = seconds(SADDLESWEEP, "solve", "alpha=10", "r=0.5", f"loss={loss}")
            yield Limit(f"`saddlesweep solve`, {loss}", solve, 1, " s")

        Path(folder, "Empty").touch()
        empty = seconds(SNAKEMAKE, "--snakefile", "Empty", "--cores", "2")
        yield Limit(
            "the default study",
            measure(folder, SADDLESWEEP, "run", "--cores", "2").seconds,
            120,
            " s",
        )
        idle = seconds(SADDLESWEEP, "run", "--cores", "2")
        yield Limit(
            f"a run with nothing to do, over an empty Snakefile's {empty:.2f} s",
            idle / empty,
            2,
            "×",
        )
