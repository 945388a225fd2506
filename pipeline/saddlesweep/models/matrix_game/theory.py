"""The free energies of the matrix game (docs/matrix-game.md derives them).

A player at zero temperature has the weights (z + shift)₊, scaled to the mean 1, for a normal z.
`level` is the multiplier of Σy = M: at β_max = ∞, the payoff of y's best reply.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array

from saddlesweep.replica import (
    Phi,
    gauss,
    log_half_gaussian,
    log_Phi,
    log_positive_moment,
    mean_positive,
    positive_square,
)


def both_cold(x: Any, p: Any) -> Array:
    of_y = jnp.sqrt(_square(x.shift_x)) * _reach(x.shift_y) / p.gamma**0.25
    of_x = jnp.sqrt(_square(x.shift_y)) * _reach(x.shift_x) * p.gamma**0.25
    return jnp.sqrt(p.sigma) * (of_y - of_x)


def x_cold(x: Any, p: Any) -> Array:
    """β_min = ∞ alone: x minimises the free energy of y, which is convex."""

    def envelope(h: Array) -> Array:
        # The least −log(β_max u)/β_max + (u − h)²/2χ lies at u = width·e^t.
        t = jnp.arcsinh(h / (2 * width))
        return (jnp.exp(-2 * t) / 2 - t - jnp.log(p.beta_max * width)) / p.beta_max

    width = jnp.sqrt(x.chi / p.beta_max)
    of_y = x.level + gauss(envelope, x.level, _variance(p) * _square(x.shift_x), width=width)
    of_x = _variance(p) * _reach(x.shift_x) ** 2 / (2 * x.chi)
    return of_y / jnp.sqrt(p.gamma) - of_x * jnp.sqrt(p.gamma)


def x_warm(x: Any, p: Any) -> Array:
    """A finite β_min. Q_x = q_x + `spread`."""
    root = jnp.sqrt(x.Q_hat)
    site = gauss(log_half_gaussian, x.field / root, x.chi_hat / x.Q_hat, width=2) - jnp.log(root)
    of_x = x.Q_hat * (x.q_x + x.spread) / 2 - x.chi_hat * x.spread / 2 - x.field + site

    width = jnp.sqrt(_variance(p) * x.spread)
    gaps = {"mean": x.level / width, "var": x.q_x / x.spread, "width": 2}
    if isinstance(p.beta_max, float):  # of all values, only infinity arrives as a plain number
        replies = gauss(log_Phi, **gaps)
    else:
        kappa = p.beta_min / p.beta_max
        replies = kappa * jnp.log(p.beta_max * width)
        replies += gauss(lambda a: log_positive_moment(a, kappa), **gaps)
    of_y = replies - p.beta_min * x.level
    return -(of_x * jnp.sqrt(p.gamma) + of_y / jnp.sqrt(p.gamma)) / p.beta_min


def warm_square_x(x: Any, p: Any) -> Array:
    return x.q_x + x.spread


def cold_square_x(x: Any, p: Any) -> Array:
    return _square(x.shift_x)


def cold_square_y(x: Any, p: Any) -> Array:
    return _square(x.shift_y)


def support_x(x: Any, p: Any) -> Array:
    return Phi(x.shift_x)


def support_y(x: Any, p: Any) -> Array:
    return Phi(x.shift_y)


def cold_level(x: Any, p: Any) -> Array:
    return jnp.sqrt(p.gamma) * both_cold(x, p)


def _variance(p: Any) -> Array:
    """That of the payoff of a pure reply, for Q_x = 1."""
    return p.sigma * jnp.sqrt(p.gamma)


def _square(shift: Array) -> Array:
    """The mean square of a cold player's weights."""
    return positive_square(shift) / mean_positive(shift) ** 2


def _reach(shift: Array) -> Array:
    """The mean of those weights times z: the most that any with that mean square can reach."""
    return Phi(shift) / mean_positive(shift)
