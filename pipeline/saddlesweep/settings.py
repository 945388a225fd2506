"""Checked mappings of settings, with errors in the user's terms."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    StrictBool,
    ValidationError,
)

from saddlesweep.errors import InputError, Key


def number(value: Any) -> float:
    """A real number as it was meant: pydantic and float() would also take `true` and "3"."""
    if isinstance(value, str) and value.lower() in ("inf", "infinity"):
        return float("inf")
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"expected a number, found {describe(value)}")
    if value != value:
        raise InputError("expected a number, found NaN")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InputError("this number is too large")
    return value  # type: ignore[return-value]


Number = Annotated[float, BeforeValidator(number)]
Count = Annotated[int, BeforeValidator(number)]
# As 0 or 1 in a store: NetCDF has no boolean attributes.
Switch = Annotated[StrictBool, PlainSerializer(int)]


def describe(value: Any) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, str) and "," in value:
        return f"{value!r} (write decimals as 0.5, and lists as [1, 2])"
    if isinstance(value, str) and ":" in value:
        return f"{value!r} (write a range as {{linear: [1, 10], num: 10}})"
    return repr(value)


def mapping(value: Any) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"expected `key: value` pairs, found {describe(value)}")
    return dict(value)


def unknown(what: str, name: Any, known: Collection[str]) -> str:
    """The message for a name that is not among `known`."""
    if isinstance(name, Real) and not isinstance(name, bool):
        return f"a number, {name}, stands where a {what} should (write decimals as 0.5, not 0,5)"
    close = get_close_matches(str(name).lower(), known, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return f"unknown {what} {name!r}.{guess} Known here: {', '.join(known) or 'none'}."


def refuse_unknown(values: Mapping[Any, Any], known: Collection[str]) -> None:
    for key in values:
        if key not in known:
            raise InputError(unknown("key", key, known), key)


def named_files(
    pairs: Iterable[Any], kind: type, hook: str, taken: Collection[str] = ()
) -> Iterator[tuple[str, Any]]:
    """Check what a model's `hook` yields: pairs of a name for a file, and a value of this kind."""
    seen = set(taken)
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], kind)):
            raise InputError(f"expected (name, {kind.__name__}) pairs; found {pair!r}", hook)
        name = pair[0]
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w .+=-]*", name):
            raise InputError(f"{name!r} cannot be the name of a file", hook)
        if name in seen:
            raise InputError(f"two {kind.__name__.lower()}s are called {name!r}", hook)
        seen.add(name)
        yield pair


class Settings(BaseModel):
    """The long form of a model's `settings`: a pydantic model, with a field for each.

    Fields marked `exclude` change no number, and stay out of the results' keys.

    Example:
        >>> class Choices(Settings):
        ...     steps: int = 100
        >>> Choices.parse({"steps": 5}).steps
        5
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Any, folder: Path = Path(), swept: Collection[str] = ()) -> Self:
        """Validators get the `folder` where file names start, and the `swept` keys, as context."""
        values = mapping(values)
        refuse_unknown(values, cls.model_fields)
        try:
            return cls.model_validate(values, context={"folder": folder, "swept": swept})
        except ValidationError as failure:
            error = failure.errors()[0]
            keys: tuple[Key, ...] = error["loc"]
            inner = error.get("ctx", {}).get("error")
            if isinstance(inner, InputError):
                raise InputError(inner.cause, *keys, *inner.keys) from None
            if error["type"] == "missing":
                raise InputError(f"the key {keys[-1]!r} is missing", *keys[:-1]) from None
            cause = error["msg"].removeprefix("Input ")
            raise InputError(f"{cause}; found {describe(error['input'])}", *keys) from None

    @classmethod
    def pick(cls, values: Mapping[str, Any], folder: Path = Path()) -> Self:
        """Parse this class's own keys out of a larger mapping."""
        return cls.parse({key: values[key] for key in cls.model_fields if key in values}, folder)
