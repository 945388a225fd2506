"""Waiting for files that another machine has written.

An NFS client remembers that a file was absent, for up to a minute under the default `acdirmax`.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

NETWORK_DISK_SECONDS = 90


def looks(folders: Sequence[Path], seconds: float) -> Iterator[None]:
    """Yields at once, and then after ever longer pauses until they add up to `seconds`."""
    yield
    pause = 0.25
    while seconds > 0:
        time.sleep(min(pause, seconds))
        seconds, pause = seconds - pause, 2 * pause
        for folder in folders:
            # Opening a folder makes the client ask the server whether it has changed.
            for path in [*reversed(folder.parents[:3]), folder]:
                with suppress(OSError):
                    os.close(os.open(path, os.O_RDONLY))
        yield
