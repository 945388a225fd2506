"""The built-in losses and their derivatives in NumPy, which spares the theory the wait for JAX."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array


class ByHand(NamedTuple):
    value: Callable[[Array], Array]
    slopes: Callable[[Array], tuple[Array, Array]]  # the first and the second derivative


def _log_cosh(u: Array) -> Array:
    size = np.abs(u)
    return size + np.log1p(np.expm1(-2 * size) / 2)


def _log_cosh_slopes(u: Array) -> tuple[Array, Array]:
    slope = np.tanh(u)
    return slope, 1 - slope * slope


def _softplus(u: Array) -> Array:
    return np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u)))


def _softplus_slopes(u: Array) -> tuple[Array, Array]:
    # From the smaller of σ(u) and σ(−u), so that the tails keep their digits.
    odds = np.exp(-np.abs(u))
    larger = 1 / (1 + odds)
    smaller = odds * larger
    return np.where(u > 0, larger, smaller), larger * smaller


def _log_sigmoid_slopes(u: Array) -> tuple[Array, Array]:
    slope, bend = _softplus_slopes(-u)
    return slope, -bend


_HALF_SQUARE = ByHand(lambda u: u * u / 2, lambda u: (u.copy(), np.ones_like(u)))
_LOG_COSH = ByHand(_log_cosh, _log_cosh_slopes)
# φ and φ̃, by the key of their Loss.
BY_HAND: dict[object, tuple[ByHand, ByHand]] = {
    "quadratic": (_HALF_SQUARE, _HALF_SQUARE),
    "vanilla": (
        ByHand(lambda u: -_softplus(-u), _log_sigmoid_slopes),
        ByHand(_softplus, _softplus_slopes),
    ),
    "logcosh": (_LOG_COSH, _LOG_COSH),
}
