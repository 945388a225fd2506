"""What the report says about one sweep."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial

from saddlesweep.analysis.csv_files import csv_bytes
from saddlesweep.datasets.described import described
from saddlesweep.datasets.panels import Results
from saddlesweep.model.model import Model
from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.report import overview, results, words
from saddlesweep.sweep.report.attachments import Attachment, Figure
from saddlesweep.sweep.report.captions import captions
from saddlesweep.sweep.report.data_files import DataFile, data_files
from saddlesweep.sweep.report.explorer import explorer
from saddlesweep.sweep.report.readings import grid_of
from saddlesweep.sweep.report.tables import Table
from saddlesweep.sweep.report.verdicts import Finding, comparisons, tally
from saddlesweep.sweep.storage.store import has_gaps

# Shares of a sweep's room on the page.
_FOR_EXPLORER, _FOR_ROWS = 0.35, 0.1
_ROW_BYTES, _LEAST_ROWS, _MAX_ROWS = 200, 10, 300
_MAX_THEORY_ROWS = 30  # a larger theory is read in the explorer
_MAX_TRACEBACK = 20_000  # letters


@dataclass
class Section:
    name: str
    model: Model
    extents: dict[str, str]  # by method
    gaps: dict[str, str]  # by method
    tracebacks: dict[str, str]  # by method
    tally: Counter[str]
    findings: list[Finding]
    explorer: str | None
    descriptions: list[tuple[Table, Attachment]]
    results: list[tuple[Table, Attachment]]
    figures: list[Figure]
    data: list[DataFile]
    versions: list[str]


def section(name: str, outputs: Outputs, room: float) -> Section:
    """`room` is this sweep's share of the page, in bytes."""
    model, stores, analyses = outputs.model, outputs.open_stores(), outputs.open_analyses()
    labelled = described(stores, model)

    def with_files(tables: list[Table]) -> list[tuple[Table, Attachment]]:
        return [
            (table, Attachment(f"{name}_{table.name}.csv", partial(csv_bytes, table.frame)))
            for table in tables
            if table.rows
        ]

    descriptions = [
        overview.parameter_table(stores, model),
        overview.observable_table(labelled),
        overview.outcome_table(labelled, model),
    ]
    folder = outputs.figures.folder
    return Section(
        name=name,
        model=model,
        extents={method: overview.extent(store) for method, store in stores.items()},
        gaps={p.stem: overview.progress(stores[p.stem]) for p in outputs.stores if has_gaps(p)},
        tracebacks={
            method: _shortened(store.attrs["failures"])
            for method, store in stores.items()
            if "failures" in store.attrs
        },
        tally=tally(analyses),
        findings=list(overview.findings(stores, analyses)),
        explorer=explorer(labelled, stores, analyses, model, room * _FOR_EXPLORER),
        descriptions=with_files(descriptions),
        results=with_files(_result_tables(labelled, analyses, room * _FOR_ROWS)),
        figures=[
            Figure.of(name, folder / f"{stem}.png", text)
            for stem, text in captions(outputs).items()
        ],
        data=list(data_files(name, stores, analyses)),
        versions=overview.versions(stores),
    )


def _result_tables(stores: Results, analyses: Results, room: float) -> list[Table]:
    compared = comparisons(analyses)
    judged = {comparison.attrs["method"] for comparison in compared.values()}
    listed = {
        method: store
        for method, store in stores.items()
        if method not in judged
        and (method != "theory" or math.prod(grid_of(store).values()) <= _MAX_THEORY_ROWS)
    }
    rows = int(room / _ROW_BYTES / max(len(compared) + len(listed), 1))
    rows = min(max(rows, _LEAST_ROWS), _MAX_ROWS)
    tables = []
    for name, comparison in compared.items():
        store = stores.get(comparison.attrs["method"], comparison)
        observable = comparison.attrs["observable"]
        meaning = words.meaning(store[observable]) if observable in store else ""
        tables.append(results.comparison_table(name, comparison, meaning, rows))
    tables += [results.value_table(method, store, rows) for method, store in listed.items()]
    answers = (results.answer_table(n, data) for n, data in analyses.items() if n not in compared)
    return [*tables, *filter(None, answers)]


def _shortened(text: str) -> str:
    extra = len(text) - _MAX_TRACEBACK
    return text if extra <= 0 else f"{text[:_MAX_TRACEBACK]}\n[{extra:,} more letters are left out]"
