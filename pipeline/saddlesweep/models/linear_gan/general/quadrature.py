"""Gaussian averages over one channel.

A field h ~ N(0, σ²) gives the score u that maximises ψ(u) − (u − h)²/2κ. Since h = u − κψ′(u), an
average is an integral over u with the density N(h)(1 − κψ″): no node needs a maximisation, and
nothing is singular as κψ″ → 1. The nodes are even in asinh(u/stretch), where the midpoint rule
converges geometrically both for narrow Gaussians and for those far wider than the loss.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from saddlesweep.losses.channel import Channel
from saddlesweep.losses.flaws import NEAR_ZERO
from saddlesweep.models.linear_gan.shape import loss_parameters
from saddlesweep.numerics.arrays import Array, Table, take

PASS = 16  # nodes
MAX_PASSES = 512
_IN_CACHE = 2 * PASS * MAX_PASSES  # nodes that are evaluated at once
_NOT_FOR_SCORES = {"width", "even", "passes", "low", "high"}
_DEVIATIONS, _MAX_STEPS_TO_END = 8, 200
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


def needed_of(channel: Channel, shape: Table) -> Table:
    """The columns of a shape that this module reads."""
    names = ("width", "reach", "even", *(f"loss.{name}" for name in channel.parameters))
    return {name: shape[name] for name in names}


def averages(channel: Channel, shape: Table, variance: Array, kappa: Array, tol: float) -> Averages:
    """Each row doubles its nodes until its `error` is below `tol`.

    The error is the worst of three identities: E 1 = 1, E h² = σ² and Stein's E hψ′ = σ²γ. The last
    also notices a narrow peak of ψ″ that falls between the nodes.
    """
    if not variance.size:
        return Averages(*np.empty((len(Averages._fields), 0)))
    sigma, stretch = np.sqrt(variance), _STRETCH * shape["width"]
    span = np.arcsinh(_DEVIATIONS * sigma / stretch)
    passes = np.ceil((0.9 + 0.3 * span) * max(1, -np.log10(tol) / 4.5))
    # A row that has overflowed gives NaN on any nodes.
    passes[~np.isfinite(passes)] = 1
    rows = shape | {"sigma": sigma, "kappa": kappa, "stretch": stretch, "passes": passes}
    rows["high"] = _end(channel, rows, 1)
    rows["low"], uneven = -rows["high"], np.flatnonzero(shape["even"] == 0)
    if uneven.size:
        rows["low"][uneven] = _end(channel, take(rows, uneven), -1)

    result = found = _integrate(channel, rows)
    active, before = np.arange(sigma.size), np.full(sigma.size, np.inf)
    while True:
        error = Averages(*found).error
        rounding = (error < _ROUNDING) & (error > before / 4)
        again = np.flatnonzero((error > tol) & ~rounding & (2 * rows["passes"] <= MAX_PASSES))
        if not again.size:
            return Averages(*result)
        rows, active, before = take(rows, again), active[again], error[again]
        rows["passes"] *= 2
        result[:, active] = found = _integrate(channel, rows)


def nodes(
    channel: Channel, shape: Table, variance: Array, kappa: Array, ends: Array, count: int
) -> Nodes:
    """`count` nodes between the `ends` that `averages` found. A variance of 0 stands for v = 0."""
    sigma, kappa, (low, high) = np.sqrt(variance)[:, None], kappa[:, None], ends[..., None]
    step, stretch = (high - low) / count, _STRETCH * shape["width"][:, None]
    sinh, cosh = _hyperbolic(low + (np.arange(count) + 0.5) * step)
    u = stretch * sinh
    gain, slope, bend = tabulate(channel, shape, u)
    h = u - kappa * slope
    z = h / sigma
    density = np.exp(-z * z / 2) * cosh * (stretch * step / sigma / np.sqrt(2 * np.pi))
    weight = np.where(sigma > 0, density * (1 - kappa * bend), 1 / count)
    return Nodes(weight, u, h, gain, slope, bend)


def tabulate(channel: Channel, shape: Table, u: Array) -> Array:
    """ψ, ψ′ and ψ″ at a row of scores for each point, continued where the formula overflows."""
    shape = {name: column[:, None] for name, column in shape.items()}
    inside, beyond = _within_reach(u, shape["reach"])
    table = channel.tabulate(inside, loss_parameters(shape))
    if beyond is not None:
        table[0] += beyond * (table[1] + beyond * table[2] / 2)
        table[1] += beyond * table[2]
    return table


def _slopes(channel: Channel, shape: Table, u: Array) -> tuple[Array, Array]:
    """The same without ψ, and with the points along the last axis."""
    inside, beyond = _within_reach(u, shape["reach"])
    slope, bend = channel.tabulate_slopes(inside, loss_parameters(shape))
    return slope if beyond is None else slope + beyond * bend, bend


def _within_reach(u: Array, reach: Array) -> tuple[Array, Array | None]:
    """The nearest scores at which the formula holds, and how far `u` lies beyond them, if ever."""
    if not u.all():
        u = np.where(u == 0, NEAR_ZERO, u)
    if reach.min() == np.inf:
        return u, None
    inside = np.clip(u, -reach, reach)
    return inside, u - inside


def _hyperbolic(theta: Array) -> tuple[Array, Array]:
    sinh = np.sinh(theta)
    return sinh, np.sqrt(sinh * sinh + 1)


def _integrate(channel: Channel, rows: Table) -> Array:
    """The fields of `Averages`, on the nodes of `passes`. An even loss needs only those above 0."""
    sigma, even, low, high = rows["sigma"], rows["even"], rows["low"], rows["high"]
    step = (high - low) / (PASS * rows["passes"])
    counts = (PASS * rows["passes"] / (1 + even)).astype(np.int16)
    order = np.argsort(counts, kind="stable")
    places = {name: rows[name] for name in rows.keys() - _NOT_FOR_SCORES}
    places = take(places | {"start": low * (1 - even), "step": step}, order)
    counts, sums = counts[order].tolist(), np.empty((2, 5, sigma.size))
    done = 0
    while done < sigma.size:
        count = counts[done]
        block = slice(done, min(bisect_right(counts, count), done + _IN_CACHE // count))
        sums[..., block], done = _sums(channel, take(places, block), count), block.stop
    undone = np.empty_like(order)
    undone[order] = np.arange(order.size)
    sums = sums.take(undone, axis=-1)
    sums *= (1 + even) * rows["stretch"] * step / sigma / np.sqrt(2 * np.pi)

    (gamma, bent_z2, bent_drift, bent_slope2, _), (mass, z2, drift, g, g_z2) = sums
    stein = np.abs(drift - sigma * gamma) / np.sqrt(g + 1e-300)
    error = np.maximum(np.maximum(np.abs(mass - 1), np.abs(z2 - mass) / 2), stein)
    gammas = gamma, (bent_z2 - gamma) / 2, bent_drift / sigma
    return np.array([*gammas, g, (g_z2 - g) / 2, 2 * bent_slope2, error, low, high, rows["passes"]])


def _sums(channel: Channel, rows: Table, count: int) -> Array:
    """Of 1, z², zψ′, ψ′² and z²ψ′² with z = h/σ, under two weights: with ψ″, and with 1 − κψ″."""
    sinh, density = _hyperbolic(rows["start"] + np.arange(0.5, count)[:, None] * rows["step"])
    u = np.multiply(sinh, rows["stretch"], out=sinh)
    slope, bend = _slopes(channel, rows, u)
    z = (u - rows["kappa"] * slope) * (1 / rows["sigma"])
    terms, weights = np.empty((5, *u.shape)), np.empty((2, *u.shape))
    terms[0] = 1
    np.multiply(z, z, out=terms[1])
    np.multiply(z, slope, out=terms[2])
    np.multiply(slope, slope, out=terms[3])
    np.multiply(terms[2], terms[2], out=terms[4])
    density *= np.exp(-0.5 * terms[1])
    np.multiply(density, bend, out=weights[0])
    np.subtract(density, rows["kappa"] * weights[0], out=weights[1])
    return np.einsum("wnr,tnr->wtr", weights, terms)


def _end(channel: Channel, rows: Table, side: int) -> Array:
    """asinh(u/stretch) at the score of h ≈ ±8σ, by Newton's method within a bracket."""
    target = side * _DEVIATIONS * rows["sigma"]
    ends, active, endless = target.copy(), np.arange(target.size), np.full(target.size, np.inf)
    state = {name: rows[name] for name in rows.keys() - _NOT_FOR_SCORES}
    state |= {"u": target, "target": target, "below": -endless, "above": endless, "last": endless}
    for _ in range(_MAX_STEPS_TO_END):
        slope, bend = _slopes(channel, state, state["u"])
        excess = state["u"] - state["kappa"] * slope - state["target"]
        far = np.flatnonzero(np.abs(excess) > state["sigma"] / 4)
        if not far.size:
            break
        state, active, excess = take(state, far), active[far], excess[far]
        u, size = state["u"], np.abs(excess)
        below = np.where(excess < 0, u, state["below"])
        above = np.where(excess < 0, state["above"], u)
        u = u - excess / (1 - state["kappa"] * bend[far])
        # Halve the bracket, or its logarithm while that is wide. Newton crawls on exponentials.
        fast = (below < u) & (u < above) & (size < state["last"] / 4) | np.isinf(above - below)
        if not fast.all():
            a, b = (np.sqrt(np.abs(x) + state["stretch"]) for x in (below, above))
            u = np.where(fast, u, below + (above - below) * a / (a + b))
        ends[active] = u
        state |= {"u": u, "below": below, "above": above, "last": size}
    return np.arcsinh(ends / rows["stretch"])
