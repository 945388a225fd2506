"""The names of the phases, of the formula's standing, and of a trial's end."""

from enum import IntEnum


class Phase(IntEnum):
    """Those that the linear GAN has too have its codes."""

    not_computed = 0
    learning = 1
    marginal = 2
    no_learning = 3
    unbounded = 4
    mode_dropping = 8
    no_formula = 9


class Standing(IntEnum):
    not_computed = 0
    applies = 1
    close_eigenvalues = 2
    heavy_tails = 3
    few_samples = 4


class Status(IntEnum):
    not_computed = 0
    solved = 1
    unbounded = 2
    not_converged = 4
    failed = 6
