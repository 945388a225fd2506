"""Whole commands, timed by the clock on the wall."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

SADDLESWEEP = str(Path(sys.executable).with_name("saddlesweep"))
SNAKEMAKE = str(Path(sys.executable).with_name("snakemake"))


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int  # of the largest process
    output: str


def is_wanted(case: str) -> bool:
    """`ROWS=logcosh.*small` in the environment picks rows by a regular expression."""
    return bool(re.search(os.environ.get("ROWS", ""), case))


def measure(folder: Path | str, *command: str, repeats: int = 1) -> Measured:
    """The quickest of `repeats` runs."""
    return min(_measure_once(folder, command) for _ in range(repeats))


def write_study(folder: Path | str, sweep: dict[str, Any], **top: Any) -> None:
    study = {"cluster": {"dashboard_port": 0}, "sweeps": {"bench": sweep}, **top}
    Path(folder, "config.yaml").write_text(json.dumps(study))


def _measure_once(folder: Path | str, command: tuple[str, ...]) -> Measured:
    peak = 0
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        family, looked = [process], began
        while process.poll() is None:
            with suppress(psutil.Error):
                if time.perf_counter() > looked + 0.5:
                    family, looked = (
                        [process, *process.children(recursive=True)],
                        time.perf_counter(),
                    )
                peak = max(peak, *(member.memory_info().rss for member in family))
            time.sleep(0.02)
        seconds = time.perf_counter() - began
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(output)
    return Measured(seconds, peak, output)
