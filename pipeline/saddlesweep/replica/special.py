"""Functions of replica calculations whose values and derivatives stay finite in the far tails.

Φ and φ are the law and the density of a standard normal z, and H(t) = Φ(−t). Each function takes
a number or an array, and works element by element.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import erfc
from jax.typing import ArrayLike

from saddlesweep.numerics.log_cosh import log_cosh as _log_cosh

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
# Beyond this many deviations, 24 terms of Laplace's continued fraction are exact to rounding.
_TAIL, _TERMS = 6.0, 24


def phi(t: ArrayLike) -> Array:
    """The standard normal density.

    Returns:
        φ(t), for each element of `t`.

    Example:
        >>> round(float(phi(0.0)), 4)
        0.3989
    """
    return jnp.exp(-jnp.square(t) / 2 - _LOG_ROOT_TWO_PI)


def Phi(t: ArrayLike) -> Array:
    """The standard normal law.

    Returns:
        Pr(z < t), for each element of `t`.

    Example:
        >>> round(float(Phi(1.0)), 4)
        0.8413
    """
    return erfc(jnp.multiply(t, -math.sqrt(0.5))) / 2


def H(t: ArrayLike) -> Array:
    """The upper tail of the standard normal.

    Returns:
        Pr(z > t), for each element of `t`.

    Example:
        >>> round(float(H(1.0)), 4)
        0.1587
    """
    return Phi(jnp.negative(t))


def log_Phi(t: ArrayLike) -> Array:
    """log Φ, also where Φ itself is too small for a float.

    Returns:
        log Pr(z < t), for each element of `t`.

    Example:
        >>> round(float(log_Phi(-50.0)), 1)
        -1254.8
    """
    return _log_Phi(jnp.asarray(t, float))


def log_H(t: ArrayLike) -> Array:
    """log H, also where H itself is too small for a float.

    Returns:
        log Pr(z > t), for each element of `t`.

    Example:
        >>> round(float(log_H(50.0)), 1)
        -1254.8
    """
    return log_Phi(jnp.negative(t))


def H_log_H(t: ArrayLike) -> Array:
    """A term of an entropy, which tends to 0 on both sides.

    Returns:
        H(t)·log H(t), for each element of `t`.

    Example:
        >>> round(float(H_log_H(0.0)), 4)
        -0.3466
    """
    logarithm = log_H(t)
    return jnp.exp(logarithm) * logarithm


def log_cosh(h: ArrayLike) -> Array:
    """The free entropy of a spin in the field h, less log 2. It does not overflow.

    Returns:
        log cosh h, for each element of `h`.

    Example:
        >>> round(float(log_cosh(1000.0)), 1)
        999.3
    """
    return _log_cosh(jnp.asarray(h, float))


def sech2(h: ArrayLike) -> Array:
    """The variance of a spin in the field h. It does not overflow.

    Returns:
        1/cosh² h, for each element of `h`.

    Example:
        >>> round(float(sech2(1.0)), 4)
        0.42
    """
    return jnp.exp(-2 * log_cosh(h))


def log_half_gaussian(a: ArrayLike) -> Array:
    """The entropy of a weight that is not negative.

    Returns:
        log ∫₀^∞ exp(ax − x²/2) dx = log(Φ(a)/φ(a)), for each element of `a`.

    Example:
        >>> round(float(log_half_gaussian(0.0)), 4)
        0.2258
    """
    a = jnp.asarray(a, float)
    low, high = jnp.where(a < 0, a, 0), jnp.where(a < 0, 0, a)
    above = high * high / 2 + _LOG_ROOT_TWO_PI + jnp.log1p(-H(high))
    return jnp.where(a < 0, -jnp.log(_hazard(low)), above)


def mean_positive(a: ArrayLike) -> Array:
    """The mean of the positive part of z + a.

    Returns:
        E (z + a)₊ = aΦ(a) + φ(a), for each element of `a`.

    Example:
        >>> round(float(mean_positive(0.0)), 4)
        0.3989
    """
    return a * Phi(a) + phi(a)


def positive_square(a: ArrayLike) -> Array:
    """The mean square of the positive part of z + a.

    Returns:
        E (z + a)₊² = (1 + a²)Φ(a) + aφ(a), for each element of `a`.

    Example:
        >>> round(float(positive_square(0.0)), 4)
        0.5
    """
    return (1 + jnp.square(a)) * Phi(a) + a * phi(a)


def mean_abs(a: ArrayLike) -> Array:
    """What takes the place of log cosh at zero temperature.

    Returns:
        E |z + a|, for each element of `a`.

    Example:
        >>> round(float(mean_abs(0.0)), 4)
        0.7979
    """
    return a * (Phi(a) - H(a)) + 2 * phi(a)


def _tail_excess(t: Array) -> Array:
    """φ(t)/Φ(t) + t in the lower tail, as the continued fraction 1/(s + 2/(s + …)) in s = −t."""
    depth = jnp.maximum(-t, _TAIL)
    rest = jnp.zeros_like(depth)
    for term in range(_TERMS, 0, -1):
        rest = term / (depth + rest)
    return rest


@jax.custom_jvp
def _log_Phi(t: Array) -> Array:
    smaller = H(jnp.abs(t))
    tail = -t * t / 2 - _LOG_ROOT_TWO_PI - jnp.log(_tail_excess(t) - t)
    return jnp.where(t > 0, jnp.log1p(-smaller), jnp.where(t < -_TAIL, tail, jnp.log(smaller)))


@jax.custom_jvp
def _hazard(t: Array) -> Array:
    """φ(t)/Φ(t), the derivative of log Φ."""
    return jnp.where(t < -_TAIL, _tail_excess(t) - t, phi(t) / Phi(t))


def _hazard_slope(change: Array, hazard: Array, t: Array) -> Array:
    return -change * hazard * jnp.where(t < -_TAIL, _tail_excess(t), hazard + t)


_log_Phi.defjvps(lambda change, _, t: change * _hazard(t))
_hazard.defjvps(_hazard_slope)
