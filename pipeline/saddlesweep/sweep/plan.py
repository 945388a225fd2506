"""What a run has to do, decided from the content of the results folder. Planning writes nothing."""

from saddlesweep.sweep.config import Study
from saddlesweep.sweep.figures import Figures
from saddlesweep.sweep.report import Report
from saddlesweep.sweep.run_folder import RunFolder
from saddlesweep.sweep.store import Store
from saddlesweep.sweep.tiles import Tile

# Snakemake takes about 2 ms to plan a job.
_MAX_JOBS = 900


class Plan:
    """Jobs by name, for each rule, and the names of the jobs that each has to wait for.

    Sweeps go by number, which keeps users' text out of Snakemake's wildcards.
    """

    def __init__(self, study: Study, force: bool = False) -> None:
        self.study = study
        self.run = RunFolder(study.results)
        self.all_stores: list[Store] = []
        self.stores: dict[str, Store] = {}
        self.figures: dict[str, Figures] = {}
        self.needs: dict[str, list[str]] = {}
        self.missing: dict[str, list[Tile]] = {}  # by the name of their store's job
        self.jobs: dict[str, list[Tile]] = {}

        all_figures = {}
        for number, sweep in enumerate(study.sweeps):
            folder, name = study.results / sweep.name, f"sweep{number}"
            stores = [Store(r, folder, self.run.path, study.tile_seconds) for r in sweep.requests]
            stale = {f"{name}-{s.path.stem}": s for s in stores if not s.is_current() or force}
            self.all_stores += stores
            self.stores |= stale
            self.missing |= {job: store.missing_tiles(force) for job, store in stale.items()}
            self.needs[name] = list(stale)
            figures = all_figures[sweep.name] = Figures.of(stores)
            if stale or not figures.is_current():
                self.figures[name] = figures
        self.tiles = {tile.path: tile for tiles in self.missing.values() for tile in tiles}
        self.report = Report(study, all_figures, study.results)
        self.is_empty = self.report.is_current() and not self.figures

    def bundle(self, seconds: float, gpu: bool) -> None:
        """Share the tiles out among jobs of about `seconds`. `gpu` sets those for a GPU apart."""
        seconds = max(seconds, sum(tile.seconds for tile in self.tiles.values()) / _MAX_JOBS)
        for store, tiles in self.missing.items():
            self.needs[store], spent, kind = [], seconds, None
            for tile in tiles:
                wanted = "gpu" if gpu and tile.device == "gpu" else "cpu"
                if spent >= seconds or wanted != kind:
                    job, spent, kind = f"{store}-{len(self.needs[store])}-{wanted}", 0, wanted
                    self.needs[store].append(job)
                    self.jobs[job] = []
                self.jobs[job].append(tile)
                spent += tile.seconds
