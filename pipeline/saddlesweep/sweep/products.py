"""A folder of files that are made from a sweep's stores, and may be made again at any time.

A manifest says which files are ours and what they were made from. Users' own files are left.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saddlesweep.sweep import atomic
from saddlesweep.sweep.store import in_the_way

_MANIFEST = ".manifest.json"


@dataclass(frozen=True)
class Products:
    folder: Path
    key: str

    def files(self) -> list[Path]:
        return [self.folder / Path(name).name for name in self._manifest()["files"]]

    def is_current(self) -> bool:
        return self._manifest()["key"] == self.key and all(path.exists() for path in self.files())

    @contextmanager
    def replacing(self, lasting: bool) -> Iterator[Path]:
        """An empty folder, whose files replace ours if the block succeeds.

        Unless `lasting`, they are out of date at once.
        """
        with atomic.scratch(self.folder) as drafts:
            drafts.mkdir()
            yield drafts
            old = self.files()
            new = [self.folder / path.name for path in sorted(drafts.iterdir(), key=_age)]
            for path in new:
                if path.exists() and path not in old:
                    raise in_the_way(path)
            # Claim the files first, so that a crash leaves none that looks like a stranger's.
            self._write_manifest(None, old + new)
            for path in new:
                with atomic.replacing(path) as draft:
                    (drafts / path.name).rename(draft)
        for path in set(old) - set(new):
            atomic.remove(path)
        self._write_manifest(self.key if lasting else None, new)

    def _manifest(self) -> dict[str, Any]:
        path = self.folder / _MANIFEST
        return json.loads(path.read_bytes()) if path.exists() else {"key": None, "files": []}

    def _write_manifest(self, key: str | None, files: list[Path]) -> None:
        with atomic.replacing(self.folder / _MANIFEST) as draft:
            draft.write_text(json.dumps({"key": key, "files": [path.name for path in files]}))


def _age(path: Path) -> tuple[int, str]:
    """The report shows figures in the order in which they were drawn."""
    return path.stat().st_mtime_ns, path.name
