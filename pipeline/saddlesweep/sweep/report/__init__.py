"""The run's report: one HTML file that needs no other, and no network."""

from pathlib import Path

from saddlesweep import atomic
from saddlesweep.model.code.our_code import code_key, digest
from saddlesweep.sweep.config.study import REPORT, Study
from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.storage.store import in_the_way

_HERE = Path(__file__).parent
_MARK = b'<meta name="generator" content="saddlesweep '


class Report:
    def __init__(self, study: Study, sweeps: dict[str, Outputs], folder: Path) -> None:
        self._study, self._sweeps = study, sweeps
        self.path = folder / REPORT
        self._page = (_HERE / "page.html.j2").read_text(encoding="utf-8")
        self._script = (_HERE / "explorer.js").read_text(encoding="utf-8")
        drawn = [outputs.figures.key for outputs in sweeps.values()]
        code = code_key(f"{__name__}.sections")
        self.key = digest(study.text, drawn, self._page, self._script, code)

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

    def write(self, failures: list[str]) -> None:
        import jinja2

        from saddlesweep.sweep.report.sections import section

        page = jinja2.Template(self._page, autoescape=True).render(
            key="" if failures else self.key,
            config=self._study.text,
            sweeps={name: section(outputs) for name, outputs in self._sweeps.items()},
            failures=failures,
            script=self._script,
        )
        with atomic.replacing(self.path) as draft:
            draft.write_text(page, encoding="utf-8")
