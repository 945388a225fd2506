"""One point's game for any loss, on data that are drawn only as training looks at them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from saddlesweep.losses.channel import Channel, channels
from saddlesweep.losses.pair import Loss
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.shape import loss_parameters
from saddlesweep.models.linear_gan.training.sampling import lazy_bytes
from saddlesweep.numerics.arrays import Array, Table, slices
from saddlesweep.numerics.lazy_gaussian import LazyGaussian
from saddlesweep.numerics.memory import require_room
from saddlesweep.numerics.wishart import isotropic_vectors

# On a CPU the loss takes the scores in pieces of these few lengths, as each is compiled anew.
# They are round because most numbers of samples are.
_PIECES = (1000, 5000, 10_000, 20_000, 50_000)
_CALL_COST = 15_000  # starting a compiled program takes as long as this many scores
_VALUE, _SLOPE, _BEND = range(3)
# A rival's ascent needs only the rough direction of its gradient: its values are exact anyway.
_RIVAL_MAY_LACK = 0.1


class LazyData(NamedTuple):
    """The real samples above the fakes' noise. The teacher is the first coordinate."""

    samples: LazyGaussian
    latent: Any
    start: Array  # u and p, of about unit length

    @classmethod
    def of(cls, xp: Any, draw: Draw, room: int, dtype: type) -> Self:
        counts, rng = (int(draw.n), int(draw.n_fake)), draw.rng
        require_room(lazy_bytes(draw.d, sum(counts), "float64", 0), "a lazy draw")
        scales = np.repeat(np.sqrt([draw.eta, draw.eta_fake]), counts)
        samples = LazyGaussian(xp, rng, draw.d, scales, room, dtype)
        signal = np.sqrt(draw.rho) * rng.standard_normal(counts[0])
        samples.draw_column(np.pad(signal, (0, counts[1])))
        start = isotropic_vectors(rng, draw.d, 2) / np.sqrt(draw.d)
        for _ in start:
            samples.draw_column()
        latent = xp.asarray(rng.standard_normal(counts[1]), dtype)
        return cls(samples, latent, np.array([samples.vector(*each) for each in start]))


class LazyGame:
    """V/d = Σψ(score)/d + (λ̃‖u‖² − λ‖p‖²)/2, where a fake's score has the term z u·p."""

    def __init__(self, xp: Any, draw: Draw, data: LazyData, loss: Loss, point: Table) -> None:
        self._xp, self._d, self._n, self._channels = xp, draw.d, int(draw.n), channels(loss)
        self._samples, self._latent = data.samples, data.latent
        self._padded_latent = xp.pad(data.latent, (self._n, 0))  # 0 for the real samples
        self._lam, self._lam_gen = point["lam"], point["lam_gen"]
        params = loss_parameters(point)
        self._params = {name: np.asarray(x, data.latent.dtype) for name, x in params.items()}

    def gradients(
        self, u: Array, p: Array, may_lack: Callable[[Array], float] | None = None
    ) -> tuple[Array, Array]:
        """That in p lacks no more than `may_lack(what is known of it)`; by default nothing."""
        (slopes,) = self._derivatives(u, p, _SLOPE)
        b_hat = self._along_latent(slopes)
        gradient = self._through_data(slopes, b_hat * u - self._lam * p, may_lack)
        return self._lam_gen * u + b_hat * p, gradient

    def value_and_slope(self, u: Array, p: Array, climbing: bool) -> tuple[float, Array]:
        """V/d and its gradient in p. Only a rival that is `climbing` draws more of the data."""
        gains, slopes = self._derivatives(u, p, _VALUE, _SLOPE)
        ridges = (self._lam_gen * u @ u - self._lam * p @ p) / 2
        value = float(gains.sum(dtype=float)) / self._d + ridges
        rest = self._along_latent(slopes) * u - self._lam * p
        if not climbing:
            return value, self._samples.sketch(slopes) / self._d + rest

        def may_lack(gradient: Array) -> float:
            return _RIVAL_MAY_LACK * float(np.linalg.norm(gradient - p * (gradient @ p) / (p @ p)))

        return value, self._through_data(slopes, rest, may_lack)

    def hessian_at(self, u: Array, p: Array) -> Callable[[Array, Array], Array]:
        """What gives the change of both gradients along (du, dp), in full."""
        slopes, bends = self._derivatives(u, p, _SLOPE, _BEND)
        b_hat = self._along_latent(slopes)

        def product(du: Array, dp: Array) -> Array:
            change = self._scores(dp, du @ p + u @ dp)
            change *= bends
            b_change = self._along_latent(change)
            in_p = self._through_data(change, b_change * u + b_hat * du - self._lam * dp, None)
            return np.array([self._lam_gen * du + b_change * p + b_hat * dp, in_p])

        return product

    def _through_data(
        self, f: Any, rest: Array, may_lack: Callable[[Array], float] | None
    ) -> Array:
        d = self._d
        allowed = None if may_lack is None else lambda known: d * may_lack(known / d + rest)
        return self._samples.transposed(f, allowed) / d + rest

    def _scores(self, p: Array, b: Any) -> Any:
        return self._samples.times(p, onto=float(b) * self._padded_latent)

    def _along_latent(self, f: Any) -> float:
        return float(f[self._n :] @ self._latent) / self._d

    def _derivatives(self, u: Array, p: Array, *orders: int) -> list[Any]:
        scores, halves = self._scores(p, u @ p), (slice(self._n), slice(self._n, None))
        if self._xp is not np:
            real, fake = (
                _of_loss(channel, orders, scores[half], self._params)
                for channel, half in zip(self._channels, halves, strict=True)
            )
            return [self._xp.concatenate(pair) for pair in zip(real, fake, strict=True)]
        found = [scores, *(np.empty_like(scores) for _ in orders[1:])]
        for channel, half in zip(self._channels, halves, strict=True):
            _in_pieces(channel, orders, self._params, [each[half] for each in found])
        return found


def _in_pieces(channel: Channel, orders: tuple[int, ...], params: Table, out: list[Array]) -> None:
    """Fill `out` with the derivatives at the scores that its first array holds."""
    scores = out[0]
    length = min(_PIECES, key=lambda each: -(-scores.size // each) * (each + _CALL_COST))
    for part in slices(scores.size, length):
        piece, size = scores[part], part.stop - part.start
        if size < length:
            piece = np.concatenate([piece, np.zeros(length - size, piece.dtype)])
        found = [np.asarray(each) for each in _of_loss(channel, orders, piece, params)]
        for whole, values in zip(out, found, strict=True):
            whole[part] = values[:size]


@partial(jax.jit, static_argnums=(0, 1))
def _of_loss(channel: Channel, orders: tuple[int, ...], scores: Any, params: Table) -> list[Any]:
    derivatives = channel.derivatives(scores, params)
    return [derivatives[order] for order in orders]
