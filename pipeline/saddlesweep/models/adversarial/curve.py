"""A loss as JAX sees it, and the tests that a user's own must pass."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.losses.curve import Curve
from saddlesweep.losses.flaws import Tabulate, curvature_bounds, not_finite, place, scores_for
from saddlesweep.losses.signature import Function
from saddlesweep.models.adversarial.loss import Loss

# Beyond this margin a loss may overflow, as exp(−u) does. The theory says where that matters.
_FIRST_OVERFLOW = 50
_ROUNDING = 1e-9


@dataclass(frozen=True)
class LossCurve(Curve):
    loss: Loss

    @property
    def function(self) -> Function:
        return self.loss.function


@lru_cache(maxsize=4096)
def refuse_flaws(loss: Loss, values: tuple[float, ...]) -> None:
    """The loss must be smooth, convex and falling at these values of its parameters."""
    params = dict(zip(loss.defaults, values, strict=True))
    try:
        with np.errstate(all="ignore"):
            _examine(partial(loss.curve.tabulate, params=params))
    except InputError as error:
        setting = "".join(f", {name} = {value:g}" for name, value in params.items())
        raise InputError(f"the loss {loss.name} is refused: loss(u{setting}) {error}") from None


def _examine(tabulate: Tabulate) -> None:
    u = scores_for(tabulate)
    table = tabulate(u)
    broken = u[~np.isfinite(table).all(axis=0)]
    reach = np.abs(broken).min(initial=np.inf)
    if reach < _FIRST_OVERFLOW:
        raise not_finite(broken[np.abs(broken).argmin()])
    inside = np.abs(u) < reach / 4
    u, table = u[inside], table[:, inside]
    # Beside the far end of exp(−u), a kink near 0 would pass for rounding.
    near = np.abs(u) < u[-1] / 20
    curvature_bounds(tabulate, u[near], table[:, near])
    curvature_bounds(tabulate, u, table)

    _, slope, bend = table
    concave = bend < -_ROUNDING * np.abs(bend[near]).max()
    if concave.any():
        raise InputError(
            f"is not convex at u = {place(u[bend.argmin()])}. Training could then end in a local "
            "minimum, which the theory does not describe. Use a convex loss, such as softplus(−u)."
        )
    at_zero = slope[u.size // 2]
    wrong = (slope > _ROUNDING * abs(at_zero)) | ((u <= 0) & (slope >= 0))
    if wrong.any():
        raise InputError(
            f"does not fall at u = {place(u[wrong][np.abs(u[wrong]).argmin()])}. The worst attack "
            "would then not always lower the margin u = y·w·x/√d. Use a loss that falls with the "
            "margin, such as softplus(−u)."
        )
