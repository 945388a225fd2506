"""What each method returns."""

from dataclasses import replace

import numpy as np

from saddlesweep.models.linear_gan.phases import Phase
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.spec import Variable

_MEANINGS = {
    "eps": "error |w − w*|²/d, up to the sign of w",
    "norm2": "squared norm of the generator, |w|²/d",
    "overlap": "overlap with the teacher, |w·w*|/d",
    "q": "squared norm of the discriminator, |v|²/d",
    "value": "value of the game, V/d",
}
_ON_BRANCH = _MEANINGS | {
    "eps_norm": "norm-only error (√norm2 − 1)²",
    "chi": "susceptibility χ",
    "m": "overlap of the discriminator with the teacher, |v·w*|/d",
    "b": "overlap of the discriminator with the generator, |v·w|/d",
    "q_hat": "conjugate of q",
    "chi_hat": "conjugate of χ",
    "m_hat": "conjugate of m",
    "b_hat": "conjugate of b",
    "level": "ridge at which it is stationary: λ, or more where q_max binds",
    "residual": "largest relative residual of the saddle-point equations",
}
_OBSERVABLES = tuple(Variable(name, text, observable=True) for name, text in _MEANINGS.items())
_STATUS = Variable("status", "how the trial ended", np.int8, flags=Status)

THEORY = (
    Variable("phase", "phase of the game", np.int8, flags=Phase),
    *_OBSERVABLES,
    Variable("edge", "upper edge of the bulk of the Hessian in v, before the ridge"),
    Variable("outlier", "eigenvalue of the teacher's direction, NaN if it is inside the bulk"),
    Variable("residual", "largest relative residual of the solution and of every branch"),
    Variable("branch_stable", "whether the branch solves the game", np.bool_, along="branch"),
    *(
        Variable(f"branch_{name}", f"on each branch: {text}", along="branch")
        for name, text in _ON_BRANCH.items()
    ),
)
GENERAL_THEORY = (
    *THEORY,
    Variable("branch_edge", "on each branch: upper edge of the Hessian's bulk", along="branch"),
)
EXACT = (
    _STATUS,
    *_OBSERVABLES,
    Variable(
        "truncation_error",
        "largest relative change of an observable since half the depth; "
        "infinite while the phase is in doubt",
    ),
    Variable("depth", "Krylov depth reached", np.int32),
)
STATIONARY = tuple(
    replace(v, name=f"branch_{v.name}", long_name=f"on each branch: {v.long_name}", along="branch")
    for v in (*EXACT, Variable("eps_norm", _ON_BRANCH["eps_norm"], observable=True))
    if v.name != "value"
)
EXACT += tuple(
    Variable(f"{name}_truncation_error", f"absolute truncation error of {name}")
    for name in ("norm2", "overlap")
)
TRAIN = (
    _STATUS,
    *_OBSERVABLES,
    Variable("steps", "steps taken", np.int32),
    Variable("gradient_norm", "final gradient, relative to the iterate and the curvature"),
    Variable("curvature", "top eigenvalue of the Hessian in v, less the multiplier of q_max"),
    Variable("n_over_d", "real samples per dimension in this draw"),
    Variable("n_fake_over_d", "fake samples per dimension in this draw"),
    *(
        Variable(
            f"{name}_time_average",
            f"no solution: {name} averaged over the second half of a run that did not come to rest",
        )
        for name in ("eps", "norm2", "overlap", "q")
    ),
)
TRAJECTORIES = tuple(
    Variable(f"trajectory_{name}", f"during training: {_MEANINGS[name]}", along="step")
    for name in ("eps", "overlap", "q")
)
BESIDE_EXACT = (
    Variable("exact_eps", "eps of the global solution of the same draw"),
    Variable("exact_norm2", "norm2 of the global solution of the same draw"),
)
NAMES = {
    pattern.format(variable.name)
    for variable in (*GENERAL_THEORY, *TRAIN, *TRAJECTORIES)
    for pattern in ("{}", "{}_mean", "{}_sem", "theory_{}", "n_solved")
}
