"""The scales of a game with any loss, and bounds on its curvature. They need no data."""

from typing import Any

import numpy as np

from saddlesweep.losses.pair import Loss
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.shape import is_quadratic_form, shapes
from saddlesweep.numerics.arrays import Array, Table


def constants(loss: Loss, draw: Draw, rows: Table, batch_size: int | None = None) -> Table:
    """Columns for `Lane.point`."""
    count, d = rows["d"].size, draw.d
    real, fake = shapes(loss, rows)
    point = {name: rows[name] for name in ("lam", "lam_gen", "q_max", "rho")}
    point |= {f"loss.{name}": rows[name] for name in loss.defaults}

    # A matrix of b samples with the spike s² has the norm √(b(η + s²)) + √(dη), or less.
    sizes = np.array([draw.n, draw.n_fake])
    used = sizes if batch_size is None else np.full(2, batch_size)
    margins = np.sqrt(sizes / d) * (1 + 1 / np.sqrt(used))
    bulks = np.sqrt(sizes / used * [draw.eta, draw.eta_fake])
    real_norm2 = (margins[0] * np.sqrt(draw.eta + draw.rho) + bulks[0]) ** 2
    point |= {
        "rise": real["top"].clip(0) * real_norm2 - rows["lam"],
        "fall": -real["bottom"].clip(max=0) * real_norm2 + rows["lam"],
        "fake_rise": fake["top"].clip(0),
        "fake_fall": -fake["bottom"].clip(max=0),
        "fake_margin": np.full(count, margins[1]),
        "fake_bulk": np.full(count, bulks[1]),
        "eta_fake": rows["eta_fake"],
        "a": fake["bend"] * draw.n_fake / d,
        "tilted": real["tilted"] + fake["tilted"] > 0,
        "at_zero": (draw.n * real["at_zero"] + draw.n_fake * fake["at_zero"]) / d,
        "even": real["even"] * fake["even"] > 0,
        "quadratic_form": is_quadratic_form(real, fake),
        # The lengths of p at which scores are past every bend of the loss, and reach a bend.
        "straight_length": np.maximum(
            real["widest"] / np.sqrt(draw.eta), fake["widest"] / np.sqrt(draw.eta_fake)
        ),
        "bending_length": np.minimum(
            real["width"] / np.sqrt(draw.eta + draw.rho), fake["width"] / np.sqrt(draw.eta_fake)
        ),
    }
    point["scale"] = curvature(np, point, 0)
    # A linear φ̃ adds no curvature in u. Only Σz/d, a few √ñ/d, then ties u to p.
    linear = (fake["top"] == 0) & (fake["bottom"] == 0)
    coupling = 16 * fake["slope"] ** 2 * draw.n_fake / d**2 / point["scale"]
    point["coupling"] = np.where(linear, coupling, np.inf)
    # A stiff generator curbs v only far beyond the bend of the loss, which then sets its size.
    curbed, bent = rows["lam_gen"] / point["a"], (2 * point["bending_length"]) ** 2
    point["small_q"] = np.where(point["quadratic_form"], curbed, np.minimum(curbed, bent))
    point["large_q"] = np.maximum(curbed, real["width"] ** 2 / draw.eta)
    return point


def has_one_maximum(point: Table, norm2: Array) -> Array:
    """Whether V is sure to be concave in v, or a quadratic form."""
    return (_bounds(np, point, norm2)[0] <= 0) | point["quadratic_form"]


def _bounds(xp: Any, point: Table, norm2: Any) -> tuple[Any, Any]:
    """How far the Hessian in p can reach above 0, and how far below."""
    fake = (point["fake_margin"] * xp.sqrt(point["eta_fake"] + norm2) + point["fake_bulk"]) ** 2
    return point["rise"] + point["fake_rise"] * fake, point["fall"] + point["fake_fall"] * fake


def curvature(xp: Any, point: Table, norm2: Any) -> Any:
    # Straight losses without a ridge have no curvature at all.
    return xp.maximum(xp.maximum(*_bounds(xp, point, norm2)), 1e-9 * point["a"])
