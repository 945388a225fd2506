"""The errors that users see without a traceback."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

Key = str | int


class SaddlesweepError(Exception):
    """A problem that the user can mend. The message gives the cause and the cure."""


class InputError(SaddlesweepError, ValueError):
    """A bad setting. `keys` leads to it through nested mappings and lists."""

    def __init__(self, cause: str, *keys: Key) -> None:
        super().__init__(cause)
        self.cause = cause
        self.keys = keys

    def __str__(self) -> str:
        steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        where = "".join(steps).removeprefix(".")
        return f"{where}: {self.cause}" if where else self.cause


def explain(error: SaddlesweepError | OSError) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"Error: the disk is full ({error.strerror}). Earlier results are as they were."
    return f"Error: {error}"


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the program without a traceback on an error that the user can mend."""
    try:
        yield
    except (SaddlesweepError, OSError) as error:
        print(explain(error), file=sys.stderr)
        sys.exit(1)


@contextmanager
def under(*keys: Key) -> Iterator[None]:
    """Place the input errors of the block under `keys`."""
    try:
        yield
    except InputError as error:
        error.keys = (*keys, *error.keys)
        raise
