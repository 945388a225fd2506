"""What a sweep makes of its stores: analyses, figures and exports."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from saddlesweep.compute.request import Request
from saddlesweep.sweep.keys import code_key, digest
from saddlesweep.sweep.products import Products
from saddlesweep.sweep.store import Store, has_gaps

if TYPE_CHECKING:
    import xarray as xr

    from saddlesweep.analysis.solver import Map


@dataclass(frozen=True)
class Outputs:
    model: str
    stores: tuple[Path, ...]
    formats: tuple[str, ...]
    analysis: Products
    figures: Products
    exports: Products

    @classmethod
    def of(cls, stores: list[Store], formats: tuple[str, ...] = ()) -> "Outputs":
        model, folder = stores[0].request.model.name, stores[0].path.parent
        analysed = digest([store.key for store in stores], code_key("saddlesweep.analysis.derived"))
        drawing = code_key("saddlesweep.plots.every", f"saddlesweep.models.{model}.figures")
        exported = digest(analysed, formats, code_key("saddlesweep.analysis.export"))
        return cls(
            model,
            tuple(store.path for store in stores),
            formats,
            Products(folder / "analysis", analysed),
            Products(folder / "figures", digest(analysed, drawing)),
            Products(folder / "export", exported),
        )

    @property
    def has_exports(self) -> bool:
        """Also when they are no longer asked for: old ones must not outlive their stores."""
        return bool(self.formats or self.exports.files())

    @property
    def _is_whole(self) -> bool:
        return not any(map(has_gaps, self.stores))

    def open_stores(self, lazily: bool = False) -> dict[str, "xr.Dataset"]:
        return _open(self.stores, lazily)

    def open_analyses(self, lazily: bool = False) -> dict[str, "xr.Dataset"]:
        return _open(tuple(self.analysis.files()), lazily)

    def analyse(self, theory: Request | None, spread: "Map" = map) -> None:
        from saddlesweep.analysis.derived import derive
        from saddlesweep.analysis.solver import Solver

        results = self.open_stores()
        with self.analysis.replacing(self._is_whole) as drafts:
            for name, dataset in derive(results, Solver(theory, spread) if theory else None):
                dataset.attrs.pop("content_key", None)
                dataset.drop_encoding().to_zarr(
                    drafts / f"{name}.zarr", zarr_format=2, consolidated=True
                )

    def draw(self) -> None:
        from saddlesweep.drawing.style import save
        from saddlesweep.plots.every import every_figure

        with self.figures.replacing(self._is_whole) as drafts:
            for name, figure in every_figure(self.model, self.open_stores(), self.open_analyses()):
                save(figure, drafts / name)

    def export(self) -> None:
        from saddlesweep.analysis.export import to_csv, to_netcdf

        datasets = self.open_stores(lazily=True) | self.open_analyses(lazily=True)
        with self.exports.replacing(self._is_whole) as drafts:
            if "netcdf" in self.formats:
                to_netcdf(datasets, drafts / f"{drafts.parent.name}.nc")
            if "csv" in self.formats:
                to_csv(datasets, drafts)


def _open(paths: tuple[Path, ...], lazily: bool) -> dict[str, "xr.Dataset"]:
    """Either way only what is asked for is read; `lazily` adds Dask's chunks."""
    import xarray as xr

    return {path.stem: xr.open_zarr(path, chunks={} if lazily else None) for path in paths}
