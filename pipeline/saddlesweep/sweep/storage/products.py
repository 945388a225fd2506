"""A folder of files that are made from a sweep's stores, and may be made again at any time.

A manifest says which files are ours and what they were made from. Users' own files are left.
"""

import hashlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saddlesweep import atomic
from saddlesweep.sweep.storage.store import in_the_way, spare_other_variables

_MANIFEST = ".manifest.json"


@dataclass(frozen=True)
class Products:
    folder: Path
    key: str

    def files(self) -> list[Path]:
        return [self.folder / Path(name).name for name in self._manifest()["files"]]

    def is_current(self) -> bool:
        return self._manifest()["key"] == self.key and all(path.exists() for path in self.files())

    def replace(self, make: Callable[[Path], list[Path]], lasting: bool) -> None:
        """`make` fills an empty folder and lists its files, which then replace ours.

        Unless `lasting`, they are out of date at once.
        """
        with atomic.scratch(self.folder) as drafts:
            drafts.mkdir()
            new = [self.folder / path.name for path in make(drafts)]
            old = self.files()
            for path in new:
                if path.exists() and path not in old:
                    raise in_the_way(path)
            self._spare_edited_files()
            for store in filter(Path.is_dir, old):
                spare_other_variables(store, drafts / store.name)
            # Claim the files first, so that a crash leaves none that looks like a stranger's.
            self._write_manifest(None, old + new)
            for path in new:
                with atomic.replacing(path) as draft:
                    (drafts / path.name).rename(draft)
        for path in set(old) - set(new):
            atomic.remove(path)
        sums = {path.name: _checksum(path) for path in new if path.is_file()}
        self._write_manifest(self.key if lasting else None, new, sums)

    def _spare_edited_files(self) -> None:
        for name, written in self._manifest().get("sums", {}).items():
            path = self.folder / Path(name).name
            if path.is_file() and (now := _checksum(path)) != written:
                kept = path.rename(path.with_name(f"{path.stem}.edited-{now[:8]}{path.suffix}"))
                print(f"{path} was edited, and is kept as {kept.name}", file=sys.stderr)

    def _manifest(self) -> dict[str, Any]:
        path = self.folder / _MANIFEST
        return json.loads(path.read_bytes()) if path.exists() else {"key": None, "files": []}

    def _write_manifest(
        self, key: str | None, files: list[Path], sums: dict[str, str] | None = None
    ) -> None:
        with atomic.replacing(self.folder / _MANIFEST) as draft:
            manifest = {"key": key, "files": [path.name for path in files], "sums": sums or {}}
            draft.write_text(json.dumps(manifest))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
