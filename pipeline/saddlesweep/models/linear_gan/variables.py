"""What each method returns, and what the phases mean."""

from dataclasses import replace

import numpy as np

from saddlesweep import Phase, Variable
from saddlesweep.models.linear_gan import phases
from saddlesweep.models.linear_gan.status import Status

PHASES = (
    Phase("learning", "finds the teacher", "#9ecae8"),
    Phase("marginal", "finds it, held by q_max", "#63c2a4"),
    Phase("no_learning", "w = 0", "#fdf0d0"),
    Phase("unbounded", "the game has no solution", "#8c8c8c"),
    Phase("noise_fit", "fits sampling noise", "#e5b3d0"),
    Phase("unstable", "no replica-symmetric solution", "#bdbdbd"),
    Phase("not_converged", "the solver could not tell", "#4d0000"),
)
_MEANINGS = {
    "eps": "error |w − √ρ w*|²/d, up to the sign of w",
    "norm2": "squared norm of the generator, |w|²/d",
    "overlap": "overlap with the teacher, |w·w*|/d",
    "q": "squared norm of the discriminator, |v|²/d",
    "value": "value of the game, V/d",
}
_ON_BRANCH = _MEANINGS | {
    "eps_norm": "norm-only error (√norm2 − √ρ)²",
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
_ON_EACH_BRANCH = ("branch", ...)


def _record(meaning: str, dtype: type = np.float64, dims: tuple = ()) -> Variable:
    """A variable that is stored, but not averaged over trials."""
    return Variable(meaning, dims=dims, dtype=dtype, observable=False)


def _averaged(meaning: str, dtype: type = np.float64, dims: tuple = ()) -> Variable:
    """A record of the course of training, averaged over all the trials that have it."""
    return replace(_record(meaning, dtype, dims), averaged=True)


def _on_each_branch(variables: dict[str, Variable]) -> dict[str, Variable]:
    return {
        f"branch_{name}": replace(v, meaning=f"on each branch: {v.meaning}", dims=_ON_EACH_BRANCH)
        for name, v in variables.items()
    }


_OBSERVABLES = {
    name: Variable(text, low=None if name == "value" else 0) for name, text in _MEANINGS.items()
}
_OBSERVABLES["eps"] = replace(_OBSERVABLES["eps"], symbol=r"\varepsilon", attrs={"scale": "log"})
_TRIAL = {"status": Variable("how the trial ended", flags=Status), **_OBSERVABLES}

THEORY = {
    "phase": Variable("phase of the game", flags=phases.Phase),
    **_OBSERVABLES,
    "edge": _record("upper edge of the bulk of the Hessian in v, before the ridge"),
    "outlier": _record("eigenvalue of the teacher's direction, NaN if it is inside the bulk"),
    "residual": _record("largest relative residual of the solution and of every branch"),
    "branch_stable": _record("whether the branch solves the game", np.bool_, _ON_EACH_BRANCH),
    **_on_each_branch({name: _record(text) for name, text in _ON_BRANCH.items()}),
}
GENERAL_THEORY = THEORY | _on_each_branch({"edge": _record("upper edge of the Hessian's bulk")})

_KRYLOV = {
    "truncation_error": _record(
        "largest relative change of an observable since half the depth; "
        "infinite while the phase is in doubt"
    ),
    "depth": _record("Krylov depth reached", np.int32),
}
_KRYLOV |= {
    f"{name}_truncation_error": _record(f"absolute truncation error of {name}")
    for name in ("norm2", "overlap")
}
EXACT = _TRIAL | _KRYLOV
STATIONARY = _on_each_branch(
    {name: variable for name, variable in _TRIAL.items() if name != "value"}
    | _KRYLOV
    | {"eps_norm": Variable(_ON_BRANCH["eps_norm"], low=0)}
)

TRAIN = _TRIAL | {
    "steps": _averaged("steps taken", np.int32),
    "gradient_norm": _record("final gradient, relative to the iterate and the curvature"),
    "curvature": _record("top eigenvalue of the Hessian in v, less the multiplier of q_max"),
    "n_over_d": _record("real samples per dimension in this draw"),
    "n_fake_over_d": _record("fake samples per dimension in this draw"),
    **{
        f"{name}_time_average": _averaged(
            f"no solution: {name} averaged over the second half of a run that did not come to rest"
        )
        for name in ("eps", "norm2", "overlap", "q")
    },
}
TRAJECTORIES = {
    f"trajectory_{name}": _averaged(f"during training: {_MEANINGS[name]}", dims=("step", ...))
    for name in ("eps", "overlap", "q")
}
WEIGHTS = {
    name: _record(text, dims=("component", ...))
    for name, text in [
        ("w", "the generator's weights at the last step"),
        ("v", "the discriminator's weights at the last step"),
        ("w_star", "the teacher's weights"),
    ]
}
BESIDE_EXACT = {
    "exact_eps": _record("eps of the global solution of the same draw"),
    "exact_norm2": _record("norm2 of the global solution of the same draw"),
}
