"""A function that is imported when it is first called."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

from saddlesweep.model.code.ownership import is_ours


@dataclass(frozen=True)
class Deferred:
    module: str
    name: str

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.load()(*args, **keywords)

    def load(self) -> Callable[..., Any]:
        return resolve_name(f"{self.module}:{self.name}")


def deferred(module: str, name: str) -> Callable[..., Any]:
    """The function `name` of `module`, without the wait for JAX or Matplotlib until it is called.

    A module of the user's own is imported at once, as its code must be keyed and sent to workers.

    Args:
        module: The module's full name.
        name: The function's name in it.

    Returns:
        A callable.

    Example:
        >>> deferred("math", "sqrt")(9)
        3.0
    """
    function = Deferred(module, name)
    return function if is_ours(module) else function.load()


def loaded(function: Callable[..., Any]) -> Callable[..., Any]:
    """The real function, whose signature can be read."""
    if isinstance(function, partial):
        return partial(loaded(function.func), *function.args, **function.keywords)
    return function.load() if isinstance(function, Deferred) else function
