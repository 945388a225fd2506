"""The page, put together from the sweeps' sections."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import jinja2

from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.report.attachments import attach
from saddlesweep.sweep.report.explorer import library
from saddlesweep.sweep.report.sections import section
from saddlesweep.sweep.report.verdicts import VERDICTS, finding

# A mail adds a third to this, and the usual limit is 20 or 25 MB.
MAX_BYTES = 10**7
_MAX_FAILURES, _MAX_LINE, _MAX_CONFIG = 100, 1000, 200_000

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format


def page(
    key: str, config: str, sweeps: Mapping[str, Outputs], failures: list[str], partial: bool
) -> str:
    sections = [section(name, each, MAX_BYTES / len(sweeps)) for name, each in sweeps.items()]
    counts = sum((each.tally for each in sections), Counter[str]())
    tables = [[file for _, file in (*each.descriptions, *each.results)] for each in sections]
    figures = [each.figures for each in sections]
    data = [[file for _, file in each.data if file] for each in sections]
    content = {
        "key": key,
        "sweeps": sections,
        "partial": partial,
        "finding": finding(counts) if counts else None,
        "verdicts": VERDICTS,
        "failures": [line[:_MAX_LINE] for line in failures[:_MAX_FAILURES]],
        "more_failures": max(len(failures) - _MAX_FAILURES, 0),
        "config": config[:_MAX_CONFIG],
        "more_config": max(len(config) - _MAX_CONFIG, 0),
        "library": library() if any(each.explorer for each in sections) else "",
        "megabytes": f"{MAX_BYTES / 1e6:g}",
    }
    template = _TEMPLATES.get_template("page.html.j2")
    # The files get the room that the page leaves without them.
    attach(tables, figures, data, MAX_BYTES - len(template.render(content, left_out=1).encode()))
    drawn = [file for own in figures for figure in own for file in (figure.preview, figure.pdf)]
    files = [*drawn, *(file for own in (*tables, *data) for file in own)]
    return template.render(content, left_out=sum(not file.address for file in files))
