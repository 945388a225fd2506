"""What the report says about one sweep."""

import base64
import importlib
import itertools
import json
import math
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.extrapolation import Z_LIMIT
from saddlesweep.datasets.flags import flag_codes, flag_counts, flag_names
from saddlesweep.datasets.planes import (
    choose_plane,
    evenly_spaced,
    fewer_values,
    is_logarithmic,
    on_plane,
    within_axes,
)
from saddlesweep.plots.parts.panels import Results, panels, reduce_all
from saddlesweep.plots.parts.regions import phase_regions
from saddlesweep.sweep.outputs import Outputs

_MAX_ROWS = 300
# The interactive diagram: its cells, at 21 bytes each, and its choices.
_MAX_CELLS, _MAX_SETTINGS = 200_000, 64
# The verdicts that call for a look come first in the table.
_ORDER = (
    "disagrees",
    "only_simulation",
    "only_theory",
    "off_at_one_d",
    "undecided",
    "too_few",
    "agrees",
)


def section(outputs: Outputs) -> dict[str, Any]:
    stores, analyses = outputs.open_stores(), outputs.open_analyses()
    images = (path for path in outputs.figures.files() if path.suffix == ".png")
    figures = importlib.import_module(f"saddlesweep.models.{outputs.model.name}.figures")
    return {
        "stores": {name: _store(store) for name, store in stores.items()},
        "agreements": {
            name.removesuffix("_agreement"): _agreement(dataset.load())
            for name, dataset in analyses.items()
            if "verdict" in dataset
        },
        "explorer": _explorer(stores, analyses.get("boundaries"), figures)
        if hasattr(figures, "PLANE")
        else None,
        "images": {path.stem: _base64(path.read_bytes()) for path in images},
    }


def _store(store: xr.Dataset) -> dict[str, Any]:
    flags = store.get("status", store.get("phase"))
    return {
        "sizes": dict(store.sizes),
        "outcomes": {} if flags is None else flag_counts(flags),
        "versions": json.loads(store.versions),
    }


def _agreement(comparison: xr.Dataset) -> dict[str, Any]:
    largest = comparison.isel(d=-1)
    dims = list(comparison.verdict.dims)
    shown = ("theory", "mean", "error", "z", "limit", "limit_error", "z_limit")
    columns = {name: largest[name] for name in shown} | {
        "solved": largest.share.sel(outcome="solved"),
        "verdict": flag_names(largest.verdict),
    }
    flat = {
        name: x.variable.set_dims(comparison.verdict.sizes).values.ravel()
        for name, x in columns.items()
    }
    ranks = [
        next((rank for rank, start in enumerate(_ORDER) if verdict.startswith(start)), len(_ORDER))
        for verdict in flat["verdict"]
    ]
    size = np.abs(np.where(np.isnan(flat["z_limit"]), flat["z"], flat["z_limit"]))
    worst = np.lexsort((-size, ranks))[:_MAX_ROWS]

    def cells(place: int) -> list[str]:
        row, indices = (
            {name: column[place] for name, column in flat.items()},
            np.unravel_index(place, comparison.verdict.shape),
        )
        return [
            *(f"{largest[dim].values[i]:.6g}" for dim, i in zip(dims, indices, strict=True)),
            row["verdict"],
            _number(row["theory"], ".6g"),
            with_error(row["mean"], row["error"]),
            _number(row["z"], "+.1f"),
            f"{row['solved']:.0%}",
            with_error(row["limit"], row["limit_error"]),
            _number(row["z_limit"], "+.1f"),
        ]

    d = f"d = {largest.d.item():g}"
    return {
        "counts": flag_counts(comparison.verdict),
        "left_out": size.size - worst.size,
        "z_limit": Z_LIMIT,
        "error": comparison.error.long_name,
        "header": [*dims, "verdict", "theory", f"mean, {d}", "z", "solved", "at d = ∞", "z"],
        "rows": [cells(place) for place in worst],
    }


def _number(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def with_error(value: float, error: float) -> str:
    """0.1162(13): only the digits that the error supports."""
    if not error > 0:
        return _number(value, ".4g")
    decimals = max(1 - math.floor(math.log10(error)), 0)
    return f"{value:.{decimals}f}({error * 10**decimals:.0f})"


def _explorer(stores: Results, boundaries: xr.Dataset | None, figures: Any) -> dict[str, Any]:
    """The data of the interactive diagram: real grid points, thinned to keep the page small."""
    x, y = choose_plane(stores["theory"], figures.PLANE)
    stores = within_axes(stores, (x, y))[0]
    theory = stores["theory"]
    others = [str(dim) for dim in theory.phase.dims if dim not in (x, y)]
    counts = fewer_values({dim: theory.sizes[dim] for dim in others}, _MAX_SETTINGS)
    room = _MAX_CELLS // math.prod(counts.values())
    counts[y] = min(theory[y].size, max(math.isqrt(room), room // theory[x].size))
    counts[x] = min(room // counts[y], 1000)
    picks = {
        dim: evenly_spaced(range(theory.sizes[dim]), counts[dim])
        for dim in map(str, theory.phase.dims)
    }

    def axis(name: str) -> dict[str, Any]:
        values = np.atleast_1d(theory[name])
        # As text, because JSON has no infinity.
        return {
            "name": name,
            "values": [f"{value:.12g}" for value in values[picks.get(name, slice(None))]],
            "log": bool(is_logarithmic(values)),
        }

    def cells(name: str, dtype: str) -> str:
        values = on_plane(theory[name].isel(picks).load(), y, x).transpose(*others, y, x)
        return _base64(values.values.astype(dtype).tobytes())

    def regions(indices: tuple[int, ...]) -> list[list[float]]:
        part = theory.isel(dict(zip(others, indices, strict=True)))
        (panel,) = panels({"theory": part}, (x, y))[0]
        simulations = reduce_all(stores, panel.setting, (x, y)).values()
        found = phase_regions(part, (x, y), boundaries, simulations)
        return [[code, *(float(f"{v:.8g}") for v in corners.flat)] for code, corners in found]

    codes = flag_codes(theory.phase)
    return {
        "x": axis(x),
        "y": axis(y),
        "choices": [axis(name) for name in others],
        "thinned": any(len(chosen) < theory.sizes[dim] for dim, chosen in picks.items()),
        "phases": {code: [name, figures.PHASES[name].colour] for name, code in codes.items()},
        "regions": [regions(each) for each in itertools.product(*(picks[dim] for dim in others))],
        "phase": cells("phase", "u1"),
        "values": [[name, cells(name, "<f4")] for name in figures.HOVERED],
    }


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
