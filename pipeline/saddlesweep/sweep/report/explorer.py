"""The data of the interactive diagram: real grid points, thinned to keep the page small."""

import base64
import itertools
import json
import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import to_hex

from saddlesweep.datasets.flags import flag_looks
from saddlesweep.datasets.grids import is_numeric
from saddlesweep.datasets.observables import further_dims, observables
from saddlesweep.datasets.panels import Results, reduce_all, setting_of
from saddlesweep.datasets.planes import (
    evenly_spaced,
    fewer_values,
    is_logarithmic,
    leading,
    on_plane,
    within_axes,
)
from saddlesweep.datasets.regions import phase_regions
from saddlesweep.plots.parts.maps import colour_scale
from saddlesweep.plots.parts.phase_diagram import NO_AXES, with_plane

# A cell takes a byte for its colour, and four for each value.
_MAX_CELLS, _MAX_SETTINGS, _MAX_VALUES = 200_000, 64, 8
_SHADES = 10


def explorer(results: Results, boundaries: xr.Dataset | None) -> dict[str, Any] | None:
    """Coloured by the theory's phases or, without them, by the first observable."""
    results, plane = with_plane(results)
    results = within_axes(results, plane)[0]
    shown = _shown(leading(results))
    if shown is None or not (shown.attrs["has_phases"] or shown[plane[0]].size > 1):
        return None
    x, y = plane
    others = [str(dim) for dim in shown.phase.dims if dim not in plane]
    counts = fewer_values({dim: shown.sizes[dim] for dim in others}, _MAX_SETTINGS)
    room = _MAX_CELLS // math.prod(counts.values())
    counts[y] = min(shown[y].size, max(math.isqrt(room), room // shown[x].size))
    counts[x] = min(room // counts[y], 1000)
    picks = {
        dim: evenly_spaced(range(shown.sizes[dim]), counts[dim])
        for dim in map(str, shown.phase.dims)
    }

    def axis(name: str) -> dict[str, Any]:
        values = np.atleast_1d(shown[name])
        # As text, because JSON has no infinity.
        form = ".12g" if is_numeric(shown[name]) else ""
        return {
            "name": "" if name in NO_AXES else name,
            "values": [format(value, form) for value in values[picks.get(name, slice(None))]],
            "log": bool(is_logarithmic(values)),
        }

    def cells(name: str, dtype: str) -> str:
        values = on_plane(shown[name].isel(picks).compute(), y, x).transpose(*others, y, x)
        with np.errstate(over="ignore"):
            return base64.b64encode(values.values.astype(dtype).tobytes()).decode()

    def regions(indices: tuple[int, ...]) -> list[list[float]]:
        part = shown.isel(dict(zip(others, indices, strict=True)))
        known = _known_points(results, part, plane) if shown.attrs["has_phases"] else []
        found = phase_regions(part, plane, boundaries, known)
        return [[code, *(float(f"{v:.8g}") for v in corners.flat)] for code, corners in found]

    looks = flag_looks(shown.phase)
    return {
        "title": shown.attrs["title"],
        "has_phases": shown.attrs["has_phases"],
        "x": axis(x),
        "y": axis(y),
        "choices": [axis(name) for name in others],
        "thinned": any(len(chosen) < shown.sizes[dim] for dim, chosen in picks.items()),
        "phases": {code: [look.name, look.colour, look.meaning] for code, look in looks.items()},
        "regions": [regions(each) for each in itertools.product(*(picks[dim] for dim in others))],
        "phase": cells("phase", "u1"),
        "values": [[name, cells(str(name), "<f4")] for name in shown.data_vars if name != "phase"],
    }


def _shown(dataset: xr.Dataset) -> xr.Dataset | None:
    """The values to read off, and a `phase` that gives the colours."""
    names = [name for name in observables(dataset) if not further_dims(dataset, name)]
    names = [f"{name}_mean" if "trial" in dataset.dims else name for name in names[:_MAX_VALUES]]
    has_phases = "phase" in dataset and "d" not in dataset.coords
    dataset = dataset.isel(d=-1, missing_dims="ignore")
    if has_phases:
        return dataset[["phase", *names]].assign_attrs(title="the phases", has_phases=True)
    if not names or not np.isfinite(dataset[names[0]]).any():
        return None
    size = f" at d = {dataset.d.item():g}" if "d" in dataset.coords else ""
    shown = dataset[names].assign(phase=_shades(dataset[names[0]].compute()))
    return shown.assign_attrs(title=f"{names[0]}{size}", has_phases=False)


def _shades(values: xr.DataArray) -> xr.DataArray:
    """Ranges of the values, as flags."""
    finite = values.values[np.isfinite(values.values)]
    steps = np.linspace(0, 1, _SHADES + 1)
    edges = np.asarray(colour_scale(finite).inverse(steps))
    codes = np.where(np.isfinite(values), np.digitize(values, edges[1:-1]) + 1, 0)
    colours = colormaps["viridis"]((steps[1:] + steps[:-1]) / 2)
    ranges = [f"{low:.4g} to {high:.4g}" for low, high in itertools.pairwise(edges)]
    attrs = {
        "flag_values": list(range(_SHADES + 1)),
        "flag_meanings": " ".join(f"shade_{code}" for code in range(_SHADES + 1)),
        "flag_descriptions": json.dumps(["no value", *ranges]),
        "flag_colors": " ".join(["white", *map(to_hex, colours)]),
    }
    return xr.DataArray(codes, values.coords, values.dims, attrs=attrs)


def _known_points(results: Results, part: xr.Dataset, plane: tuple[str, str]) -> list[xr.Dataset]:
    """The theory's phase at the simulated points that have the setting of `part`."""
    known = {m: data[["theory_phase"]] for m, data in results.items() if "theory_phase" in data}
    return list(reduce_all(known, setting_of(part, plane), plane).values())
