"""What was run in a sweep, and how it ended."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from saddlesweep.datasets.flags import flag_counts, flag_looks
from saddlesweep.datasets.grids import parameters
from saddlesweep.datasets.observables import further_dims, observables
from saddlesweep.datasets.panels import Results
from saddlesweep.datasets.stores import record
from saddlesweep.model.model import Model
from saddlesweep.sweep.report import words
from saddlesweep.sweep.report.readings import at_largest_size, grid_of, readings
from saddlesweep.sweep.report.tables import Row, Table
from saddlesweep.sweep.report.verdicts import BAD, OPEN, Finding, comparisons, finding, tally

_SEED = "the seed of the random draws"


def extent(store: xr.Dataset) -> str:
    """Such as "15 points (5 values of x × 3 of y), at d = 50, 200, with 16 trials each"."""
    grid = {name: size for name, size in grid_of(store).items() if size > 1}
    text = words.count(math.prod(grid.values()), "point")
    axes = [
        f"{size:,} {'of' if place else 'values of'} {name}"
        for place, (name, size) in enumerate(sorted(grid.items(), key=lambda item: -item[1]))
    ]
    if len(axes) == 1:
        text = axes[0]
    elif axes:
        text += f" ({' × '.join(axes)})"
    if "d" in store.coords:
        text += f"; size d: {words.values_of(store.d)}"
    if "trial" in store.dims:
        text += f"; {words.count(store.sizes['trial'], 'trial')} at each"
    return text


def findings(stores: Results, analyses: Results) -> Iterator[Finding]:
    if counts := tally(analyses):
        yield finding(counts)
    elif "theory" not in stores:
        yield Finding("", "The model has no theory to compare with.")
    elif len(stores) == 1:
        yield Finding("", "Theory only: nothing was simulated to test it.")
    judged = {data.attrs["method"] for data in comparisons(analyses).values()}
    for method, store in stores.items():
        if "theory" in stores and method not in ("theory", *judged):
            yield Finding(OPEN, _without_a_verdict(method, store))


def _without_a_verdict(method: str, store: xr.Dataset) -> str:
    if "trial" in store.dims:
        return f"No observable of {method} was compared with the theory."
    largest, distances = at_largest_size(store), []
    for reading in readings(largest):
        if (theory := reading.theory(largest)) is not None:
            with np.errstate(invalid="ignore"):
                gaps = abs(reading.value(largest).astype(float) - theory).values
            if not np.isnan(gaps).all():
                distances.append(f"{words.label(np.nanmax(gaps), 2)} in {reading.title}")
    text = f"The method {method} has no trials, so it has no error bars and gets no verdict."
    if distances:
        size = words.label(largest.d.item())
        text += f" At d = {size}, where both have values, its largest distance from the theory is "
        text += f"{', '.join(distances)}."
    return text


def settings_of(store: xr.Dataset) -> dict[str, Any]:
    """Those that were not swept."""
    made_from = record(store.attrs).get("made_from", {}).values()
    names = [name for each in made_from for name in each["settings"]]
    names = [*store.attrs.get("settings", "").split(), *names, "seed"]
    return {name: store.attrs[name] for name in names if name in store.attrs}


def parameter_table(stores: Results, model: Model) -> Table:
    """Each parameter and setting, with its values in each method where those differ."""
    meanings = {parameter.name: parameter.meaning for parameter in model.parameters}
    values: dict[str, dict[str, str]] = {name: {} for name in meanings}
    for method, store in stores.items():
        options = model.methods[method].options.model_fields
        fields = model.settings_class.model_fields | options
        swept = [name for name in store.coords if name in (*parameters(store), *fields, "d")]
        own = {str(name): words.values_of(store[name]) for name in swept}
        for name, value in settings_of(store).items():
            is_switch = name in fields and fields[name].annotation is bool
            own.setdefault(name, str(bool(value)).lower() if is_switch else words.label(value))
        for name, text in own.items():
            values.setdefault(name, {})[method] = text
            if name in fields:
                meanings.setdefault(name, (fields[name].description or "").replace("`", ""))
            elif name in store.coords:
                meanings.setdefault(name, words.meaning(store[name]))
    meanings.setdefault("seed", _SEED)

    def cell(by_method: dict[str, str]) -> str:
        if len(by_method) == len(stores) and len({*by_method.values()}) == 1:
            return next(iter(by_method.values()))
        return "\n".join(f"{method}: {text}" for method, text in by_method.items())

    rows = [
        Row([name, "" if meanings.get(name) == name else meanings.get(name, ""), cell(by_method)])
        for name, by_method in values.items()
        if by_method
    ]
    return Table.of_words(
        "parameters", "Parameters and settings", ["name", "meaning", "values"], rows
    )


def observable_table(stores: Results) -> Table:
    meanings, methods = dict[str, str](), dict[str, list[str]]()
    for method, store in stores.items():
        for name in observables(store):
            along = "".join(f", along {dim}" for dim in further_dims(store, name))
            meanings.setdefault(name, (words.meaning(store[name]) + along).removeprefix(", "))
            methods.setdefault(name, []).append(method)
    rows = [Row([name, text, ", ".join(methods[name])]) for name, text in meanings.items()]
    return Table.of_words("observables", "Observables", ["name", "meaning", "given by"], rows)


def outcome_table(stores: Results, model: Model) -> Table:
    """How many points of the theory lie in each phase, and how many trials ended in each way."""
    rows = []
    for method, store in stores.items():
        for flags in _flags_of(store):
            looks = {look.name: look for look in flag_looks(flags).values()}
            is_phase = flags.name == "phase"
            usual = {} if is_phase else words.status_meanings(flags, model)
            for name, number in flag_counts(flags).items():
                meaning = usual.get(name, looks[name].meaning)
                cells = [words.spaced(name), meaning, method, words.count(number, _unit(flags))]
                colour = looks[name].colour if is_phase else ""
                rows.append(Row(cells, BAD if name == "failed" else "", colour))
    header = ["name", "meaning", "method", "count"]
    return Table.of_words("outcomes", "Phases and outcomes", header, rows)


def _flags_of(store: xr.Dataset) -> list[xr.DataArray]:
    present = (store[name] for name in ("status", "phase") if name in store.data_vars)
    return [flags for flags in present if "flag_meanings" in flags.attrs]


def _unit(flags: xr.DataArray) -> str:
    return "trial" if "trial" in flags.dims else "point"


def progress(store: xr.Dataset) -> str:
    """How much of a store with gaps is there."""
    if every := _flags_of(store):
        flags, counts = every[0], flag_counts(every[0])
        done = flags.size - counts.get("not_computed", 0) - counts.get("failed", 0)
        return f"{done:,} of {words.count(flags.size, _unit(flags))} computed"
    if reading := next(readings(store), None):
        values = reading.value(store)
        done = int(values.notnull().sum())
        return f"{done:,} of {words.count(values.size, 'point')} with a value of {reading.title}"
    return "some points are missing"


def versions(stores: Results) -> list[str]:
    """A line for each set of versions that wrote one of the stores."""
    each = (json.loads(store.attrs["versions"]) for store in stores.values())
    lines = (
        ", ".join(f"{name} {number}" for name, number in one.items() if number) for one in each
    )
    return list(dict.fromkeys(lines))
