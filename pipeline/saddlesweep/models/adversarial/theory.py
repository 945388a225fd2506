"""The free energy of adversarial training (docs/adversarial.md derives it).

w has the squared length q·d, and makes the `angle` with the teacher. Under ℓ∞ it is a normal
vector whose entries are shrunk towards 0 by `threshold` deviations; under ℓ2 nothing is shrunk.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array

from saddlesweep.replica import Phi, gauss, mean_positive, moreau, positive_square

# Rounding hides the root this close to the critical attack, which would stall a boundary search.
_BLUR = 5e-10


def f(x: Any, p: Any) -> Array:
    length, skew = jnp.sqrt(x.q), _alignment(x, p) / _misalignment(x, p)
    drop = p.attack * _dual_norm(x, p)

    def envelope(z: Array) -> Array:
        # length·z is the margin of a fresh sample. Its density is 2Φ(skew·z)φ(z).
        margin = length * (z - drop)
        return 2 * Phi(skew * z) * moreau(lambda u: p.loss.curve.value(u, p), margin, x.chi)

    t = _threshold(x, p)
    reach = t * _l1_ratio(t) + jnp.sqrt(2 * positive_square(-t))
    spare = jnp.sin(x.angle) ** 2 + (reach**2 - 1)
    training = gauss(envelope, width=1 / (1 + skew))
    return p.alpha * training + p.lam * x.q / 2 - x.q * spare / (2 * x.chi)


def m(x: Any, p: Any) -> Array:
    return jnp.sqrt(x.q) * jnp.cos(x.angle)


def l1(x: Any, p: Any) -> Array:
    return jnp.sqrt(x.q) * _l1_ratio(_threshold(x, p))


def nonzero(x: Any, p: Any) -> Array:
    return 2 * Phi(-_threshold(x, p))


def error(x: Any, p: Any) -> Array:
    return jnp.arctan2(_misalignment(x, p), _alignment(x, p)) / jnp.pi


def adversarial_error(x: Any, p: Any) -> Array:
    """The chance that a fresh margin, along·|z| + across·z′, is below what the attack takes."""
    along, across = _alignment(x, p), _misalignment(x, p)
    drop = p.test_attack * _dual_norm(x, p)
    return gauss(lambda room: 2 * Phi(room / along) - 1, drop, across**2, above=0)


def w_is_zero(p: Any) -> Any:
    """Never under ℓ∞: among infinitely many weights, some always outweigh the attack."""
    return p.norm == 2 and p.attack >= _critical_attack(p.alpha, p.label_noise)


def margin(rows: Any, results: Any) -> Any:
    """The distance from the one boundary, which ℓ∞ lacks. It only guides the search."""
    distance = rows["attack"] - _critical_attack(rows["alpha"], rows["label_noise"])
    return distance * jnp.nan if "threshold" in results else distance


def value_at_zero(p: Any) -> Array:
    return p.alpha * p.loss.curve.value(jnp.zeros(()), p)


def _critical_attack(alpha: Any, label_noise: Any) -> Any:
    """The length of the mean of the labelled samples. A longer ℓ2 attack leaves w = 0."""
    return (2 / (jnp.pi * (1 + label_noise**2)) + 1 / alpha) ** 0.5 * (1 - _BLUR)


def _alignment(x: Any, p: Any) -> Array:
    """The correlation of w·x with the teacher's noisy score."""
    return jnp.cos(x.angle) / jnp.sqrt(1 + p.label_noise**2)


def _misalignment(x: Any, p: Any) -> Array:
    """√(1 − alignment²), without cancellation."""
    return jnp.sqrt((jnp.sin(x.angle) ** 2 + p.label_noise**2) / (1 + p.label_noise**2))


def _threshold(x: Any, p: Any) -> Any:
    return 0.0 if p.norm == 2 else x.threshold


def _l1_ratio(t: Any) -> Array:
    """(‖w‖₁/d)/√q at the threshold t."""
    return 2 * mean_positive(-t) / jnp.sqrt(2 * positive_square(-t))


def _dual_norm(x: Any, p: Any) -> Any:
    """How far an attack of size 1 lowers each margin, in units of √q."""
    return 1.0 if p.norm == 2 else _l1_ratio(x.threshold)
