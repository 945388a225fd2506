"""Training with the quadratic loss, in the basis where the game's matrix is diagonal.

Where the steps are multiples of the gradient and the start is isotropic, this is training on the
data matrices seen in another basis, at O(d) a step.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic import finite_game
from saddlesweep.models.linear_gan.quadratic.finite_game import Spectra
from saddlesweep.models.linear_gan.quadratic.samplers import whole_game
from saddlesweep.models.linear_gan.status import Status
from saddlesweep.models.linear_gan.training import batches
from saddlesweep.models.linear_gan.training.game import Arrays, Lane, Layout, on_sphere
from saddlesweep.models.linear_gan.training.reference import exact_columns
from saddlesweep.numerics.arrays import Table
from saddlesweep.numerics.memory import require_room
from saddlesweep.numerics.optimisers import Pair

# There are no data matrices to read, so running points together would save nothing.
_CPU_LANES = (1,)


def solve(rows: Table, **options: Any) -> Table:
    return batches.train(InEigenbasis(), _CPU_LANES, rows, **options)


@dataclass(frozen=True)
class InEigenbasis:
    """V/d = ½ Σ (βᵢ − λ)pᵢ² − ½ ((√a u + y)·p)² + ½ λ̃‖u‖²."""

    batch_size = None

    def bytes_of(self, draw: Draw, lanes: int) -> float:
        return 8 * 32 * lanes * draw.d

    def draw(self, draw: Draw, layout: Layout, dtype: type) -> Arrays:
        require_room(2 * 8 * draw.d**2, f"the spectrum at d = {draw.d}")
        return {name: x[0].astype(dtype) for name, x in whole_game(draw)._asdict().items()}

    def constants(self, draw: Draw, data: Arrays, rows: Table) -> Table:
        spectra = Spectra(*(np.asarray(data[name], float)[None] for name in Spectra._fields))
        return exact_columns(spectra, rows) | bounds(spectra, rows)

    def gradients(self, lane: Lane, u: jax.Array, p: jax.Array, key: jax.Array | None) -> Pair:
        data, point = lane.data, lane.point
        s = _spike(lane, u)
        score = s @ p
        grad_u = point["lam_gen"] * u - jnp.sqrt(data["a"]) * score * p
        return grad_u, (data["beta"] - point["lam"]) * p - score * s

    def curvature(self, lane: Lane, u: jax.Array) -> jax.Array:
        return lane.point["scale"] + _spike(lane, u) @ _spike(lane, u)

    def unseen(self, lane: Lane, p: jax.Array) -> jax.Array | float:
        return 0.0

    def judge(self, lanes: Lane, end: Table, tol: float) -> Table:
        point, u, p = lanes.point, end["u"].astype(float), end["p"].astype(float)
        beta, y, a = (
            np.asarray(lanes.data[name], float).reshape(len(u), 1, -1)
            for name in ("beta", "y", "a")
        )
        b, s, q = beta - point["lam"][..., None], np.sqrt(a) * u + y, np.vecdot(p, p)
        form = np.vecdot(b, p * p) - np.vecdot(s, p) ** 2
        bound = on_sphere(q, point["q_max"], end["p"].dtype)
        multiplier = np.divide(form, q, out=np.zeros_like(q), where=bound).clip(0)
        top = finite_game.top_eigenvalue(b.reshape(q.size, -1), s.reshape(q.size, -1))
        curvature = top.reshape(q.shape) - multiplier
        # At a solution p is a null vector of the Hessian, up to the gradient that is left. No
        # rank-one term can hold down a second rising direction.
        rises = (curvature > 2 * tol * point["scale"]) | (b[..., 1] > multiplier)
        # Where v is a maximum there are two points of rest, with μ on either side of β₁ (see
        # `finite_game`). On the sphere, the one above is a saddle between two minima in w.
        ridge = point["lam_gen"] * np.vecdot(u, u)
        on_pass = (multiplier > 0) & (multiplier * q + ridge > b[..., 0] * q)
        failures = [Status.not_a_maximum, Status.not_a_minimum]
        return {
            "status": np.select([rises, on_pass], failures, Status.solved),
            "curvature": curvature,
            "multiplier": multiplier,
            "value": (form + ridge) / 2,
        }


def bounds(spectra: Spectra, rows: Table) -> Table:
    """Columns for `Lane.point`."""
    beta, y, _, a = (field[0] for field in spectra)
    lam = rows["lam"]
    return {
        **{name: rows[name] for name in finite_game.PARAMETERS},
        "a": np.full(lam.size, a),
        "scale": np.maximum(beta[0] - lam, lam - beta[-1]) + y @ y,
        "small_q": rows["lam_gen"] / a,
        "large_q": rows["lam_gen"] / a,
        "at_zero": np.zeros(lam.size),
        "tilted": np.zeros(lam.size, dtype=bool),
    }


def _spike(lane: Lane, u: jax.Array) -> jax.Array:
    return jnp.sqrt(lane.data["a"]) * u + lane.data["y"]
