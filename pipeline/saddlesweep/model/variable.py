"""What a model returns: numbers, and named outcomes such as phases."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import EnumMeta
from typing import Any

import numpy as np

from saddlesweep.errors import InputError

NOT_COMPUTED = "not_computed"
# Light, so that markers and lines stand out on them.
_PHASE_COLOURS = (
    *("#9ecae8", "#fdf0d0", "#63c2a4", "#e5b3d0", "#f2b279"),
    *("#bdbdbd", "#b3a6dd", "#cfe08a", "#d98c8c", "#7fa3a3"),
)


@dataclass(frozen=True)
class Variable:
    """A result of a model. A string is short for a Variable with that meaning.

    Args:
        meaning: A few words for axes, tables and help.
        dims: The further dimensions that it has at each point, such as "time". A vectorised
            function returns the points along the first axis, or where `...` stands among these.
        symbol: TeX for figures, without dollar signs.
        observable: Whether it is averaged over trials, drawn, and compared with the theory.
        averaged: For one that is no observable: whether it has a mean and an error all the same,
            over the trials that gave it a value, solved or not.
        bias: Its bias at finite size falls as d to the power of minus this.
        low: A bound that it cannot pass, such as 0. Extrapolations in d respect it.
        high: The same from above.
        flags: For an outcome instead of a number: the names that it can take. With an IntEnum
            whose 0 is `not_computed`, the function may return codes in place of names.
        dtype: How it is stored.
        attrs: Further attributes for its Datasets.

    Example:
        >>> Variable("loss during training", dims="time", low=0).along
        ('time',)
    """

    meaning: str = ""
    _: KW_ONLY
    dims: Any = ()
    symbol: str = ""
    observable: bool = True
    averaged: bool = False
    bias: float | None = None
    low: float | None = None
    high: float | None = None
    flags: Sequence[str] | EnumMeta | None = None
    dtype: type = np.float64
    attrs: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        dims = (self.dims,) if isinstance(self.dims, str) else tuple(self.dims)
        object.__setattr__(self, "dims", dims)
        if self.flags is not None:
            object.__setattr__(self, "dtype", np.int8)
            object.__setattr__(self, "observable", False)
            check_names(self.codes, "outcome")

    @classmethod
    def named(cls, name: str, declared: Any) -> "Variable":
        if isinstance(declared, str):
            declared = Variable(declared)
        if not isinstance(declared, Variable):
            raise InputError(f"expected a meaning or a Variable; found {declared!r}", name)
        return declared if declared.meaning else replace(declared, meaning=name)

    @property
    def along(self) -> tuple[str, ...]:
        """The further dimensions. Columns and stores have them before those of the grid."""
        return tuple(dim for dim in self.dims if dim is not ...)

    @property
    def codes(self) -> dict[str, int]:
        """The number that stands for each of the `flags` in a store."""
        if isinstance(self.flags, EnumMeta):
            members: Any = self.flags.__members__
            return {name: int(code) for name, code in members.items()}
        names = dict.fromkeys([NOT_COMPUTED, *self.flags]) if self.flags is not None else {}
        return {name: code for code, name in enumerate(names)}

    @property
    def blank(self) -> float:
        """Its value where it was not computed."""
        return np.nan if np.issubdtype(self.dtype, np.floating) else 0


@dataclass(frozen=True)
class Phase:
    """A phase of a model. A string is short for a Phase of that name.

    Args:
        name: What the theory returns as `phase`: one word.
        meaning: A few words for legends and for `saddlesweep solve`.
        colour: As "#rrggbb" or a name that browsers know. By default it comes from a palette.

    Example:
        >>> Phase("glass", "frozen without order", "#e5b3d0").name
        'glass'
    """

    name: str
    meaning: str = ""
    colour: str = ""


def phase_records(phases: Iterable[Phase | str]) -> dict[str, Phase]:
    """By name, each with a colour. `not_computed` comes first."""
    if isinstance(phases, str):
        raise InputError(f"expected several names; found the one text {phases!r}", "phases")
    if isinstance(phases, Mapping):
        phases = [Phase(name, meaning) for name, meaning in phases.items()]
    listed = [phase if isinstance(phase, Phase) else Phase(phase) for phase in phases]
    check_names([phase.name for phase in listed], "phase")
    taken = {phase.colour for phase in listed}
    palette = itertools.cycle([c for c in _PHASE_COLOURS if c not in taken] or _PHASE_COLOURS)
    records = {NOT_COMPUTED: Phase(NOT_COMPUTED, "missing", "white")} if listed else {}
    return records | {p.name: p if p.colour else replace(p, colour=next(palette)) for p in listed}


def check_names(names: Iterable[Any], what: str) -> None:
    """Names become keys, folders and the words of `flag_meanings`."""
    names = list(names)
    for name in names:
        if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
            raise InputError(
                f"the {what} {name!r} needs a name of letters, digits and underscores, "
                "that starts with a letter"
            )
    if what in ("outcome", "phase") and len(names) > np.iinfo(np.int8).max:
        raise InputError(f"there are {len(names)} names for one {what}; the limit is 127")
