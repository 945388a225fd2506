"""Where training starts, how long its steps are and when it is at rest. `xp` is NumPy or JAX."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.optimisers import Pair, Problem, step_sizes
from saddlesweep.numerics.steps import Steps

# Each step is this share of the inverse of a bound on its player's curvature at the current
# iterate. Fixed steps blow up when the discriminator overshoots early on.
GENERATOR_STEP, DISCRIMINATOR_STEP = 0.8, 0.9
START = 0.1
_BLOW_UP = 1e12


class Schedule(NamedTuple):
    optimizer: str
    inner_steps: int
    steps: Steps
    tol: float
    max_steps: int
    path_tol: float

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        named = {**options, "steps": Steps.of(options)}
        return cls(*(named[name] for name in cls._fields))

    @property
    def first_averaged(self) -> int:
        """Time averages take the states from this step on."""
        return self.max_steps // 2

    @property
    def averaged(self) -> int:
        return self.max_steps + 1 - self.first_averaged


def starting_point(point: Table, u: Array, p: Array) -> tuple[Array, Array]:
    """From random vectors of about unit length."""
    size_u, size_p = (START * np.asarray(size)[..., None] for size in _natural_sizes(np, point))
    return (size_u * u).astype(size_u.dtype), (size_p * p).astype(size_p.dtype)


def problem_at(
    xp: Any,
    point: Table,
    schedule: Schedule,
    step: Any,
    p: Any,
    curvature: Any,
    gradients: Callable[..., Pair],
    noisy: bool = False,
) -> Problem:
    """`curvature` bounds the Hessian in p at the current u."""
    in_u = point["lam_gen"] + xp.minimum(point["a"] * (p @ p), point.get("coupling", np.inf))
    rates = GENERATOR_STEP / in_u, DISCRIMINATOR_STEP / curvature
    sizes = step_sizes(
        schedule.optimizer, schedule.steps, step, rates, _natural_sizes(xp, point), noisy
    )
    return Problem(gradients, partial(_project, xp, point), *sizes, step, schedule.inner_steps)


def pull(xp: Any, point: Table, p: Any, gradient: Any, curvature: Any) -> Any:
    """The size of the gradient in p that `q_max` lets through, relative to L(0)‖p‖."""
    rate = DISCRIMINATOR_STEP / curvature
    move = (_project(xp, point, p + rate * gradient) - p) / (rate * point["scale"])
    return xp.sqrt(move @ move / (p @ p))


def may_lack(xp: Any, schedule: Schedule, relative_pull: Any) -> Any:
    """How much of the gradient in p a lazy draw may leave out, in the units of `pull`."""
    return schedule.path_tol * xp.maximum(relative_pull, schedule.tol)


def gradient_norm(xp: Any, point: Table, at: Pair, gradient_u: Any, relative_pull: Any) -> Any:
    """Relative to the iterate, so that a slow escape from the origin is not taken for rest."""
    (u, p), push = at, gradient_u / point["lam_gen"]
    norm2, q = u @ u, p @ p
    size = xp.maximum(xp.sqrt(push @ push / norm2), relative_pull)
    size = xp.where(point["tilted"], size, xp.fmin(size, from_origin(xp, point, norm2, q)))
    return xp.where(q < _BLOW_UP * point["large_q"], size, np.inf).astype(float)


def from_origin(xp: Any, point: Table, norm2: Any, q: Any) -> Any:
    """The relative distance from u = p = 0, which is a point of rest unless a loss is `tilted`."""
    size_u, size_p = _natural_sizes(xp, point)
    size_u = xp.minimum(size_u, xp.sqrt(point["rho"]))
    return xp.sqrt(xp.maximum(norm2 / size_u**2, q / size_p**2))


def order_parameters(xp: Any, u: Any, p: Any, teacher: Any) -> Any:
    """norm2, overlap and q."""
    return xp.stack([xp.vecdot(u, u), xp.abs(xp.vecdot(u, teacher)), xp.vecdot(p, p)])


def _project(xp: Any, point: Table, p: Any) -> Any:
    return p * xp.minimum(1, xp.sqrt(point["q_max"] / (p @ p)))


def _natural_sizes(xp: Any, point: Table) -> tuple[Any, Any]:
    """The lengths of u and p at which the game stops being quadratic in them."""
    q = xp.minimum(point["small_q"], point["q_max"])
    return xp.sqrt(point["scale"] / point["a"]), xp.sqrt(q)
