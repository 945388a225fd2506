"""The short form of a model's or a method's settings: a mapping from names to defaults."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, create_model

from saddlesweep.errors import InputError
from saddlesweep.model.variable import check_names
from saddlesweep.settings import Count, Number, Settings, Switch, mapping

Declared = type[Settings] | Mapping[str, Any]


def settings_class(declared: Declared) -> type[Settings]:
    if isinstance(declared, type) and issubclass(declared, Settings):
        return declared
    declared = mapping(declared)
    check_names(declared, "setting")
    fields: dict[str, Any] = {name: _field(name, default) for name, default in declared.items()}
    return create_model("Options", __base__=Settings, **fields)


def _field(name: str, default: Any) -> tuple[Any, Any]:
    if isinstance(default, list | tuple) and default and all(isinstance(x, str) for x in default):
        choices = ", ".join(f"`{choice}`" for choice in default)
        return Literal[tuple(default)], Field(default[0], description=f"one of {choices}")
    for kind, annotation in [(bool, Switch), (int, Count), (float, Number), (str, str)]:
        if isinstance(default, kind):
            return annotation, default
    raise InputError(
        f"expected a default (a number, True, False or a text) or a tuple of names; "
        f"found {default!r}",
        name,
    )
