"""Whether a point of rest is a local min-max, from products with the Hessian."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.linear_gan.training.game import Lane, on_sphere, over_lanes
from saddlesweep.models.linear_gan.training.loop import compiled
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.lanczos import top_eigenvalues

_ACCURACY = 1e-3  # of `curvature`, as a share of the bound `scale`


def judge(game: Any, lanes: Lane, end: Table, gradient: Array, tol: float) -> Table:
    """The `verdict` on a batch of a game that JAX can differentiate."""
    product, dtype = compiled(_product, (game,), lanes), end["p"].dtype

    def hessian(du: Array, dp: Array) -> Array:
        changes = du.astype(dtype), dp.astype(dtype)
        return np.array(product(lanes, end["u"], end["p"], *changes), dtype=float)

    return verdict(hessian, lanes.point, end, gradient, tol)


def verdict(
    hessian: Callable[[Array, Array], Array], point: Table, end: Table, gradient: Array, tol: float
) -> Table:
    """v must be at a maximum, and w at a minimum of V with v following it. `gradient` is in p."""
    dtype, shape = end["p"].dtype, end["p"].shape
    p = end["p"].astype(float)
    q, scale = np.vecdot(p, p), point["scale"].astype(float)
    bound = on_sphere(q, point["q_max"], dtype)
    multiplier = np.where(bound, np.vecdot(gradient, p) / (q + 1e-300), 0).clip(0)
    normal = np.where((multiplier > 0)[..., None], p / np.sqrt(q + 1e-300)[..., None], 0)

    # V_uu = λ̃ + c·ppᵀ, and `lowest` is its eigenvalue along p.
    zero, lam_gen = np.zeros(shape), point["lam_gen"].astype(float)
    unit = p / np.sqrt(q + 1e-300)[..., None]
    lowest = np.vecdot(hessian(unit, zero)[0], unit)
    bent = end["at_rest"] & (lowest < 0)

    def in_p(flat: Array, w_follows: bool) -> Array:
        """V_pp, or V_pp − V_pu V_uu⁻¹ V_up, on the sphere's tangent space."""
        x = flat.reshape(shape)
        outward = _along(x, normal)
        mixed, image = hessian(zero, x - outward)
        if w_follows:
            along = _along(mixed, unit)
            du = (mixed - along) / lam_gen[..., None] + along / np.where(bent, lowest, 1)[..., None]
            image -= hessian(du, zero)[1]
        image -= _along(image, normal) + multiplier[..., None] * (x - outward)
        return (image - scale[..., None] * outward).reshape(flat.shape)

    def top(w_follows: bool, threshold: Array, accuracy: Array, wanted: Array) -> list[Array]:
        start = end["start"].reshape(-1, shape[-1])
        flat = (each.ravel() for each in (threshold, accuracy, wanted))
        found = top_eigenvalues(partial(in_p, w_follows=w_follows), start, *flat)
        return [each.reshape(q.shape) for each in found]

    # With a quadratic loss p is a null vector of V_pp, up to the gradient that is left.
    flat_enough = 2 * tol * scale
    threshold = np.where(end["at_rest"], flat_enough, np.inf)
    curvature, known = top(False, threshold, _ACCURACY * scale, end["finite"])
    is_maximum = curvature <= flat_enough
    # By Sylvester's law of inertia, v's response makes up for the negative eigenvalue of V_uu
    # exactly if V_pp − V_pu V_uu⁻¹ V_up has a positive one.
    bent &= is_maximum & known
    rising, also_known = top(True, -flat_enough, np.full(q.shape, np.inf), bent)
    status = np.select(
        [~known | (bent & ~also_known), ~is_maximum, bent & (rising <= -flat_enough)],
        [Status.not_converged, Status.not_a_maximum, Status.not_a_minimum],
        Status.solved,
    )
    return {"status": status, "curvature": curvature}


def _along(x: Array, unit: Array) -> Array:
    return np.vecdot(x, unit)[..., None] * unit


def _product(game: Any, lanes: Lane, *vectors: jax.Array) -> Any:
    def one(lane: Lane, u: jax.Array, p: jax.Array, du: jax.Array, dp: jax.Array) -> Any:
        return jax.jvp(lambda u, p: game.gradients(lane, u, p, None), (u, p), (du, dp))[1]

    return over_lanes(one, lanes, *vectors)
