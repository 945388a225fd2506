"""A game's faults, found on one trial of its least size, without any training."""

import inspect
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.game.board import Board
from saddlesweep.game.game import Function
from saddlesweep.game.programs import programs_for
from saddlesweep.game.rules import Rules
from saddlesweep.game.training import stacked
from saddlesweep.game.trials import Form, Trial, fault, model_settings, trials
from saddlesweep.model.code.files import located, summary
from saddlesweep.numerics.arrays import Points
from saddlesweep.numerics.devices import computing_on, find_device

# A proximal map is tried on points of these norms, in units of its player's start, and with
# steps that range as widely. So it is met on both sides of its threshold, whatever the scales.
_SCALES = 10.0 ** np.arange(-3, 4)
_NUDGE, _ROUNDING, _SLOPE_ERROR = 1e-6, 1e-6, 1e-3


def check(rules: Rules, axes: Points) -> None:
    _check_arguments(rules.start, "start", "data, p, d, rng")
    if rules.data:
        _check_arguments(rules.data, "data", "p, d, rng")
    chosen = {name: value for name, value in vars(axes).items() if name not in axes}
    with computing_on(find_device("cpu")):
        form, trial = _some_trial(rules, axes, chosen)
        settings = model_settings(axes)
        program = programs_for(rules, settings)(form)
        flaws = jax.device_get(program.run(stacked((trial,)), _flaws))
    for player in rules.players:
        kind = "prox" if player.prox else "project"
        function, name = player.prox or player.project, f"{kind}_{player.name}"
        if function is None:
            continue
        is_not_best, has_wrong_slope = flaws[player.name]
        if is_not_best:
            nearest = "the nearest point of a set"
            best = f"the x that minimises step · penalty_{player.name}(x) + |x − {player.name}|²/2"
            raise fault(function, name, f"does not return {best if player.prox else nearest}")
        if has_wrong_slope:
            raise fault(
                function,
                name,
                "has another derivative under JAX than by differences, and the test for a "
                "min-max needs it. Write it in closed form, or with jax.lax.custom_root.",
            )


def _check_arguments(function: Function, name: str, arguments: str) -> None:
    try:
        inspect.signature(function).bind(*arguments.split())
    except TypeError as error:
        raise fault(function, name, f"must take ({arguments}): {error}") from None


def _some_trial(rules: Rules, axes: Points, chosen: dict[str, Any]) -> tuple[Form, Trial]:
    """At the least value of each parameter, or else at the largest. One bad point may just fail."""
    errors = []
    for pick in (np.min, np.max):
        row = {name: np.array([pick(values)]) for name, values in axes.items()}
        row |= {"d": np.array([np.min(axes.d)]), "trial": np.zeros(1, int)}
        try:
            return next(trials(rules, Points(row, chosen)))[1:]
        except SaddlesweepError:
            raise
        except Exception as error:
            errors.append(error)
    cause = located(errors[0]) or summary(errors[0])
    advice = "The game could not be drawn."
    if isinstance(errors[0], AttributeError):
        advice += " In its `data`, p has only the parameters that `draw` names."
    raise InputError(f"{cause} {advice}") from errors[0]


def _flaws(board: Board) -> dict[str, tuple[jax.Array, jax.Array]]:
    """Tracing it raises for any function that cannot be traced, or returns a wrong shape."""
    w, v = board.trial.start
    board.observe(w, v)
    try:
        board.hessian((w, v))
    except (ValueError, TypeError, NotImplementedError) as error:
        if isinstance(error, SaddlesweepError):
            raise
        cause = f"cannot be differentiated twice: {summary(error)}"
        raise fault(board.rules.value, "value", cause) from error
    players = enumerate(board.rules.players)
    return {each.name: _flaws_of_prox(board, side) for side, each in players if not each.is_free}


def _flaws_of_prox(board: Board, side: int) -> tuple[jax.Array, jax.Array]:
    start, probe, norm = board.trial.start[side], board.trial.probes[side], jnp.linalg.norm
    size = jnp.where(norm(start) > 0, norm(start), 1)

    def flaws(length: jax.Array, step: jax.Array) -> tuple[jax.Array, jax.Array]:
        y, prox = length * size * probe, partial(board.prox, side, step=step)

        def cost(x: jax.Array) -> jax.Array:
            return step * board.penalty(side, x) + norm(x - y) ** 2 / 2

        # Other values of the map are within its set, and none may do better.
        others = [board.prox(side, y, step * share) for share in (0.9, 1.1)]
        others += [prox(share * y) for share in (0.9, 1.1)]
        direction = jnp.roll(probe, 1) * length * size
        x, slope = jax.jvp(prox, (y,), (direction,))
        least = jax.vmap(cost)(jnp.stack(others)).min()
        is_not_best = cost(x) - least > _ROUNDING * (abs(cost(x)) + y @ y)
        change = (prox(y + _NUDGE * direction) - prox(y - _NUDGE * direction)) / (2 * _NUDGE)
        allowed = _SLOPE_ERROR * norm(direction) + _ROUNDING * norm(x)
        return is_not_best, norm(change - slope) > allowed

    lengths, steps = (each.ravel() for each in np.meshgrid(_SCALES, _SCALES))
    is_not_best, has_wrong_slope = jax.lax.map(lambda x: flaws(*x), (lengths, steps))
    # A difference may straddle a kink by chance: then it does so at one length only.
    return is_not_best.any(), has_wrong_slope.reshape(_SCALES.size, -1).any(axis=0).sum() > 1
