"""Noticing a data file that a model reads but does not declare."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from saddlesweep.compute.request import Request
from saddlesweep.errors import InputError
from saddlesweep.model.code.our_code import SOURCES
from saddlesweep.model.code.ownership import PACKAGE, is_users_file

_SYSTEM_FOLDERS = ("/proc", "/sys", "/dev", "/etc", "/usr", "/lib", "/run", sys.prefix)
# The files opened for reading, by the thread that is watched. None stands for all threads.
_opened: dict[int | None, set[str]] = {}


@contextmanager
def refusing_undeclared_data(request: Request, only_in_this_thread: bool = False) -> Iterator[None]:
    """A file that the block reads and the key lacks would leave stale results after an edit."""
    if request.model.is_built_in:
        yield
        return
    _watch_files()
    thread = threading.get_ident() if only_in_this_thread else None
    opened = _opened[thread] = set()
    try:
        yield
    finally:
        _opened.pop(thread, None)
    declared = [path.resolve() for path in request.model.data]
    for path in (Path(name).resolve() for name in sorted(opened)):
        if _is_data(path, request.model.folder) and not any(map(path.is_relative_to, declared)):
            name = os.path.relpath(path, request.model.folder)
            raise InputError(
                f"`{request.method.name}` reads {path}. Declare it in the Model, as "
                f"`data=[{name!r}]`, so that an edit of it computes the results again."
            )


def _is_data(path: Path, folder: Path) -> bool:
    """`folder` is the model's, which may itself lie in a hidden or a system folder."""
    folder = folder.resolve()
    is_beside = path.is_relative_to(folder) and folder != folder.parent
    parts = path.relative_to(folder).parts if is_beside else path.parts[-4:]
    installed = [SOURCES / PACKAGE, *(() if is_beside else _SYSTEM_FOLDERS)]
    is_hidden = any(part.startswith((".", "__pycache__")) for part in parts)
    # JAX names its compiled programs so.
    is_code = path.suffix in (".py", ".pyc") or path.name.endswith("-cache")
    is_own = is_users_file("data", str(path)) and not any(map(path.is_relative_to, installed))
    return is_own and path.is_file() and not is_hidden and not is_code


@cache
def _watch_files() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _opened:
            return
        file, _, flags = arguments
        if not isinstance(file, int) and flags & os.O_ACCMODE == os.O_RDONLY:
            for thread in (None, threading.get_ident()):
                _opened.get(thread, set()).add(os.fsdecode(file))

    sys.addaudithook(note)
