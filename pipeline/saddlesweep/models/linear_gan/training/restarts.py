"""Whether a discriminator that starts elsewhere beats the trained one, against the same w."""

from collections.abc import Callable
from functools import partial

import numpy as np

from saddlesweep.models.linear_gan.status import Status
from saddlesweep.numerics.arrays import Array, Table

RIVALS = 4  # share each pass over the data
_LENGTHS = 7  # that are scanned along each direction
_MAX_STEPS = 60
# A rival is given up if it would not catch up even at `_PATIENCE` times its latest progress.
_WINDOW, _PATIENCE = 4, 6
_HOME = 0.3

# From p of shape (draws, points, RIVALS, d) to V/d and its gradient. While rivals climb it also
# gets those that are still going, and may skip the others.
Evaluate = Callable[..., tuple[Array, Array]]


def challenged(
    evaluate: Evaluate,
    point: Table,
    end: Table,
    teacher: Array,
    verdict: Table,
    has_one_maximum: Array,
    tol: float,
) -> Table:
    """The `verdict` of the local tests, with the status `beaten` where a rival gains more."""

    def finite(*rivals: Array) -> tuple[Array, Array]:
        # A loss that overflows must not count as an infinite gain.
        value, gradient = evaluate(*rivals)
        return np.where(np.isfinite(value), value, np.nan), gradient

    in_doubt = end["at_rest"] & (verdict["status"] == Status.solved) & ~has_one_maximum
    # A rival must gain more than the gradient that is left, or rounding, can explain.
    p, value, rounding = (
        end["p"].astype(float),
        verdict["value"],
        100 * np.finfo(end["p"].dtype).eps,
    )
    q = np.vecdot(p, p)
    margin = point["scale"] * (4 * tol * q + rounding * (q + point["small_q"]))
    target = np.where(in_doubt, value + margin + rounding * np.abs(value), np.inf)
    with np.errstate(all="ignore"):
        is_beaten = beaten(finite, point, end, teacher, target)
    return verdict | {"status": np.where(is_beaten, Status.beaten, verdict["status"])}


def beaten(evaluate: Evaluate, point: Table, end: Table, teacher: Array, target: Array) -> Array:
    """For each lane, whether some v gains more than `target`, which is infinite to skip a lane.

    Rivals start along p (and so along w), along the teacher, and along the parts of the teacher
    and of a random vector across p. Unless the loss is even, they start the opposite ways too.
    """
    p = end["p"].astype(float)
    along = _unit(p)
    # A rival that comes this near p is returning to it.
    unit = np.minimum(point["bending_length"], np.sqrt(point["q_max"]))
    radius = _HOME * np.where(end["at_origin"], unit, np.linalg.norm(p, axis=-1))
    across = [x - np.vecdot(x, along)[..., None] * along for x in (teacher, end["start"])]
    directions = _unit(np.stack(np.broadcast_arrays(along, teacher, *across), axis=2))
    found = np.zeros(target.shape, dtype=bool)
    for sign, needed in [(1, True), (-1, ~point["even"])]:
        wanted = np.where(needed & ~found, target, np.inf)[..., None]
        if np.isfinite(wanted).any():
            start, highest = _scan(evaluate, point, sign * directions, np.linalg.norm(p, axis=-1))
            found |= (highest > wanted).any(axis=2)
            wanted[found] = np.inf
            found |= _climb(
                evaluate, point, start, wanted, partial(_is_near, p, radius, point["even"])
            )
    return found


def _scan(evaluate: Evaluate, point: Table, directions: Array, own: Array) -> tuple[Array, Array]:
    """Along each direction: the start on its outermost hump, and the highest value seen.

    No start is shorter than the trained v, of length `own`: near 0, progress is too slow to show.
    """
    longest = np.sqrt(point["q_max"].astype(float))
    low = np.minimum(point["bending_length"], longest) / 2
    high = np.maximum(500 * low, 10 * point["straight_length"])
    lengths = np.minimum(np.geomspace(low, high, _LENGTHS), longest)[..., None]
    highest = np.full(directions.shape[:-1], -np.inf)
    chosen, before = lengths[0] + np.zeros(highest.shape), highest
    for length in lengths:
        value, gradient = evaluate(length[..., None] * directions)
        sideways = gradient - np.vecdot(gradient, directions)[..., None] * directions
        # With about what turning towards the gradient would add.
        hope = value + length * np.linalg.norm(sideways, axis=-1) / 2
        chosen, before = np.where(hope > before, length, chosen), hope
        highest = np.fmax(highest, value)
        if (length == longest[..., None]).all():
            break
    return np.maximum(chosen, own[..., None])[..., None] * directions, highest


def _climb(
    evaluate: Evaluate, point: Table, rival: Array, target: Array, is_home: Callable[[Array], Array]
) -> Array:
    """Projected ascent with Barzilai and Borwein's steps, which need no scale."""
    longest = np.sqrt(point["q_max"].astype(float))[..., None, None]
    going = np.broadcast_to(np.isfinite(target), rival.shape[:-1]).copy()
    found = np.zeros(target.shape[:-1], dtype=bool)
    best = [np.full(going.shape, -np.inf)] * _WINDOW
    move, last_gradient = np.zeros((2, *rival.shape))
    for _ in range(_MAX_STEPS):
        if not going.any():
            break
        value, gradient = evaluate(rival, going)
        found |= (going & (value > target)).any(axis=2)
        best.append(np.fmax(best[-1], value))
        going &= ~found[..., None] & np.isfinite(value) & ~is_home(rival)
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


def _is_near(p: Array, radius: Array, even: Array, rival: Array) -> Array:
    q, overlap = np.vecdot(p, p)[..., None], np.vecdot(rival, p[:, :, None])
    overlap = np.where(even[..., None], np.abs(overlap), overlap)
    return np.vecdot(rival, rival) - 2 * overlap + q < radius[..., None] ** 2


def _unit(x: Array) -> Array:
    return x / (np.linalg.norm(x, axis=-1, keepdims=True) + 1e-300)
