"""The text that tells the reader of an export what its files and columns hold."""

import json
from collections.abc import Mapping

import xarray as xr

from saddlesweep.analysis.csv_files import sizes_of
from saddlesweep.analysis.tables import Table
from saddlesweep.version import version

MAIN_TABLE = "main_table.csv"
_OPENING = """\
Tables from saddlesweep {version}

Start with {main}. It has a row for each simulated point and size d, with the theory,
the mean, its error bar and the settings. A sweep with no simulation has a row for each point of
its theory.

The other tables hold everything: the theory on its whole grid, each trial, quantities along time
or branch, and the analyses. Each .json file has the settings and versions behind the tables of
its name.

An empty cell means that there is no value: the theory has no solution, too few trials were solved,
or the column does not apply to the row. Text that a spreadsheet would run as a formula has an
apostrophe in front. The files are UTF-8.
"""


def guide(tables: Mapping[str, Table]) -> str:
    """`tables` go by their files' names."""
    sections = [_OPENING.format(version=version(), main=MAIN_TABLE)]
    for file, table in tables.items():
        title = file
        if file != MAIN_TABLE:
            dims = ", ".join(map(str, sizes_of(table.parts[0])))
            title += f": a row for each {dims}" if dims else ": one row"
        width = max(map(len, table.header))
        lines = (line for name in table.header for line in _lines(table, name, width))
        sections.append("\n".join([title, "-" * len(title), *lines, ""]))
    return "\n".join(sections)


def _lines(table: Table, name: str, width: int) -> list[str]:
    """Models, and their methods, may give one name different meanings."""
    models: dict[tuple[str, ...], dict[str, None]] = {}
    for part in table.parts:
        if name in part:
            model = " ".join(str(part[key].values) for key in ("model", "method") if key in part)
            models.setdefault(_meaning(name, part[name]), {})[model] = None
    lines = []
    for (meaning, *values), names in models.items():
        lines += [f"{', '.join(names)}: {meaning}" if len(models) > 1 else meaning, *values]
    return [f"{'' if number else name:{width}}  {line}" for number, line in enumerate(lines)]


def _meaning(name: str, column: xr.Variable) -> tuple[str, ...]:
    """A line, and for a phase or a status further lines with its values."""
    attrs = column.attrs
    meaning = " ".join(str(attrs.get("long_name", name)).split())
    if "formula" in attrs:
        meaning += f" (= {attrs['formula']})"
    flags = attrs.get("flag_meanings", "").split()
    if texts := json.loads(attrs.get("flag_descriptions", "[]")):
        pairs = zip(flags, texts, strict=True)
        return meaning, *(f"  {flag}: {text}" if text else f"  {flag}" for flag, text in pairs)
    return (meaning, f"  one of {', '.join(flags)}") if flags else (meaning,)
