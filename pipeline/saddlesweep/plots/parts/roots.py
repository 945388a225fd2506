"""Every root of a free energy along one line of the grid, with the selected one solid."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saddlesweep.datasets.flags import flag_codes
from saddlesweep.datasets.grids import swept
from saddlesweep.datasets.observables import observables
from saddlesweep.datasets.planes import choose_plane, is_logarithmic, spans_decades
from saddlesweep.numerics.arrays import Array
from saddlesweep.plots.parts import page, style
from saddlesweep.plots.parts.legends import Label, Legend, sample
from saddlesweep.plots.parts.lines import COARSE
from saddlesweep.plots.parts.pen import USUAL, Pen

_MAX_PANELS, _MAX_LINES_SEARCHED = 9, 200
_LOOKS: dict[str, style.Look] = {
    "selected": {"linestyle": "-", "linewidth": 2.2},
    "metastable": {"linestyle": "--", "linewidth": 1.4},
    "rejected": {"linestyle": ":", "linewidth": 1.2},
}


def roots_figure(theory: xr.Dataset) -> Iterator[tuple[str, Figure]]:
    """On the line of the grid along which the verdicts change most often, if there is a line."""
    plane = [name for name in choose_plane(theory) if name in swept(theory)]
    if not plane:
        return
    _, along, line = max((_busiest_line(theory, name) for name in plane), key=lambda x: x[0])
    line = line.load()
    names = [None, *observables(line), *(["stable"] if "stable" in line else [])][:_MAX_PANELS]
    figure, axes = page.new_page(len(names), 2 if len(names) == 4 else 3)
    legend: Legend = {}
    for ax, name in zip(axes, names, strict=True):
        legend |= draw_roots(ax, line, along, name)
    page.finish(
        figure, page.heading("Every root of the free energy", style.fixed_labels(line)), legend
    )
    yield "branches", figure


def draw_roots(
    ax: Axes, line: xr.Dataset, along: str, name: str | None, pen: Pen = USUAL
) -> Legend:
    """`line` has the one swept parameter `along`.

    Without a `name`, draw f minus that of the solution: f itself differs too little to be seen.
    """
    line = line.isel({along: np.isfinite(line[along].values)}).sortby(along)
    values = line.branch_value - line.value if name is None else line[f"branch_{name}"]
    x, y = line[along].values, values.transpose("branch", along).values
    verdict = line.branch_verdict.transpose("branch", along).values
    codes = flag_codes(line.branch_verdict)
    looks = np.select([verdict == codes["selected"], verdict == codes["metastable"]], [0, 1], 2)

    legend: Legend = {}
    branches = np.array([label.partition("#")[0] for label in line.branch.values.tolist()])
    places = _places(line, along)
    colours = dict(zip(dict.fromkeys(branches.tolist()), itertools.cycle(style.palette())))
    for order, (branch, colour) in enumerate(pen.colours(colours).items()):
        for track in _tracks(
            np.flatnonzero(branches == branch), verdict != codes["absent"], places
        ):
            handle = sample(f"0 {order:03}", pen.line(color=colour))
            legend[Label(style.words(branch), series=True, key=branch)] = handle
            starts = np.flatnonzero(np.diff(looks[*track.T], prepend=-1))
            for start, stop in zip(starts, [*starts[1:], len(track)], strict=True):
                rank = looks[*track[start]]
                label, look = list(_LOOKS.items())[rank]
                # The step between two styles takes the weaker one: only what was selected is solid.
                start -= start > 0 and looks[*track[start - 1]] < rank
                stop += stop < len(track) and looks[*track[stop]] < rank
                slots, points = track[start:stop].T
                marker = "." if len(points) == 1 or x.size <= COARSE else ""
                # The dashes carry a meaning, so a user's go to the selected root alone.
                look = pen.line(**look) | ({"linestyle": look["linestyle"]} if rank else {})
                ax.plot(x[points], y[slots, points], **{"color": colour, "marker": marker} | look)
                legend[label] = sample(f"1 {rank}", look | {"color": "0.2"})

    ax.set_xscale("log" if is_logarithmic(x) else "linear")
    is_size = name not in (None, "value", "stable")
    ax.set_yscale("log" if is_size and spans_decades(y.ravel()) else "linear")
    label = "$f$ minus that of the solution" if name is None else style.axis_label(line[name])
    ax.set(xlabel=style.axis_label(line[along]), ylabel=label)
    _keep_to_the_valid(ax, y[looks < 2], y)
    return legend


def _keep_to_the_valid(ax: Axes, valid: Array, everything: Array) -> None:
    """A rejected root that runs off to infinity must not flatten the others."""
    valid, everything = valid[np.isfinite(valid)], everything[np.isfinite(everything)]
    if ax.get_yscale() == "linear" and valid.size and np.ptp(everything) > 6 * np.ptp(valid) > 0:
        room = 1.5 * np.ptp(valid)
        low = max(valid.min() - room, everything.min() - room / 10)
        high = min(valid.max() + room, everything.max() + room / 10)
        ax.set_ylim(low, high)


def _busiest_line(theory: xr.Dataset, along: str) -> tuple[tuple[int, int], str, xr.Dataset]:
    """Its number of changes and of points, `along`, and the line. Of equals, the middle one."""
    others = [name for name in theory.phase.dims if name != along]
    most = round(_MAX_LINES_SEARCHED ** (1 / max(len(others), 1)))
    theory = theory.isel(
        {name: slice(None, None, -(-theory.sizes[name] // most)) for name in others}
    )
    verdict = theory.branch_verdict.transpose("branch", *others, along).values
    changes = (verdict[..., 1:] != verdict[..., :-1]).any(axis=0).sum(axis=-1)
    busiest = np.flatnonzero(changes == changes.max())
    place = np.unravel_index(busiest[busiest.size // 2], changes.shape)
    line = theory.isel(dict(zip(others, place, strict=True)))
    return (int(changes.max()), theory.sizes[along]), along, line


def _places(line: xr.Dataset, along: str) -> Array:
    """By slot and point, coordinates in which a root moves little from one point to the next."""
    columns = [line[f"branch_{name}"].transpose("branch", along) for name in observables(line)]
    return np.arcsinh(np.nan_to_num(np.stack(columns, axis=-1)))


def _tracks(slots: Array, present: Array, places: Array) -> list[Array]:
    """Rows of (slot, point) for each root of a branch. Its slots go by rank, which can change."""
    # Here, because this import takes as long as that of Matplotlib, and few models need it.
    from scipy.optimize import linear_sum_assignment

    tracks: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for point in range(present.shape[1]):
        here = slots[present[slots, point]]
        before = slots[present[slots, point - 1]] if point else slots[:0]
        distance = np.abs(places[before, point - 1][:, None] - places[here, point]).sum(axis=-1)
        for old, new in zip(*linear_sum_assignment(distance), strict=True):
            tracks[here[new], point] = tracks.pop((before[old], point - 1))
        for slot in here:
            tracks[slot, point].append((slot, point))
    return [np.array(track) for track in tracks.values()]
