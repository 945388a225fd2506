"""The run's report: one HTML file that needs no other, and no network."""

from pathlib import Path

from saddlesweep import atomic
from saddlesweep.model.code.our_code import code_key, digest
from saddlesweep.sweep.config.study import REPORT, Study
from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.storage.store import in_the_way

_HERE = Path(__file__).parent
_TEXTS = ("page.html.j2", "page.css", "page.js", "explorer/explorer.js")
_MARK = b'<meta name="generator" content="saddlesweep '


class Report:
    def __init__(self, study: Study, sweeps: dict[str, Outputs], folder: Path) -> None:
        self._study, self._sweeps = study, sweeps
        self.path = folder / REPORT
        texts = {name: (_HERE / name).read_text(encoding="utf-8") for name in _TEXTS}
        self._page = texts["page.html.j2"]
        drawn = [outputs.figures.key for outputs in sweeps.values()]
        self.key = digest(study.text, drawn, texts, code_key(f"{__name__}.page"))

    def is_current(self) -> bool:
        """Refuses a file that is not ours."""
        if not self.path.exists():
            return False
        with self.path.open("rb") as file:
            head = file.read(1000)
            file.seek(max(self.path.stat().st_size - 100, 0))
            is_whole = file.read().rstrip().endswith(b"</html>")
        if _MARK not in head and not self._page.encode().startswith(head):
            raise in_the_way(self.path)
        return is_whole and _MARK + self.key.encode() in head

    def write(self, failures: list[str], partial: bool = False) -> None:
        """`partial` marks the report of a run that need not have ended."""
        from saddlesweep.sweep.report.page import page

        key = "" if failures else self.key
        text = page(key, self._study.text, self._sweeps, failures, partial)
        with atomic.replacing(self.path) as draft:
            draft.write_bytes(text.encode(errors="backslashreplace"))
