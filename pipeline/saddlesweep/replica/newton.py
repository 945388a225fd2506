"""Newton's method on many runs at once. Each run's course depends on that run alone."""

from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array
from saddlesweep.replica.program import Program

# A capped step without a line search finds more roots than backtracking or Levenberg–Marquardt.
_CAP = 2.0
# In u: the farthest that a root can lie, and the closest that it comes to an end such as m = 1.
_FARTHEST, _SATURATED = 40.0, 35.0
# Within this u, a derivative that is not finite is the formula's fault.
MODERATE = 7.0
# Steps that no longer shrink are rounding if they are below the first size, or below the second
# with a gradient that is all rounding, as it is next to a continuous transition.
_STALLED, _BLURRED = 1e-5, 0.2
# A root this close to the pins of another branch belongs to that branch.
_MERGED = 1e-8
# This close to them, long and growing steps lead to no root.
_FALLING_IN = 1e-2
_MISFIT = 1e-6
_RETREATS = 4


class Outcome(NamedTuple):
    u: Array
    converged: Array
    broken: Array  # f was finite at a moderate u, and its derivatives were not
    noise: Array  # the size of the last step, where rounding ended the run
    x: Array  # as of the last evaluation, as are the rest
    scale: Array
    hessian: Array


def newton(
    program: Program,
    u: Array,
    values: Array,
    branch: Array,
    *,
    steps: int,
    tolerance: Array | float,
    level: int = 0,
    patient: bool = True,
    avoid: Array | None = None,
) -> Outcome:
    """Iterate from the rows of `u` until the relative step is below `tolerance`.

    A run that is not `patient` gives up once a step is long or grows, and so stays with
    the root that it starts near. `avoid` has roots for each run to be kept from, padded with NaN.
    """
    count, width = u.shape
    u, tolerance = u.copy(), np.broadcast_to(tolerance, count)
    converged, broken = np.zeros((2, count), dtype=bool)
    noise, last_size = np.zeros(count), np.full(count, np.inf)
    x, scale = np.full((2, count, width), np.nan)
    hessian = np.full((count, width, width), np.nan)
    last_step, retreats = np.zeros_like(u), np.zeros(count, dtype=int)
    active = np.arange(count)
    for _ in range(steps):
        if not active.size:
            break
        here = u[active]
        found = program.newton(here, values[active], branch[active], level)
        size, step = found["size"], found["step"]
        valid = np.isfinite(size) & found["defined"] & ~found["broken"]
        broken[active] |= found["broken"] & (np.abs(here).max(axis=1) <= MODERATE)

        # Towards a root next to a pin, the steps in u shrink very slowly at first.
        shrinking, steady = size < 0.7 * last_size[active], size < 1.01 * last_size[active]
        stalled = ~shrinking & (size < np.where(found["at_rounding"], _BLURRED, _STALLED))
        still = valid & ((size < tolerance[active]) | stalled)
        fits = found["misfit"] < np.maximum(_MISFIT, tolerance[active])
        merged = found["from_pins"] < _MERGED
        done = still & fits & ~merged
        rows = active[done]
        converged[rows], noise[rows] = True, np.where(stalled, size, 0)[done]
        x[rows], scale[rows] = found["x"][done], found["scale"][done]
        hessian[rows] = found["hessian"][done]

        with np.errstate(all="ignore"):
            if avoid is not None:
                step = np.where(still[:, None], step, _deflated(step, here, avoid[active]))
            step = _capped(step, here, found["saturated"])
        # From outside the domain of f, go back to a third of the step that led there.
        retreat = ~valid & last_step[active].any(axis=1) & (retreats[active] < _RETREATS)
        step = np.where(valid[:, None], step, -2 / 3 * last_step[active])
        last_step[active] = np.where(valid[:, None], step, last_step[active] / 3)
        retreats[active] = np.where(valid, 0, retreats[active] + 1)
        last_size[active] = np.where(valid, size, np.inf)
        ahead = here + step
        ahead = np.where(found["saturated"], ahead.clip(-_SATURATED, _SATURATED), ahead)
        u[active] = ahead

        going = (valid | retreat) if patient else valid & steady & (size < _CAP)
        going &= ~still & ~merged & (np.abs(ahead).max(axis=1) < _FARTHEST)
        going &= ~(valid & (found["from_pins"] < _FALLING_IN) & (size > _CAP) & ~steady)
        active = active[going]
    return Outcome(u, converged, broken, noise, x, scale, hessian)


def _capped(step: Array, u: Array, saturated: Array) -> Array:
    """Close to an end of its range u means little, and must not hold back the other variables."""
    longest = np.where(saturated, 0, np.abs(step)).max(axis=1, keepdims=True)
    step = step * (_CAP / np.maximum(longest, _CAP))
    # There, take the step in x: the distance from the end changes by the factor 1 + inward.
    inward = -np.sign(u) * step
    in_x = -np.sign(u) * np.log(np.maximum(1 + inward, np.exp(-2 * _CAP)))
    return np.where(saturated, in_x, step)


def _deflated(step: Array, u: Array, roots: Array) -> Array:
    """Newton's step for the equations times Π(1 + 1/|u − root|²), which have lost those roots."""
    repulsion = np.zeros(len(u))
    for root in roots.transpose(1, 0, 2):
        offset = u - root
        square = (offset * offset).sum(axis=1)
        push = 2 * (offset * step).sum(axis=1) / (square * (1 + square))
        repulsion += np.where(np.isnan(push), 0, push)
    return step / (1 + repulsion[:, None])
