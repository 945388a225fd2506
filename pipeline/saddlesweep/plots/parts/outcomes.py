"""How the simulations ended, as markers on a phase diagram."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from saddlesweep.datasets.flags import flag_codes
from saddlesweep.datasets.grids import SOLVED_SHARE
from saddlesweep.datasets.planes import as_points
from saddlesweep.errors import InputError
from saddlesweep.plots.parts import style
from saddlesweep.plots.parts.legends import Label, Legend, sample
from saddlesweep.plots.parts.pen import USUAL, Pen

# A model's `outcomes`. From a simulation at one size: by label, a mask or (mask, colour).
Solutions = Callable[[xr.Dataset], Mapping[str, Any]]

_MARKERS = (("o", 6.5), ("D", 8.5), ("s", 11))
_MOST_OUTLINED = 50  # values along an axis
_SOLVED_COLOURS = (style.BLUE, "white", "#7b3294", "#999933", "#8c510a", "0.6")
_FAILURE_COLOURS = (
    *(style.BLACK, style.VERMILION, style.ORANGE, style.PURPLE),
    *(style.GREEN, style.SKY, "#882255", "#44AA99", "#DDCC77"),
)


class _Outcome(NamedTuple):
    label: str
    colour: str
    where: xr.DataArray


def draw_outcomes(
    ax: Axes,
    simulation: xr.Dataset,
    plane: tuple[str, ...],
    solutions: Solutions | None,
    order: int,
    pen: Pen = USUAL,
) -> Legend:
    """At the largest size. `order` numbers the simulation, and chooses its marker."""
    if "d" in simulation.dims:
        simulation = simulation.isel(d=int(simulation.d.values.argmax()))
    marker, size = _MARKERS[order % len(_MARKERS)]
    legend: Legend = {}
    for index, (label, colour, where) in enumerate(_outcomes(simulation, plane, solutions)):
        x, y, chosen = as_points(where, plane)
        if chosen.any():
            look: style.Look = {"marker": "x" if colour == "none" else marker, "markersize": size}
            look |= {"markeredgecolor": "black", "markeredgewidth": 0.7, "color": colour}
            # The larger marker goes behind, so that both show at a shared point.
            look = pen.points(zorder=5 - order / 10, clip_on=False, **look)
            # The outlines of markers in a close row would merge into a black bar.
            is_dense = max(np.unique(x).size, np.unique(y).size) > _MOST_OUTLINED
            bare = style.Look(markeredgewidth=0) if is_dense and colour != "none" else {}
            ax.plot(x[chosen], y[chosen], **look | bare)
            method, short = style.method_label(simulation), label.removeprefix("solved, ")
            entry = Label(f"{method}: {_shown(label)}", _shown(short), group=method)
            legend[entry] = sample(f"1 {order} {index:03}", look)
    return legend


def _shown(label: str) -> str:
    return style.words(label) if label.isidentifier() else style.typeset(label)


def status_colours(statuses: list[str]) -> dict[str, str]:
    """For those that are failures."""
    failures = (name for name in statuses if name not in ("solved", "not_computed"))
    return dict(zip(failures, itertools.cycle(_FAILURE_COLOURS)))


def _outcomes(
    simulation: xr.Dataset, plane: tuple[str, ...], solutions: Solutions | None
) -> list[_Outcome]:
    if "status" not in simulation:
        first, second = (simulation[name] for name in plane)
        everywhere = first.notnull() & second.notnull()
        return _solved(simulation, solutions, everywhere, "computed")
    status, codes = simulation.status.compute(), flag_codes(simulation.status)
    status = status if "trial" in status.dims else status.expand_dims("trial")
    counts = {name: (status == code).sum("trial") for name, code in codes.items()}
    share = counts["solved"] / status.sizes["trial"]
    solved, missing = share >= SOLVED_SHARE, counts["not_computed"] > 0
    outcomes = _solved(simulation, solutions, solved, "solved")
    partly = ~solved & (share > 0)
    outcomes.append(_Outcome(f"under {SOLVED_SHARE:.0%} solved", style.YELLOW, partly))

    if failures := status_colours(list(codes)):
        commonest = np.argmax([counts[name].values for name in failures], axis=0)
        for index, (name, colour) in enumerate(failures.items()):
            outcomes.append(_Outcome(name, colour, (share == 0) & (commonest == index)))
    outcomes = [each._replace(where=each.where & ~missing) for each in outcomes]
    return [*outcomes, _Outcome("trials missing", "none", missing)]


def _solved(
    simulation: xr.Dataset, solutions: Solutions | None, solved: xr.DataArray, word: str
) -> list[_Outcome]:
    """The model's kinds of solved point, and the points that are of none of them."""
    kinds = solutions(simulation) if solutions else {}
    if not isinstance(kinds, Mapping):
        raise InputError("expected it to return a dict of masks by label", "outcomes")
    outcomes, rest = [], solved
    for (label, kind), usual in zip(kinds.items(), itertools.cycle(_SOLVED_COLOURS)):
        where, colour = kind if isinstance(kind, tuple) else (kind, usual)
        if not isinstance(where, xr.DataArray) or not {*where.dims} <= {*solved.dims}:
            raise InputError(
                f"{label!r} needs a DataArray with one truth value for each point", "outcomes"
            )
        outcomes.append(_Outcome(str(label), colour, rest & where))
        rest = rest & ~where
    return [*outcomes, _Outcome(word, "0.85" if kinds else "white", rest)]
