"""How a trial of the one-layer GAN ended."""

from enum import IntEnum


class Status(IntEnum):
    not_computed = 0
    solved = 1
    too_few_samples = 2
    truth_outside = 3  # no W in the generator's projection set has WWᵀ = Σ*
    failed = 4
