"""How much more memory this process may take."""

import os

import psutil

from saddlesweep.numerics.environment import WORKER_BYTES

# Dask restarts a worker at 95% of its limit.
_USABLE = 0.9


class NoRoomError(Exception):
    """Raised instead of taking memory that is not there, or not allowed."""


def free_bytes() -> float:
    """On the machine, and under the limit of a worker."""
    limit = _USABLE * float(os.environ.get(WORKER_BYTES, "inf"))
    return min(psutil.virtual_memory().available, limit - psutil.Process().memory_info().rss)


def require_room(needed: float, what: str) -> None:
    if needed > (free := free_bytes()):
        raise NoRoomError(
            f"lack of memory: {what} needs {needed / 1e9:.3g} GB, and {max(free, 0) / 1e9:.3g} GB "
            "are free"
        )
