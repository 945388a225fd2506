"""Where values lie on the explorer's axes. Those that fit on no scale get a strip beside it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import is_logarithmic, leading
from saddlesweep.numerics.arrays import Array
from saddlesweep.sweep.report import words

# As shares of the scale's length.
_GAP, _STRIP, _MARGIN = 0.04, 0.1, 0.025


@dataclass(frozen=True)
class Axis:
    name: str
    meaning: str
    is_log: bool
    ends: tuple[float, float]  # of the scale
    strips: dict[float, tuple[float, float]]  # for ±∞, and on a log scale for 0 and below

    @classmethod
    def of(cls, results: Results, name: str) -> Self:
        coordinate = leading(results)[name]
        grid = np.sort(coordinate.values)
        is_log = bool(is_logarithmic(grid[np.isfinite(grid)]))
        values = np.unique(np.concatenate([np.ravel(data[name]) for data in results.values()]))
        fits = np.isfinite(values) & (values > (0 if is_log else -np.inf))
        low, high = float(values[fits][0]), float(values[fits][-1])
        axis = cls(name, words.meaning(coordinate), is_log, (low, high), {})
        step = _GAP + _STRIP
        for rank, value in enumerate(values[~fits & (values < low)][::-1].tolist()):
            axis.strips[value] = axis.at(-(rank + 1) * step), axis.at(-rank * step - _GAP)
        for value in values[~fits & (values > high)].tolist():
            axis.strips[value] = axis.at(1 + _GAP), axis.at(1 + step)
        return axis

    def at(self, share: float) -> float:
        """The place at this share of the way along the scale."""
        return float(self.between(*self.ends, share))

    def between(self, low: Any, high: Any, share: Any = 0.5) -> Any:
        return low * (high / low) ** share if self.is_log else low + (high - low) * share

    def is_on_scale(self, values: Array) -> Array:
        return ~np.isin(values, list(self.strips))

    def is_within_ends(self, values: Array) -> Array:
        return self.is_on_scale(values) & (self.ends[0] <= values) & (values <= self.ends[1])

    def places(self, values: Array) -> Array:
        places = values.astype(float)
        for value, strip in self.strips.items():
            places[values == value] = self.between(*strip)
        return places

    def cells(self, values: Array) -> Array:
        """From where to where each of the rising `values` is painted: halfway to its neighbours."""
        cells, on_scale = np.empty((2, values.size)), self.is_on_scale(values)
        own = values[on_scale]
        halfway = np.concatenate([own[:1], self.between(own[:-1], own[1:]), own[-1:]])
        cells[:, on_scale] = halfway[:-1], halfway[1:]
        for value, strip in self.strips.items():
            cells[:, values == value] = np.reshape(strip, (2, 1))
        return cells

    def described(self) -> dict[str, Any]:
        places = [*self.ends, *np.ravel(list(self.strips.values()))]
        view = self.between(min(places), max(places), np.array([-_MARGIN, 1 + _MARGIN]))
        return {
            "name": self.name,
            "meaning": self.meaning,
            "log": self.is_log,
            "ends": self.ends,
            "view": view.tolist(),
            "strips": [[words.label(v), self.between(*strip)] for v, strip in self.strips.items()],
        }


# A diagram with one axis paints its phases as bands: this second axis is one strip.
ACROSS = Axis("_across", "", False, (0, 1), {0.0: (0, 1)})
