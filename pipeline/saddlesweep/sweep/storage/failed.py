"""The points that failed in a run, kept in its folder until the stores and the report have them."""

import json
from pathlib import Path

from saddlesweep import atomic

FAILED = "failed"
_MAX_TRACEBACKS = 20

Note = tuple[str, str]  # a line that names the point and the cause, and a traceback


def write_notes(rows_file: Path, notes: list[Note]) -> None:
    with atomic.replacing(rows_file.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(notes))


def read_notes(*scratch_folders: Path) -> list[Note]:
    files = (path for folder in scratch_folders for path in folder.glob(f"{FAILED}/*.json"))
    return sorted(
        {(line, trace) for path in files for line, trace in json.loads(path.read_bytes())}
    )


def failures(run_folder: Path) -> list[str]:
    """A line for each failure of a run."""
    return [line for line, _ in read_notes(*run_folder.glob("*/*"))]


def with_tracebacks(notes: list[Note]) -> str:
    return "\n".join(map("\n".join, notes[:_MAX_TRACEBACKS]))
