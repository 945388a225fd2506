"""The constants and schedules of training. They are ours, not the paper's."""

import numpy as np

from saddlesweep.numerics.arrays import Array

BATCH = 128
CHUNK = 25  # outer steps in one call of compiled code
DECAY_STEPS = 200  # steps shrink as (1 + t/DECAY_STEPS)^−½
BURN_IN = 0.25  # the share of the outer steps that stays out of the average

DISCRIMINATOR_RADIUS = 3.0  # bounds ‖A‖_F and |b|
GENERATOR_RADIUS = 1.5  # bounds ‖W − I‖_F
SPECTRUM = (0.3, 2.0)  # bounds the eigenvalues of (W + Wᵀ)/2


def outer_steps(n: Array, inner_steps: Array, relu: bool) -> Array:
    """Enough for the average to see about 38 fakes for each real sample.

    Their noise then adds 1 to 3% to the error of maximum likelihood, at any n and `inner_steps`.
    """
    unit = CHUNK / BURN_IN
    steps = np.maximum(4000 if relu else 2000, 0.4 * n / inner_steps)
    return (np.ceil(steps / unit) * unit).astype(int)


def first_rates(d: int, usable_share: float, relu: bool) -> tuple[float, float]:
    """The first steps of the discriminator and of the generator."""
    if relu:
        return 0.5 / (d**2 * usable_share), 0.1 / (d * usable_share)
    return 1 / (d + 3), 0.03


def fewest_samples(d: int, relu: bool) -> int:
    """The usable samples that a run needs: at the least, one for each entry of (A, b)."""
    return 50 * d**2 if relu else d * (d + 1) // 2 + 1
