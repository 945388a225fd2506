"""The free energy of a user's own matrices, by visiting every pair of states."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from saddlesweep.errors import InputError
from saddlesweep.models.bilinear.limits import MAX_COUPLING, check_beta
from saddlesweep.models.bilinear.sums import States, soft_maximum, sum_over_y
from saddlesweep.numerics.arrays import Array

MAX_BITS_EACH, MAX_BITS = 20, 30


def free_energy(
    *,
    w_xy: ArrayLike,
    beta_min: ArrayLike,
    beta_max: ArrayLike,
    w_xx: ArrayLike | None = None,
    w_yy: ArrayLike | None = None,
    b_x: ArrayLike | None = None,
    b_y: ArrayLike | None = None,
) -> Any:
    """The two-temperature free energy, per bit of x, of a small game with any matrices.

        V = xᵀ w_xx x/(2 d_x) + yᵀ w_yy y/(2 d_y) + xᵀ w_xy y/√(d_x d_y) + b_x·x + b_y·y

    Args:
        w_xy: Of the shape (d_x, d_y), with at most 20 bits for a player and 30 in all.
        beta_min, beta_max: The players' inverse temperatures. Nonzero, and may be infinite.
        w_xx, w_yy, b_x, b_y: The other couplings and the fields. What is left out is zero.

    Returns:
        A float for two numbers β, and for arrays an array of their broadcast shape.

    Example:
        >>> from saddlesweep import bilinear
        >>> bilinear.free_energy(w_xy=[[1]], b_x=[-2], beta_min=float("inf"), beta_max=float("inf"))
        -1.0
    """
    cross = _real("w_xy", w_xy)
    if cross.ndim != 2 or not cross.size:
        raise InputError(f"expected a d_x × d_y matrix, found the shape {cross.shape}", "w_xy")
    d_x, d_y = cross.shape
    if max(d_x, d_y) > MAX_BITS_EACH or d_x + d_y > MAX_BITS:
        raise InputError(
            f"the game has {d_x} + {d_y} bits; the limit of enumeration is {MAX_BITS_EACH} for "
            f"a player and {MAX_BITS} in all",
            "w_xy",
        )
    cross = _coupling("w_xy", cross, cross.shape) / np.sqrt(d_x * d_y)
    own_x = _coupling("w_xx", w_xx, (d_x, d_x)), _coupling("b_x", b_x, (d_x,))
    own_y = _coupling("w_yy", w_yy, (d_y, d_y)), _coupling("b_y", b_y, (d_y,))
    outer, inner = _betas(beta_min, beta_max)

    x, y = _states(*own_x), _states(*own_y)
    fields = x.coupling @ cross
    value = np.empty(outer.shape)
    for beta in np.unique(inner):
        energy, here = x.energy + sum_over_y(fields, y, beta), inner == beta
        value[here] = [soft_maximum(energy.copy(), 0.0, -each) / d_x for each in outer[here]]
    return value if value.ndim else value.item()


def _states(w: Array, b: Array) -> States:
    bits = np.indices((2,) * b.size, dtype=np.int8).reshape(b.size, -1).T.astype(float)
    return States(np.einsum("si,si->s", bits @ w, bits) / (2 * b.size) + bits @ b, bits)


def _real(name: str, value: ArrayLike) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError("the rows differ in length", name) from None
    if array.dtype.kind not in "biuf" or np.isnan(array).any():
        raise InputError("expected real numbers, none of them NaN", name)
    return array.astype(float)


def _coupling(name: str, value: ArrayLike | None, shape: tuple[int, ...]) -> Array:
    array = np.zeros(shape) if value is None else _real(name, value)
    if array.shape != shape:
        raise InputError(f"w_xy calls for the shape {shape}; found {array.shape}", name)
    if np.abs(array).max() > MAX_COUPLING:
        raise InputError(f"entries must be from {-MAX_COUPLING:g} to {MAX_COUPLING:g}", name)
    return array


def _betas(beta_min: ArrayLike, beta_max: ArrayLike) -> tuple[Array, ...]:
    outer, inner = _real("beta_min", beta_min), _real("beta_max", beta_max)
    check_beta("beta_min", outer)
    check_beta("beta_max", inner)
    try:
        return np.broadcast_arrays(outer, inner)
    except ValueError:
        raise InputError(
            f"beta_min and beta_max have the shapes {outer.shape} and {inner.shape}, which do not "
            "broadcast; for a grid, make one of them a column"
        ) from None
