"""A file that keeps changing while a run lives, which other nodes of a shared disk can watch.

Locks cannot do this: on many cluster file systems they are local to a node, or absent. A process
of its own writes the file, so it goes on while the run is suspended or busy. As a program, this
file is that process, and it imports nothing of ours so as to start at once.
"""

import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BEAT_SECONDS = 1
ENDED = "ended"
_WIDTH = 24


@contextmanager
def beating(path: Path) -> Iterator[None]:
    path.write_text(str(time.time()).ljust(_WIDTH))
    # In a session of its own, which Ctrl-Z and a closed terminal do not reach.
    command = [sys.executable, "-I", "-S", __file__, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as heart:
        try:
            yield
        finally:
            heart.kill()


def last_beat(path: Path) -> str | None:
    """The time by the writer's clock, or ENDED. Read from the content, as NFS caches file times."""
    try:
        return path.read_text(errors="replace").strip()
    except FileNotFoundError:
        return None


def _beat(path: str) -> None:
    has_ended = False
    while not has_ended:
        # The run holds the other end of the standard input, which closes however the run ends.
        has_ended = bool(select.select([sys.stdin], [], [], BEAT_SECONDS)[0])
        # In place, which needs no room on a full disk.
        with suppress(OSError), open(path, "r+") as file:
            file.write((ENDED if has_ended else str(time.time())).ljust(_WIDTH))
            file.flush()
            os.fsync(file.fileno())


if __name__ == "__main__":
    _beat(sys.argv[1])
