"""One Zarr store: whether it is up to date, and its collection from tiles."""

import json
import math
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import xarray as xr

from saddlesweep import atomic
from saddlesweep.compute.dataset import FORMAT_VERSION, assemble, layout
from saddlesweep.compute.family import Family
from saddlesweep.compute.grid import Grid
from saddlesweep.compute.request import Request
from saddlesweep.datasets.stores import Piece, attributes, damage, record, seal, write_store
from saddlesweep.errors import SaddlesweepError
from saddlesweep.model.code.our_code import code_key, digest
from saddlesweep.model.formula import Formula
from saddlesweep.numerics.arrays import Table
from saddlesweep.sweep.storage.changes import code_changes, input_changes
from saddlesweep.sweep.storage.earlier import added_by_user, is_repeated_in, set_aside
from saddlesweep.sweep.storage.failed import read_notes, with_tracebacks
from saddlesweep.sweep.storage.keys import TILES, identity_of, key_parts
from saddlesweep.sweep.storage.tiles import Tile, row_bytes
from saddlesweep.sweep.storage.tiling import BoxTiling, RowTiling
from saddlesweep.sweep.storage.visibility import looks

INCOMPLETE = "incomplete"
# Stores are collected in threads, and each may move the others of its sweep.
_REPLACING = threading.Lock()


