"""What a user asked of a plot's colours and lines."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import is_color_like, to_hex
from matplotlib.lines import Line2D

from saddlesweep.errors import InputError
from saddlesweep.plots.parts import style
from saddlesweep.settings import unknown

Key = TypeVar("Key")

OF_BARS = ("capsize", "capthick", "ecolor", "elinewidth", "errorevery")
_OF_LINES = ("line", "dash", "drawstyle", "solid", "gapcolor")
_OF_MARKERS = ("mark", "fillstyle")
_DASHES = ("-", "--", ":", "-.")


@dataclass(frozen=True)
class Pen:
    color: Any = None  # one for all series, one for each, or some by their keys
    keywords: style.Look = field(default_factory=dict)  # Matplotlib's, by their long names
    taken: Collection[str] = ()  # the colours that are on the axes already
    markers: dict[Any, str] = field(default_factory=dict)  # those in use, by what they stand for
    # With both, keywords for lines leave the markers alone, and the other way round.
    has_lines_and_markers: bool = False

    @property
    def has_one_colour(self) -> bool:
        return self.color is not None and is_color_like(self.color)

    def colours(self, usual: Mapping[Key, Any]) -> dict[Key, Any]:
        """For series that would have the `usual` ones on empty axes."""
        colours = dict(usual)
        if any(to_hex(colour) in self.taken for colour in usual.values()):
            unused_first = sorted(style.palette(), key=lambda c: to_hex(c) in self.taken)
            distinct = dict.fromkeys(map(to_hex, usual.values()))
            instead = dict(zip(distinct, itertools.cycle(unused_first)))
            colours = {key: instead[to_hex(colour)] for key, colour in usual.items()}
        if self.has_one_colour:
            return dict.fromkeys(usual, self.color)
        return colours | self.chosen_colours(list(usual))

    def chosen_colours(self, keys: Sequence[Key]) -> dict[Key, Any]:
        """Those that a list or a mapping gives."""
        if self.color is None or self.has_one_colour:
            return {}
        chosen = one_each(self.color, keys, "color")
        for colour in chosen.values():
            if not is_color_like(colour):
                raise InputError(f"{colour!r} is not a colour", "color")
        return chosen

    def line(self, order: int = 0, **usual: Any) -> style.Look:
        """Keywords for the line of the series number `order`. In one colour, dashes tell them."""
        dashes = {"linestyle": _DASHES[order % len(_DASHES)]} if self.has_one_colour else {}
        skipped = _OF_MARKERS if self.has_lines_and_markers else ()
        return dashes | normalize_kwargs(usual, Line2D) | self._without(*OF_BARS, *skipped)

    def points(self, **usual: Any) -> style.Look:
        """Keywords for markers, and for their sample in the legend."""
        skipped = _OF_LINES if self.has_lines_and_markers else ()
        usual = {"linestyle": ""} | normalize_kwargs(usual, Line2D)
        return usual | self._without(*OF_BARS, *skipped)

    def bars(self, **usual: Any) -> style.Look:
        """Keywords for `errorbar`."""
        own = {name: self.keywords[name] for name in OF_BARS if name in self.keywords}
        return {"elinewidth": 0.9} | self.points(**usual) | own

    def _without(self, *starts: str) -> style.Look:
        return {name: value for name, value in self.keywords.items() if not name.startswith(starts)}


USUAL = Pen()


def one_each(given: Any, keys: Sequence[Key], argument: str) -> dict[Key, Any]:
    """From a list with an item for each key, or a mapping with some of them."""
    if isinstance(given, Mapping):
        return {_find(key, keys, argument): value for key, value in given.items()}
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{given!r} is not a {argument}, a list or a dict of them", argument)
    given = list(given)
    if len(given) != len(keys):
        cause = f"expected one for each of {', '.join(map(_shown, keys))}; found {len(given)}"
        raise InputError(cause if keys else "this panel has nothing for it to name", argument)
    return dict(zip(keys, given, strict=True))


def _find(key: Any, keys: Sequence[Key], argument: str) -> Key:
    """A number matches to six digits, since a grid's 0.3 may be 0.30000000000000004."""
    found = [each for each in keys if each == key] or [k for k in keys if _shown(k) == _shown(key)]
    if not found:
        raise InputError(unknown("entry", _shown(key), [*map(_shown, keys)]), argument)
    return found[0]


def _shown(key: Any) -> str:
    return f"{key:.6g}" if isinstance(key, float) else str(key)
