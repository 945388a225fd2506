"""What the solver needs of the user's functions at one point, as JAX programs.

Order parameters x are moved in coordinates u that have no ends: logit, log or asinh. The equations
stay ∂f/∂x = 0, because ∂f/∂u also vanishes at every end of a range.
"""

import math
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from saddlesweep.errors import InputError, under
from saddlesweep.replica.box import Box
from saddlesweep.replica.declaration import RESERVED, Value, check_name
from saddlesweep.replica.free_energy import FreeEnergy
from saddlesweep.settings import describe, unknown

# Sizes of a gradient, as shares of 1 + |f|.
_ROUNDING, _PINNED_ZERO, _SMALL = 1e-12, 1e-10, 1e-4
# Rows of the Jacobian are scaled to length 1, but not from below this: they may be all rounding.
_SHORTEST_ROW = 1e-4
_TIED, _LEAST_SCALE = 1e-5, 1e-6


class Named:
    """Numbers by name: the `x` and the `p` of the user's functions."""

    def __init__(self, kind: str, values: Mapping[str, Any]) -> None:
        self._kind, self._values = kind, values

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            raise InputError(unknown(self._kind, name, self._values))
        return self._values[name]


class Equations:
    """The arguments are `u`, the `values` of the box's parameters, and the index of a `branch`."""

    def __init__(self, energy: FreeEnergy, box: Box, settings: Mapping[str, Any]) -> None:
        self.energy, self.box, self._settings = energy, box, settings
        branches = energy.branches.values()
        self.pins = np.array(
            [[pins.get(name, np.nan) for name in energy.order] for pins in branches]
        )
        self.free = np.isnan(self.pins)

    def newton(self, u: Array, values: Array, branch: Array) -> dict[str, Array]:
        """One step of Newton's method, and what is needed to judge it."""
        x, stretch = self._place(u, values, branch)
        free = jnp.asarray(self.free)[branch]

        def gradient_of(x: Array) -> tuple[Array, tuple[Array, Array]]:
            f, gradient = jax.value_and_grad(self._f)(x, values)
            return gradient, (f, gradient)

        hessian, (f, gradient) = jax.jacfwd(gradient_of, has_aux=True)(x)
        unit = 1 + jnp.abs(f)
        # Dividing an equation by x − pin removes the root that belongs to the branch with that pin.
        removed = jnp.asarray(self._pins_of_others())[branch]
        divided = jnp.where(jnp.isnan(removed), 0, gradient / (x - removed))
        jacobian = jnp.where(free, (hessian - jnp.diag(divided)) * stretch, 0)
        excess = jnp.where(free | (jnp.abs(gradient) > _PINNED_ZERO * unit), gradient, 0)
        scale = stretch + jnp.abs(x) / 100
        # A variable that is tied to others can be exponentially small, and is then known only to
        # their rounding. One that vanishes by symmetry is tied to none, and needs a pin instead.
        ties = jnp.abs(hessian) * (1 - np.eye(len(x))) * jnp.where(free, scale, 0)
        # Where f is stiff in it, the others move it less than that.
        moved = jnp.fmin(ties.max(axis=1) / jnp.abs(jnp.diag(hessian)), _LEAST_SCALE)
        scale += jnp.where(ties.max(axis=1) > _TIED * unit, moved, 0)
        length = jnp.maximum(jnp.abs(jacobian / stretch * scale).max(axis=1), _SHORTEST_ROW)
        # The equations of pinned variables count too: f may not depend on the free ones alone.
        step, misfit = _least_squares(jacobian / length[:, None], -excess / length, free)

        strain = (jnp.abs(gradient) * jnp.maximum(jnp.abs(x), 1)).max() / unit
        # Within rounding of an end such as m = 1, u never settles though x has. At a pole of f
        # the step in x is small too, but not the gradient.
        change = step * stretch / scale
        size = jnp.abs(jnp.where(strain < _SMALL, change, step)).max()
        return {
            "step": step,
            "x": x,
            "scale": scale,
            "stretch": stretch,
            "saturated": stretch < 1e-2 * scale,
            "hessian": hessian,
            "size": size,
            "misfit": misfit,
            "at_rounding": strain < _ROUNDING,
            "from_pins": self._from_pins(x, branch),
            "broken": jnp.isfinite(f) & ~jnp.isfinite(gradient.sum() + hessian.sum()),
            "defined": jnp.isfinite(f),
        }

    def measure(self, u: Array, values: Array, branch: Array) -> dict[str, Array]:
        """What is stored of a root."""
        x, _ = self._place(u, values, branch)
        f, (gradient, slope) = jax.value_and_grad(self._f, (0, 1))(x, values)
        named = self.named(x, values)
        return {
            "x": x,
            "f": f,
            "residual": jnp.abs(gradient).max(),
            "slope": slope,
            "observed": _vector(self.observed(*named).values()),
            "conditions": _vector(self.conditions(*named).values()),
        }

    def limits(self, values: Array) -> dict[str, Array]:
        """The same for the limits, along a first axis, and whether each exists."""
        each = [self._limit(name, values) for name in self.energy.limits]
        return {key: jnp.stack([limit[key] for limit in each]) for key in each[0]}

    def everything(self, u: Array, values: Array, branch: Array) -> Any:
        """All that the user's functions compute, without derivatives."""
        x, _ = self._place(u, values, branch)
        named = self.named(x, values)
        limits = [self._given(name, values) for name in self.energy.limits]
        # JAX would sort the keys of a plain dict.
        observed, conditions = (
            OrderedDict(self.observed(*named)),
            OrderedDict(self.conditions(*named)),
        )
        return self._f(x, values), observed, conditions, limits

    def named(self, x: Array, values: Array) -> tuple[Named, Named]:
        """The arguments of the user's functions."""
        order = dict(zip(self.energy.order, x, strict=True))
        return Named("order parameter", order), self._parameters(values)

    def observables(self, x: Named, p: Named) -> dict[str, Array]:
        observe = self.energy.observe or {}
        if callable(observe):
            given = observe(x, p)
        else:
            given = {name: function(x, p) for name, function in observe.items()}
        with under("observe"):
            if not isinstance(given, Mapping):
                raise InputError('it must return a dict, as in {"energy": …}')
            taken = (*RESERVED, *self.energy.order)
            return {check_name(name, taken): _number(given[name], name) for name in given}

    def observed(self, x: Named, p: Named) -> dict[str, Array]:
        """The observables, then `stable`."""
        found = self.observables(x, p)
        if self.energy.stable is not None:
            found["stable"] = _margin(self.energy.stable(x, p), "stable")
        return found

    def conditions(self, x: Named, p: Named) -> dict[str, Array]:
        """Margins that an admissible root keeps at 0 or above."""
        given = {} if self.energy.admissible is None else self.energy.admissible(x, p)
        if isinstance(given, list | tuple):
            given = {f"condition {index + 1}": each for index, each in enumerate(given)}
        if not isinstance(given, Mapping):
            given = {"admissible": given}
        return {name: _margin(given[name], "admissible") for name in given}

    def _f(self, x: Array, values: Array) -> Array:
        return _number(self.energy.f(*self.named(x, values)), "f")

    def _parameters(self, values: Array) -> Named:
        varying = dict(zip(self.box.names, values, strict=True))
        return Named("parameter", {**self._settings, **varying, **dict(self.box.fixed)})

    def _place(self, u: Array, values: Array, branch: Array) -> tuple[Array, Array]:
        """x and dx/du."""
        p = self._parameters(values)
        ranges = self.energy.order.values()
        placed = [_unfold(each, *ends, p) for each, ends in zip(u, ranges, strict=True)]
        x, stretch = (jnp.stack(column) for column in zip(*placed, strict=True))
        free = jnp.asarray(self.free)[branch]
        return jnp.where(free, x, jnp.asarray(self.pins)[branch]), jnp.where(free, stretch, 1)

    def _within(self) -> np.ndarray:
        """Entry (a, b) says that branch b has all the pins of branch a, and more."""
        agree = (self.free[:, None] | (self.pins[:, None] == self.pins)).all(axis=2)
        return agree & ~np.eye(len(self.pins), dtype=bool)

    def _pins_of_others(self) -> np.ndarray:
        """For each branch and free variable, where a branch within it pins that variable."""
        found = np.full(self.pins.shape, np.nan)
        for outer, inner in zip(*np.nonzero(self._within()), strict=True):
            vacant = self.free[outer] & np.isnan(found[outer])
            found[outer, vacant] = self.pins[inner, vacant]
        return found

    def _from_pins(self, x: Array, branch: Array) -> Array:
        """The distance to the nearest branch within this one."""
        distances = jnp.where(self.free, 0, jnp.abs(x - self.pins)).max(axis=1)
        return jnp.where(jnp.asarray(self._within())[branch], distances, jnp.inf).min()

    def _given(self, limit: str, values: Array) -> dict[str, Array]:
        p = self._parameters(values)
        with under("limits", limit):
            return {
                key: (_margin if key == "where" else _number)(_at(value, p), key)
                for key, value in self.energy.limits[limit].items()
            }

    def _limit(self, name: str, values: Array) -> dict[str, Array]:
        given = self._given(name, values)
        x = _vector(given.get(key, jnp.nan) for key in self.energy.order)
        observed = self.observed(*self.named(x, values))
        return {
            "x": x,
            "f": given["f"],
            "slope": jax.grad(lambda values: self._given(name, values)["f"])(values),
            "observed": _vector(given.get(key, value) for key, value in observed.items()),
            "exists": jnp.asarray(given.get("where", 1.0)),
        }


