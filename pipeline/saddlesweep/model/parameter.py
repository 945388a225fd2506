"""A number that a grid can sweep."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from saddlesweep.errors import InputError
from saddlesweep.settings import describe, number


@dataclass(frozen=True)
class Parameter:
    """A parameter of a model. The tuple `(low, high)` or `(low, high, "log")` is short for one.

    Args:
        low: The least value at which the model may be used.
        high: The greatest. A value outside the range is refused.
        scale: "log" if the range is best explored on a logarithmic scale.
        default: The value where a grid gives none: a number, or a formula in other parameters.
        meaning: A few words for axes, tables and help.
        symbol: TeX for figures, without dollar signs. By default it follows from the name.
        aliases: Other names that a grid may use.
        also: Values that are allowed outside the range, such as 0 or infinity.
        whole: Whether only whole numbers are allowed. The model then gets integers.
        added: Whether it joined the model after results were stored, and changes no number at its
            default. Those results are then kept, and count as computed at that default.
        name: Set by the `Model`.

    Example:
        >>> Parameter(1e-3, 10, "log", default=1, meaning="ridge", also=(0,)).allowed
        'from 0.001 to 10, or 0'
    """

    low: float
    high: float
    scale: Literal["linear", "log"] = "linear"
    _: KW_ONLY
    default: float | str | None = None
    meaning: str = ""
    symbol: str = ""
    aliases: tuple[str, ...] = ()
    also: tuple[float, ...] = ()
    whole: bool = False
    added: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        if not number(self.low) <= number(self.high):
            raise InputError(f"the range runs backwards, from {self.low} to {self.high}")
        if self.scale not in ("linear", "log"):
            raise InputError(f"a range ends in 'linear' or 'log'; found {describe(self.scale)}")
        if self.log and self.low <= 0:
            raise InputError("a 'log' range starts above 0; allow 0 itself by `also=(0,)`")
        if isinstance(self.aliases, str):
            object.__setattr__(self, "aliases", (self.aliases,))
        if not isinstance(self.also, Iterable):
            object.__setattr__(self, "also", (self.also,))
        if self.whole and any(value % 1 != 0 for value in self.also):
            raise InputError("a `whole` parameter holds integers, so `also` takes only those")
        if self.default is not None and not isinstance(self.default, str):
            self.checked(self.default)
        elif self.added:
            raise InputError("an `added` parameter needs a number as its default")

    @classmethod
    def named(cls, name: str, declared: Any) -> "Parameter":
        """From a Parameter or its short form, with every label filled in."""
        if not isinstance(declared, Parameter):
            is_range = isinstance(declared, Sequence) and not isinstance(declared, str)
            if not is_range or len(declared) not in (2, 3) or isinstance(declared[0], str):
                raise InputError(
                    f'expected (low, high), (low, high, "log") or a Parameter; found {declared!r}. '
                    "A choice among names belongs in `settings`."
                )
            declared = Parameter(*declared)
        meaning, symbol = declared.meaning or name, declared.symbol or default_symbol(name)
        return replace(declared, name=name, meaning=meaning, symbol=symbol)

    @property
    def log(self) -> bool:
        return self.scale == "log"

    @property
    def allowed(self) -> str:
        kind = "a whole number " if self.whole else ""
        others = "".join(f", or {value:g}" for value in self.also)
        return f"{kind}from {self.low:g} to {self.high:g}{others}"

    def checked(self, value: Any) -> float:
        value = number(value)
        is_whole = math.isfinite(value) and not value % 1
        inside = self.low <= value <= self.high and (is_whole or not self.whole)
        if not inside and value not in self.also:
            raise InputError(f"{self.name or 'the default'} must be {self.allowed}; found {value}")
        return float(value)


def default_symbol(name: str) -> str:
    """TeX for a name: Greek letters as such, and a subscript after an underscore or of digits."""
    head = re.split(r"_|\d+$", name)[0]
    tail = name.removeprefix(head).removeprefix("_")
    letter = _letter(head)
    if not letter:
        return upright(name)
    return f"{letter}_{{{upright(tail)}}}" if tail else letter


def upright(text: str) -> str:
    return r"\mathrm{" + text.replace("_", r"\_") + "}"


def _letter(name: str) -> str:
    if len(name) == 1:
        return name
    # `lambda` is a keyword of Python, so people shorten it.
    if len(name) >= 3 and "lambda".startswith(name):
        return r"\lambda"
    try:
        unicodedata.lookup(f"GREEK SMALL LETTER {name}")
    except KeyError:
        return ""
    return f"\\{name}" if name.islower() and name not in ("omicron", "lamda") else ""
