"""The sizes of a finite game."""

from typing import Any

import numpy as np


def sample_counts(alpha: Any, r: Any, d: Any) -> tuple[Any, Any]:
    """αd and rαd in whole numbers, as floats: they may exceed 2⁶³."""
    return np.rint(alpha * d), np.rint(r * alpha * d)
