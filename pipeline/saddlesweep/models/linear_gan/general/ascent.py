"""The discriminator's own problem against a fixed w at d = ∞, climbed from a given start.

A rival v has the parts a along the stationary v₀, b along the rest of the teacher, and c across
both. The part c is free to fit the noise. By Gordon's comparison, which is the replica-symmetric
value, a sample then has the score

    a·along + b·across + (a normal field) + c·√η·shift,

where the shifts are the best ones with Σ weight·shift² ≤ 1. They must be orthogonal to the slopes
at v₀, because the gradient at v₀ has no part across that plane.
"""

from typing import NamedTuple

import numpy as np

from saddlesweep.models.linear_gan.general import quadrature
from saddlesweep.models.linear_gan.general.curves import Points
from saddlesweep.models.linear_gan.general.hessian import Scores
from saddlesweep.numerics.arrays import Array, Table, join, put, slices, take

_DEVIATIONS = 6.5
_GOLDEN = (np.sqrt(5) - 1) / 2
_MAX_STEPS = 60
_WARM_UP = 2  # steps in which only the shifts move, lest v slide off a hump that needs them
_FIRST_STEP, _LONGEST_STEP, _LAST_STEP = 0.15, 2.0, 2e-3
_SETTLED = 1e-6  # the last change of the gain, as a share of its terms
_DEEPEST_FALL = 6  # in log length; a climb that goes so far down is heading for v = 0
# At 0 or π/2 a part of v is zero, and by symmetry would stay so.
_ELEVATIONS = (1e-3, np.pi / 2 - 1e-3)
_BLOCK_ELEMENTS = 2**16
PLACE = ("log_length", "angle", "elevation")


class Samples(NamedTuple):
    """The samples of one game for each start."""

    sides: list[Scores]
    variances: list[Array]  # on each side, of the score of a unit vector that ignores the data


def parts(place: Table) -> Array:
    """(a, b, c). `angle` leads from v₀ towards the teacher, and `elevation` out of their plane."""
    angle, elevation = place["angle"], place["elevation"]
    in_plane = np.cos(elevation)
    direction = [in_plane * np.cos(angle), in_plane * np.sin(angle), np.sin(elevation)]
    return np.exp(place["log_length"]) * np.array(direction)


