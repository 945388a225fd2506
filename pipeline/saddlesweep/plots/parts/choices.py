"""Checks of the names that a plot function is given."""

from collections.abc import Collection

from saddlesweep.errors import InputError


def one_of(name: str, known: Collection[str], argument: str) -> str:
    if not isinstance(name, str) or name not in known:
        expected = f"one of {', '.join(known)}" if known else "nothing, as no axis is swept"
        raise InputError(f"expected {expected}; found {name!r}", argument)
    return name


def either(name: str | None, y: str | None) -> str | None:
    """Two names for one argument."""
    if name is not None and y is not None and name != y:
        raise InputError("it is another name for `name`: give one of them", "y")
    return name if y is None else y
