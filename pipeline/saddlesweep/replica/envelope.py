"""The Moreau envelope of a smooth convex loss, and the point that attains it."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import stop_gradient
from jax.typing import ArrayLike

# Newton's method squares its error, and the callers take a further step.
_TOLERANCE, _MAX_ITERATIONS = 1e-9, 200
# A larger last step shows a kink, where bisection has closed in on a jump of the slope.
_KINK = 1e-6

Loss = Callable[[Array], ArrayLike]


def moreau(loss: Loss, h: ArrayLike, chi: ArrayLike) -> Array:
    """The minimum over u of loss(u) + (u − h)²/2χ.

    Args:
        loss: A convex function of one number with two continuous derivatives, written with
            jax.numpy. It may use parameters.
        h: The field.
        chi: The susceptibility χ ≥ 0.

    Returns:
        The minimum, with exact first and second derivatives. It is NaN at a kink of the loss.

    Example:
        >>> round(float(moreau(lambda u: u**2 / 2, 2.0, 1.0)), 6)
        1.0
    """

    def one(h: Array, chi: Array) -> Array:
        # The envelope of the loss's parabola at the minimiser agrees with it to second order.
        u = _minimiser(loss, h, chi)
        value, slope, bend = _derivatives(loss, u)
        gap = h - u
        return value + (slope * gap + bend * gap**2 / 2 - chi * slope**2 / 2) / (1 + chi * bend)

    return jnp.vectorize(one)(jnp.asarray(h, float), jnp.asarray(chi, float))


def prox(loss: Loss, h: ArrayLike, chi: ArrayLike) -> Array:
    """The u that attains `moreau(loss, h, chi)`.

    Args:
        loss: As for `moreau`, as are `h` and `chi`.

    Returns:
        The minimiser, with exact first and second derivatives.

    Example:
        >>> round(float(prox(lambda u: u**2 / 2, 2.0, 1.0)), 6)
        1.0
    """

    def one(h: Array, chi: Array) -> Array:
        u = _minimiser(loss, h, chi)
        for _ in range(2):
            _, slope, bend = _derivatives(loss, u)
            u = u - (u - h + chi * slope) / (1 + chi * bend)
        return u

    return jnp.vectorize(one)(jnp.asarray(h, float), jnp.asarray(chi, float))


def _derivatives(loss: Loss, u: Array) -> tuple[Array, Array, Array]:
    def with_slope(u: Array) -> tuple[Array, Array]:
        return jax.jvp(lambda u: jnp.asarray(loss(u), float), (u,), (jnp.ones_like(u),))

    (value, slope), (_, bend) = jax.jvp(with_slope, (u,), (jnp.ones_like(u),))
    return value, slope, bend


def _minimiser(loss: Loss, h: Array, chi: Array) -> Array:
    """The root of u + χ·loss′(u) = h by Newton's method in a bracket, as a constant."""
    h, chi = stop_gradient(h), stop_gradient(chi)
    tolerance = max(_TOLERANCE, 8 * jnp.finfo(h.dtype).eps)

    def advance(state: tuple[Array, ...]) -> tuple[Array, ...]:
        u, low, high, last, _, count = state
        _, slope, bend = stop_gradient(_derivatives(loss, u))
        # For a convex loss the root lies between u and `across`. As u − excess, it would round
        # badly at the huge u to which a steep loss leads.
        excess, across = u - h + chi * slope, h - chi * slope
        step = excess / (1 + chi * bend)
        low = jnp.where(excess < 0, u, jnp.maximum(low, across))
        high = jnp.where(excess < 0, jnp.minimum(high, across), u)
        newton = u - step
        # Newton crawls down exponential tails. Halve the bracket then, on a scale like log|u|.
        fast = (low <= newton) & (newton <= high) & (jnp.abs(step) < 0.7 * last)
        near_low, near_high = jnp.sqrt(1 + jnp.abs(low)), jnp.sqrt(1 + jnp.abs(high))
        middle = low + (high - low) * near_low / (near_low + near_high)
        ahead = jnp.where(fast | (jnp.abs(step) < tolerance), newton, middle)
        return ahead, low, high, jnp.abs(ahead - u), jnp.abs(step), count + 1

    def moving(state: tuple[Array, ...]) -> Array:
        u, _, _, last, _, count = state
        return (last > tolerance * (1 + jnp.abs(u))) & (count < _MAX_ITERATIONS)

    far = jnp.full_like(h, jnp.inf)
    start: tuple[Array, ...] = (h, -far, far, far, far, jnp.asarray(0))
    u, *_, step, _ = jax.lax.while_loop(moving, advance, start)
    return jnp.where(step < max(_KINK, 100 * tolerance) * (1 + jnp.abs(u)), u, jnp.nan)
