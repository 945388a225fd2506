"""A loss's scales, the bounds of its ψ″, and any flaw that the theory cannot take."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.losses.channel import Channel, channels
from saddlesweep.losses.flaws import (
    NEAR_ZERO,
    Tabulate,
    changes,
    curvature_bounds,
    grows_until_overflow,
    not_finite,
    scores_for,
    sizes_below,
    unbounded,
)
from saddlesweep.losses.pair import Loss
from saddlesweep.numerics.arrays import Array, Table


class Shape(NamedTuple):
    top: float  # sup ψ″
    bottom: float  # inf ψ″
    bend: float  # sup |ψ″|
    at_zero: float  # ψ(0)
    slope: float  # |ψ′(0)|
    width: float  # the size of the scores at which ψ″ changes; NaN if no size stands out
    narrowest: float  # nearly all of that change lies between these two sizes
    widest: float
    reach: float  # beyond it the formula overflows, and ψ″ has long been constant
    tilted: float  # 1 if ψ′(0) ≠ 0, else 0
    even: float  # 1 if ψ(−u) = ψ(u), else 0
    wavy: float  # 1 if ψ″ changes its sign or turns more than once, else 0
    ceiling: float  # at least sup ψ; infinite if ψ keeps rising


def shapes(loss: Loss, rows: Table) -> tuple[Table, Table]:
    """For each channel and row, the fields of its Shape and the channel's parameters.

    A line or a centred parabola has no size of its own. It is given one from the rest of the game,
    and a line a `bend` to match, so that nothing depends on the units of v or V.
    """
    real, fake = (_columns(channel, rows) for channel in channels(loss))
    per_sample = rows["lam_gen"] / rows["alpha"]
    with np.errstate(divide="ignore"):
        curved = np.sqrt(per_sample / np.maximum(real["bend"], fake["bend"]))
        straight = per_sample / np.maximum(real["slope"], fake["slope"])
    choices = [real["width"], fake["width"], curved, straight]
    width = np.select(list(np.isfinite(choices)), choices, 1.0)
    for shape in (real, fake):
        for name in ("width", "narrowest", "widest"):
            shape[name] = np.where(np.isnan(shape[name]), width, shape[name])
        choices = [shape["bend"], shape["slope"] / width]
        shape["bend"] = np.select([x > 0 for x in choices], choices, per_sample / width**2)
    return real, fake


def is_quadratic_form(real: Table, fake: Table) -> Array:
    """Whether both losses are parabolas, centred on 0."""
    centred = [(x["top"] == x["bottom"]) & (x["tilted"] == 0) for x in (real, fake)]
    return centred[0] & centred[1]


def _columns(channel: Channel, rows: Table) -> Table:
    params = {name: rows[name] for name in channel.parameters}
    values = np.array([*params.values()], dtype=float).reshape(len(params), rows["alpha"].size)
    distinct, index = np.unique(values.T, axis=0, return_inverse=True)
    found = np.array([inspect(channel, tuple(each)) for each in distinct.tolist()])
    return dict(zip(Shape._fields, found[index].T, strict=True)) | {
        f"loss.{name}": column for name, column in params.items()
    }


def loss_parameters(shape: Table) -> Table:
    return {name[5:]: column for name, column in shape.items() if name.startswith("loss.")}


@lru_cache(maxsize=4096)
def inspect(channel: Channel, values: tuple[float, ...]) -> Shape:
    """Raises InputError for a NaN, a jump, a kink or an unbounded ψ″."""
    params = dict(zip(channel.parameters, values, strict=True))
    try:
        with np.errstate(all="ignore"):
            return _inspect(lambda u: channel.tabulate(u, params))
    except InputError as error:
        setting = "".join(f", {name} = {value:g}" for name, value in params.items())
        cause = f"the loss {channel.loss.name} is refused: {channel.label}(u{setting}) {error}"
        raise InputError(cause) from None


def _inspect(tabulate: Tabulate) -> Shape:
    u, table, reach = _finite_part(tabulate)
    curvature = table[2]
    size = np.abs(curvature)
    outer = np.abs(u) > u[-1] / 10
    if size[outer].max() > 1.01 * size[~outer].max():
        raise unbounded(u[-1])

    if max(np.ptp(curvature[outer & (side * u > 0)]) for side in (-1, 1)) > 0.1 * size.max():
        raise InputError(
            f"has a second derivative that still varies at |u| = {u[-1]:.3g}, as a periodic "
            "function's does. It must settle for large scores."
        )

    top, bottom = curvature_bounds(tabulate, u, table)
    bend = max(top, -bottom)
    top, bottom = (0.0 if abs(bound) < 1e-12 * bend else bound for bound in (top, bottom))
    change = changes(curvature, bend)
    at_zero, slope, _ = tabulate(np.array([NEAR_ZERO]))[:, 0]
    if change.any():
        width = np.exp(np.average(np.log(np.abs(u[1:])), weights=change))
        narrowest, widest = sizes_below(u, change, [0.05, 0.999])
        flat = 1e-14 * bend * width
    else:
        # A parabola has no size but the distance to its vertex, and a line has none at all.
        top = bottom = (top + bottom) / 2
        flat = 1e-50 * bend
        width = narrowest = widest = abs(slope) / bend if 0 < flat < abs(slope) else np.nan
    return Shape(
        top=top,
        bottom=bottom,
        bend=bend,
        at_zero=at_zero,
        slope=abs(slope),
        width=width,
        narrowest=narrowest,
        widest=widest,
        reach=reach,
        tilted=float(abs(slope) > flat),
        even=float(np.allclose(table[1], -table[1, ::-1], rtol=1e-9, atol=flat)),
        wavy=float(top * bottom < 0 or change.sum() > 2.01 * (top - bottom)),
        ceiling=_ceiling(u, table),
    )


def _ceiling(u: Array, table: Array) -> float:
    """The table's top, and room for a peak between two scores and for a rise beyond the last."""
    peak = int(table[0].argmax())
    near = slice(max(peak - 1, 0), peak + 2)
    between = np.abs(table[1, near]).max() * np.ptp(u[near])
    ends = [0, -1]
    # What ψ would gain if the last scores doubled, beside what it has gained since 0.
    rise, risen = table[1, ends] * u[ends], np.abs(table[0, ends] - table[0, u.size // 2])
    if (rise > 1e-3 * risen).any():
        return np.inf
    return table[0, peak] + between + 1e3 * max(*rise, 0)


def _finite_part(tabulate: Tabulate) -> tuple[Array, Array, float]:
    """Scores and the table on them, short of an overflow like that of log(cosh(u))."""
    scores = scores_for(tabulate)
    table = tabulate(scores)
    broken = scores[~np.isfinite(table).all(axis=0)]
    if not broken.size:
        return scores, table, np.inf
    first = broken[np.abs(broken).argmin()]
    if grows_until_overflow(scores, table[2], first):
        raise unbounded(abs(first))
    reach = abs(first) / 4
    inside = np.abs(scores) <= reach
    u, table = scores[inside], table[:, inside]
    # The loss has bent, and then run straight (or as a parabola) for a long way.
    if (np.abs(u) > reach / 2).any():
        drift = max(np.ptp(table[2, side * u > reach / 2]) for side in (-1, 1))
        if drift < 1e-12 * np.ptp(table[2]):
            return u, table, reach
    raise not_finite(first)
