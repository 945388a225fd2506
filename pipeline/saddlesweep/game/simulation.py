"""A game as a `Simulation`: its variables, and the functions that a Model calls."""

from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from saddlesweep.errors import InputError, under
from saddlesweep.game.game import PLAYERS, Game
from saddlesweep.game.options import GameOptions, with_defaults
from saddlesweep.game.rules import Player, Rules
from saddlesweep.model.code.deferred import deferred
from saddlesweep.model.method import Simulation, dimension_labels
from saddlesweep.model.parameter import Parameter
from saddlesweep.model.variable import Variable, check_names
from saddlesweep.numerics.arrays import Array, Points
from saddlesweep.settings import unknown


class Status(IntEnum):
    """The codes are those of the built-in models, so that figures colour them alike."""

    not_computed = 0
    solved = 1
    diverged = 3
    not_converged = 4
    not_a_maximum = 5
    failed = 6
    not_a_minimum = 7
    beaten = 9


# Has a mean over all the trials that give it a value, solved or not.
_averaged = partial(Variable, observable=False, averaged=True)
_RECORDS = {
    "status": Variable("how the trial ended", flags=Status),
    "steps": _averaged("steps taken", dtype=np.int32),
    "gradient_norm": Variable("final step, relative to the players", observable=False),
    "curvature": Variable("at rest: top eigenvalue of the Hessian in v", observable=False),
}
_VALUE = Variable("value of the game, with its penalties", symbol="V")


def as_simulation(game: Game, parameters: Mapping[str, Parameter]) -> Simulation:
    dimensions = dimension_labels(game.dimensions)
    observables = _observables(game, dimensions)
    draw = [game.draw] if isinstance(game.draw, str) else game.draw
    rules = Rules(
        game.value,
        game.start,
        game.data,
        dict(game.observe),
        {name: tuple(len(dimensions[x]) for x in v.along) for name, v in observables.items()},
        tuple(
            Player(x, *(getattr(game, f"{kind}_{x}") for kind in Player._fields[1:]))
            for x in PLAYERS
        ),
        tuple(sorted(parameters if draw is None else draw)),
        tuple(sorted(name for name, parameter in parameters.items() if parameter.whole)),
    )
    with under("options"):
        options = with_defaults(game.options)
    adapt = partial(_with_options, rules, observables, dimensions)
    return Simulation(
        summary="Training on games drawn at random. `solved` means a local min-max.",
        vectorised=True,
        size=game.size,
        draw=rules.draw,
        cost=_cost if game.cost is None else game.cost,
        memory=_memory if game.memory is None else game.memory,
        check=partial(deferred("saddlesweep.game.checking", "check"), rules),
        options=options,
        adapt=adapt,
        # Its data are drawn on the CPU.
        gpu_gain=10,
        **adapt(options.parse({})),
    )


def _observables(game: Game, dimensions: Mapping[str, Any]) -> dict[str, Variable]:
    with under("observe"):
        check_names(game.observe, "observable")
        for name in game.observe:
            is_derived = name.startswith("trajectory_") or name.endswith("_time_average")
            if is_derived or name in (*_RECORDS, "value", "step"):
                raise InputError(f"saddlesweep uses the name {name!r}: rename that observable")
    declared: dict[str, Any] = {name: name for name in game.observe} | {"value": _VALUE}
    with under("variables"):
        for name in game.variables.keys() - declared.keys():
            raise InputError(unknown("observable", name, declared))
        observables = {n: Variable.named(n, v) for n, v in (declared | {**game.variables}).items()}
        for name, variable in observables.items():
            if variable.flags is not None or variable.dtype != np.float64:
                raise InputError("a game's observables are real numbers", name)
            for dim in {*variable.along} - {*dimensions}:
                raise InputError(f"give the values along {dim!r} in the Game's `dimensions`", name)
    return {name: replace(v, dims=v.along) for name, v in observables.items()}


def _with_options(
    rules: Rules,
    observables: Mapping[str, Variable],
    dimensions: Mapping[str, Any],
    options: GameOptions,
) -> dict[str, Any]:
    variables = {**observables, **_RECORDS}
    for name, variable in observables.items():
        meaning = f"no solution: {name} averaged over the second half of a run that did not rest"
        variables[f"{name}_time_average"] = _averaged(meaning, dims=variable.dims)
        if options.trajectories:
            meaning, dims = f"during training: {variable.meaning}", ("step", *variable.dims)
            variables[f"trajectory_{name}"] = _averaged(meaning, dims=dims)
    return {
        "function": partial(deferred("saddlesweep.game.training", "train"), rules),
        "variables": variables,
        "dimensions": {
            **dimensions,
            **({"step": options.checkpoints} if options.trajectories else {}),
        },
    }


def _cost(p: Points) -> Array:
    return 0.02 + 2e-5 * np.square(p.d, dtype=float)


def _memory(p: Points) -> Array:
    return 3e8 + 3 * 8 * 20 * np.square(p.d, dtype=float)
