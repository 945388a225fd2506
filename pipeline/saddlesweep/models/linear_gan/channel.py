"""The discriminator's two channels: it gains ψ = φ on real samples, and ψ = −φ̃ on fakes."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.models.linear_gan.loss import Loss, parameters
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.devices import in_blocks

_BLOCK = 4096


class Channel(NamedTuple):
    loss: Loss
    fake: bool

    @property
    def label(self) -> str:
        return "phi_fake" if self.fake else "phi"

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(parameters(self.loss.function(self.fake)))

    def gain(self, u: jax.Array, params: Mapping[str, Any]) -> jax.Array:
        """ψ(u), score by score. `params` broadcast against u, and may hold other names too."""
        names = self.parameters

        def one(score: jax.Array, *values: jax.Array) -> jax.Array:
            value = self.loss.function(self.fake)(score, **dict(zip(names, values, strict=True)))
            if jnp.shape(value) or jnp.iscomplexobj(value):
                raise InputError(f"{self.label} must return one real number for one score")
            return jnp.asarray(value, score.dtype)

        values = jnp.vectorize(one)(u, *(params[name] for name in names))
        return -values if self.fake else values

    def slope(self, u: jax.Array, params: Mapping[str, Any]) -> jax.Array:
        return jax.jvp(lambda u: self.gain(u, params), (u,), (jnp.ones_like(u),))[1]

    def derivatives(self, u: jax.Array, params: Mapping[str, Any]) -> tuple[jax.Array, ...]:
        """ψ, ψ′ and ψ″."""
        slope, bend = jax.jvp(lambda u: self.slope(u, params), (u,), (jnp.ones_like(u),))
        return self.gain(u, params), slope, bend

    def tabulate(self, u: Array, params: Mapping[str, Any]) -> Array:
        """`derivatives` from NumPy, along a new first axis. It compiles once, for any shape."""
        columns = [u, *(params[name] for name in self.parameters)]
        flat = np.stack(np.broadcast_arrays(*columns)).reshape(len(columns), -1)
        return in_blocks(partial(_tabulate, self), flat, _BLOCK).reshape(3, *u.shape)


def channels(loss: Loss) -> tuple[Channel, Channel]:
    return Channel(loss, fake=False), Channel(loss, fake=True)


def program(loss: Loss) -> str:
    """All that the loss and its derivatives compute, as text."""

    def both(u: jax.Array, params: dict[str, jax.Array]) -> list[tuple[jax.Array, ...]]:
        return [channel.derivatives(u, params) for channel in channels(loss)]

    with jax.enable_x64(True):
        scalar = jax.ShapeDtypeStruct((), jnp.float64)
        traced = jax.jit(both, keep_unused=True).trace(scalar, dict.fromkeys(loss.defaults, scalar))
        return f"{sorted(loss.defaults)} {traced.lower(lowering_platforms=('cpu',)).as_text()}"


@partial(jax.jit, static_argnums=0)
def _tabulate(channel: Channel, columns: jax.Array) -> jax.Array:
    u, *values = columns
    return jnp.stack(channel.derivatives(u, dict(zip(channel.parameters, values, strict=True))))
