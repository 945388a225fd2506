"""Whether the order of min and max matters, and why."""

from enum import IntEnum


class Phase(IntEnum):
    not_computed = 0
    saddle = 1  # the two orders agree
    kink = 2  # they differ, and the minimum sits where y has two best replies
    smooth = 3  # they differ, though y has one best reply
    no_theory = 4  # a negative β, which only the exact sums take
