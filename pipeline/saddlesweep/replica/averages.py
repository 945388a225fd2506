"""Gaussian averages for JAX to differentiate.

Each is a fixed rule whose size is set by a `Resolution`. The solver repeats its work at rising
resolutions until the answer stays put. Called outside the solver, an average compares two
resolutions itself.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import stop_gradient
from jax.typing import ArrayLike

from saddlesweep.errors import InputError
from saddlesweep.replica.special import phi

NODES = (64, 128, 256, 1024, 4096)
# The range of z grows too, so that a comparison also notices weight in the tails.
_DEVIATIONS = (8.5, 9.5, 11.0, 14.0, 20.0)
_STANDALONE_LEVELS, _STANDALONE_TOLERANCE = (2, 3), 1e-7
# Variances as multiples of width²: below `_NO_VARIANCE`, extrapolate from multiples of `_SHIFT`.
_NO_VARIANCE, _SHIFT, _SHIFTS = 1e-12, 1e-5, 6

Integrand = Callable[[Array], ArrayLike]


class Resolution(NamedTuple):
    """`level` indexes NODES.

    With `skip_gaps`, nodes without a finite value are left out of a sum. Its derivatives are still
    NaN, which tells the solver an overflow in the tails from a point outside the domain of f.
    """

    level: int
    skip_gaps: bool = False


# JAX's own kind of context, so that a helper which the user has jitted is traced for each value.
resolution = jax.make_user_context(default_value=None)


def gauss(
    g: Integrand,
    mean: ArrayLike = 0.0,
    var: ArrayLike = 1.0,
    *,
    at: ArrayLike = 0.0,
    width: ArrayLike = 1.0,
    above: ArrayLike | None = None,
    below: ArrayLike | None = None,
) -> Array:
    """E g(h) for a normal h.

    Args:
        g: A smooth function of one number, written with jax.numpy. It may use order parameters,
            and may itself take an average.
        mean: The mean of h.
        var: The variance of h. It may be 0: derivatives stay right there, as they do not through
            a square root of your own.
        at: The h at which g changes fastest. Nodes crowd there.
        width: Roughly the distance in h over which g changes there. It and `at` affect how many
            nodes are needed, and not the answer.
        above: Take E g(h)·1(h > above). g may have a kink, a jump or a power law at that end.
        below: The same for h < below. Add the two for a g that is smooth on each side.

    Returns:
        The average. Outside a FreeEnergy it is NaN if its error may exceed 1e-7.

    Example:
        >>> round(float(gauss(lambda h: h**2, above=0)), 9)
        0.5
    """
    return _checked(lambda: _sum(*_terms(g, mean, var, at, width, above, below)))


def log_gauss(
    log_g: Integrand,
    mean: ArrayLike = 0.0,
    var: ArrayLike = 1.0,
    *,
    at: ArrayLike = 0.0,
    width: ArrayLike = 1.0,
    above: ArrayLike | None = None,
    below: ArrayLike | None = None,
) -> Array:
    """log E exp(log_g(h)), without overflow: the inner average of a step of symmetry breaking.

    Args:
        log_g: The logarithm of the function.
        mean, var, at, width, above, below: As for `gauss`.

    Returns:
        The logarithm of the average.

    Example:
        >>> round(float(log_gauss(lambda h: 1000 + h)), 6)
        1000.5
    """
    return _checked(lambda: _log_sum(*_terms(log_g, mean, var, at, width, above, below)))


def log_positive_moment(a: ArrayLike, power: ArrayLike) -> Array:
    """log E (z + a)₊^power for a standard normal z, however far in the tail.

    Args:
        a: A real number.
        power: A real number above −1.

    Returns:
        The logarithm of the moment, with exact first and second derivatives.

    Example:
        >>> import math
        >>> round(math.exp(log_positive_moment(0.0, 2)), 6)
        0.5
    """

    def integral(a: Array, order: Array) -> Array:
        # In s = log(z + a) the integrand is exp(order·s − (eˢ − a)²/2), with a single peak.
        a0, order0 = stop_gradient(a), stop_gradient(order)
        root = jnp.sqrt(a0 * a0 + 4 * order0)
        peak = jnp.where(a0 > 0, (root + a0) / 2, 2 * order0 / (root - a0))
        unit = 3 / jnp.sqrt(peak * peak + order0)
        fall = _DEVIATIONS[resolution.value.level] ** 2 / 2
        reach = jnp.minimum(jnp.sqrt(2 * fall), (fall + 4 * order0) * peak / order0 * 2)
        # Far above 0 the integrand is a plain Gaussian, without the slow tail towards z + a = 0.
        lowest = jnp.where(
            peak > 2 * reach, jnp.log1p(-jnp.minimum(reach / peak, 0.5)), -1 - fall / order0
        )
        offset, length = _sinh_rule(lowest, jnp.log1p(reach / peak), unit)
        excess = peak * (jnp.exp(offset) - 1)
        weights = length * jnp.exp(order0 * offset - excess * (excess / 2 + peak - a0))
        mass = weights.sum()
        value = jnp.log(mass / math.sqrt(2 * math.pi)) + order0 * jnp.log(peak)
        value -= (peak - a0) ** 2 / 2

        # Its first two derivatives are cumulants of z + a and of s. Written out, they take a
        # quarter of the time that differentiating through every node does.
        terms = (excess, offset, excess * excess, excess * offset, offset * offset)
        x, s, xx, xs, ss = ((weights * term).sum() / mass for term in terms)
        shift, rise = a - a0, order - order0
        value += shift * (peak + x - a0) + rise * (jnp.log(peak) + s)
        value += shift**2 * (xx - x * x - 1) / 2 + rise**2 * (ss - s * s) / 2
        return value + shift * rise * (xs - x * s)

    return _checked(lambda: jnp.vectorize(integral)(jnp.asarray(a, float), jnp.add(power, 1.0)))


def _checked(average: Callable[[], Array]) -> Array:
    if resolution.value is not None:
        return average()
    with jax.enable_x64(True):
        results = []
        for level in _STANDALONE_LEVELS:
            with resolution(Resolution(level)):
                results.append(average())
        coarse, fine = results
        error = jnp.abs(fine - coarse) / (1 + jnp.abs(fine))
        return fine * jnp.where(error < _STANDALONE_TOLERANCE, 1, jnp.nan)


def _terms(
    g: Integrand,
    mean: ArrayLike,
    var: ArrayLike,
    at: ArrayLike,
    width: ArrayLike,
    above: ArrayLike | None,
    below: ArrayLike | None,
) -> tuple[Array, Array]:
    """The weights, and g at the nodes."""
    if not callable(g):
        raise InputError("an average takes a function, as in gauss(lambda h: h**2, var=x.q)")
    mean, var, at, width = (jnp.asarray(each, float) for each in (mean, var, at, width))
    if any(jnp.ndim(each) for each in (mean, var, at, width)):
        raise InputError("an average takes one mean and one variance: use jax.vmap for several")
    if above is not None and below is not None:
        raise InputError("give `above` or `below`; for an interval, subtract two averages")
    if above is not None:
        distance, weights = _half_line(jnp.subtract(above, mean), var)
        nodes = above + distance
    elif below is not None:
        distance, weights = _half_line(mean - below, var)
        nodes = below - distance
    else:
        nodes, weights = _whole_line(mean, var, stop_gradient(at), stop_gradient(width))
    return weights, jax.vmap(lambda h: jnp.asarray(g(h), float))(nodes)


def _sum(weights: Array, values: Array) -> Array:
    if resolution.value.skip_gaps:
        finite = jnp.isfinite(values)
        values = jnp.where(finite | ~finite.any(), values, 0)
    return jnp.tensordot(weights, values, 1)


def _log_sum(weights: Array, logarithms: Array) -> Array:
    top = stop_gradient(jnp.nanmax(logarithms, axis=0))
    return top + jnp.log(_sum(weights, jnp.exp(logarithms - top)))


def _sinh_rule(low: Array, high: Array, unit: Array) -> tuple[Array, Array]:
    """The midpoint rule on [low, high] in t, for nodes unit·sinh t. It converges geometrically."""
    count = NODES[resolution.value.level]
    first, last = jnp.arcsinh(low / unit), jnp.arcsinh(high / unit)
    step = (last - first) / count
    rise = jnp.exp(first + step * (np.arange(count) + 0.5))
    return unit * (rise - 1 / rise) / 2, unit * step * (rise + 1 / rise) / 2


def _whole_line(mean: Array, var: Array, at: Array, width: Array) -> tuple[Array, Array]:
    level = resolution.value.level
    reach, sigma = _DEVIATIONS[level], jnp.sqrt(stop_gradient(var))
    # Where the Gaussian is narrow, or far from `at`, g is smooth across it and z = 0 is the centre.
    sharp = (at - stop_gradient(mean)) / sigma
    centre = jnp.where((jnp.abs(sharp) < reach) & (8 * sigma > width), sharp, 0)
    offset, length = _sinh_rule(-reach - centre, reach - centre, width / (width / 3 + sigma))
    z = centre + offset
    weights = phi(z) * length
    # An exact mass and mean: derivatives by a small variance magnify any error in them.
    weights = weights / weights.sum()
    z = z - weights @ z

    tiny = (var >= 0) & (var < _NO_VARIANCE * width**2)
    tiny_z, tiny_weights, shifts = _extrapolation(NODES[level])
    spread = jnp.sqrt(var + jnp.where(tiny, shifts * width**2, 0))
    return mean + jnp.where(tiny, tiny_z, z) * spread, jnp.where(tiny, tiny_weights, weights)


def _extrapolation(count: int) -> np.ndarray:
    """z, weight and added variance of `count` nodes, for a variance near 0.

    √var has no derivative at 0, though the average has. So take Gauss's three-point rule at
    var + ε, var + 2ε, …, and extrapolate to var. ε shrinks with the resolution, to be checked too.
    """
    shift = _SHIFT * (NODES[0] / count) ** 0.25
    nodes = [(0.0, 2 / 3, shift)]
    for k in range(1, _SHIFTS + 1):
        weight = (-1) ** (k + 1) * math.comb(_SHIFTS, k) / 6
        nodes += [(side * math.sqrt(3), weight, k * shift) for side in (-1, 1)]
    return np.array(nodes + [(0.0, 0.0, shift)] * (count - len(nodes))).T


def _half_line(start: Array, var: Array) -> tuple[Array, Array]:
    """Distances beyond `start`, and their weights, for a normal of mean 0."""
    level = resolution.value.level
    reach, sigma = _DEVIATIONS[level], jnp.sqrt(var)
    edge = start / sigma
    # The nodes move with the edge, so that derivatives take in what a jump there contributes.
    skipped = jnp.where(edge < -reach, -reach - edge, 0)
    low = jnp.where(edge < -reach, -reach, edge)
    span = stop_gradient(jnp.hypot(jnp.maximum(low, 0), reach) - low)
    share, length = _crowded_at_zero(NODES[level], reach)
    return sigma * (skipped + span * share), phi(low + span * share) * span * length


def _crowded_at_zero(count: int, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """A rule on (0, 1) that is even far from 0, and double-exponential towards it."""
    first, last = -math.log(4 * reach), 10.0
    step = (last - first) / count
    t = first + step * (np.arange(count) + 0.5)
    inner = t - np.exp(-t)
    return np.logaddexp(0, inner) / last, step * (1 + np.exp(-t)) / (1 + np.exp(-inner)) / last
