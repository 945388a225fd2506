"""The names of the theory's phases, branches and order parameters."""

from enum import IntEnum


class Phase(IntEnum):
    not_computed = 0
    learning = 1
    marginal = 2
    no_learning = 3
    unbounded = 4
    noise_fit = 5
    unstable = 6
    not_converged = 7  # no phase: the solver could not tell


BRANCHES = ("signal", "noise", "detected", "trivial")
STATIONARY_BRANCHES = BRANCHES[:2]  # those that `exact` can find in a finite game
ORDER_PARAMETERS = ("q", "chi", "m", "b", "q_hat", "chi_hat", "m_hat", "b_hat")
OBSERVABLES = ("eps", "norm2", "overlap", "q", "value")
