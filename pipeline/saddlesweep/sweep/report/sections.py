"""What the report says about one sweep."""

import base64
import json
import math
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.analysis.extrapolation import Z_LIMIT
from saddlesweep.datasets.described import described
from saddlesweep.datasets.flags import flag_counts, flag_names
from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.report.explorer import explorer

_MAX_ROWS = 300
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
    boundaries = analyses["boundaries"].load() if "boundaries" in analyses else None
    return {
        "stores": {name: _store(store) for name, store in stores.items()},
        "agreements": {
            name: _agreement(dataset.load())
            for name, dataset in analyses.items()
            if "verdict" in dataset
        },
        "explorer": explorer(described(stores, outputs.model), boundaries),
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
            *(_label(largest[dim].values[i]) for dim, i in zip(dims, indices, strict=True)),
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
        "method": comparison.attrs["method"],
        "observable": comparison.attrs["observable"],
        "exponent": f"{comparison.attrs.get('bias_exponent', 0.5):.3g}",
        "counts": flag_counts(comparison.verdict),
        "left_out": size.size - worst.size,
        "z_limit": Z_LIMIT,
        "error": comparison["error"].long_name,
        "header": [*dims, "verdict", "theory", f"mean, {d}", "z", "solved", "at d = ∞", "z"],
        "rows": [cells(place) for place in worst],
    }


def _label(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, np.number) else str(value)


def _number(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def with_error(value: float, error: float) -> str:
    """0.1162(13): only the digits that the error supports."""
    if not 0 < error < math.inf or not math.isfinite(value):
        return _number(value, ".4g")
    if 0 < max(abs(value), error) < 1e-4:
        power = math.floor(math.log10(max(abs(value), error)))
        return f"{with_error(value / 10.0**power, error / 10.0**power)}e{power}"
    decimals = max(1 - math.floor(math.log10(error)), 0)
    return f"{value:.{decimals}f}({error * 10**decimals:.0f})"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
