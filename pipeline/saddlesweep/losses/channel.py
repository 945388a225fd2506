"""The discriminator's two channels: it gains ψ = φ on real samples, and ψ = −φ̃ on fakes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax

from saddlesweep.losses.curve import Curve
from saddlesweep.losses.pair import Loss
from saddlesweep.losses.signature import Function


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

    def value(self, u: jax.Array, params: Mapping[str, Any]) -> jax.Array:
        """ψ(u)."""
        values = super().value(u, params)
        return -values if self.fake else values


def channels(loss: Loss) -> tuple[Channel, Channel]:
    return Channel(loss, fake=False), Channel(loss, fake=True)