def _at(value: Value, p: Named) -> Any:
    return value(p) if callable(value) else value


def _unfold(u: Array, low: Value, high: Value, p: Named) -> tuple[Array, Array]:
    has_low, has_high = (callable(end) or math.isfinite(end) for end in (low, high))
    start, end = _at(low, p), _at(high, p)
    if has_low and has_high:
        below, above = jax.nn.sigmoid(u), jax.nn.sigmoid(-u)
        span = jnp.where(end > start, end - start, jnp.nan)
        return jnp.where(u < 0, start + span * below, end - span * above), span * below * above
    if has_low:
        return start + jnp.exp(u), jnp.exp(u)
    if has_high:
        return end - jnp.exp(-u), jnp.exp(-u)
    return jnp.sinh(u), jnp.cosh(u)


def _least_squares(matrix: Array, target: Array, used: Array) -> tuple[Array, Array]:
    """The best solution in the columns `used`, and its largest misfit, by modified Gram–Schmidt.

    Written out, it runs across a batch of small systems at once, where LAPACK takes one by one.
    """
    size = len(target)
    rest = jnp.column_stack([matrix, target])
    rows = []
    for column in range(size):
        pivot = rest[:, column]
        square = jnp.where(used[column], (pivot * pivot).sum(), 1)
        rows.append((pivot[:, None] * rest).sum(axis=0) / square)
        rest = rest - pivot[:, None] * rows[-1]
    solution: dict[int, Array] = {}
    for column in reversed(range(size)):
        known = sum(rows[column][later] * value for later, value in solution.items())
        solution[column] = rows[column][size] - known
    return jnp.stack([solution[column] for column in range(size)]), jnp.abs(rest[:, size]).max()


def _vector(numbers: Any) -> Array:
    return jnp.array(list(numbers), dtype=float)


def _number(value: Any, name: str) -> Array:
    if not isinstance(value, Array | np.ndarray | np.generic | float | int):
        raise InputError(f"it must return one real number, and returned {describe(value)}", name)
    if jnp.shape(value) or jnp.iscomplexobj(value):
        found = f"an array of shape {jnp.shape(value)}" if jnp.shape(value) else "a complex one"
        raise InputError(f"it must return one real number, and returned {found}", name)
    return jnp.asarray(value, float)


def _margin(value: Any, name: str) -> Array:
    """A number as it is, and a truth value as ±1."""
    margin = _number(value, name)
    return 2 * margin - 1 if jnp.result_type(value) == jnp.bool_ else margin
