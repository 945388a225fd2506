"""Ticks whose labels never touch. They are chosen at each drawing, for the axis as it then is."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axis import Axis, XAxis
from matplotlib.category import StrCategoryLocator
from matplotlib.ticker import (
    AutoLocator,
    FixedLocator,
    Formatter,
    FuncFormatter,
    Locator,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
    ScalarFormatter,
    SymmetricalLogLocator,
)

from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import style, text

_MOST = 9
_MOST_DECADES_WITH_MINOR_TICKS = 5
_ROUND = [1, 2, 5, 10]
# In font sizes: the width of a digit, and the room between two labels.
_DIGIT, _GAP = 0.62, 0.7


def fit(axis: Axis, length: float) -> None:
    """Replace Matplotlib's own choice of ticks, but not a user's. `length` is in points."""
    kind = type(axis.get_major_locator())
    if kind is LogLocator:
        axis.set_major_locator(_LogTicks())
        has_minor = rcParams["xtick.minor.size" if isinstance(axis, XAxis) else "ytick.minor.size"]
        axis.set_minor_locator(_MinorLogTicks() if has_minor else NullLocator())
        axis.set_major_formatter(_Numbers())
        axis.set_minor_formatter(NullFormatter())
    elif kind in (AutoLocator, _LinearTicks) and axis.get_scale() == "linear":
        spacing = (3.5 if isinstance(axis, XAxis) else 2) * _font_size(axis)
        axis.set_major_locator(_LinearTicks(int(np.clip(length / spacing, 3, _MOST - 1))))
        formatter = axis.get_major_formatter()
        if type(formatter) is ScalarFormatter:
            # An offset or a common power of ten in a corner is easy to miss, and hits the title.
            formatter.set_useOffset(False)
            if not 1e-3 <= np.abs(axis.get_view_interval()).max() < 1e5:
                axis.set_major_formatter(_Numbers())
    elif kind is SymmetricalLogLocator:
        axis.set_major_locator(_Thinned(axis.get_major_locator()))
        axis.set_major_formatter(_Numbers())
        axis.minorticks_off()
    elif kind is StrCategoryLocator and isinstance(axis, XAxis):
        _fit_names(axis, length)


def _fit_names(axis: Axis, length: float) -> None:
    """None may be left out. They are broken into lines, and turned if that is not enough."""
    size, formatter = _font_size(axis), axis.get_major_formatter()
    formatter = formatter.names if isinstance(formatter, _Wrapping) else formatter
    names = formatter.format_ticks(list(axis.get_majorticklocs()))
    room = length / len(names) - _GAP * size
    is_turned = any(text.width(text.wrapped(name, room, size), size) > room for name in names)
    axis.set_major_formatter(_Wrapping(formatter, 7 * size if is_turned else room, size))
    axis.set_tick_params(labelrotation=90 if is_turned else 0)


def at(axis: Axis, places: Sequence[float], values: Sequence[float] | None = None) -> None:
    """Ticks at `places` alone, labelled by `values`. Where room is short, the earlier ones stay."""
    values = places if values is None else values
    labels = {p: _number(style.rounded(v, values)) for p, v in zip(places, values, strict=True)}
    axis.set_major_locator(_Thinned(FixedLocator(places)))
    axis.set_major_formatter(FuncFormatter(partial(_label_at, labels)))
    axis.minorticks_off()


def _label_at(labels: dict[float, str], place: float, _: Any) -> str:
    return labels.get(place, "")


class _Wrapping(Formatter):
    def __init__(self, names: Formatter, room: float, size: float) -> None:
        self.names, self.room, self.size = names, room, size

    def __call__(self, x: float, pos: int | None = None) -> str:
        return text.wrapped(self.names(x, pos), self.room, self.size)


class _Numbers(Formatter):
    """Plain decimals, which are also far quicker to set than maths, or else powers of ten."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _number(float(f"{x:.12g}"))

    def format_ticks(self, values: Any) -> list[str]:
        # Rounding leaves a linear axis with 1e-25 for 0.
        noise = 1e-12 * np.ptp(values) if len(values) and min(values) < 0 else 0
        labels = [self(value if abs(value) > noise else 0) for value in values]
        powers = np.log10([value for value in values if value > 0])
        are_powers = len(powers) == len(values) and np.allclose(powers, powers.round())
        if are_powers and any("$" in label for label in labels):
            return [f"$10^{{{round(power)}}}$" for power in powers]
        return labels


class _Remembering(Locator):
    """Matplotlib asks for the ticks a dozen times in one drawing."""

    asked: Any = None

    def __call__(self) -> Any:
        axis = _axis_of(self)
        sizes = *axis.get_view_interval(), _length(axis), _font_size(axis)
        question = sizes, axis.get_major_formatter()
        if question != self.asked:
            self.asked, self.ticks = question, self.choose(axis)
        return self.ticks

    def choose(self, axis: Axis) -> Array:
        raise NotImplementedError


