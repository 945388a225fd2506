"""Whether a discriminator that starts elsewhere beats the trained one, against the same w."""

from collections.abc import Callable

import numpy as np

from saddlesweep.numerics.arrays import Array, Table

RIVALS = 4  # share each pass over the data
# The lengths that are scanned, in units of the length at which scores reach the loss's width.
_LENGTHS = 0.5 * 3.0 ** np.arange(7)
_MAX_STEPS = 60
# A rival is given up if it would not catch up even at `_PATIENCE` times its latest progress.
_WINDOW, _PATIENCE = 4, 6
_HOME = 0.3  # a rival this near p, as a share of its length, is returning to it

# From p of shape (draws, points, RIVALS, d) to V/d and its gradient.
Evaluate = Callable[[Array], tuple[Array, Array]]


def beaten(
    evaluate: Evaluate, point: Table, p: Array, teacher: Array, noise: Array, target: Array
) -> Array:
    """For each lane, whether some v gains more than `target`, which is infinite to skip a lane.

    Rivals start along p (and so along w), along the teacher, and along the parts of the teacher
    and of `noise` across p. Unless the loss is even, they start the opposite ways too.
    """
    along = _unit(p)
    across = [x - np.vecdot(x, along)[..., None] * along for x in (teacher, noise)]
    directions = _unit(np.stack(np.broadcast_arrays(along, teacher, *across), axis=2))
    found = np.zeros(target.shape, dtype=bool)
    for sign, needed in [(1, True), (-1, ~point["even"])]:
        wanted = np.where(needed & ~found, target, np.inf)[..., None]
        if np.isfinite(wanted).any():
            start, highest = _scan(evaluate, point, sign * directions)
            found |= (highest > wanted).any(axis=2)
            wanted[found] = np.inf
            found |= _climb(evaluate, point, start, p, wanted)
    return found


def _scan(evaluate: Evaluate, point: Table, directions: Array) -> tuple[Array, Array]:
    """Along each direction: the start on its outermost hump, and the highest value seen."""
    longest = np.sqrt(point["q_max"].astype(float))
    unit = np.minimum(point["bending_length"], longest)
    lengths = np.minimum(_LENGTHS[:, None, None] * unit, longest)[..., None]
    highest = np.full(directions.shape[:-1], -np.inf)
    chosen, before = lengths[0] + np.zeros(highest.shape), highest
    for length in lengths[: 1 + np.count_nonzero(np.diff(lengths, axis=0).any(axis=(1, 2, 3)))]:
        value, gradient = evaluate(length[..., None] * directions)
        sideways = gradient - np.vecdot(gradient, directions)[..., None] * directions
        # With about what turning towards the gradient would add.
        hope = value + length * np.linalg.norm(sideways, axis=-1) / 2
        chosen, before = np.where(hope > before, length, chosen), hope
        highest = np.fmax(highest, value)
    return chosen[..., None] * directions, highest


def _climb(evaluate: Evaluate, point: Table, rival: Array, p: Array, target: Array) -> Array:
    """Projected ascent with Barzilai and Borwein's steps, which need no scale."""
    longest = np.sqrt(point["q_max"].astype(float))[..., None, None]
    going = np.broadcast_to(np.isfinite(target), rival.shape[:-1]).copy()
    found = np.zeros(target.shape[:-1], dtype=bool)
    best = [np.full(going.shape, -np.inf)] * _WINDOW
    move, last_gradient = np.zeros((2, *rival.shape))
    for _ in range(_MAX_STEPS):
        if not going.any():
            break
        value, gradient = evaluate(rival)
        found |= (going & (value > target)).any(axis=2)
        best.append(np.fmax(best[-1], value))
        going &= ~found[..., None] & np.isfinite(value) & ~_is_home(rival, p, point["even"])
        going &= best[-1] + _PATIENCE * (best[-1] - best[-1 - _WINDOW]) > target

        bend = np.vecdot(move, last_gradient - gradient)
        rate = np.where(bend > 0, np.vecdot(move, move) / bend, np.inf)
        halfway = np.sqrt(np.vecdot(rival, rival) / np.vecdot(gradient, gradient)) / 2
        rate = np.minimum(rate, halfway)
        moved = rival + rate[..., None] * gradient
        moved *= np.minimum(1, longest / np.linalg.norm(moved, axis=-1, keepdims=True))
        moved = np.where(going[..., None], moved, rival)
        rival, move, last_gradient = moved, moved - rival, gradient
    return found


def _is_home(rival: Array, p: Array, even: Array) -> Array:
    q, overlap = np.vecdot(p, p)[..., None], np.vecdot(rival, p[:, :, None])
    overlap = np.where(even[..., None], np.abs(overlap), overlap)
    return np.vecdot(rival, rival) - 2 * overlap + q < _HOME**2 * q


def _unit(x: Array) -> Array:
    return x / (np.linalg.norm(x, axis=-1, keepdims=True) + 1e-300)
