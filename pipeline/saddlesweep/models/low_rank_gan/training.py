"""The game for training: U against the columns of v, each a discriminator."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from saddlesweep.losses.channel import channels
from saddlesweep.models.low_rank_gan.data.covariance import rows_in_eigenbasis
from saddlesweep.numerics.arrays import Points, Table
from saddlesweep.numerics.sizes import sample_counts

_START = 0.1


def draw(p: Points, d: int, rng: np.random.Generator) -> Table:
    """Along the data's eigenvectors. A fake is its row of `fake` times Uᵀ stacked on 1."""
    n, n_fake = map(int, sample_counts(p.alpha, p.r, d))
    sigma = p.data.eigenvalues_at(d, p.get("rho", 1))
    if p.data.sample:
        real = rows_in_eigenbasis(p.data.sample, n, rng)
    else:
        real = np.sqrt(sigma) * rng.standard_normal((n, d))
    fake = rng.standard_normal((n_fake, p.rank + d))
    fake[:, p.rank :] *= np.sqrt(p.eta_fake)
    if p.loss.is_quadratic:
        # Sums of squared scores depend on the samples through their triangular factors alone.
        real, fake = (np.asarray(np.linalg.qr(each, mode="r")) for each in (real, fake))
    return {"real": real, "fake": fake, "sigma": sigma}


def start(data: Table, p: Points, d: int, rng: np.random.Generator) -> tuple[Any, Any]:
    """Small, in the units of the data."""
    size = np.sqrt(data["sigma"][0])
    u, v = (_START * rng.standard_normal((d, k)) / np.sqrt(d) for k in (p.rank, p.discriminators))
    return size * u, v * np.sqrt(p.lam_gen / (p.r * p.alpha))


def value(u: Any, v: Any, data: Any, p: Points) -> Any:
    real, fake = channels(p.loss)
    gain = real.value(data["real"] @ v, p).sum()
    gain += fake.value(data["fake"] @ jnp.vstack([u.T @ v, v]), p).sum()
    return gain / p.d + (p.lam_gen * jnp.sum(u * u) - p.lam * jnp.sum(v * v)) / 2


def within_bound(v: Any, p: Points) -> Any:
    q = jnp.sum(v * v)
    is_outside = q > p.q_max
    # Both sides of `where` are differentiated, so neither may divide by 0 or hold ∞.
    return v * jnp.sqrt(jnp.where(is_outside, p.q_max, 1) / jnp.where(is_outside, q, 1))


def norm2(u: Any, v: Any, data: Table, p: Points) -> Any:
    return jnp.sum(u * u)


def cov_gain(u: Any, v: Any, data: Table, p: Points) -> Any:
    return 2 * (data["sigma"] - p.eta_fake) @ jnp.sum(u * u, axis=1) - jnp.sum((u.T @ u) ** 2)


def q(u: Any, v: Any, data: Table, p: Points) -> Any:
    return jnp.sum(v * v)


def mode_norm2(u: Any, v: Any, data: Table, p: Points) -> Any:
    squares = jnp.linalg.eigvalsh(u.T @ u)[::-1].clip(0)
    return jnp.pad(squares, (0, p.data.modes))[: p.data.modes]
