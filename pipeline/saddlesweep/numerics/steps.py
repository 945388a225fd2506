"""A user's choice of step sizes, as plain numbers: a compiled loop serves every choice."""

from collections.abc import Mapping
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np

AUTO = "auto"
# A decaying step has halved after this many steps, which damps cycles.
HALVING_STEPS = 3000
_CHECKPOINTS_A_DECADE = 24


class Steps(NamedTuple):
    scale: float = 1.0
    of_u: float = 0.0  # 0 leaves it to the game
    of_p: float = 0.0
    halving: float = float(HALVING_STEPS)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From the keys of `model.steps.StepOptions`."""
        sizes = (options["step_w"], options["step_v"])
        of_u, of_p = (0.0 if size == AUTO else float(size) for size in sizes)
        halving = float(HALVING_STEPS) if options["schedule"] == "decay" else inf
        return cls(float(options["step_scale"]), of_u, of_p, halving)


def checkpoints_up_to(max_steps: int) -> tuple[int, ...]:
    """The steps that trajectories keep: 0, and a logarithmic ladder."""
    ladder = np.rint(10 ** (np.arange(9 * _CHECKPOINTS_A_DECADE) / _CHECKPOINTS_A_DECADE))
    return (0, *np.unique(ladder[ladder < max_steps]).astype(int).tolist(), max_steps)
