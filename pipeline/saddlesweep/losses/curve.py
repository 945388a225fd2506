"""A loss and its derivatives: for JAX to trace, as tables for NumPy, and as text for a key.

JAX is imported only when it is needed: a curve may know its tables without it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.losses.signature import Function, parameters
from saddlesweep.numerics.arrays import Array

if TYPE_CHECKING:
    import jax

# Scores in a compiled block: for a whole table, and for few and for many slopes.
_BLOCK, _FEW, _MANY = 4096, 1024, 8192
_IS_SET_UP = ContextVar("is_set_up", default=False)


class Curve(ABC):
    """A function of one score. Curves that are equal share their compiled code."""

    @property
    @abstractmethod
    def function(self) -> Function: ...

    @property
    def label(self) -> str:
        return "loss"

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(parameters(self.function))

    def value(self, u: jax.Array, params: Mapping[str, Any]) -> jax.Array:
        """Score by score. `params` broadcast against u, and may hold other names too."""
        import jax.numpy as jnp

        names = self.parameters

        def one(score: jax.Array, *values: jax.Array) -> jax.Array:
            value = self.function(score, **dict(zip(names, values, strict=True)))
            if jnp.shape(value) or jnp.iscomplexobj(value):
                raise InputError(f"{self.label} must return one real number for one score")
            return jnp.asarray(value, score.dtype)

        return jnp.vectorize(one)(u, *(params[name] for name in names))

    def slope(self, u: jax.Array, params: Mapping[str, Any]) -> jax.Array:
        return _with_slope(lambda u: self.value(u, params), u)[1]

    def derivatives(self, u: jax.Array, params: Mapping[str, Any]) -> tuple[jax.Array, ...]:
        """The value, and the first two derivatives."""
        slope, bend = _with_slope(lambda u: self.slope(u, params), u)
        return self.value(u, params), slope, bend

    def tabulate(self, u: Array, params: Mapping[str, Any]) -> Array:
        """`derivatives` from NumPy, along a new first axis. It compiles once, for any shape."""
        return self._table(u, params, 0, _BLOCK)

    def tabulate_slopes(self, u: Array, params: Mapping[str, Any]) -> Sequence[Array]:
        """The same without the value, which may cost the most."""
        return tuple(self._table(u, params, 1, _MANY if u.size > 2 * _FEW else _FEW))

    def tabulating(self) -> AbstractContextManager[None]:
        """Within it many tables are quicker, since JAX is set up only once."""
        return _on_the_cpu()

    def _table(self, u: Array, params: Mapping[str, Any], first: int, block: int) -> Array:
        """The derivatives from the `first` on, for `block` scores at a time."""
        columns = [u, *(params[name] for name in self.parameters)]
        flat = np.empty((len(columns), u.size + -u.size % block))
        for row, column in zip(flat, columns, strict=True):
            row[: u.size].reshape(u.shape)[...] = column
        flat[:, u.size :] = flat[:, u.size - 1, None]
        with _on_the_cpu():
            blocks = (flat[:, at : at + block] for at in range(0, u.size, block))
            parts = [np.asarray(_compiled()(self, first, each)) for each in blocks]
        return np.concatenate(parts, axis=1)[:, : u.size].reshape(-1, *u.shape)


def program(curves: Sequence[Curve]) -> str:
    """All that the curves and their derivatives compute, as text."""
    import jax
    import jax.numpy as jnp

    names = sorted({name for curve in curves for name in curve.parameters})

    def each(u: jax.Array, params: dict[str, jax.Array]) -> list[tuple[jax.Array, ...]]:
        return [curve.derivatives(u, params) for curve in curves]

    with jax.enable_x64(True):
        scalar = jax.ShapeDtypeStruct((), jnp.float64)
        traced = jax.jit(each, keep_unused=True).trace(scalar, dict.fromkeys(names, scalar))
        return f"{names} {traced.lower(lowering_platforms=('cpu',)).as_text()}"


def _with_slope(function: Callable[[jax.Array], jax.Array], u: jax.Array) -> tuple[jax.Array, ...]:
    import jax

    return jax.jvp(function, (u,), (jax.numpy.ones_like(u),))


@contextmanager
def _on_the_cpu() -> Iterator[None]:
    if _IS_SET_UP.get():
        yield
        return
    from saddlesweep.numerics.devices import computing_on, find_device

    with computing_on(find_device("cpu")):
        token = _IS_SET_UP.set(True)
        try:
            yield
        finally:
            _IS_SET_UP.reset(token)


@cache
def _compiled() -> Callable[..., jax.Array]:
    import jax

    def table(curve: Curve, first: int, columns: jax.Array) -> jax.Array:
        u, *values = columns
        params = dict(zip(curve.parameters, values, strict=True))
        return jax.numpy.stack(curve.derivatives(u, params)[first:])

    return jax.jit(table, static_argnums=(0, 1))
