"""The paths under which Snakemake may be asked for a study's results, and what each one names."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from saddlesweep.sweep.config.study import REPORT, Study

ANALYSIS, FIGURES, EXPORT = FOLDERS = ("analysis", "figures", "export")
STORE, SWEEP = "store", "sweep"


@dataclass(frozen=True)
class Result:
    path: Path
    kind: str  # REPORT, SWEEP, STORE or one of FOLDERS, which may be that folder or a file in it
    sweep: int = -1  # its number in the study

    @property
    def is_folder(self) -> bool:
        return self.kind == SWEEP or (self.kind in FOLDERS and self.path.name == self.kind)


class ResultPaths:
    def __init__(self, study: Study) -> None:
        self._top = study.results
        self._sweeps = [sweep.name for sweep in study.sweeps]
        relative = os.path.relpath(self._top)
        tops = {self._top, os.path.normpath(self._top), self._top.resolve(), relative}
        starts = {f"{top}/" for top in tops} | {f"./{relative}/"}
        self._start = _any_of([*starts, ""] if relative == "." else [*starts])
        within = rf"/[^/]+\.zarr(?:/.*)?|/{_any_of([*FOLDERS])}(?:/.*)?"
        self._rest = rf"{_any_of([REPORT])}|{_any_of(self._sweeps)}(?:{within}|/)?"

    @property
    def pattern(self) -> str:
        """As a constraint on a wildcard."""
        return f"{self._start}(?:{self._rest})"

    def parse(self, text: str) -> Result | None:
        """A path inside a store stands for the store."""
        if not (match := re.fullmatch(f"{self._start}({self._rest})", str(text))):
            return None
        first, *others = Path(match[1]).parts
        if first == REPORT:
            return Result(self._top / REPORT, REPORT)
        folder, number = self._top / first, self._sweeps.index(first)
        if not others:
            return Result(folder, SWEEP, number)
        if others[0] in FOLDERS:
            return Result(folder.joinpath(*others[:2]), others[0], number)
        return Result(folder / others[0], STORE, number)


def _any_of(texts: list[str]) -> str:
    """Snakemake's wildcards cannot hold braces, even escaped, so signs go by their numbers."""
    escaped = (re.sub(r"\W", lambda sign: f"\\U{ord(sign[0]):08x}", text) for text in texts)
    return f"(?:{'|'.join(sorted(escaped, reverse=True))})"
