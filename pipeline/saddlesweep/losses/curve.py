"""A loss and its derivatives: for JAX to trace, as tables for NumPy, and as text for a key."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.losses.signature import Function, parameters
from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.devices import in_blocks

_BLOCK = 4096


class Curve(ABC):
    """A function of one score. Curves that are equal share their compiled code."""

    @property
    @abstractmethod
    def function(self) -> Function: ...

    @property
    def label(self) -> str:
        return "loss"

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(parameters(self.function))

    def value(self, u: jax.Array, params: Mapping[str, Any]) -> jax.Array:
        """Score by score. `params` broadcast against u, and may hold other names too."""
        names = self.parameters

        def one(score: jax.Array, *values: jax.Array) -> jax.Array:
            value = self.function(score, **dict(zip(names, values, strict=True)))
            if jnp.shape(value) or jnp.iscomplexobj(value):
                raise InputError(f"{self.label} must return one real number for one score")
            return jnp.asarray(value, score.dtype)

        return jnp.vectorize(one)(u, *(params[name] for name in names))

    def slope(self, u: jax.Array, params: Mapping[str, Any]) -> jax.Array:
        return jax.jvp(lambda u: self.value(u, params), (u,), (jnp.ones_like(u),))[1]

    def derivatives(self, u: jax.Array, params: Mapping[str, Any]) -> tuple[jax.Array, ...]:
        """The value, and the first two derivatives."""
        slope, bend = jax.jvp(lambda u: self.slope(u, params), (u,), (jnp.ones_like(u),))
        return self.value(u, params), slope, bend

    def tabulate(self, u: Array, params: Mapping[str, Any]) -> Array:
        """`derivatives` from NumPy, along a new first axis. It compiles once, for any shape."""
        columns = [u, *(params[name] for name in self.parameters)]
        flat = np.stack(np.broadcast_arrays(*columns)).reshape(len(columns), -1)
        return in_blocks(partial(_tabulate, self), flat, _BLOCK).reshape(3, *u.shape)


def program(curves: Sequence[Curve]) -> str:
    """All that the curves and their derivatives compute, as text."""
    names = sorted({name for curve in curves for name in curve.parameters})

    def each(u: jax.Array, params: dict[str, jax.Array]) -> list[tuple[jax.Array, ...]]:
        return [curve.derivatives(u, params) for curve in curves]

    with jax.enable_x64(True):
        scalar = jax.ShapeDtypeStruct((), jnp.float64)
        traced = jax.jit(each, keep_unused=True).trace(scalar, dict.fromkeys(names, scalar))
        return f"{names} {traced.lower(lowering_platforms=('cpu',)).as_text()}"


@partial(jax.jit, static_argnums=0)
def _tabulate(curve: Curve, columns: jax.Array) -> jax.Array:
    u, *values = columns
    return jnp.stack(curve.derivatives(u, dict(zip(curve.parameters, values, strict=True))))