class Store:
    def __init__(
        self, family: Family, folder: Path, run: Path, tile_seconds: float, force: bool = False
    ) -> None:
        self.family = family
        self.label = f"{folder.name}.{family.method.name}"
        self.row_bytes = row_bytes(family)
        self.path = folder / f"{family.method.name}.zarr"
        self._tiles, self._force = folder / TILES, force
        self._theory = family.theory if family.method.size else family
        place = folder, run, tile_seconds
        self.theories = [BoxTiling(r, *place) for r in self._theory.members] if self._theory else []
        self._simulations = [RowTiling(r, *place) for r in family.members if r.method.size]
        self._tilings: list[RowTiling | BoxTiling] = [*self._simulations, *self.theories]
        self.key = digest(
            [(tiling.folder.name, identity_of(tiling.request).labels) for tiling in self._tilings],
            dict(family.axes),
            _formulas(family),
            code_key(__name__),
        )
        # Called just before the store is replaced, with whether its numbers stay as they are.
        self.before_replacing: Callable[[bool], None] = lambda same_numbers: None

    @cached_property
    def record(self) -> dict[str, Any]:
        """What the store is made from, as it will be read back."""
        family, made_from = self.family, dict[str, Any]()
        for each in filter(None, [family, self._theory]):
            made_from |= {_part_name(each, member): key_parts(member) for member in each.members}
        axes = {name: digest(values)[:8] for name, values in family.axes.items()}
        content = {
            "made_from": made_from,
            "axes": axes | _formulas(family),
            "parts": {
                _part_name(family, tiling.request): {
                    "tiles": tiling.folder.name,
                    "at": family.labels_of(tiling.request),
                    "axes": list(tiling.request.axes),
                    "formulas": _formulas(tiling.request),
                }
                for tiling in self._simulations or self.theories
            },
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
            return ["it is forced, as by --forceall"]
        if attrs["content_key"] == self.key:
            return []
        old = record(attrs)
        reasons = [*code_changes(old, self.record), *input_changes(old, self.record)]
        if attrs["content_key"] == INCOMPLETE:
            reasons.append("points failed last time")
        return reasons or ["saddlesweep writes its stores differently now"]

    def code_changes(self) -> list[str]:
        return code_changes(record(attributes(self.path)), self.record)

    def missing_tiles(self, has_gpu: Callable[[], bool], workers: int) -> list[Tile]:
        missing = (tiling.missing(self._force, has_gpu, workers) for tiling in self._tilings)
        return [tile for tiles in missing for tile in tiles]

    def collect(self, partial: bool = False, patience: float = 0) -> None:
        """Points that failed, or with `partial` any that are missing, are left blank.

        `patience` is the seconds to wait for tiles that other machines wrote to become visible.
        """
        with atomic.scratch(self.path) as draft:
            self._write_when_visible(draft, patience)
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

    def _write_when_visible(self, path: Path, patience: float) -> None:
        folders = [folder for tiling in self._tilings for folder in (tiling.folder, tiling.scratch)]
        for _ in looks(folders, patience):
            atomic.remove(path)
            for tiling in self._tilings:
                tiling.rows_absent = tiling.rows_unseen = 0
            self._write(path)
            if not any(tiling.rows_unseen for tiling in self._tilings):
                return

    def _write(self, path: Path) -> None:
        family = self.family
        pieces: Iterable[Piece] = ()
        if self._simulations:
            dataset = assemble(family, _joined(family, self._simulations), self._theory_beside())
        else:
            # One chunk at a time: the whole may not fit in memory.
            dataset, pieces = assemble(family, self._blanks()), self._pieces()
        if notes := read_notes(*(tiling.scratch for tiling in self._tilings)):
            dataset.attrs["failures"] = with_tracebacks(notes)
        write_store(dataset, path, pieces)

    def _theory_beside(self) -> Table | None:
        theory = self._theory
        return _joined(theory, self.theories) if theory else None

    def _blanks(self) -> dict[str, Any]:
        import dask.array

        # The smallest tiles set the chunks, or each of them would rewrite a large one.
        finest = min(self.theories, key=lambda tiling: math.prod(tiling.chunks))
        sizes = dict(zip(finest.request.dims, finest.chunks, strict=True))
        blanks = {}
        for name, variable in self.family.method.variables.items():
            dims, shape = layout(self.family, name)
            chunks = [sizes.get(dim, -1 if dim in variable.along else 1) for dim in dims]
            blanks[name] = dask.array.empty(shape, dtype=variable.dtype, chunks=tuple(chunks))
        return blanks

    def _pieces(self) -> Iterator[Piece]:
        for index, tiling in enumerate(self.theories):
            for block, columns in tiling.pieces():
                yield from self.family.placed(index, block, columns)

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
        if not self._simulations:
            if self._force:
                return False
            if not has_gaps and not self.family.is_slow():
                return True  # in moments, with or without tiles
        old = xr.open_zarr(self.path, chunks=None)
        tilings = self._simulations or self.theories
        todays = {_part_name(self.family, tiling.request): tiling for tiling in tilings}
        for name, part in record(old.attrs)["parts"].items():
            # Of a setting that has left the study, nothing says whether its code has changed.
            if name not in todays:
                return False
            own = old.sel(part["at"])
            foreign = record(old.attrs)["axes"].keys() - {*part["axes"]}
            own = own.isel(dict.fromkeys(foreign & {*own.dims}, 0))
            request = replace(
                todays[name].request,
                axes={axis: own[axis].values for axis in part["axes"]},
                followers={key: Formula(text) for key, text in part["formulas"].items()},
            )
            if not todays[name].could_rebuild(own, request, self._tiles / part["tiles"]):
                return False
        return True

    def _checked_attributes(self) -> dict[str, Any]:
        attrs = attributes(self.path)
        if not attrs and self._is_wreck():
            return attrs
        if not is_ours(attrs):
            raise in_the_way(self.path)
        if attrs["format_version"] > FORMAT_VERSION:
            raise in_the_way(self.path, "was written by a newer saddlesweep")
        models = [member.model for member in self.family.members]
        chosen = [{"model": model.name, **model.settings.model_dump()} for model in models]
        for name in chosen[0]:
            # Another name, unlike another number, is more likely a slip than a change of mind.
            if isinstance(attrs.get(name), str) and all(attrs[name] != x[name] for x in chosen):
                raise in_the_way(self.path, f"holds results for {name} {attrs[name]!r}")
        return attrs

    def _is_wreck(self) -> bool:
        """Whether a folder with no attributes is what is left of a store of ours."""
        names = {path.name for path in self.path.glob("[!.]*")}
        return self.path.is_dir() and (not names or bool(names & {*self.family.method.variables}))


def _joined(family: Family, tilings: Sequence[BoxTiling | RowTiling]) -> Table:
    return family.joined(tiling.columns() for tiling in tilings)


def _formulas(grid: Grid) -> dict[str, str]:
    return {name: formula.text for name, formula in grid.followers.items()}


def _part_name(family: Family, member: Request) -> str:
    """The method, and the settings that tell this member from those of this or any other study."""
    named = {k: v for k, v in member.model.settings.model_dump().items() if isinstance(v, str)}
    labels = (f"{name}={value}" for name, value in (named | family.labels_of(member)).items())
    return " ".join([member.method.name, *labels])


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
