"""Where a rival v may lie: the humps of a quick estimate of its gain, on a grid of v.

The estimate is the gain of a v that ignores the sample, plus a generous allowance for fitting the
noise. It only chooses starts for `ascent.climb`.
"""

from functools import lru_cache

import numpy as np

from saddlesweep.losses.channel import Channel
from saddlesweep.models.linear_gan.general import quadrature
from saddlesweep.models.linear_gan.general.ascent import parts
from saddlesweep.models.linear_gan.general.curves import Points, Side
from saddlesweep.numerics.arrays import Array, Table

_LENGTHS = 28
# Scores run from this share of the loss's narrowest feature to this multiple of its widest.
_SHORTEST, _LONGEST = 0.2, 30
_WEAK_RIDGE = 3  # times η·sup ψ″, the curvature that one sample can give
# Angles and elevations. They serve where w has a direction of its own, and where it has none.
BESIDE_W = np.arange(8) * np.pi / 8, np.array([0.1, 0.75, 1.4])
BESIDE_TEACHER = np.array([np.pi / 2]), np.linspace(0.1, 1.5, 5)
# Of the tables of Gaussian averages, in log(σ/width).
_SPACING, _REACH = 0.04, 400
_KERNEL = _SPACING * np.arange(-350, 56)


def humps(points: Points, games: Table, directions: tuple[Array, Array]) -> Table:
    """The local maxima of the estimate that might reach the gain `games["target"]`.

    A game has a `row`, the `cos2` of v₀ with the teacher, and the extra variance of the fakes: only
    along v₀ (`spike`) or in every direction (`haze`). A hump has its `game`, and its place.
    """
    row = games["row"]
    angle, elevation = (x.ravel() for x in np.meshgrid(*directions, indexing="ij"))
    a, b, _ = parts({"log_length": np.zeros(1), "angle": angle, "elevation": elevation})
    cos2, spike, haze = (games[name][:, None] for name in ("cos2", "spike", "haze"))
    on_teacher = (a * np.sqrt(cos2) + b * np.sqrt(1 - cos2)) ** 2
    extras = on_teacher, spike * a * a + haze
    log_length = _log_lengths(points, games)
    length = np.exp(log_length)[:, None]
    free = np.sqrt(1 - on_teacher)[..., None]

    ridge = points.lam[row, None, None] * length**2 / 2
    blind, size, noise = -ridge, ridge, np.zeros(1)
    for side, extra in zip(points.sides, extras, strict=True):
        eta, samples = side.eta[row, None, None], side.samples[row, None, None]
        deviation = np.sqrt(eta + extra[..., None])
        # Fitting the noise widens the scores of a convex loss, and so steepens it.
        widening = (side.shape["top"][row, None, None] > 0) * np.sqrt(eta / samples) / 2
        gain, slope2 = _averages(side, row, log_length, deviation, deviation + widening * free)
        blind, size = blind + samples * gain, size + samples * np.abs(gain)
        noise = noise + samples * eta * slope2
    fit = free * length * np.sqrt(noise)

    shape = (row.size, *map(len, directions), _LENGTHS)
    estimate = (blind + fit).reshape(shape)
    # Room for the errors of the allowance, of the grid and of the tables.
    hope = estimate + (0.1 * fit + 0.05 * ridge + 1e-3 * size).reshape(shape)
    may_reach = hope > (games["target"] - points.at_zero[row])[:, None, None, None]
    # Still rising at the end of the grid, it may reach any height.
    may_reach[..., -1] |= length[..., -1:] ** 2 < 0.99 * points.q_max[row, None, None]
    chosen = may_reach & _is_peak(estimate)
    # Under a weak ridge, v can gain by moving a few scores a long way, which the estimate misses.
    weak = np.flatnonzero(points.lam[row] < _WEAK_RIDGE * points.pole[row])
    bending = np.log(points.real.shape["width"][row] / np.sqrt(points.real.eta[row]))
    beyond = (log_length < bending[:, None] + 1).sum(axis=1).clip(max=_LENGTHS - 1)
    chosen[weak, len(directions[0]) // 2, -1, beyond[weak]] = True
    game, i, j, k = np.nonzero(chosen)
    place = {"log_length": log_length[game, k], "angle": directions[0][i]}
    return place | {"elevation": directions[1][j], "game": game}


def _log_lengths(points: Points, games: Table) -> Array:
    row = games["row"]
    extras = 1, games["spike"] + games["haze"]
    low, high = np.full(row.size, np.inf), np.zeros(row.size)
    for side, extra in zip(points.sides, extras, strict=True):
        low = np.minimum(low, side.shape["narrowest"][row] / np.sqrt(side.eta[row] + extra))
        high = np.maximum(high, side.shape["widest"][row] / np.sqrt(side.eta[row]))
    high = np.minimum(_LONGEST * high, np.sqrt(points.q_max[row]))
    low = np.minimum(_SHORTEST * low, high / 100)
    return np.linspace(np.log(low), np.log(high), _LENGTHS, axis=1)


def _is_peak(estimate: Array) -> Array:
    """Against the neighbours along each axis. The angle is periodic."""
    peak = np.ones(estimate.shape, dtype=bool)
    for step in (-1, 1):
        peak &= estimate >= np.roll(estimate, step, axis=1)
    for axis in (2, 3):
        rises, view = (
            np.moveaxis(np.diff(estimate, axis=axis) > 0, axis, 0),
            np.moveaxis(peak, axis, 0),
        )
        view[:-1] &= ~rises
        view[1:] &= rises
    return peak


def _averages(
    side: Side, row: Array, log_length: Array, deviation: Array, widened: Array
) -> tuple[Array, Array]:
    """E ψ − ψ(0) and E ψ′² for normal scores, with the axes (game, direction, length)."""
    keys = ["width", "reach", *(f"loss.{name}" for name in side.channel.parameters)]
    values = np.transpose([side.shape[key][row] for key in keys])
    distinct, index = np.unique(values, axis=0, return_inverse=True)
    shapes = (tuple(zip(keys, each, strict=True)) for each in distinct.tolist())
    gains, slopes = np.stack([_tables(side.channel, shape) for shape in shapes], axis=1)
    origin = (log_length - np.log(side.shape["width"][row, None]))[:, None] / _SPACING + _REACH
    first = (index * gains.shape[1])[:, None, None]

    def cell(deviation: Array) -> Array:
        return first + (origin + np.log(deviation) / _SPACING).clip(0, 2 * _REACH - 1)

    place = cell(deviation)
    below = place.astype(int)
    gain = gains.take(below)
    gain += (place - below) * (gains.take(below + 1) - gain)
    return gain, np.maximum(slopes.take(below + 1), slopes.take(cell(widened).astype(int) + 1))


@lru_cache(maxsize=1024)
def _tables(channel: Channel, fields: tuple[tuple[str, float], ...]) -> Array:
    """Both averages along log σ, where they are convolutions in log u."""
    shape = {name: np.array([value]) for name, value in fields}
    log_u = _KERNEL[0] + _SPACING * np.arange(-_REACH, _REACH + _KERNEL.size)
    u = shape["width"] * np.exp(log_u)
    gain, slope, _ = quadrature.tabulate(channel, shape, np.hstack([0, -u, u])[None])[:, 0]
    weights = np.exp(_KERNEL - np.exp(2 * _KERNEL) / 2)
    both_signs = [x[1:].reshape(2, -1).mean(axis=0) for x in (gain - gain[0], slope * slope)]
    return np.array([np.correlate(x, weights / weights.sum()) for x in both_signs])
