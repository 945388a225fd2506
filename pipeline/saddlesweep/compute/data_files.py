"""Noticing a data file that a model reads but does not declare."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from saddlesweep.compute.request import Request
from saddlesweep.errors import InputError
from saddlesweep.model.code.ownership import is_users_file

_SYSTEM_FOLDERS = {"proc", "sys", "dev", "etc", "usr", "lib", "run"}
# The files that are opened for reading, while a block is watched.
_opened: list[list[str]] = []


@contextmanager
def refusing_undeclared_data(request: Request) -> Iterator[None]:
    """A file that the block reads and the key lacks would leave stale results after an edit."""
    _watch_files()
    _opened.append(opened := list[str]())
    try:
        yield
    finally:
        _opened.pop()
    declared = [path.resolve() for path in request.model.data]
    for path in (Path(name).resolve() for name in dict.fromkeys(opened)):
        is_own = is_users_file("data", str(path)) and not _SYSTEM_FOLDERS & {*path.parts[1:2]}
        is_cache = any(part.startswith((".", "__pycache__")) for part in path.parts[-4:])
        is_code = path.suffix in (".py", ".pyc") or not path.is_file()
        if is_own and not is_cache and not is_code and not any(map(path.is_relative_to, declared)):
            name = os.path.relpath(path, request.model.folder)
            raise InputError(
                f"`{request.method.name}` reads {path}. Declare it in the Model, as "
                f"`data=[{name!r}]`, so that an edit of it computes the results again."
            )


@cache
def _watch_files() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _opened:
            return
        file, _, flags = arguments
        if not isinstance(file, int) and flags & os.O_ACCMODE == os.O_RDONLY:
            _opened[-1].append(os.fsdecode(file))

    sys.addaudithook(note)
