"""How a trial ended."""

from enum import IntEnum


class Status(IntEnum):
    not_computed = 0
    solved = 1
    unbounded = 2
    diverged = 3
    not_converged = 4
    not_a_maximum = 5
    failed = 6
    not_a_minimum = 7
    absent = 8  # of a branch: this game has no such stationary point
    beaten = 9  # at rest at a local maximum in v, but another v gains more
