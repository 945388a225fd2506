"""Training for any loss, on the data matrices."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.losses.channel import channels
from saddlesweep.losses.pair import Loss
from saddlesweep.models.linear_gan.data import Data
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic import literal
from saddlesweep.models.linear_gan.shape import loss_parameters
from saddlesweep.models.linear_gan.training import batches, bounds, restarts, second_order
from saddlesweep.models.linear_gan.training.game import Arrays, Lane, Layout, over_lanes
from saddlesweep.models.linear_gan.training.loop import compiled
from saddlesweep.models.linear_gan.training.matrices import draw_matrices, flat
from saddlesweep.models.linear_gan.training.reference import exact_columns
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.optimisers import Pair

# Reading the data limits a pass, so a few points cost no more than one.
_CPU_LANES = (1, 4, 16)


def solve(rows: Table, loss: Loss, batch_size: int | str, **options: Any) -> Table:
    game = OnData(loss, None if isinstance(batch_size, str) else batch_size)
    return batches.train(game, _CPU_LANES, rows, **options)


class OnData(NamedTuple):
    loss: Loss
    batch_size: int | None

    def bytes_of(self, draw: Draw, lanes: int) -> float:
        rows = 1.25 * (draw.n + draw.n_fake) + 2 * (self.batch_size or 0)
        return 8 * (rows * (draw.d + 4 * restarts.RIVALS * lanes) + 32 * lanes * draw.d)

    def draw(self, draw: Draw, layout: Layout, dtype: type) -> Arrays:
        return draw_matrices(draw, layout, dtype)

    def constants(self, draw: Draw, data: Arrays, rows: Table) -> Table:
        point = bounds.constants(self.loss, draw, rows, self.batch_size)
        return point | (_exact(draw, data, rows) if self.loss.key == "quadratic" else {})

    def curvature(self, lane: Lane, u: jax.Array) -> jax.Array:
        return bounds.curvature(jnp, lane.point, u @ u)

    def unseen(self, lane: Lane, p: jax.Array) -> float:
        return 0.0

    def gradients(self, lane: Lane, u: jax.Array, p: jax.Array, key: jax.Array | None) -> Pair:
        (real, fake), params, b = channels(self.loss), loss_parameters(lane.point), u @ p

        def on_real(mask: jax.Array, x: jax.Array) -> jax.Array:
            return jnp.where(mask, real.slope(x @ p, params), 0) @ x

        def on_fake(mask: jax.Array, noise: jax.Array, z: jax.Array) -> Pair:
            slope = jnp.where(mask, fake.slope(noise @ p + z * b, params), 0)
            return slope @ noise, slope @ z

        from_real, (from_noise, b_hat) = self._sums(lane, on_real, on_fake, key)
        grad_p = from_real + from_noise + b_hat * u - lane.point["lam"] * p
        return lane.point["lam_gen"] * u + b_hat * p, grad_p

    def value_and_slope(self, lane: Lane, u: jax.Array, p: jax.Array) -> Pair:
        """V/d and its gradient in p, from one pass over the data."""
        (real, fake), params = channels(self.loss), loss_parameters(lane.point)

        def on_real(mask: jax.Array, x: jax.Array) -> Pair:
            gain, slope, _ = real.derivatives(x @ p, params)
            return gain.sum(where=mask), jnp.where(mask, slope, 0) @ x

        def on_fake(mask: jax.Array, noise: jax.Array, z: jax.Array) -> Pair:
            gain, slope, _ = fake.derivatives(noise @ p + z * (u @ p), params)
            slope = jnp.where(mask, slope, 0)
            return gain.sum(where=mask), slope @ noise + (slope @ z) * u

        value, slope = map(jnp.add, *self._sums(lane, on_real, on_fake))
        lam, lam_gen = lane.point["lam"], lane.point["lam_gen"]
        return value + (lam_gen * u @ u - lam * p @ p) / 2, slope - lam * p

    def judge(self, lanes: Lane, end: Table, tol: float) -> Table:
        point, p, dtype = lanes.point, end["p"].astype(float), end["p"].dtype
        on_rivals = compiled(_on_rivals, (self,), lanes)

        def evaluate(rivals: Array, going: Array | None = None) -> tuple[Array, Array]:
            found = on_rivals(lanes, end["u"], rivals.astype(dtype))
            value, slope = (np.asarray(each, float) for each in found)
            return value, slope

        value, slope = (x[:, :, 0] for x in evaluate(p[:, :, None].repeat(restarts.RIVALS, 2)))
        verdict = second_order.judge(self, lanes, end, slope, tol) | {"value": value}
        one_maximum = bounds.has_one_maximum(point, np.vecdot(end["u"], end["u"]))
        teacher = np.asarray(lanes.data["teacher"], float).reshape(len(p), 1, -1)
        return restarts.challenged(evaluate, point, end, teacher, verdict, one_maximum, tol)

    def _sums(
        self, lane: Lane, on_real: Callable, on_fake: Callable, key: jax.Array | None = None
    ) -> list[Any]:
        """Σ/d over each kind of sample, or its estimate from a mini-batch."""
        data, d = lane.data, lane.data["teacher"].size
        kinds = [(on_real, [data["real"]]), (on_fake, [data["noise"], data["latent"]])]
        sums = []
        for kind, ((function, arrays), n) in enumerate(zip(kinds, lane.counts, strict=True)):
            if key is None or self.batch_size is None:
                total, weight = _over_blocks(function, arrays, n.astype(int)), 1 / d
            else:
                key = jax.random.fold_in(key, kind)
                rows = jax.random.randint(key, (self.batch_size,), 0, n.astype(int))
                total = function(True, *(flat(array)[rows] for array in arrays))
                weight = (n / self.batch_size / d).astype(arrays[0].dtype)
            sums.append(jax.tree.map(lambda x, weight=weight: x * weight, total))
        return sums


def _on_rivals(game: OnData, lanes: Lane, u: jax.Array, rivals: jax.Array) -> Pair:
    return over_lanes(jax.vmap(game.value_and_slope, (None, None, 0)), lanes, u, rivals)


def _over_blocks(function: Callable, arrays: list[jax.Array], n: jax.Array) -> Any:
    """Both products with a block happen while it is in the cache. Spare blocks are never read."""
    blocks, rows = arrays[0].shape[:2]

    def block(index: jax.Array | int) -> Any:
        return function(index * rows + jnp.arange(rows) < n, *(array[index] for array in arrays))

    if blocks == 1:
        return block(0)
    zero = jax.tree.map(jnp.zeros_like, jax.eval_shape(block, 0))
    count = (n + rows - 1) // rows
    return jax.lax.fori_loop(
        0, count, lambda i, total: jax.tree.map(jnp.add, total, block(i)), zero
    )


def _exact(draw: Draw, data: Arrays, rows: Table) -> Table:
    """The quadratic game's global solution on the same data."""
    n, n_fake = int(draw.n), int(draw.n_fake)
    parts = (
        data["teacher"],
        flat(data["real"])[:n],
        *(flat(data[x])[:n_fake] for x in ("latent", "noise")),
    )
    spectra = literal.diagonalise(Data(*(np.asarray(part, float) for part in parts)))
    return exact_columns(spectra, rows)
