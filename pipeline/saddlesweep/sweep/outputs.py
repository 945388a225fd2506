"""What a sweep makes of its stores: analyses, figures and exports."""

import itertools
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from saddlesweep.compute.family import Family
from saddlesweep.compute.questions import Questions
from saddlesweep.compute.request import Request
from saddlesweep.datasets.stores import attributes, seal, write_store
from saddlesweep.model.code.files import at_users_line
from saddlesweep.model.code.our_code import code_key, digest
from saddlesweep.model.model import Model
from saddlesweep.sweep.config.figures import Appearance
from saddlesweep.sweep.storage.changes import code_changes
from saddlesweep.sweep.storage.keys import identity_of
from saddlesweep.sweep.storage.products import Products
from saddlesweep.sweep.storage.store import Store, has_gaps

if TYPE_CHECKING:
    import xarray as xr

    from saddlesweep.analysis.solver import Map

_DRAWING = threading.Lock()  # Matplotlib is not thread-safe
_SMALL_BYTES = 2**17


@dataclass(frozen=True)
class Outputs:
    request: Request  # any of the sweep's, since a request can take the user's code to a worker
    stores: tuple[Path, ...]
    questions: Questions
    formats: tuple[str, ...]
    record: dict[str, Any]  # for the stores of the analyses
    analysis: Products
    figures: Products
    exports: Products
    appearance: Appearance
    whole: bool = True  # has all the sweep's stores, which a model's own analyses may count on

    @classmethod
    def of(
        cls,
        stores: list[Store],
        questions: Questions,
        formats: tuple[str, ...] = (),
        appearance: Appearance | None = None,
    ) -> "Outputs":
        request, folder = stores[0].family.members[0], stores[0].path.parent
        hooks, keys = identity_of(request).hooks, [store.key for store in stores]
        analysing = code_key("saddlesweep.analysis.derived")
        analysed = digest(keys, questions.described(), analysing, hooks["analyses"])
        appearance = appearance or Appearance.parse({})
        parts = ("every", "styles", "parts.files")
        drawing = code_key(*(f"saddlesweep.plots.{part}" for part in parts)), repr(appearance)
        exported = digest(analysed, formats, code_key("saddlesweep.analysis.export"))
        record = {"made_from": {m: p for s in stores for m, p in s.record["made_from"].items()}}
        return cls(
            request,
            tuple(store.path for store in stores),
            questions,
            formats,
            record,
            Products(folder / "analysis", analysed, partial(code_changes, new=record)),
            Products(folder / "figures", digest(analysed, drawing, hooks["figures"])),
            Products(folder / "export", exported),
            appearance,
        )

    @property
    def model(self) -> Model:
        return self.request.model

    @property
    def has_exports(self) -> bool:
        """Also when they are no longer asked for: old ones must not outlive their stores."""
        return bool(self.formats or self.exports.files())

    def withdraw(self, all_of_them: bool) -> None:
        """Remove what would be stale beside the new stores, in case the run gets no further."""
        for products in (self.exports, self.figures, self.analysis):
            if all_of_them or not products.is_of_todays_stores():
                products.withdraw()

    @property
    def _is_whole(self) -> bool:
        return not any(map(has_gaps, self.stores))

    def open_stores(self, lazily: bool = False) -> dict[str, "xr.Dataset"]:
        return _open(self.stores, lazily)

    def open_analyses(self, lazily: bool = False) -> dict[str, "xr.Dataset"]:
        return _open(tuple(self.analysis.files()), lazily)

    def analyse(self, theory: Family | None, run_each: "Map" = map, workers: int = 1) -> None:
        from saddlesweep.analysis.derived import derive
        from saddlesweep.analysis.solver import Solver

        sources = {path.stem: attributes(path)["content_key"] for path in self.stores}

        @at_users_line()
        def write(drafts: Path) -> list[Path]:
            paths, solver = [], Solver(theory, run_each, workers) if theory else None
            for name, dataset in derive(
                self.model, self.open_stores(), solver, self.questions, self.whole
            ):
                paths.append(drafts / f"{name}.zarr")
                write_store(dataset, paths[-1])
                seal(paths[-1], self.record | {"sources": sources}, self.analysis.key)
            return paths

        self.analysis.replace(write, self._is_whole)

    def draw(self, run_each: "Map" = map, shares: int = 1) -> None:
        def write(drafts: Path) -> list[Path]:
            with TemporaryDirectory() as claims:
                draw_share = partial(self._draw_share, drafts, Path(claims))
                saved = sorted(itertools.chain(*run_each(draw_share, list(range(shares)))))
            return [path for _, paths in saved for path in paths]

        self.figures.replace(write, self._is_whole)

    def export(self) -> None:
        from saddlesweep.analysis.export import to_csv, to_netcdf

        datasets = self.open_stores(lazily=True) | self.open_analyses(lazily=True)

        def write(drafts: Path) -> list[Path]:
            if "csv" in self.formats:
                to_csv(datasets, drafts)
            if "netcdf" in self.formats:
                to_netcdf(datasets, drafts / f"{drafts.parent.name}.nc")
            return sorted(drafts.iterdir())

        self.exports.replace(write, self._is_whole)

    def _draw_share(self, drafts: Path, claims: Path, share: int) -> list[tuple[int, list[Path]]]:
        """Each share sets up every figure, which is quick, and saves those it comes to first."""
        with (
            _DRAWING,
            self.appearance.applied(),
            self.request.surroundings.entered(),
            at_users_line(),
        ):
            from saddlesweep.plots.every import every_figure
            from saddlesweep.plots.parts.files import save

            figures = enumerate(every_figure(self.model, self.open_stores(), self.open_analyses()))
            return [
                (number, save(figure, drafts / name))
                for number, (name, figure) in figures
                if _claim(claims / str(number), share)
            ]


def _claim(path: Path, share: int) -> bool:
    """Whether the figure is this share's. A share that is started again keeps what it had."""
    with suppress(FileExistsError):
        path.symlink_to(str(share))
    return path.readlink().name == str(share)


def _open(paths: tuple[Path, ...], lazily: bool) -> dict[str, "xr.Dataset"]:
    """Either way only what is asked for is read; `lazily` adds Dask's chunks."""
    import xarray as xr

    datasets = {path.stem: xr.open_zarr(path, chunks={} if lazily else None) for path in paths}
    for dataset in datasets.values():
        # Or each of the many selections from these would go to the disk.
        for name, variable in dataset.variables.items():
            if name in dataset.coords or (not lazily and variable.nbytes < _SMALL_BYTES):
                variable.load()
    return datasets
