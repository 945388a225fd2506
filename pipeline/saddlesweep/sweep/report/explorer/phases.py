"""The shapes of one phase diagram: its regions as the figures paint them, and its boundaries."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.planes import as_points, on_plane
from saddlesweep.datasets.regions import Region, boundaries_at, boundary_points, phase_regions
from saddlesweep.numerics.arrays import Array
from saddlesweep.sweep.report.explorer.axes import Axis

Plane = tuple[Axis, Axis]
_MAX_POINTS = 4 * 10**6  # to trace regions in
_REGION_BYTES = 64


class _Stretch(NamedTuple):
    """The scale of an axis, or one of its strips."""

    axis: Axis
    value: float | None  # of the strip

    def holds(self, values: Array) -> Array:
        return self.axis.is_on_scale(values) if self.value is None else values == self.value

    def finite(self, data: xr.Dataset) -> xr.Dataset:
        """Regions are traced in numbers, so 0 stands in for the value of a strip."""
        name = self.axis.name
        if self.value is None or name not in data.coords:
            return data
        return data.assign_coords({name: (data[name].dims, np.zeros(data[name].shape))})


def regions(
    panel: Results, plane: Plane, boundaries: xr.Dataset | None, room: float
) -> dict[str, Any] | None:
    """None if they would take more than `room` bytes."""
    names = plane[0].name, plane[1].name
    if panel["theory"].phase.size > _MAX_POINTS:
        return None
    theory = on_plane(panel["theory"].phase, *names).compute().to_dataset()
    codes = theory.phase.values
    if (codes.shape[1] + np.count_nonzero(codes[1:] != codes[:-1])) * _REGION_BYTES > room:
        return None
    probes = [as_points(d.theory_phase, names) for d in panel.values() if "theory_phase" in d]
    points = None if boundaries is None else boundaries_at(boundaries, theory)
    found = [
        region
        for box in itertools.product(*(_stretches(axis) for axis in plane))
        for region in _regions_in(box, theory, points, probes)
    ]
    return {
        "codes": np.array([region.code for region in found], np.int8),
        "lengths": np.array([len(region.corners) for region in found], np.int32),
        "corners": list(np.concatenate([region.corners for region in found]).T),
    }


def _stretches(axis: Axis) -> list[_Stretch]:
    return [_Stretch(axis, value) for value in (None, *axis.strips)]


def _regions_in(
    box: tuple[_Stretch, ...],
    theory: xr.Dataset,
    boundaries: xr.Dataset | None,
    probes: list[list[Array]],
) -> list[Region]:
    across, up = box
    names = across.axis.name, up.axis.name
    theory = theory.isel(
        {each.axis.name: each.holds(theory[each.axis.name].values) for each in box}
    )
    if not theory.phase.size:
        return []
    if boundaries is not None:
        x, y = boundary_points(boundaries, names)
        boundaries = up.finite(across.finite(boundaries.isel(point=across.holds(x) & up.holds(y))))
    known = []
    for x, y, codes in probes:
        here = across.holds(x) & up.holds(y)
        coords = {names[0]: ("point", x[here]), names[1]: ("point", y[here])}
        probe = xr.Dataset({"theory_phase": ("point", codes[here])}, coords)
        known.append(up.finite(across.finite(probe)))
    found = phase_regions(up.finite(across.finite(theory)), names, boundaries, known)
    for column, (axis, value) in enumerate(box):
        if value is not None:
            places = np.concatenate([region.corners[:, column] for region in found])
            low, width = places.min(), np.ptp(places)
            for _, corners in found:
                shares = (corners[:, column] - low) / width
                corners[:, column] = axis.between(*axis.strips[value], shares)
    return found


def lines(theory: xr.Dataset, plane: Plane, boundaries: xr.Dataset) -> Iterator[dict[str, Any]]:
    """For each kind of boundary, its points in order. NaN lifts the pen."""
    names = plane[0].name, plane[1].name
    points = boundaries_at(boundaries, theory)
    points = points.isel(point=np.isin(points.along.values, names))
    values = boundary_points(points, names)
    places = np.array([axis.places(each) for axis, each in zip(plane, values, strict=True)])
    # A boundary may have been found between the end of a scale and ∞, where it has no place.
    within = [axis.is_within_ends(each) for axis, each in zip(plane, values, strict=True)]
    on_scales = within[0] & within[1]
    curves = points.curve.values
    kinds = flag_names(points["kind"]).values if "kind" in points.data_vars else ""
    kinds = np.broadcast_to(kinds, curves.shape)
    for kind in dict.fromkeys(kinds.tolist()):
        own = kinds == kind
        # Where a curve changes its kind, the first part reaches the second.
        reached = own | np.append(False, own[:-1] & (np.diff(curves) == 0))
        path = np.where(reached & on_scales, places, np.nan)
        parts = [np.insert(path, np.flatnonzero(np.diff(curves)) + 1, np.nan, axis=1)]
        # In a strip a boundary is a point, drawn as a line across it.
        for row, axis in enumerate(plane):
            for value, strip in axis.strips.items():
                across = np.repeat(
                    places[:, own & (values[row] == value) & within[1 - row]], 3, axis=1
                )
                across[row] = np.resize([np.nan, *strip], across.shape[1])
                parts.append(across)
        yield {"kind": kind, "path": list(np.concatenate(parts, axis=1))}
