"""Quicker temporary arrays."""

import numpy as np


def keep_freed_memory() -> None:
    """Once it has freed this much, glibc keeps later temporaries, and spares their page faults."""
    np.empty(30 * 2**20, dtype=np.uint8)
