"""One trial as the algorithms see it: the user's functions, on one vector for each player."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp

from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.game.game import Function
from saddlesweep.game.rules import Rules
from saddlesweep.game.trials import Form, Packing, Trial, fault
from saddlesweep.model.code.files import located, summary
from saddlesweep.numerics.arrays import Points
from saddlesweep.numerics.optimisers import Pair

W, V = 0, 1
# Stands in for 0 in a denominator, and can still be squared.
TINY = 1e-150


class Board:
    def __init__(self, rules: Rules, settings: Mapping[str, Any], form: Form, trial: Trial) -> None:
        self.rules, self.trial, self._packings = rules, trial, form.players
        self._p = Points(trial.point | dict(form.fixed), settings)

    def smooth(self, w: jax.Array, v: jax.Array) -> jax.Array:
        return self._of_both("value", self.rules.value, (), w, v)

    def gradients(self, w: jax.Array, v: jax.Array) -> Pair:
        return jax.grad(self.smooth, (W, V))(w, v)

    def hessian(self, at: Pair) -> tuple[Pair, list[Callable[[jax.Array], Pair]]]:
        """The gradients, and how they respond to a change of w alone and to one of v alone."""
        gradients, by_w = jax.linearize(lambda w: self.gradients(w, at[V]), at[W])
        _, by_v = jax.linearize(lambda v: self.gradients(at[W], v), at[V])
        return gradients, [by_w, by_v]

    def penalty(self, side: int, x: jax.Array) -> jax.Array:
        player = self.rules.players[side]
        if player.penalty is None:
            return jnp.zeros(())
        name, x = f"penalty_{player.name}", self._packings[side].unpack(x)
        return _numbers(name, player.penalty, (), x, self._p)

    def prox(self, side: int, x: jax.Array, step: Any) -> jax.Array:
        """With a step of 0 it only projects."""
        player, packing = self.rules.players[side], self._packings[side]
        if player.prox:
            name, function, more = "prox", player.prox, [jnp.maximum(step, TINY)]
        elif player.project:
            name, function, more = "project", player.project, []
        else:
            return x
        name = f"{name}_{player.name}"
        result = _called(name, function, packing.unpack(x), *more, self._p)
        if Packing.of(result) != packing:
            found, wanted = (jax.tree.map(jnp.shape, each) for each in (result, packing.unpack(x)))
            raise fault(function, name, f"returned the shape {found}; expected {wanted}")
        return jnp.concatenate([jnp.ravel(leaf) for leaf in jax.tree.leaves(result)], dtype=float)

    def prox_both(self, at: Pair, steps: Any) -> Pair:
        return self.prox(W, at[W], steps[W]), self.prox(V, at[V], steps[V])

    def stepped(self, at: Pair, gradients: Pair, steps: Any) -> Pair:
        """After one proximal step of each player."""
        moved = at[W] - steps[W] * gradients[W], at[V] + steps[V] * gradients[V]
        return self.prox_both(moved, steps)

    def observe(self, w: jax.Array, v: jax.Array) -> dict[str, jax.Array]:
        rules = self.rules
        observed = {
            name: self._of_both(f"observe.{name}", function, rules.shapes[name], w, v)
            for name, function in rules.observe.items()
        }
        return observed | {"value": self.smooth(w, v) + self.penalty(W, w) - self.penalty(V, v)}

    def _of_both(self, name: str, function: Function, shape: tuple, *at: jax.Array) -> jax.Array:
        players = (packing.unpack(x) for packing, x in zip(self._packings, at, strict=True))
        return _numbers(name, function, shape, *players, self.trial.data, self._p)


def norms(pair: Any) -> jax.Array:
    return jnp.stack([jnp.linalg.norm(each) for each in pair])


def differences(after: Pair, before: Pair) -> Pair:
    return after[W] - before[W], after[V] - before[V]


def _numbers(name: str, function: Function, shape: tuple, *arguments: Any) -> jax.Array:
    result = _called(name, function, *arguments)
    if not (hasattr(result, "shape") or isinstance(result, int | float)):
        found = "nothing" if result is None else f"a {type(result).__name__}"
        raise fault(function, name, f"must return a number or an array; it returned {found}")
    if jnp.shape(result) != shape:
        cause = f"returned the shape {jnp.shape(result)}; expected {shape or 'one number'}"
        if name.startswith("observe"):
            cause += ". An array needs a Variable with `dims` in the Game's `variables`."
        raise fault(function, name, cause)
    if jnp.iscomplexobj(result):
        raise fault(function, name, "returned complex numbers")
    return jnp.asarray(result, float)


def _called(name: str, function: Function, *arguments: Any) -> Any:
    """An error while tracing would be the same in every trial, so it stops the run."""
    try:
        return function(*arguments)
    except SaddlesweepError:
        raise
    except Exception as error:
        advice = ""
        if isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError):
            advice = " Use jax.numpy in place of NumPy and math, and jnp.where in place of `if`."
        if where := located(error):
            raise InputError(f"{where} JAX cannot trace the game's `{name}`.{advice}") from error
        raise fault(function, name, f"cannot be traced: {summary(error)}{advice}") from error
