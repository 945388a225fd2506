"""The data of the interactive diagram, which explorer.js draws with BokehJS."""

import base64
import json
import math
import zlib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import flag_codes, flag_looks
from saddlesweep.datasets.grids import SOLVED_SHARE, values_in
from saddlesweep.datasets.panels import MAX_PANELS, Panel, Results, coordinates, panels
from saddlesweep.datasets.planes import (
    choose_plane,
    evenly_spaced,
    fewer_values,
    leading,
    spans_decades,
)
from saddlesweep.model.model import Model
from saddlesweep.numerics.arrays import Array
from saddlesweep.sweep.report import words
from saddlesweep.sweep.report.explorer import phases
from saddlesweep.sweep.report.explorer.axes import ACROSS, Axis
from saddlesweep.sweep.report.readings import Reading, at_largest_size, grid_of, readings
from saddlesweep.sweep.report.verdicts import VERDICTS, comparisons

_MAX_CELLS, _MAX_MARKERS = 160**2, 2500  # in one panel, which a phone must draw at once
_LEAST_POINTS, _LEAST_PANEL_BYTES = 16, 25_000
_FILLS_A_MAP = 4  # values along each axis
_NUMBER_BYTES = 4 * 4 / 3  # in base64


def explorer(
    results: Results, stores: Results, analyses: Results, model: Model, room: float
) -> str | None:
    """Packed, in about `room` bytes at most. None if no parameter is swept along an axis.

    `results` are the `stores` as `described` gives them.
    """
    swept = _axes_of(leading(results))
    shown = list({r.title: r for data in results.values() for r in readings(data)}.values())
    has_phases = "phase" in results.get("theory", ())
    if not swept or not (shown or has_phases):
        return None
    axes = [Axis.of(results, name) for name in swept]
    ready = {method: _prepared(method, data, analyses, shown) for method, data in results.items()}
    most = int(np.clip(room // _LEAST_PANEL_BYTES, 1, MAX_PANELS))
    chosen, lacks_panels = panels(ready, tuple(swept), most, most)
    boundaries = analyses.get("boundaries")
    drawn = [_panel(p.results, axes, shown, boundaries, room / len(chosen)) for p in chosen]
    looks = flag_looks(results["theory"].phase) if has_phases else {}
    statuses = {
        m: words.status_meanings(d.status, model) for m, d in ready.items() if _has_trials(d)
    }
    menus, settings = _menus(results, chosen)
    data = {
        "axes": [axis.described() for axis in axes],
        "observables": [
            {"name": each.title, "meaning": each.meaning, "log": _is_log(drawn, index)}
            for index, each in enumerate(shown)
        ],
        "phases": [[code, look._asdict()] for code, look in looks.items()],
        "verdicts": [[name, verdict._asdict()] for name, verdict in VERDICTS.items()],
        "methods": [[m, [*statuses.get(m, {}).items()]] for m in results if m != "theory"],
        "solvedShare": SOLVED_SHARE,
        "menus": menus,
        # Figures spare their titles those parameters that only have their defaults.
        "fixed": [
            [name, words.values_of(values).removeprefix("= "), words.meaning(values)]
            for name, values in coordinates(stores).items()
            if name not in coordinates(results)
        ],
        "lacksPanels": lacks_panels,
        "panels": [each | setting for each, setting in zip(drawn, settings, strict=True)],
    }
    return _packed(json.dumps(data, default=_array, allow_nan=False).encode())


@cache
def library() -> str:
    """BokehJS, packed. It is read from the package, whose import would take ten times as long."""
    folder = Path(str(distribution("bokeh").locate_file("bokeh/server/static/js")))
    parts = [(folder / name).read_bytes() for name in ("bokeh.min.js", "bokeh-api.min.js")]
    return _packed(b"\n;".join(parts))


def _axes_of(dataset: xr.Dataset) -> list[str]:
    """Two for a map, or one for a curve. A few values of a second parameter make a menu."""
    swept = [name for name in choose_plane(dataset) if dataset.sizes.get(name, 0) > 1]
    if all(dataset.sizes[name] >= _FILLS_A_MAP for name in swept):
        return swept
    return [max(swept, key=dataset.sizes.__getitem__)]


def _has_trials(dataset: xr.Dataset) -> bool:
    return "trial" in dataset.coords


def _prepared(method: str, data: xr.Dataset, analyses: Results, shown: list[Reading]) -> xr.Dataset:
    """At its largest size, with a variable for each thing that a panel needs, and no other."""
    data = at_largest_size(data)
    kept = {name: data.variables[name] for name in ("phase", "theory_phase") if name in data}
    for index, reading in enumerate(shown):
        if reading.is_in(data):
            kept[f"value {index}"] = reading.value(data)
            if _has_trials(data):
                kept[f"error {index}"] = reading.error(data)
            if (theory := reading.theory(data)) is not None:
                kept[f"theory {index}"] = theory
            if (verdict := _verdict(method, data, analyses, reading)) is not None:
                kept[f"verdict {index}"] = verdict
    if _has_trials(data):
        kept["status"] = data.variables["status"]
    return xr.Dataset(kept, data.coords, data.attrs)


def _verdict(
    method: str, data: xr.Dataset, analyses: Results, reading: Reading
) -> xr.Variable | None:
    """As places in `VERDICTS`."""
    store = method if reading.name == data.attrs.get("headline") else f"{method}_{reading.name}"
    if (comparison := comparisons(analyses).get(f"{store}_agreement")) is None:
        return None
    places = np.zeros(len(VERDICTS), np.int8)
    for name, code in flag_codes(comparison.verdict).items():
        places[code] = list(VERDICTS).index(name)
    # A comparison keeps the order of the dimensions, but may have renamed one.
    dims = data.variables[f"{reading.name}_mean"].dims
    return reading.at_its_place(xr.Variable(dims, places[comparison.verdict.values]), data)


def _menus(results: Results, chosen: list[Panel]) -> tuple[list[Any], list[dict[str, Any]]]:
    """The menus; and each panel's place in them, and its other parameters."""
    menus, settings = [], [dict[str, Any](choices=[], fixed=[]) for _ in chosen]
    for name, coordinate in coordinates(results).items():
        own = [panel.setting.get(name) for panel in chosen]
        ordered = [value for value in values_in(results.values(), name) if value in own]
        values = list(dict.fromkeys([*ordered, *own]))
        texts = words.labels(["none" if value is None else value for value in values])
        formulas = {data[name].attrs.get("formula") for data in results.values() if name in data}
        is_menu = len(values) > 1 and (len(formulas) > 1 or None in formulas)
        if is_menu:
            menus.append({"name": name, "meaning": words.meaning(coordinate), "values": texts})
        for setting, value in zip(settings, own, strict=True):
            if is_menu:
                setting["choices"].append(values.index(value))
            elif value is not None:
                setting["fixed"].append(
                    [name, texts[values.index(value)], words.meaning(coordinate)]
                )
    return menus, settings


def _panel(
    panel: Results,
    axes: list[Axis],
    shown: list[Reading],
    boundaries: xr.Dataset | None,
    room: float,
) -> dict[str, Any]:
    simulations = {method: data for method, data in panel.items() if method != "theory"}
    found: dict[str, Any] = {
        "simulations": [
            {"method": method} | _points(data, axes, len(shown), room / 4 / len(simulations))
            for method, data in simulations.items()
        ],
        "lines": [],
    }
    if "theory" not in panel:
        return found
    theory = panel["theory"]
    found["grid"] = _grid(theory, axes, len(shown), room / 2)
    if "phase" in theory:
        plane = axes[0], axes[1] if len(axes) > 1 else ACROSS
        level = {} if len(axes) > 1 else {ACROSS.name: 0.0}
        on_plane = {method: data.assign_coords(level) for method, data in panel.items()}
        found["regions"] = phases.regions(on_plane, plane, boundaries, room)
        if boundaries is not None:
            lines = list(phases.lines(theory, plane, boundaries))
            fits = sum(each.nbytes for line in lines for each in line["path"]) <= room / 4
            found |= {"lines": lines if fits else [], "lacksLines": not fits}
    return found


def _thinned(data: xr.Dataset, most: float, room: float) -> tuple[xr.Dataset, bool]:
    """With rising axes, and few enough points for `room`."""
    sizes = grid_of(data)
    most = np.clip(room / _NUMBER_BYTES / (len(data.data_vars) + 1), _LEAST_POINTS, most)
    # `fewer_values` goes step by step, so it starts near its answer.
    longest = max(math.isqrt(int(most)), int(most) // min(sizes.values(), default=1))
    start = {dim: min(size, longest) for dim, size in sizes.items()} if len(sizes) > 1 else sizes
    counts = fewer_values(start, int(most))
    picks = {dim: evenly_spaced(np.argsort(data[dim].values), counts[dim]) for dim in sizes}
    return data.isel(picks), counts != sizes


def _grid(theory: xr.Dataset, axes: list[Axis], count: int, room: float) -> dict[str, Any]:
    """Flat, with the last axis running fastest."""
    theory, is_thinned = _thinned(theory, _MAX_CELLS, room)
    sizes = {axis.name: theory.sizes[axis.name] for axis in axes}
    values = [theory[axis.name].values.astype(float) for axis in axes]
    return {
        "thinned": is_thinned,
        "parameters": values,
        "places": [axis.places(each) for axis, each in zip(axes, values, strict=True)],
        "cells": [list(axis.cells(each)) for axis, each in zip(axes, values, strict=True)],
        "phase": _flat(theory, "phase", sizes),
        "values": [_flat(theory, f"value {index}", sizes) for index in range(count)],
    }


def _points(data: xr.Dataset, axes: list[Axis], count: int, room: float) -> dict[str, Any]:
    data, is_thinned = _thinned(data, _MAX_MARKERS, room)
    sizes = grid_of(data)
    values = [data.variables[axis.name].set_dims(sizes).values.ravel() * 1.0 for axis in axes]
    found = {
        "thinned": is_thinned,
        "d": words.label(data.d.item()),
        "parameters": values,
        "places": [axis.places(each) for axis, each in zip(axes, values, strict=True)],
        "phase": _flat(data, "theory_phase", sizes),
        "trials": data.sizes.get("trial", 0),
    }
    names = {"values": "value", "errors": "error", "theories": "theory", "verdicts": "verdict"}
    for key, name in names.items():
        found[key] = [_flat(data, f"{name} {index}", sizes) for index in range(count)]
    if _has_trials(data):
        status = data.status.transpose(*sizes, "trial").values.reshape(values[0].size, -1)
        codes = flag_codes(data.status).values()
        found["outcomes"] = [(status == code).sum(axis=1, dtype=np.int32) for code in codes]
    return found


def _flat(data: xr.Dataset, name: str, sizes: dict[str, int]) -> Array | None:
    """Numbers go in single precision, unless they lie outside its range."""
    if name not in data.data_vars:
        return None
    values = data.variables[name].set_dims(sizes).values.ravel()
    if name.endswith("phase") or name.startswith("verdict"):
        return values.astype(np.int8)
    with np.errstate(over="ignore", under="ignore"):
        short = values.astype(np.float32)
    fits = np.allclose(short, values, rtol=1e-7, atol=0, equal_nan=True)
    return short if fits else values.astype(float)


def _is_log(drawn: list[dict[str, Any]], index: int) -> bool:
    layers = [layer for panel in drawn for layer in (panel.get("grid"), *panel["simulations"])]
    columns = [layer["values"][index] for layer in layers if layer]
    return spans_decades(np.concatenate([[], *(each for each in columns if each is not None)]))


def _array(values: Array) -> dict[str, str]:
    """As bytes, because JSON has neither ∞ nor NaN."""
    little_endian = values.astype(values.dtype.newbyteorder("<"))
    return {
        "$type": values.dtype.name,
        "$bytes": base64.b64encode(little_endian.tobytes()).decode(),
    }


def _packed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, level=4)).decode()