class _LinearTicks(_Remembering, AutoLocator):
    """At most `bins` steps. Labels that changed with the layout could outgrow its margins."""

    def __init__(self, bins: int) -> None:
        super().__init__()
        self.bins = bins

    def set_params(self, **given: Any) -> None:
        """For `ax.locator_params(nbins=…)`."""
        super().set_params(**given)
        if isinstance(given.get("nbins"), int):
            self.bins, self.asked = given["nbins"], None

    def choose(self, axis: Axis) -> Array:
        # The last is there to be thinned, if labels are too long for all the others.
        locators = (MaxNLocator(n, steps=_ROUND) for n in (*range(self.bins, 0, -1), _MOST - 1))
        ends = axis.get_view_interval()
        return _first_that_fits(axis, (locator.tick_values(*ends) for locator in locators))


class _LogTicks(_Remembering, LogLocator):
    def choose(self, axis: Axis) -> Array:
        return _first_that_fits(axis, _log_choices(*sorted(axis.get_view_interval())))


class _MinorLogTicks(LogLocator):
    """Each tick is slow to make and to draw, so there are none out of view or too close to see."""

    def __call__(self) -> Any:
        axis = _axis_of(self)
        low, high = sorted(axis.get_view_interval())
        decades = np.log10(high / low)
        is_wide = _length(axis) > 2.5 * _font_size(axis) * decades
        if decades > _MOST_DECADES_WITH_MINOR_TICKS or not is_wide:
            return []
        return _in_view(axis, _multiples(low, high, range(1, 10)))


class _Thinned(_Remembering):
    def __init__(self, locator: Locator) -> None:
        self.locator = locator

    def choose(self, axis: Axis) -> Array:
        ticks = _in_view(axis, self.locator.tick_values(*axis.get_view_interval()))
        return _those_that_fit(axis, ticks)


def _log_choices(low: float, high: float) -> Iterator[Any]:
    """From the best to the sparsest."""
    powers = _multiples(low, high, [1])
    if np.count_nonzero((0.999 * low <= powers) & (powers <= 1.001 * high)) < 3:
        if high >= 5 * low:
            yield _multiples(low, high, [1, 2, 5])
            yield _multiples(low, high, [1, 3])
        if high < 10 * low:
            yield from (MaxNLocator(n, steps=_ROUND).tick_values(low, high) for n in (5, 4, 3, 2))
        if high < 100 * low:
            yield _multiples(low, high, [1, 2, 5])
            return
    exponents = np.log10(powers).round()
    for stride in range(1, exponents.size):
        yield powers[exponents % stride == 0]


def _multiples(low: float, high: float, factors: Sequence[int]) -> Array:
    exponents = np.arange(np.floor(np.log10(low)), np.floor(np.log10(high) + 1e-9) + 1)
    return np.outer(10.0**exponents, factors).ravel()


def _first_that_fits(axis: Axis, choices: Iterator[Any]) -> Array:
    """One tick gives no scale. If no choice of two or more fits, the fullest is thinned."""
    fullest = np.empty(0)
    for choice in choices:
        ticks = _in_view(axis, choice)
        if 1 < ticks.size <= _MOST and _have_room(axis, ticks):
            return ticks
        fullest = max(fullest, ticks, key=len)
    return _those_that_fit(axis, fullest)


def _those_that_fit(axis: Axis, ticks: Array) -> Array:
    kept = ticks[:1]
    for tick in ticks[1:]:
        more = np.sort(np.append(kept, tick))
        kept = more if _have_room(axis, more) else kept
    return kept


def _have_room(axis: Axis, ticks: Array) -> bool:
    places, ends = (axis.get_transform().transform(x) for x in (ticks, axis.get_view_interval()))
    gaps = np.abs(np.diff(places)) * _length(axis) / np.ptp(ends) / _font_size(axis)
    if not isinstance(axis, XAxis):
        return bool((gaps >= 1.5).all())
    labels = axis.get_major_formatter().format_ticks(list(ticks))
    widths = _DIGIT * np.array([_digits(label) for label in labels])
    return bool((gaps >= (widths[1:] + widths[:-1]) / 2 + _GAP).all())


def _digits(label: str) -> float:
    """About how many digits are as wide. Measuring would mean setting each choice as maths."""
    base, _, exponent = re.sub(r"\\mathdefault|[${} ]", "", label).partition("^")
    return len(re.sub(r"\\[a-z]+", "xx", base)) - base.count(".") / 2 + 0.8 * len(exponent)


def _number(value: float) -> str:
    tex = style.tex_number(value)
    return f"${tex}$" if "^" in tex or "\\" in tex else Formatter.fix_minus(tex)


def _in_view(axis: Axis, ticks: Any) -> Array:
    ticks = np.asarray(ticks, dtype=float)
    ticks = ticks[ticks > 0] if axis.get_scale() == "log" else ticks
    low, high = np.sort(axis.get_transform().transform(axis.get_view_interval()))
    places, slack = axis.get_transform().transform(ticks), 1e-10 * (high - low)
    return ticks[(low - slack <= places) & (places <= high + slack)]


def _axis_of(locator: Locator) -> Axis:
    assert isinstance(locator.axis, Axis)
    return locator.axis


def _length(axis: Axis) -> float:
    box = axis.axes.bbox
    return (box.width if isinstance(axis, XAxis) else box.height) * 72 / axis.axes.figure.dpi


def _font_size(axis: Axis) -> float:
    return axis.majorTicks[0].label1.get_fontproperties().get_size_in_points()
