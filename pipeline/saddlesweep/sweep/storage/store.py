"""One Zarr store: whether it is up to date, and its collection from tiles."""

import itertools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from saddlesweep import atomic
from saddlesweep.compute.dataset import FORMAT_VERSION, assemble, layout
from saddlesweep.compute.request import Request
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.storage.keys import code_key, digest
from saddlesweep.sweep.storage.tiles import Tile, row_bytes
from saddlesweep.sweep.storage.tiling import BoxTiling, RowTiling

_INCOMPLETE = "incomplete"
# Format 3 warns about string coordinates and consolidated metadata.
_ZARR: dict[str, Any] = {"zarr_format": 2, "consolidated": False}


class Store:
    def __init__(self, request: Request, folder: Path, run: Path, tile_seconds: float) -> None:
        self.request = request
        self.label = f"{folder.name}.{request.method.name}"
        self.row_bytes = row_bytes(request)
        self.path = folder / f"{request.method.name}.zarr"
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

    def is_current(self) -> bool:
        """Refuses a store that a new one must not replace."""
        if not self.path.exists():
            return False
        attrs = our_attributes(self.path)
        if attrs is None:
            raise in_the_way(self.path)
        if attrs["format_version"] > FORMAT_VERSION:
            raise in_the_way(self.path, "was written by a newer saddlesweep")
        model = self.request.model
        for name, wanted in {"model": model.name, **model.settings.model_dump()}.items():
            if attrs.get(name) != wanted:
                raise in_the_way(self.path, f"holds results for {name} {attrs.get(name)!r}")
        return attrs["content_key"] == self.key

    def missing_tiles(self, force: bool, has_gpu: Callable[[], bool]) -> list[Tile]:
        return [tile for tiling in self._tilings for tile in tiling.missing(force, has_gpu)]

    def collect(self, partial: bool = False) -> None:
        """Points that failed, or with `partial` any that are missing, are left blank."""
        import zarr

        with atomic.replacing(self.path) as draft:
            if self.simulation:
                theory = (
                    assemble(self.theory.request, self.theory.columns()) if self.theory else None
                )
                dataset = assemble(self.request, self.simulation.columns(), theory)
                dataset.to_zarr(draft, **_ZARR)
            elif self.theory:
                self._stream(self.theory, draft)

            gaps = [tiling for tiling in self._tilings if tiling.rows_absent]
            for tiling in gaps:
                if not partial and not tiling.has_failures():
                    raise SaddlesweepError(f"tiles are missing from {tiling.folder}; run again")
            # A store with gaps is never up to date.
            group = zarr.open_group(draft, mode="r+", zarr_format=2, use_consolidated=False)
            group.attrs["content_key"] = _INCOMPLETE if gaps else self.key
            zarr.consolidate_metadata(draft, zarr_format=2)
            spare_other_variables(self.path, draft)

    def _stream(self, tiling: BoxTiling, path: Path) -> None:
        """Write the metadata, then one chunk at a time: the whole may not fit in memory."""
        import dask.array
        import zarr

        template = {}
        for variable in self.request.method.variables:
            _, shape = layout(self.request, variable)
            chunks = (*[-1] * bool(variable.along), *tiling.chunks)
            template[variable.name] = dask.array.empty(shape, dtype=variable.dtype, chunks=chunks)
        assemble(self.request, template).to_zarr(path, compute=False, **_ZARR)
        arrays = {name: zarr.open_array(path / name, mode="r+", zarr_format=2) for name in template}
        for name, block, piece in tiling.pieces():
            arrays[name][(..., *block)] = piece


def our_attributes(store: Path) -> dict[str, Any] | None:
    """None unless a run has written this store."""
    try:
        attrs = json.loads((store / ".zattrs").read_bytes())
    except (OSError, ValueError):
        return None
    is_ours = "format_version" in attrs and str(attrs.get("content_key", "")).isalnum()
    return attrs if is_ours else None


def spare_other_variables(store: Path, successor: Path) -> None:
    """Users add variables of their own to a store."""
    if lost := sorted(_arrays(store) - _arrays(successor)):
        kept = set_aside(store)
        print(f"{store} is now {kept}, as {lost[0]} would have been lost", file=sys.stderr)


def set_aside(store: Path) -> Path:
    """Move a store of ours to a new name in `earlier`."""
    attrs = our_attributes(store)
    stem = f"{store.stem}-{attrs['content_key']}" if attrs else store.stem
    folder = store.parent / "earlier"
    folder.mkdir(exist_ok=True)
    names = (f"{stem}{f'-{number}' * (number > 1)}.zarr" for number in itertools.count(1))
    return store.rename(next(folder / name for name in names if not (folder / name).exists()))


def _arrays(store: Path) -> set[str]:
    return {path.name for path in store.glob("[!.]*")}


def has_gaps(store: Path) -> bool:
    return (our_attributes(store) or {}).get("content_key") == _INCOMPLETE


def in_the_way(path: Path, why: str = "was not written by saddlesweep") -> SaddlesweepError:
    return SaddlesweepError(
        f"{path} {why}, and would be overwritten. Move it, or choose another `results` folder."
    )
