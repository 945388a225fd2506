"""The random numbers of a simulation that makes one trial at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from saddlesweep.numerics.streams import stream


def trial_generator(
    seed: int, method: str, row: Mapping[str, Any], draw: Sequence[str]
) -> np.random.Generator:
    """It depends on the parameters that `draw` names, and on neither the grid nor the tiles."""
    point = [(name, float(row[name])) for name in draw]
    return stream(seed, f"{method} {point}", row["d"], row["trial"])
