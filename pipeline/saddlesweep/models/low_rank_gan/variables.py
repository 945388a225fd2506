"""What each method returns, and what the phases mean."""

from dataclasses import replace
from typing import Any

import numpy as np

from saddlesweep import Phase, Variable
from saddlesweep.models.low_rank_gan import flags
from saddlesweep.models.low_rank_gan.data.covariance import Finite, Spiked

PHASES = (
    Phase("learning", "learns every mode above λ", "#9ecae8"),
    Phase("marginal", "learns every outlier; q_max holds the bulk", "#63c2a4"),
    Phase("mode_dropping", "learns some outliers, and drops the rest", "#f2b279"),
    Phase("no_learning", "U = 0", "#fdf0d0"),
    Phase("unbounded", "the game has no solution", "#8c8c8c"),
    Phase("no_formula", "the formula does not apply to these data", "#e0e0e0"),
)
_ALONG_MODES = ("mode", ...)


def _record(meaning: str, **more: Any) -> Variable:
    """A variable that is stored, but neither drawn nor averaged over trials."""
    return Variable(meaning, observable=False, **more)


OBSERVABLES = {
    "norm2": Variable("squared norm of the generator", symbol=r"\Vert U\Vert^2", low=0),
    "modes_learned": Variable("number of modes learned", symbol="m", low=0),
    "value": Variable("value of the game, V/d"),
    "cov_gain": Variable("fall of the covariance's squared error, from U = 0"),
    "level": Variable("water level", symbol=r"\ell"),
    "mode_norm2": Variable("squared singular value of U", dims=_ALONG_MODES, symbol="s^2", low=0),
    "mode_cos2": Variable(
        "squared overlap with the data's mode", dims=_ALONG_MODES, symbol=r"\cos^2", low=0, high=1
    ),
    "mode_variance": Variable(
        "data's variance along the learned mode", dims=_ALONG_MODES, symbol="S"
    ),
}

_THEORY = {
    "phase": Variable("phase of the game", flags=flags.Phase),
    **OBSERVABLES,
    "eigenvalue": _record("the mode's eigenvalue θ in the data", dims=_ALONG_MODES),
    "outlier": _record("its eigenvalue z in B; NaN within a bulk", dims=_ALONG_MODES),
    "mode_q": _record("the part of q_max that it takes to learn it", dims=_ALONG_MODES),
}
WITH_SPIKES = _THEORY | {"edge": _record("upper edge of the bulk of B")}
WITH_FINITE = _THEORY | {
    "status": Variable("whether the formula applies", flags=flags.Standing),
    "isolation": _record("z′/a, which is 1 far from all other eigenvalues", dims=_ALONG_MODES),
    **{
        f"formula_{name}": _record(f"also where it does not apply: {v.meaning}", dims=v.dims)
        for name, v in OBSERVABLES.items()
    },
}
TAILS = {
    "largest_row": _record("largest |x|², over n times the first eigenvalue that is not learned"),
    "kurtosis": _record("of the rows along the mode; 3 for a Gaussian", dims=_ALONG_MODES),
}

_SIMULATION = {
    **OBSERVABLES,
    "spread": _record("by how much the value from the solver's worst start is higher"),
    "outlier": _record("eigenvalue of B, from the top", dims=_ALONG_MODES),
}
_KRYLOV = {
    "truncation_error": _record(
        "largest relative change of level, value or norm2 since half the depth; "
        "infinite while the phase is in doubt"
    ),
    "depth": _record("blocks of Lanczos vectors; 0 for a whole game", dtype=np.int32),
    **{
        f"{name}_truncation_error": _record(f"absolute truncation error of {name}")
        for name, variable in OBSERVABLES.items()
        if not variable.along
    },
}

TRAINING = {name: OBSERVABLES[name] for name in ("norm2", "cov_gain")} | {
    "mode_norm2": replace(OBSERVABLES["mode_norm2"], dims="mode"),
    "q": Variable("squared norm of the discriminators, together", low=0),
}


def simulation(data: Spiked | Finite) -> dict[str, Variable]:
    # By this key `three_answers` knows that two results are of the same data.
    attrs = {"data_key": data.key} if data.sample else None
    status = Variable("how the trial ended", flags=flags.Status, attrs=attrs)
    return {"status": status} | _SIMULATION | (_KRYLOV if isinstance(data, Spiked) else {})


def vectors(image: tuple[int, ...]) -> dict[str, Variable]:
    shared = {"dims": ("mode", "column", ...), "dtype": np.float32}
    shared["attrs"] = {"image": list(image)} if image else None
    return {
        "mode_vector": _record("the generator's singular vector; NaN if not learned", **shared),
        "data_vector": _record("the data's eigenvector", **shared),
    }
