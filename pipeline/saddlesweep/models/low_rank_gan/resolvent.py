"""The functions a, b and z of docs/low-rank-gan.md, and the edge of the bulk."""

from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array, Table, slices, take
from saddlesweep.numerics.brackets import false_position

# z is stationary at the edge, so its error there is the square of this.
_TOL = 1e-9
# Numbers in a pass over the bulk: they stay in the CPU's cache.
_BLOCK = 2**16


class Moments(NamedTuple):
    """Averages over the bulk, with g = 1/(θ − σ)."""

    g: Array
    sigma_g: Array
    g2: Array
    sigma_g2: Array
    sigma2_g2: Array


class Mode(NamedTuple):
    """At an eigenvalue θ of the data. The slopes are derivatives in θ."""

    a: Array
    b: Array
    z: Array
    z_slope: Array
    b_slope: Array


def moments(gaps: Array, levels: Array, weights: Array) -> Moments:
    """`gaps` holds θ − σ, with the levels along its first axis."""
    powers = weights * levels ** np.arange(3)[:, None]
    inverse = 1 / gaps
    return Moments(*(powers[:2] @ inverse), *(powers @ (inverse * inverse)))


def moments_above(heights: Array, levels: Array, weights: Array) -> Moments:
    """At these heights above the top level, which spares the difference θ − σ its rounding."""
    depths, flat = (levels[0] - levels)[:, None], heights.ravel()
    parts = [
        moments(flat[block] + depths, levels, weights)
        for block in slices(flat.size, max(_BLOCK // levels.size, 1))
    ]
    return Moments(
        *(np.concatenate(each).reshape(heights.shape) for each in zip(*parts, strict=True))
    )


def mode(point: Table, theta: Array, mean: Moments) -> Mode:
    alpha, eta_fake = point["alpha"], point["eta_fake"]
    a = alpha + mean.sigma_g
    inverse = 1 / (a + eta_fake * mean.g)
    ratio = point["r"] * alpha * inverse
    b = a * ratio
    b_slope = eta_fake * ratio * inverse * (a * mean.g2 - mean.g * mean.sigma_g2)
    z_slope = alpha - mean.sigma2_g2 - eta_fake * b_slope
    return Mode(a, b, theta * a - eta_fake * b, z_slope, b_slope)


def edge(point: Table, levels: Array, weights: Array) -> tuple[Array, Array]:
    """z at the largest root of z′, and that root's height above the first and top level.

    z′ is proportional to det(1 − M), where the 2×2 matrix M passes noise between the real and the
    fake samples. Its false roots are where the lesser eigenvalue of M is 1. The greater one is
    below 1 just beyond the edge, so the search uses that, and has one root.
    """
    point = {name: point[name] for name in ("alpha", "r", "eta_fake")}
    # These lead a grid's axes, so neighbouring rows often have the same edge.
    is_new = np.any([np.diff(column, prepend=np.nan) != 0 for column in point.values()], axis=0)
    point = take(point, is_new)
    alpha, fake_noise = point["alpha"], point["r"] * point["alpha"] * point["eta_fake"] ** 2

    def excess(height: Array, which: Array | slice) -> Array:
        mean, own = moments_above(height, levels, weights), alpha[which]
        fake = fake_noise[which] / (own + mean.sigma_g + point["eta_fake"][which] * mean.g) ** 2
        first, second = mean.sigma2_g2 / own, fake * mean.g2
        coupling = fake * mean.sigma_g2**2 / own
        greater = (first + second) / 2 + np.sqrt((first - second) ** 2 / 4 + coupling)
        # Nearly linear in the height.
        return 1 / np.sqrt(greater) - 1

    # From M's first entry for the top level alone, and from a bound on its trace.
    low = 0.99 * levels[0] * np.sqrt(weights[0] / alpha)
    high = 1.01 * np.sqrt(levels[0] ** 2 / alpha + fake_noise / alpha**2)
    values = np.array([excess(end, slice(None)) for end in (low, high)])
    height, _ = false_position(excess, np.array([low, high]), values, _TOL)
    found = mode(point, levels[0] + height, moments_above(height, levels, weights)).z
    source = np.cumsum(is_new) - 1
    return found[source], height[source]