def climb(points: Points, samples: Samples, start: Table, fields: int) -> Table:
    """Climb from each `start`, with `fields` nodes for the normal field of each kind of sample.

    `start` has the columns `row`, `PLACE`, `enough` (a gain at which to stop) and `home` (the parts
    of a known maximum, near which to stop). The result has the best `PLACE`, its `gain` V/d less
    the generator's ridge, the `size` of the terms of that gain, its quadrature `error`, and whether
    it ended `at_home`.
    """
    size = max(1, _BLOCK_ELEMENTS // (fields * samples.sides[0].weight.shape[1]))
    return join(
        [
            _climb(points, _nodes(samples, block, fields), take(start, block))
            for block in slices(start["row"].size, size)
        ]
    )


def _nodes(samples: Samples, block: slice, fields: int) -> Table:
    """Columns with the axes (start, side, node)."""
    columns = {
        name: np.stack([getattr(side, name)[block] for side in samples.sides], axis=1)
        for name in Scores._fields
    }
    columns["variance"] = np.stack([each[block] for each in samples.variances], axis=1)
    kinds = columns["weight"].shape[-1]
    # Each kind has its own offset, so that the errors made at a sharp bend of the loss cancel.
    offsets = (0.5 + _GOLDEN * np.arange(kinds)[:, None]) % 1
    field = _DEVIATIONS * (2 * (np.arange(fields) + offsets) / fields - 1)
    density = np.exp(-field * field / 2)
    density /= density.sum(axis=1, keepdims=True)
    weight, along, across, slope = (
        np.repeat(columns.pop(name), fields, axis=-1)
        for name in ("weight", "along", "across", "slope")
    )
    nodes = {name: columns[name][..., None] for name in ("eta", "variance", "across_variance")}
    weight *= density.ravel()
    # A score is a combination of these four. The last is the shift, which the climb improves.
    nodes["basis"] = np.stack(np.broadcast_arrays(along, across, field.ravel(), 0.0), axis=2)
    # Every second kind of sample makes a rule of its own, and their difference is the error.
    alternate = np.repeat((-1.0) ** np.arange(kinds), fields)
    slope *= np.sqrt(nodes["eta"])
    slope /= np.sqrt(_sum(weight * slope, slope)) + 1e-300
    nodes |= {"weight": weight, "alternate": weight * alternate}
    return nodes | {"forbidden": slope, "weighted_forbidden": weight * slope}


def _sum(weight: Array, terms: Array) -> Array:
    """Over both sides and their nodes."""
    count = len(weight)
    return np.vecdot(weight.reshape(count, -1), terms.reshape(count, -1))[:, None, None]


def _climb(points: Points, nodes: Table, start: Table) -> Table:
    """Rprop: only the signs of the gradient count, so the game's scales do not matter."""
    count = start["row"].size
    zero = np.zeros_like(nodes["weight"])
    state = start | nodes | {"last_score": zero, "last_slope": zero}
    state |= {"step": np.full((count, 3), _FIRST_STEP), "sign": np.zeros((count, 3))}
    state |= {"shortest": start["log_length"] - _DEEPEST_FALL, "last_gain": np.full(count, np.inf)}
    _keep_within_bounds(points, state)
    best = {name: state[name].copy() for name in PLACE}
    best |= {name: np.full(count, -np.inf) for name in ("gain", "size", "error")}
    best["at_home"] = np.zeros(count, dtype=bool)
    active = np.arange(count)
    for step in range(_MAX_STEPS):
        found, gradient = _evaluate(points, state)
        better = found["gain"] > best["gain"][active]
        put(best, active[better], take(found, better))
        if step < _WARM_UP:
            continue

        sign, before = np.sign(gradient), np.stack([state[name] for name in PLACE], axis=1)
        turn = sign * state["sign"]
        factor = np.select([turn > 0, turn < 0], [1.3, 0.5], 1)
        state["step"] = np.minimum(state["step"] * factor, [_LONGEST_STEP, 0.3, 0.3])
        state["sign"] = np.where(turn < 0, 0, sign)
        state |= dict(zip(PLACE, (before + sign * state["step"]).T, strict=True))
        _keep_within_bounds(points, state)
        moved = np.abs(np.stack([state[name] for name in PLACE], axis=1) - before).max(axis=1)

        changed = np.abs(found["gain"] - state["last_gain"]) > _SETTLED * found["size"]
        state["last_gain"] = found["gain"]
        going = ((moved > _LAST_STEP) | changed) & (state["log_length"] > state["shortest"])
        going &= (found["gain"] - 3 * found["error"] < state["enough"]) & ~found["at_home"]
        if not going.all():
            best["at_home"][active] = found["at_home"]
            state, active = take(state, going), active[going]
        if not active.size:
            break
    return best


def _keep_within_bounds(points: Points, state: Table) -> None:
    state["log_length"] = np.minimum(state["log_length"], np.log(points.q_max[state["row"]]) / 2)
    state["elevation"] = state["elevation"].clip(*_ELEVATIONS)


def _evaluate(points: Points, state: Table) -> tuple[Table, Array]:
    """The gain and its gradient in `PLACE`. It also improves the shifts in `state`."""
    row, here, weight, basis = state["row"], parts(state), state["weight"], state["basis"]
    a, b, c = here[..., None, None]
    root_eta = np.sqrt(state["eta"])
    deviation = np.sqrt(b * b * state["across_variance"] + c * c * state["variance"])
    shares = np.stack(np.broadcast_arrays(a, b, deviation, c * root_eta), axis=-1)
    score = (shares @ basis)[:, :, 0]
    above_zero, slope, bend = np.empty((3, *score.shape))
    for index, side in enumerate(points.sides):
        gain, slope[:, index], bend[:, index] = quadrature.tabulate(
            side.channel, side.shape_at(row), score[:, index]
        )
        np.subtract(gain, side.shape["at_zero"][row, None], out=above_zero[:, index])
    ridge = points.lam[row] * (here * here).sum(axis=0)
    distance = np.linalg.norm(here - state["home"].T, axis=0)
    found = {name: state[name] for name in PLACE} | {
        "gain": _sum(weight, above_zero).ravel() + points.at_zero[row] - ridge / 2,
        "error": np.abs(np.vecdot(state["alternate"], above_zero)).sum(axis=1),
        "size": _sum(weight, np.abs(above_zero)).ravel() + ridge / 2,
        "at_home": distance < 0.15 * np.linalg.norm(state["home"], axis=1),
    }

    along, across, field, shifted = np.moveaxis(basis @ (weight * slope)[..., None], 2, 0)
    widening = field / deviation
    by_a, by_b, by_c = (
        terms.sum(axis=(1, 2))
        for terms in (
            along,
            across + widening * b * state["across_variance"],
            shifted * root_eta + widening * c * state["variance"],
        )
    )
    _improve_shifts(state, score, slope, bend, c)
    (a, b, c), angle = here, state["angle"]
    gradient = [
        a * by_a + b * by_b + c * by_c - ridge,
        a * by_b - b * by_a,
        np.hypot(a, b) * by_c - c * (np.cos(angle) * by_a + np.sin(angle) * by_b),
    ]
    return found, np.transpose(gradient)


def _improve_shifts(state: Table, score: Array, slope: Array, bend: Array, c: Array) -> None:
    """One step towards shifts that are parallel to the slopes, damped where the loss is concave."""

    def allowed(shift: Array) -> tuple[Array, Array]:
        """Its part that is orthogonal to the slopes at v₀, and the length of that."""
        shift -= state["forbidden"] * _sum(state["weighted_forbidden"], shift)
        return shift, np.sqrt(_sum(state["weight"] * shift, shift))

    # The secant sees a sharp bend that a score has jumped over.
    secant = (slope - state["last_slope"]) / (score - state["last_score"])
    damping = np.fmin(np.minimum(bend, 0, out=bend), secant, out=bend)
    damping *= -c * state["eta"]
    pull, strength = allowed(np.sqrt(state["eta"]) * slope)
    # A mean of the old shift and of pull/strength, with the weights damping and strength.
    old = state["basis"][:, :, -1]
    pull += damping * old
    damping += strength + 1e-300
    shift, length = allowed(np.divide(pull, damping, out=pull))
    np.multiply(shift, 1 / np.maximum(length, 1), out=old)
    state |= {"last_score": score, "last_slope": slope}
