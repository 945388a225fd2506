"""The run's report: one HTML file with the figures, the outcomes, the config and the versions."""

import base64
import json
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from saddlesweep.sweep import atomic
from saddlesweep.sweep.config import REPORT, Study
from saddlesweep.sweep.figures import Figures
from saddlesweep.sweep.keys import code_key, digest
from saddlesweep.sweep.store import in_the_way

_TEMPLATE = Path(__file__).with_name("report.html.j2")
_MARK = b'<meta name="generator" content="saddlesweep '


class Report:
    def __init__(self, study: Study, figures: dict[str, Figures], folder: Path) -> None:
        self._study, self._figures = study, figures
        self.path = folder / REPORT
        self._template = _TEMPLATE.read_text(encoding="utf-8")
        drawn = [sweep.key for sweep in figures.values()]
        self.key = digest(study.text, drawn, self._template, code_key(__name__))

    def is_current(self) -> bool:
        if not self.path.exists():
            return False
        with self.path.open("rb") as file:
            head = file.read(1000)
        if _MARK not in head:
            raise in_the_way(self.path)
        return _MARK + self.key.encode() in head

    def write(self, failures: list[str]) -> None:
        sweeps = {
            name: {
                "stores": [_summary(path) for path in figures.stores],
                "images": {
                    path.stem: base64.b64encode(path.read_bytes()).decode()
                    for path in figures.files()
                    if path.suffix == ".png"
                },
            }
            for name, figures in self._figures.items()
        }
        template = jinja2.Template(self._template, autoescape=True)
        page = template.render(
            key=self.key, config=self._study.text, sweeps=sweeps, failures=failures
        )
        with atomic.replacing(self.path) as draft:
            draft.write_text(page, encoding="utf-8")


def _summary(path: Path) -> dict[str, Any]:
    import xarray as xr

    store = xr.open_zarr(path, chunks=None)
    outcomes = {}
    for flags in (store[name] for name in ("phase", "status") if name in store):
        codes = flags.values
        for code, name in zip(flags.flag_values, flags.flag_meanings.split(), strict=True):
            if count := np.count_nonzero(codes == code):
                outcomes[name] = count
    return {
        "name": path.name,
        "sizes": dict(store.sizes),
        "outcomes": outcomes,
        "versions": json.loads(store.versions),
    }
