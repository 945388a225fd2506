"""Water-filling: which modes the generator learns, and what it makes of each."""

import numpy as np

from saddlesweep.models.low_rank_gan.flags import Phase
from saddlesweep.models.low_rank_gan.resolvent import Mode
from saddlesweep.numerics.arrays import Array, Table


def admitted(point: Table, modes: Mode, is_outlier: Array, edge: Array | float) -> Array:
    """Which modes get a column of the generator, and their part of q_max.

    Modes run along the first axis, from the strongest. Those that are outliers come first.
    """
    has_column = np.arange(len(modes.z))[:, None] < point["rank"]
    stands_out = is_outlier & (modes.z > np.maximum(point["lam"], edge))
    has_room = np.cumsum(point["lam_gen"] / modes.b, axis=0) < point["q_max"]
    return np.logical_and.accumulate(has_column & stands_out & has_room)


def fill(point: Table, modes: Mode, is_outlier: Array, edge: Array | float) -> Table:
    """The phase and the observables, from the same arguments as `admitted`."""
    lam, lam_gen, q_max, eta_fake = (point[x] for x in ("lam", "lam_gen", "q_max", "eta_fake"))
    outlier, floor = np.where(is_outlier, modes.z, -np.inf), np.maximum(lam, edge)
    fits = admitted(point, modes, is_outlier, edge)
    first_left = np.where(fits, -np.inf, outlier).max(axis=0)
    level = np.maximum(floor, first_left)

    # Of two tied modes with one column between them, neither rises above the level.
    learned = fits & (outlier > level)
    norm2 = np.where(learned, (modes.z - level) / modes.b, 0)
    cos2 = np.where(learned, (modes.z_slope - norm2 * modes.b_slope) / modes.a, np.nan)
    noise = modes.b**2 * (eta_fake + norm2) / point["r"]
    variance = np.where(learned, (point["alpha"] * level + noise) / modes.a**2, np.nan)
    count, total, lift = learned.sum(axis=0), norm2.sum(axis=0), level - lam
    found = {
        "level": level,
        "modes_learned": count.astype(float),
        "norm2": total,
        "value": (lam_gen * total + np.where(lift > 0, q_max, 0) * lift) / 2,
        "cov_gain": covariance_gain(norm2, variance, eta_fake),
        "mode_norm2": norm2,
        "mode_cos2": cos2,
        "mode_variance": variance,
    }
    unbounded = (lift > 0) & np.isinf(q_max)
    for values in found.values():
        values[..., unbounded] = np.nan
    phase = np.select(
        [unbounded, count == 0, lift == 0, level == edge],
        [Phase.unbounded, Phase.no_learning, Phase.learning, Phase.marginal],
        Phase.mode_dropping,
    )
    return found | {"phase": phase.astype(np.int8)}


def covariance_gain(norm2: Array, variance: Array, eta_fake: Array | float) -> Array:
    """From the squared singular values of U, and the data's variance along their vectors."""
    return np.sum(norm2 * (2 * (variance - eta_fake) - norm2), axis=0, where=norm2 > 0)


def margin(rows: Table, result: Table) -> Array:
    """The least distance to a change of the modes that are learned, in the units of λ."""
    lam, outlier, edge = rows["lam"], result["outlier"], result.get("edge", np.nan)
    unused = np.abs(1 - np.cumsum(result["mode_q"], axis=0) / rows["q_max"])
    to_bound = np.where(np.isfinite(rows["q_max"]), unused * np.abs(outlier), np.nan)
    distances = [*np.abs(outlier - np.fmax(lam, edge)), *to_bound, np.abs(edge - lam)]
    return np.fmin.reduce(distances)
