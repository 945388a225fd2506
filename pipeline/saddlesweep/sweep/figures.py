"""A sweep's figures on disk. A manifest says which files are ours and what they were drawn from."""

import importlib
import json
from dataclasses import dataclass
from pathlib import Path

from saddlesweep.sweep import atomic
from saddlesweep.sweep.keys import code_key, digest
from saddlesweep.sweep.store import Store, in_the_way

_MANIFEST = ".manifest.json"


@dataclass(frozen=True)
class Figures:
    folder: Path
    module: str
    stores: tuple[Path, ...]
    key: str

    @classmethod
    def of(cls, stores: list[Store]) -> "Figures":
        module = f"saddlesweep.models.{stores[0].request.model.name}.figures"
        key = digest([store.key for store in stores], code_key(__name__, module))
        paths = tuple(store.path for store in stores)
        return cls(paths[0].with_name("figures"), module, paths, key)

    def files(self) -> list[Path]:
        return [self.folder / Path(name).name for name in self._manifest()["files"]]

    def is_current(self) -> bool:
        return self._manifest()["key"] == self.key and all(path.exists() for path in self.files())

    def render(self) -> None:
        import xarray as xr

        from saddlesweep.plots.style import save

        results = {path.stem: xr.open_zarr(path, chunks=None) for path in self.stores}
        with atomic.scratch(self.folder) as drafts:
            drafts.mkdir()
            names = []
            for name, figure in importlib.import_module(self.module).draw(results):
                names += [path.name for path in save(figure, drafts / name)]

            old, new = self.files(), [self.folder / name for name in names]
            for path in new:
                if path.exists() and path not in old:
                    raise in_the_way(path)
            # Claim the files first, so that a crash leaves none that looks like a stranger's.
            self._write_manifest(None, old + new)
            for path in new:
                with atomic.replacing(path) as draft:
                    (drafts / path.name).rename(draft)
        for path in set(old) - set(new):
            path.unlink(missing_ok=True)
        self._write_manifest(self.key, new)

    def _manifest(self) -> dict:
        path = self.folder / _MANIFEST
        return json.loads(path.read_bytes()) if path.exists() else {"key": None, "files": []}

    def _write_manifest(self, key: str | None, files: list[Path]) -> None:
        with atomic.replacing(self.folder / _MANIFEST) as draft:
            draft.write_text(json.dumps({"key": key, "files": [path.name for path in files]}))
