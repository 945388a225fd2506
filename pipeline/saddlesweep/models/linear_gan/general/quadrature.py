"""Gaussian averages over one channel.

A field h ~ N(0, σ²) gives the score u that maximises ψ(u) − (u − h)²/2κ. Since h = u − κψ′(u), an
average is an integral over u with the density N(h)(1 − κψ″): no node needs a maximisation, and
nothing is singular as κψ″ → 1. The nodes are even in asinh(u/stretch), where the midpoint rule
converges geometrically both for narrow Gaussians and for those far wider than the loss.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.losses.channel import Channel
from saddlesweep.losses.flaws import NEAR_ZERO
from saddlesweep.models.linear_gan.shape import loss_parameters
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.devices import in_blocks

PASS = 16  # nodes
MAX_PASSES = 512
# Rows in a compiled block. The small size serves the end of a search, when few rows are left.
_MANY_ROWS, _FEW_ROWS = 256, 64
_DEVIATIONS = 8
_STRETCH = 2.5  # widths of the loss
# An error this small that more nodes do not lessen is due to rounding.
_ROUNDING = 1e-7


class Averages(NamedTuple):
    """γ = E ψ″/(1 − κψ″) and G = E ψ′², with their derivatives by log σ² and by κ."""

    gamma: Array
    gamma_variance: Array
    gamma_kappa: Array
    g: Array
    g_variance: Array
    g_kappa: Array
    error: Array
    low: Array  # the ends of the nodes, as asinh(u/stretch)
    high: Array
    passes: Array


class Nodes(NamedTuple):
    """A row of nodes for each point."""

    weight: Array
    u: Array
    h: Array
    gain: Array
    slope: Array
    bend: Array


def averages(channel: Channel, shape: Table, variance: Array, kappa: Array, tol: float) -> Averages:
    """Each row doubles its nodes until its `error` is below `tol`.

    The error is the worst of three identities: E 1 = 1, E h² = σ² and Stein's E hψ′ = σ²γ. The last
    also notices a narrow peak of ψ″ that falls between the nodes.
    """
    sigma, stretch = np.sqrt(variance), _STRETCH * shape["width"]
    span = np.arcsinh(_DEVIATIONS * sigma / stretch)
    passes = np.ceil((0.9 + 0.3 * span) * max(1, -np.log10(tol) / 4.5))
    params = loss_parameters(shape).values()
    # If φ̃ = φ the channels differ by a sign, and can share their compiled code.
    mirrored = channel.fake and channel.loss.phi_fake is None
    kernel = partial(_averages, Channel(channel.loss, fake=channel.fake and not mirrored))
    sign = np.full(sigma.size, -1.0 if mirrored else 1.0)
    columns = np.stack([passes, sigma, kappa, stretch, shape["reach"], sign, *params])

    result = np.full((len(Averages._fields), sigma.size), np.inf)
    rows = np.arange(sigma.size)
    while rows.size:
        # A block takes as many passes as its longest row.
        rows = rows[np.argsort(columns[0, rows].astype(np.int16), kind="stable")]
        before = Averages(*result).error[rows]
        found = in_blocks(
            kernel, columns[:, rows], _MANY_ROWS if rows.size > 2 * _FEW_ROWS else _FEW_ROWS
        )
        result[:, rows] = found
        error = Averages(*found).error
        rounding = (error < _ROUNDING) & (error > before / 4)
        rows = rows[(error > tol) & ~rounding & (2 * columns[0, rows] <= MAX_PASSES)]
        columns[0, rows] *= 2
    return Averages(*result)


def nodes(
    channel: Channel, shape: Table, variance: Array, kappa: Array, ends: Array, count: int
) -> Nodes:
    """`count` nodes between the `ends` that `averages` found. A variance of 0 stands for v = 0."""
    sigma, kappa, (low, high) = np.sqrt(variance)[:, None], kappa[:, None], ends[..., None]
    step = (high - low) / count
    u, length = _unfold(
        np, low + (np.arange(count) + 0.5) * step, _STRETCH * shape["width"][:, None]
    )
    gain, slope, bend = tabulate(channel, shape, u)
    h = u - kappa * slope
    density = _normal(np, h / sigma) * length * step / sigma
    weight = np.where(sigma > 0, density * (1 - kappa * bend), 1 / count)
    return Nodes(weight, u, h, gain, slope, bend)


def tabulate(channel: Channel, shape: Table, u: Array) -> Array:
    """ψ, ψ′ and ψ″ at a row of scores for each point, continued where the formula overflows."""
    shape = {name: column[:, None] for name, column in shape.items()}
    u = np.where(u == 0, NEAR_ZERO, u)
    if np.isinf(shape["reach"]).all():
        return channel.tabulate(u, loss_parameters(shape))
    inside = np.clip(u, -shape["reach"], shape["reach"])
    return np.array(_continue(channel.tabulate(inside, loss_parameters(shape)), u - inside))


def _unfold(xp: Any, theta: Any, stretch: Any) -> tuple[Any, Any]:
    """u = stretch·sinh θ and du/dθ, from one exponential."""
    rise = xp.expm1(xp.abs(theta))
    sinh = (rise + rise / (1 + rise)) / 2
    return stretch * xp.where(theta < 0, -sinh, sinh), stretch * (1 + rise - sinh)


def _normal(xp: Any, z: Any) -> Any:
    return xp.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def _continue(derivatives: Any, beyond: Any) -> tuple[Any, Any, Any]:
    gain, slope, bend = derivatives
    return gain + beyond * (slope + beyond * bend / 2), slope + beyond * bend, bend


@partial(jax.jit, static_argnums=0)
def _averages(channel: Channel, columns: jax.Array) -> jax.Array:
    passes, sigma, kappa, stretch, reach, sign, *values = columns
    params = dict(zip(channel.parameters, values, strict=True))

    def derivatives(u: jax.Array) -> tuple[jax.Array, jax.Array]:
        inside = jnp.clip(jnp.where(u == 0, NEAR_ZERO, u), -reach, reach)
        _, slope, bend = _continue(channel.derivatives(inside, params), u - inside)
        return sign * slope, sign * bend

    low, high = jnp.arcsinh(_ends(derivatives, sigma, kappa, stretch) / stretch)
    step = (high - low) / (PASS * passes)

    def add(index: jax.Array, sums: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        place = (PASS * index + jnp.arange(PASS) + 0.5)[:, None]
        u, length = _unfold(jnp, low + jnp.minimum(place * step, high - low), stretch)
        slope, bend = derivatives(u)
        z = (u - kappa * slope) * (1 / sigma)
        density = _normal(jnp, z) * length * jnp.where(index < passes, step / sigma, 0)
        weight, bent, spread = density * (1 - kappa * bend), density * bend, (z * z - 1) / 2
        squared, drift = weight * slope * slope, z * slope
        terms = [bent, bent * spread, bent * drift, squared, squared * spread, bent * slope * slope]
        terms += [weight, weight * spread, weight * drift]
        return tuple(total + jnp.ones(PASS) @ term for total, term in zip(sums, terms, strict=True))

    sums = jax.lax.fori_loop(0, passes.max().astype(int), add, (jnp.zeros_like(sigma),) * 9)
    gamma, gamma_variance, gamma_kappa, g, g_variance, g_kappa, mass, spread, drift = sums
    stein = jnp.abs(drift - sigma * gamma) / jnp.sqrt(g + 1e-300)
    error = jnp.maximum(jnp.maximum(jnp.abs(mass - 1), jnp.abs(spread)), stein)
    gammas = (gamma, gamma_variance, gamma_kappa / sigma)
    return jnp.stack([*gammas, g, g_variance, 2 * g_kappa, error, low, high, passes])


def _ends(derivatives: Any, sigma: jax.Array, kappa: jax.Array, stretch: jax.Array) -> jax.Array:
    """The scores of h ≈ ∓8σ, by Newton's method within a bracket."""
    target = _DEVIATIONS * jnp.stack([-sigma, sigma])

    def advance(state: tuple) -> tuple:
        u, below, above, last, _, count = state
        slope, bend = derivatives(u)
        excess = u - kappa * slope - target
        below, above = jnp.where(excess < 0, u, below), jnp.where(excess < 0, above, u)
        newton = u - excess / (1 - kappa * bend)
        # Halve the bracket, or its logarithm while that is wide. Newton crawls on exponentials.
        a, b = jnp.abs(below) + stretch, jnp.abs(above) + stretch
        middle = below + (above - below) * jnp.sqrt(a) / (jnp.sqrt(a) + jnp.sqrt(b))
        fast = (below < newton) & (newton < above) & (jnp.abs(excess) < last / 4)
        following = jnp.where(fast | jnp.isinf(above - below), newton, middle)
        far = jnp.abs(excess) > sigma / 4
        return jnp.where(far, following, u), below, above, jnp.abs(excess), far.any(), count + 1

    endless = jnp.full_like(target, jnp.inf)
    start = (target, -endless, endless, endless, True, 0)
    return jax.lax.while_loop(lambda state: state[4] & (state[5] < 200), advance, start)[0]
