"""One Zarr store: whether it is up to date, and its collection from tiles."""

import json
import shutil
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import xarray as xr

from saddlesweep import atomic
from saddlesweep.compute.dataset import FORMAT_VERSION, assemble, layout
from saddlesweep.compute.request import Request
from saddlesweep.datasets.stores import attributes, damage, record, seal, write_store
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.storage.changes import code_changes, input_changes
from saddlesweep.sweep.storage.earlier import added_by_user, is_repeated_in, set_aside
from saddlesweep.sweep.storage.keys import code_key, digest, key_parts
from saddlesweep.sweep.storage.tiles import Tile, row_bytes
from saddlesweep.sweep.storage.tiling import TILES, BoxTiling, RowTiling

INCOMPLETE = "incomplete"
# Stores are collected in threads, and each may move the others of its sweep.
_REPLACING = threading.Lock()


class Store:
    def __init__(
        self, request: Request, folder: Path, run: Path, tile_seconds: float, force: bool = False
    ) -> None:
        self.request = request
        self.label = f"{folder.name}.{request.method.name}"
        self.row_bytes = row_bytes(request)
        self.path = folder / f"{request.method.name}.zarr"
        self._tiles, self._force = folder / TILES, force
        theory = request.theory() if request.method.size else request
        self.theory = BoxTiling(theory, folder, run, tile_seconds) if theory else None
        self.simulation = (
            RowTiling(request, folder, run, tile_seconds) if request.method.size else None
        )
        self._tilings = [tiling for tiling in (self.simulation, self.theory) if tiling]
        self.key = digest(
            [tiling.folder.name for tiling in self._tilings],
            dict(request.axes),
            code_key(__name__, f"saddlesweep.models.{request.model.name}"),
        )
        # Called just before the store is replaced, with whether its numbers stay as they are.
        self.before_replacing: Callable[[bool], None] = lambda same_numbers: None

    @cached_property
    def record(self) -> dict[str, Any]:
        """What the store is made from, as it will be read back."""
        requests = [tiling.request for tiling in self._tilings]
        content = {
            "made_from": {request.method.name: key_parts(request) for request in requests},
            "axes": {name: digest(values)[:8] for name, values in self.request.axes.items()},
            "tiles": self._tilings[0].folder.name,
        }
        return json.loads(json.dumps(content))

    def why_out_of_date(self) -> list[str]:
        """Empty if it is up to date. Refuses a store that a new one must not replace."""
        if not self.path.exists():
            return ["there is no store yet"]
        attrs = self._checked_attributes()
        if flaw := damage(self.path):
            return [f"the store is damaged: {flaw}"]
        if self._force:
            return ["--forceall was given"]
        if attrs["content_key"] == self.key:
            return []
        old = record(attrs)
        reasons = [*code_changes(old, self.record), *input_changes(old, self.record)]
        if attrs["content_key"] == INCOMPLETE:
            reasons.append("points failed last time")
        return reasons or ["saddlesweep writes its stores differently now"]

    def code_changes(self) -> list[str]:
        return code_changes(record(attributes(self.path)), self.record)

    def missing_tiles(self, has_gpu: Callable[[], bool]) -> list[Tile]:
        return [tile for tiling in self._tilings for tile in tiling.missing(self._force, has_gpu)]

    def collect(self, partial: bool = False) -> None:
        """Points that failed, or with `partial` any that are missing, are left blank."""
        with atomic.scratch(self.path) as draft:
            self._write(draft)
            gaps = [tiling for tiling in self._tilings if tiling.rows_absent]
            for tiling in gaps:
                if not partial and not tiling.has_failures():
                    raise SaddlesweepError(f"tiles are missing from {tiling.folder}; run again")
            # A store with gaps is never up to date.
            key = INCOMPLETE if gaps else self.key
            with _REPLACING:
                is_mended = not (gaps or self._force) and self._old_key() == self.key
                if is_mended:
                    self._carry_over_additions(draft)
                versions = {version for tiling in self._tilings for version in tiling.computed_by}
                seal(draft, self.record | {"computed_by": sorted(versions)}, key)
                if is_mended:
                    self.before_replacing(True)
                else:
                    self._make_way_for(draft, has_gaps=bool(gaps))
                with atomic.replacing(self.path) as final:
                    draft.rename(final)

    def _write(self, path: Path) -> None:
        if self.simulation:
            theory = assemble(self.theory.request, self.theory.columns()) if self.theory else None
            write_store(assemble(self.request, self.simulation.columns(), theory), path)
        elif self.theory:
            # One chunk at a time: the whole may not fit in memory.
            import dask.array

            blanks = {}
            for variable in self.request.method.variables:
                _, shape = layout(self.request, variable)
                chunks = (*shape[: len(shape) - len(self.theory.chunks)], *self.theory.chunks)
                blanks[variable.name] = dask.array.empty(shape, dtype=variable.dtype, chunks=chunks)
            write_store(assemble(self.request, blanks), path, self.theory.pieces())

    def _old_key(self) -> str | None:
        return attributes(self.path).get("content_key")

    def _carry_over_additions(self, draft: Path) -> None:
        for name in added_by_user(self.path):
            copy = shutil.copytree if (self.path / name).is_dir() else shutil.copy2
            copy(self.path / name, draft / name)

    def _make_way_for(self, draft: Path, has_gaps: bool) -> None:
        """Keep the old store in `earlier`, unless all that it holds can be had again."""
        why, same_numbers = None, False
        if not any(path.is_file() for path in self.path.rglob("*")):
            pass
        elif added := added_by_user(self.path):
            why = f"it holds {added[0]}, which the new one lacks"
        elif damage(self.path):
            why = "it is damaged, and may hold what the tiles lack"
        elif not record(attributes(self.path)):
            why = "an earlier saddlesweep made the store"
        elif self.code_changes() or not self._can_be_rebuilt(has_gaps):
            same_numbers = is_repeated_in(self.path, draft, self._old_key() == INCOMPLETE)
            if not same_numbers:
                why = "; ".join(self.code_changes()) or "the kept tiles could not rebuild it"
        self.before_replacing(same_numbers)
        if why:
            set_aside(self.path, why)

    def _can_be_rebuilt(self, has_gaps: bool) -> bool:
        """Whether the old store, which today's code made, would come back with its config."""
        if not self.simulation:
            if self._force:
                return False
            if not has_gaps and not self.request.is_slow():
                return True  # in moments, with or without tiles
        old = xr.open_zarr(self.path, chunks=None)
        made = record(old.attrs)
        request = replace(self.request, axes={name: old[name].values for name in made["axes"]})
        return self._tilings[0].could_rebuild(old, request, self._tiles / made["tiles"])

    def _checked_attributes(self) -> dict[str, Any]:
        attrs = attributes(self.path)
        if not attrs and self._is_wreck():
            return attrs
        if not is_ours(attrs):
            raise in_the_way(self.path)
        if attrs["format_version"] > FORMAT_VERSION:
            raise in_the_way(self.path, "was written by a newer saddlesweep")
        model = self.request.model
        for name, wanted in {"model": model.name, **model.settings.model_dump()}.items():
            if attrs.get(name) != wanted:
                raise in_the_way(self.path, f"holds results for {name} {attrs.get(name)!r}")
        return attrs

    def _is_wreck(self) -> bool:
        """Whether a folder with no attributes is what is left of a store of ours."""
        names = {path.name for path in self.path.glob("[!.]*")}
        ours = {variable.name for variable in self.request.method.variables}
        return self.path.is_dir() and (not names or bool(names & ours))


def is_ours(attrs: dict[str, Any]) -> bool:
    """Whether a run wrote the store that has these attributes."""
    has_key = str(attrs.get("content_key", "")).isalnum()
    return has_key and isinstance(attrs.get("format_version"), int)


def has_gaps(store: Path) -> bool:
    return attributes(store).get("content_key") == INCOMPLETE


def in_the_way(path: Path, why: str = "was not written by saddlesweep") -> SaddlesweepError:
    return SaddlesweepError(
        f"{path} {why}, and would be overwritten. Move it, or choose another `results` folder."
    )
