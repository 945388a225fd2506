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
from saddlesweep.datasets.stores import attributes, damage, read_json, record
from saddlesweep.sweep.storage.earlier import added_by_user, discard, set_aside
from saddlesweep.sweep.storage.store import in_the_way, is_ours

_MANIFEST = ".manifest.json"
_SHAPE = {"files": list, "sums": dict, "sizes": dict}


@dataclass(frozen=True)
class Products:
    folder: Path
    key: str
    # Why a store with this record could not be made again; empty if it could.
    code_changes: Callable[[dict[str, Any]], list[str]] = lambda record: []

    def files(self) -> list[Path]:
        return [self.folder / Path(str(name)).name for name in self._manifest()["files"]]

    def is_of_todays_stores(self) -> bool:
        return self._manifest()["key"] == self.key

    def is_current(self) -> bool:
        sizes = self._manifest()["sizes"]
        return self.is_of_todays_stores() and all(
            # A file that has grown was edited. One that has shrunk may have been cut short.
            path.stat().st_size >= sizes.get(path.name, 0) if path.is_file() else not damage(path)
            for path in self.files()
        )

    def replace(self, make: Callable[[Path], list[Path]], lasting: bool) -> None:
        """`make` fills an empty folder and lists its files, which then replace ours.

        Unless `lasting`, they are out of date at once.
        """
        with atomic.scratch(self.folder) as drafts:
            drafts.mkdir()
            new = [self.folder / path.name for path in make(drafts)]
            unlisted = [path for path in set(new) - set(self.files()) if path.exists()]
            if unlisted and not self._has_lost_its_manifest(len(unlisted) / len(new)):
                raise in_the_way(min(unlisted))
            for path in {*unlisted, *self._edited_files(), *self._stores()}:
                self._make_way(path, drafts / path.name)
            old = self.files()
            # Claim the files first, so that a crash leaves none that looks like a stranger's.
            self._write_manifest(None, old + new)
            for path in new:
                with atomic.replacing(path) as draft:
                    (drafts / path.name).rename(draft)
        for path in set(old) - set(new):
            atomic.remove(path)
        self._write_manifest(self.key if lasting else None, new, are_written=True)

    def withdraw(self) -> None:
        """Remove our files, as the stores that they were made from are about to go."""
        if files := self.files():
            for path in (*self._edited_files(), *self._stores()):
                self._make_way(path, None)
            for path in files:
                atomic.remove(path)
            self._write_manifest(None, [])

    def _has_lost_its_manifest(self, share_present: float) -> bool:
        if (self.folder / _MANIFEST).exists():
            return not self._manifest()["is_readable"]
        return share_present > 1 / 2

    def _stores(self) -> list[Path]:
        listed = self.files()
        stores = filter(Path.is_dir, self.folder.glob("*.zarr"))
        if self._manifest()["is_readable"]:
            return [path for path in stores if path in listed]
        return [path for path in stores if is_ours(attributes(path))]

    def _edited_files(self) -> list[Path]:
        sums = self._manifest()["sums"]
        files = (path for path in self.files() if path.is_file() and path.name in sums)
        return [path for path in files if _checksum(path) != sums[path.name]]

    def _make_way(self, path: Path, successor: Path | None) -> None:
        """Move `path` to a safe place, if it holds anything that cannot be made again."""
        if path.is_dir():
            reasons = [f"it holds {name}, which is not ours" for name in added_by_user(path)]
            reasons += self.code_changes(record(attributes(path)))
            if reasons and any(file.is_file() for file in path.rglob("*")):
                set_aside(path, reasons[0])
            else:
                discard(path)
        elif path.stat().st_size and not (successor and _is_start_of(path, successor)):
            name = f"{path.stem}.edited-{_checksum(path)[:8]}{path.suffix}"
            print(f"{path} is not as it was written, and is kept as {name}", file=sys.stderr)
            path.rename(path.with_name(name))

    def _manifest(self) -> dict[str, Any]:
        found: dict[str, Any] = {"sums": {}, "sizes": {}} | read_json(self.folder / _MANIFEST)
        if "key" in found and all(isinstance(found.get(n), kind) for n, kind in _SHAPE.items()):
            return found | {"is_readable": True}
        return {"key": None, "files": [], "sums": {}, "sizes": {}, "is_readable": False}

    def _write_manifest(
        self, key: str | None, files: list[Path], are_written: bool = False
    ) -> None:
        plain = [path for path in files if are_written and path.is_file()]
        manifest = {
            "key": key,
            "files": [path.name for path in files],
            "sums": {path.name: _checksum(path) for path in plain},
            "sizes": {path.name: path.stat().st_size for path in plain},
        }
        with atomic.replacing(self.folder / _MANIFEST) as draft:
            draft.write_text(json.dumps(manifest))


def _is_start_of(path: Path, whole: Path) -> bool:
    if not whole.is_file():
        return False
    with path.open("rb") as start, whole.open("rb") as file:
        return all(block == file.read(len(block)) for block in iter(lambda: start.read(2**20), b""))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
