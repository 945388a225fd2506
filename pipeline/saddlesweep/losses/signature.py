"""The further arguments of a loss, which become parameters of the grid."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from saddlesweep.errors import InputError, under
from saddlesweep.model.parameter import Parameter
from saddlesweep.settings import number

Function = Callable[..., Any]


def parameters(function: Function) -> dict[str, float | None]:
    """Each with its default, or with None."""
    try:
        score, *others = inspect.signature(function).parameters.values()
    except ValueError:
        raise InputError("a loss takes the score as its first argument: f(u, ...)") from None
    defaults: dict[str, float | None] = {}
    for each in others:
        if isinstance(each.default, bool | str | None):
            continue  # an option, as `approximate` is of jax.nn.gelu, and no axis
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            with under(each.name):
                defaults[each.name] = None if each.default is each.empty else number(each.default)
        elif score.kind != score.VAR_POSITIONAL:
            raise InputError(f"name each parameter of the loss, in place of `{each}`")
    return defaults


def grid_parameters(
    defaults: Mapping[str, float | None], taken: Collection[str]
) -> dict[str, Parameter]:
    """For a model whose own parameters have the names `taken`."""
    for name in defaults.keys() & taken:
        raise InputError(f"saddlesweep uses the name {name!r}: rename that parameter", "loss")
    return {
        name: Parameter(-1e12, 1e12, default=default, meaning="parameter of the loss")
        for name, default in defaults.items()
    }
