"""The tables that the page does not show, as CSV files: those of `saddlesweep export`."""

import math
from collections.abc import Iterator

from saddlesweep.analysis.csv_files import csv_pieces, sizes_of
from saddlesweep.analysis.tables import Table, full_tables, main_table
from saddlesweep.datasets.panels import Results
from saddlesweep.sweep.report import words
from saddlesweep.sweep.report.attachments import Attachment
from saddlesweep.sweep.report.tables import MAX_CSV_CELLS
from saddlesweep.sweep.report.verdicts import comparisons

DataFile = tuple[str, Attachment | None]  # what it holds, and the file unless it is too large


def data_files(sweep: str, stores: Results, analyses: Results) -> Iterator[DataFile]:
    simulations = {method: store for method, store in stores.items() if method != "theory"}
    if simulations and (main := main_table({sweep: simulations})):
        text = "Each simulated point and size, with its results, errors, theory and settings"
        yield _file(text, f"{sweep}_points", main)
    for name, dataset in {**stores, **analyses}.items():
        if name not in (*simulations, *comparisons(analyses)) and all(dataset.sizes.values()):
            text = "The theory at each point" if name == "theory" else f"The analysis {name}"
            # Of the theory, its first table: the others are along branches or time.
            for suffix, table in full_tables(dataset):
                if name != "theory" or not suffix:
                    stem = f"{sweep}_{name}{suffix}_in_full"
                    yield _file(text + words.spaced(suffix), stem, table)


def _file(text: str, stem: str, table: Table) -> DataFile:
    def read() -> bytes:
        return b"".join(csv_pieces(table.header, table.parts))

    rows = sum(math.prod(sizes_of(part).values()) for part in table.parts)
    fits = rows * len(table.header) <= MAX_CSV_CELLS
    return f"{text}: {words.count(rows, 'row')}.", Attachment(f"{stem}.csv", read) if fits else None
