"""A game's compiled functions, for a batch of trials."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from functools import cache, partial
from typing import Any

import jax

from saddlesweep.errors import InputError
from saddlesweep.game.board import Board
from saddlesweep.game.rules import Rules
from saddlesweep.game.trials import Form, Trial
from saddlesweep.model.code.fingerprint import fingerprint

_MOST_KEPT = 16
_kept: OrderedDict[Hashable, "Program"] = OrderedDict()


class Program:
    def __init__(self, rules: Rules, settings: Mapping[str, Any], form: Form) -> None:
        self._board = partial(Board, rules, settings, form)
        self._compiled = cache(self._compile)

    def run(self, trials: Trial, function: Any, *arrays: Any, fixed: tuple = ()) -> Any:
        """`function(board, *fixed, *arrays)` for each trial. A lone one's data have no axis."""
        return self._compiled(function, fixed)(trials, *arrays)

    def _compile(self, function: Callable[..., Any], fixed: tuple) -> Callable[..., Any]:
        def one(trial: Trial, *arrays: Any) -> Any:
            return function(self._board(trial), *fixed, *arrays)

        def batch(trials: Trial, *arrays: Any) -> Any:
            if len(trials.start[0]) > 1:
                return jax.vmap(one)(trials, *arrays)
            # Without an axis the CPU's products are quicker, and only one side of a `cond` runs.
            trial, *arrays = jax.tree.map(lambda x: x[0], (trials._replace(data=None), *arrays))
            return jax.tree.map(lambda x: x[None], one(trial._replace(data=trials.data), *arrays))

        return jax.jit(batch)


def programs_for(rules: Rules, settings: Mapping[str, Any]) -> Callable[[Form], Program]:
    """Programs are kept by the content of the user's functions and of the globals that they read.

    JAX alone would go on with the old value of a global that a notebook has changed.
    """
    content: Hashable
    try:
        content = fingerprint([rules, settings]).digest
    except InputError:
        content = object()

    def program(form: Form) -> Program:
        key = content, form
        _kept[key] = found = _kept.pop(key, None) or Program(rules, settings, form)
        while len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
        return found

    return program
