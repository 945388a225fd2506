"""What a run has to do, decided from the content of the results folder. Planning writes nothing."""

from collections import Counter

from saddlesweep.sweep.config import Study
from saddlesweep.sweep.figures import Figures
from saddlesweep.sweep.report import Report
from saddlesweep.sweep.store import Store
from saddlesweep.sweep.tiles import Tile


class Plan:
    """Jobs by name, for each rule, and the names of the jobs that each has to wait for."""

    def __init__(self, study: Study, force: bool = False) -> None:
        self.study = study
        self.all_stores: list[Store] = []
        self.tiles: dict[str, Tile] = {}
        self.labels: dict[str, str] = {}
        self.stores: dict[str, Store] = {}
        self.figures: dict[str, Figures] = {}
        self.needs: dict[str, list[str]] = {}

        all_figures = {}
        for number, sweep in enumerate(study.sweeps):
            folder = study.results / sweep.name
            stores = [Store(request, folder, study.tile_seconds) for request in sweep.requests]
            self.all_stores += stores
            # Sweeps go by number, which keeps users' text out of Snakemake's wildcards.
            name = f"sweep{number}"
            stale = [store for store in stores if not store.is_current() or force]
            self.needs[name] = [self._add_store(name, store, force) for store in stale]
            figures = all_figures[sweep.name] = Figures.of(stores)
            if stale or not figures.is_current():
                self.figures[name] = figures
        self.report = Report(study, all_figures)
        self.is_empty = self.report.is_current() and not self.figures

    def summary(self) -> str:
        if self.is_empty:
            return f"{self.study.results} is up to date with {self.study.path}."
        counts: Counter[tuple[str, str]] = Counter()
        for name, tile in self.tiles.items():
            counts[self.labels[name], "tiles"] += 1
            counts[self.labels[name], "rows"] += tile.size
        lines = [f"To do for {self.study.path}:"]
        for label in dict.fromkeys(self.labels.values()):
            rows, tiles = counts[label, "rows"], counts[label, "tiles"]
            unit = "point" if label.endswith(".theory") else "simulation"
            lines.append(f"  compute {label}: {_count(rows, unit)} in {_count(tiles, 'tile')}")
        if self.stores:
            lines.append(f"  collect {', '.join(store.label for store in self.stores.values())}")
        if self.figures:
            lines.append(f"  draw {', '.join(f.folder.parent.name for f in self.figures.values())}")
        return "\n".join([*lines, f"  write {self.report.path}"])

    def _add_store(self, sweep: str, store: Store, force: bool) -> str:
        name = f"{sweep}-{store.request.method.name}"
        self.stores[name], self.needs[name] = store, []
        for label, tile in store.missing_tiles(force):
            job = f"{sweep}-{tile.path.parent.name}-{tile.path.stem}"
            self.tiles[job], self.labels[job] = tile, label
            self.needs[name].append(job)
        return name


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
