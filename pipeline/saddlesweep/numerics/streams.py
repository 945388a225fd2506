"""Random streams that depend on what is drawn, never on when or where."""

import hashlib

import numpy as np


def stream(seed: int, method: str, *sizes: float) -> np.random.Generator:
    """The generator of one trial. `sizes` are whole numbers, the trial's number among them."""
    # As text: SeedSequence runs the words of large integers together, so two lists could collide.
    name = " ".join([str(seed), method, *(str(int(size)) for size in sizes)])
    return np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest()))
