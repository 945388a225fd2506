"""Hunting for jumps and kinks in a function ψ, from tables of ψ, ψ′ and ψ″."""

from collections.abc import Callable

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.numerics.arrays import Array

# Never 0 itself, where the derivatives of `abs` and `maximum` are a convention.
NEAR_ZERO = 1e-100
# A survey finds the unit in which the loss is then examined at `_SCORES`.
_SURVEY, _SCORES = (
    np.concatenate([-half[::-1], half])
    for half in (np.geomspace(1e-30, 1e30, 2048), np.geomspace(1e-9, 1e6, 4096))
)
# A flaw is hunted in this many cells, each cut into pieces again and again.
_SUSPECTS, _PIECES, _ROUNDS = 8, 128, 5
# Any power of u that overflows among `_SCORES` gains far more than this when u doubles.
_STEEP = 1e6
_SMOOTH_IT = "We need a continuous second derivative: smooth it, as √(u² + width²) does |u|."

Tabulate = Callable[[Array], Array]


def scores_for(tabulate: Tabulate) -> Array:
    """Where to examine ψ: over fifteen decades of each sign, about the size at which it bends."""
    return _unit(tabulate) * _SCORES


def not_finite(score: float) -> InputError:
    return InputError(
        f"or one of its first two derivatives is NaN or infinite at u = {place(score)}. They must "
        "be finite for every u; jnp.logaddexp and jax.nn.log_sigmoid avoid overflow."
    )


def unbounded(size: float) -> InputError:
    return InputError(
        f"has an unbounded second derivative: it still grows at |u| = {size:.3g}. The theory and "
        "the steps of training need a bound on it, so let the loss grow no faster than u²."
    )


def grows_until_overflow(u: Array, curvature: Array, overflow: float) -> bool:
    """Whether ψ″ shoots up all the way to the score `overflow`, as that of exp(u) does.

    At a pole, as in √(1 − u), it does so only at the very end.
    """
    way = u / overflow
    quarter, half, whole = (
        np.abs(curvature[(way > 0) & (way < end)]).max(initial=0) for end in (0.25, 0.5, 1)
    )
    return half / _STEEP > quarter and whole / _STEEP > half


def changes(curvature: Array, bend: float) -> Array:
    """How much ψ″ changes in each cell, rounding apart."""
    change = np.abs(np.diff(curvature))
    return np.where(change > 1e-10 * bend, change, 0)


def sizes_below(u: Array, change: Array, shares: list[float]) -> Array:
    """The |u| below which each of the `shares` of the change lies."""
    return np.quantile(np.abs(u[1:]), shares, weights=change, method="inverted_cdf")


def _unit(tabulate: Tabulate) -> float:
    """The power of 1000 nearest to the scores at which ψ″ changes, or 1 if none stands out."""
    curvature = tabulate(_SURVEY)[2]
    u, curvature = (each[np.isfinite(curvature)] for each in (_SURVEY, curvature))
    change = changes(curvature, np.abs(curvature).max(initial=0))
    if not change.any():
        return 1.0
    low, middle, high = sizes_below(u, change, [0.01, 0.5, 0.99])
    # A ψ″ that grows without limit changes most where it is last finite.
    settled = low > 100 * np.abs(u).min() and high < np.abs(u).max() / 10 and high < 1e8 * low
    return 1e3 ** round(np.log10(middle) / 3) if settled else 1.0


def curvature_bounds(tabulate: Tabulate, u: Array, table: Array) -> tuple[float, float]:
    """sup and inf of ψ″, from a close look at the roughest cells and at the extreme ones.

    Raises InputError for a jump or a kink, with words to follow the name of the function.
    """
    roughest = [np.argsort(-each)[:_SUSPECTS] for each in _roughness(u, table)]
    extreme = np.array([table[2].argmax(), table[2].argmin()]).clip(1, u.size - 2)
    cells = np.concatenate([*roughest, extreme])
    low, high = u[np.maximum(cells - 1, 0)], u[cells + 1]
    rows, order = np.arange(cells.size), np.arange(3).repeat(_SUSPECTS)
    peaks = [np.abs(table[2]).max()]
    top, bottom = table[2].max(), table[2].min()
    for _ in range(_ROUNDS):
        close = np.linspace(low, high, _PIECES, axis=1)
        close[close == 0] = NEAR_ZERO
        table = tabulate(close)
        if not np.isfinite(table).all():
            where = place(close[~np.isfinite(table).all(axis=0)][0])
            raise InputError(f"has a derivative that is NaN or unbounded at u = {where}.")
        rough = _roughness(close, table)[order, rows[:-2]]
        worst = np.append(rough.argmax(axis=1), [table[2, -2].argmax(), table[2, -1].argmin()])
        low = close[rows, np.maximum(worst - 1, 0)]
        high = close[rows, np.minimum(worst + 1, _PIECES - 1)]
        top, bottom = max(top, table[2].max()), min(bottom, table[2].min())
        peaks.append(np.abs(table[2]).max())

    if max(peaks[-2:]) > 1.1 * max(peaks[:-2]):
        where = place(close.flat[np.abs(table[2]).argmax()])
        raise InputError(f"has an unbounded second derivative at u = {where}. {_SMOOTH_IT}")
    # A cell is now so short that only a jump stands out from its neighbours and from rounding.
    sizes = np.abs(table).max(axis=2)
    rounding = 1e-8 * (sizes[order, rows[:-2]] + max(peaks))
    # A jump of one derivative also leaves a trace in the one below it.
    traces = np.vstack([sizes[1:], 0 * sizes[:1]])[order, rows[:-2]] * (high - low)[:-2]
    jumps = rough.max(axis=1) > 100 * np.quantile(rough, 0.9, axis=1) + rounding + traces
    if jumps.any():
        row = jumps.argmax()
        flaw = ("a jump", "a kink", "a jump in its second derivative")[order[row]]
        raise InputError(f"has {flaw} at u = {place(high[row])}. {_SMOOTH_IT}")
    return top, bottom


def _roughness(u: Array, table: Array) -> Array:
    """For each cell, the part of the changes of ψ, ψ′ and ψ″ that smoothness does not explain."""
    change = np.diff(table)
    change[:2] -= np.diff(u) * (table[1:, ..., 1:] + table[1:, ..., :-1]) / 2
    rounding = 1e-13 * np.abs(table[..., 1:])
    return np.maximum(np.abs(change) - rounding, 0)


def place(u: float) -> str:
    return f"{round(u, 8) + 0.0:.4g}"
