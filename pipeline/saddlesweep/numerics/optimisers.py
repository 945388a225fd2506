"""One step of a first-order method for min over u, max over p.

All but Adam take NumPy arrays as well as JAX's, given `Problem.repeat = repeat_in_python`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from saddlesweep.numerics.steps import Steps

Pair = tuple[jax.Array, jax.Array]
Memory = tuple[jax.Array, ...]

_ADAM_DECAYS = (0.5, 0.999)
_ADAM_STEP = 0.01  # of the size of a player's vector
# The shares of extragradient's steps that the other methods can take.
_HALF, _QUARTER = 0.5, 0.25


class Problem(NamedTuple):
    """A game as one step sees it."""

    # At (u, p). The third argument counts the calls within the step, each with its own mini-batch.
    gradients: Callable[[jax.Array, jax.Array, jax.Array | int], Pair]
    project: Callable[[jax.Array], jax.Array]
    rates: Pair  # safe for extragradient
    strides: Pair  # the lengths that a scale-free method takes for its unit
    step: jax.Array
    inner_steps: int
    repeat: Callable[..., Any] = jax.lax.fori_loop
    # For penalties that are not smooth: from a point and the rates that led there, to the next.
    prox: Callable[[Pair, Pair], Pair] | None = None

    def move(self, at: Pair, along: Pair, share: float = 1.0) -> Pair:
        (u, p), (rate_u, rate_p) = at, self.rates
        moved = u - share * rate_u * along[0], self.project(p + share * rate_p * along[1])
        return self.prox(moved, (share * rate_u, share * rate_p)) if self.prox else moved


def repeat_in_python(first: int, stop: int, body: Callable[[int, Any], Any], state: Any) -> Any:
    for count in range(first, stop):
        state = body(count, state)
    return state


def extragradient(problem: Problem, at: Pair, here: Pair, memory: Memory) -> tuple[Pair, Memory]:
    return problem.move(at, problem.gradients(*problem.move(at, here), 1)), memory


def optimistic(problem: Problem, at: Pair, here: Pair, memory: Memory) -> tuple[Pair, Memory]:
    """Extrapolates from the last gradient, so each step needs only one."""
    xp = here[0].__array_namespace__()
    u, p = (
        xp.where(problem.step > 0, 2 * now - last, now)
        for now, last in zip(here, memory, strict=True)
    )
    return problem.move(at, (u, p), share=_HALF), here


def simultaneous(problem: Problem, at: Pair, here: Pair, memory: Memory) -> tuple[Pair, Memory]:
    return problem.move(at, here, share=_HALF), memory


def nested(problem: Problem, at: Pair, here: Pair, memory: Memory) -> tuple[Pair, Memory]:
    """`inner_steps` of ascent, then one of descent."""

    def ascend(count: jax.Array, state: tuple[jax.Array, Pair]) -> tuple[jax.Array, Pair]:
        _, p = problem.move((at[0], state[0]), state[1])
        return p, problem.gradients(at[0], p, count + 1)

    p, there = problem.repeat(0, problem.inner_steps, ascend, (at[1], here))
    return (problem.move(at, there, share=_QUARTER)[0], p), memory


def adam(problem: Problem, at: Pair, here: Pair, memory: Memory) -> tuple[Pair, Memory]:
    """Both players at once. It is fed the part of the ascent that the projection lets through."""
    u, p = problem.move(at, here)
    pull_u = (at[0] - u) / problem.rates[0] if problem.prox else here[0]
    pulls = pull_u, (p - at[1]) / problem.rates[1]
    first, second = _ADAM_DECAYS
    count = (problem.step + 1).astype(at[0].dtype)
    moves, moments = [], []
    for pull, mean, square, stride in zip(
        pulls, memory[::2], memory[1::2], problem.strides, strict=True
    ):
        mean, square = first * mean + (1 - first) * pull, second * square + (1 - second) * pull**2
        spread = jnp.sqrt(square / (1 - second**count)) + jnp.finfo(pull.dtype).tiny
        moves.append(_ADAM_STEP * stride / pull.size**0.5 * mean / (1 - first**count) / spread)
        moments += [mean, square]
    # A move of length 0 only projects.
    return problem.move((at[0] - moves[0], at[1] + moves[1]), here, share=0), tuple(moments)


class Optimiser(NamedTuple):
    step: Callable[[Problem, Pair, Pair, Memory], tuple[Pair, Memory]]
    memories: int = 0  # vectors that it keeps, all 0 at the start
    shares: tuple[float, float] = (1.0, 1.0)  # of `Problem.rates`, that it takes


OPTIMISERS = {
    "extragradient": Optimiser(extragradient),
    "optimistic": Optimiser(optimistic, memories=2, shares=(_HALF, _HALF)),
    "simultaneous": Optimiser(simultaneous, shares=(_HALF, _HALF)),
    "alternating": Optimiser(
        lambda problem, *state: nested(problem._replace(inner_steps=1), *state),
        shares=(_QUARTER, 1.0),
    ),
    "nested": Optimiser(nested, shares=(_QUARTER, 1.0)),
    "adam": Optimiser(adam, memories=4),
}


def step_sizes(
    optimizer: str, steps: Steps, step: Any, rates: Pair, strides: Pair, noisy: bool
) -> tuple[Pair, Pair]:
    """`Problem.rates` and `Problem.strides` at `step`, from the automatic ones and a user's choice.

    Under a decaying schedule u slows. So does p under Adam, and if the gradients are `noisy`: their
    noise dies down only if both players slow.
    """
    xp, dtype = rates[0].__array_namespace__(), rates[0].dtype
    scale, *fixed, halving = (xp.asarray(number, dtype) for number in steps)
    slowed = scale / (1 + xp.asarray(step, dtype) / halving)
    factors, shares = (slowed, slowed if noisy else scale), OPTIMISERS[optimizer].shares
    rate_u, rate_p = (
        factor * xp.where(size > 0, size / share, rate)
        for factor, size, share, rate in zip(factors, fixed, shares, rates, strict=True)
    )
    stride_u, stride_p = (
        slowed * xp.where(size > 0, size / _ADAM_STEP, stride)
        for size, stride in zip(fixed, strides, strict=True)
    )
    return (rate_u, rate_p), (stride_u, stride_p)
