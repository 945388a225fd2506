"""Writes that a crash cannot leave half done: write aside, fsync, rename."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SUFFIX = ".partial"


@contextmanager
def scratch(beside: Path) -> Iterator[Path]:
    """A free path on the file system of `beside`, cleared afterwards."""
    beside.parent.mkdir(parents=True, exist_ok=True)
    path = beside.with_name(f".{uuid.uuid4().hex}{_SUFFIX}")
    try:
        yield path
    finally:
        remove(path)


@contextmanager
def replacing(final: Path) -> Iterator[Path]:
    """A path to write a file or a folder to. It becomes `final` if the block succeeds."""
    with scratch(final) as draft, scratch(final) as old:
        yield draft
        for path in [*draft.rglob("*"), draft]:
            _sync(path)
        # A rename replaces a file, but not a folder that holds something.
        if draft.is_dir() and final.exists():
            final.rename(old)
        draft.replace(final)
        _sync(final.parent)


def clear_leftovers(folder: Path) -> None:
    """Remove the drafts of a killed run. Only for the run that has claimed the results."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}{_SUFFIX}"):
        remove(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network and FUSE file systems have no fsync, above all for folders.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
