"""The discriminator's two channels: it gains ψ = φ on real samples, and ψ = −φ̃ on fakes."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from saddlesweep.losses.by_hand import BY_HAND
from saddlesweep.losses.curve import Curve
from saddlesweep.losses.pair import Loss
from saddlesweep.losses.signature import Function
from saddlesweep.numerics.arrays import Array

if TYPE_CHECKING:
    import jax


@dataclass(frozen=True)
class Channel(Curve):
    loss: Loss
    fake: bool

    @property
    def function(self) -> Function:
        return self.loss.function(self.fake)

    @property
    def label(self) -> str:
        return "phi_fake" if self.fake else "phi"

    def value(self, u: "jax.Array", params: Mapping[str, Any]) -> "jax.Array":
        """ψ(u)."""
        values = super().value(u, params)
        return -values if self.fake else values

    def tabulate(self, u: Array, params: Mapping[str, Any]) -> Array:
        if self.loss.key not in BY_HAND:
            return super().tabulate(u, params)
        phi = BY_HAND[self.loss.key][self.fake]
        table = np.array([phi.value(u), *phi.slopes(u)])
        return np.negative(table, out=table) if self.fake else table

    def tabulate_slopes(self, u: Array, params: Mapping[str, Any]) -> Sequence[Array]:
        if self.loss.key not in BY_HAND:
            return super().tabulate_slopes(u, params)
        slope, bend = BY_HAND[self.loss.key][self.fake].slopes(u)
        return (-slope, -bend) if self.fake else (slope, bend)

    def tabulating(self) -> AbstractContextManager[None]:
        return nullcontext() if self.loss.key in BY_HAND else super().tabulating()


def channels(loss: Loss) -> tuple[Channel, Channel]:
    return Channel(loss, fake=False), Channel(loss, fake=True)
