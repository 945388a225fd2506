"""What a run has to do, decided from the content of the results folder. Planning writes nothing."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from saddlesweep.compute.family import Family
from saddlesweep.compute.questions import Questions
from saddlesweep.errors import SaddlesweepError
from saddlesweep.sweep.config.study import Study
from saddlesweep.sweep.consistency import keep_consistent
from saddlesweep.sweep.outputs import Outputs
from saddlesweep.sweep.report import Report
from saddlesweep.sweep.storage.keys import identity_of
from saddlesweep.sweep.storage.products import Products
from saddlesweep.sweep.storage.run_folder import RunFolder
from saddlesweep.sweep.storage.store import Store
from saddlesweep.sweep.storage.tiles import Tile

# Snakemake takes about 2 ms to plan a job.
_MAX_JOBS = 900
# Of all sweeps together. A plan takes about 4 bytes and half a microsecond for a simulation.
_MAX_SIMULATIONS, _MAX_POINTS = 10**8, 10**10

Job = tuple[str, str]  # a rule, and a name


class Plan:
    """Jobs by name, for each rule, and the names of the jobs that each has to wait for.

    Sweeps go by number, which keeps users' text out of Snakemake's wildcards.
    """

    def __init__(
        self, study: Study, force: bool = False, queued: bool = False, again: Collection[Path] = ()
    ) -> None:
        """An executor's jobs are `queued`. They get a GPU only if they ask for it by name.

        `force` has everything made again, and `again` these stores, folders of products or report.
        """
        has_gpu = (lambda: False) if queued else study.site.has_gpu
        workers = study.site.most_workers or os.cpu_count() or 1
        _check_size(study)
        self.study = study
        self.run = RunFolder(study.results)
        self.stores_by_sweep: list[list[Store]] = []
        self.stores: dict[str, Store] = {}
        self.reasons: dict[str, list[str]] = {}  # why each store is out of date, by its label
        self.theories: dict[str, Family | None] = {}
        self.analyses: dict[str, Outputs] = {}
        self.figures: dict[str, Outputs] = {}
        self.exports: dict[str, Outputs] = {}
        self.needs: dict[str, list[str]] = {}
        self.missing: dict[str, list[Tile]] = {}  # by the name of their store's job
        self.jobs: dict[str, list[Tile]] = {}

        def is_due(products: Products) -> bool:
            return products.folder in again or not products.is_current()

        all_outputs = {}
        for number, sweep in enumerate(study.sweeps):
            folder, name = study.results / sweep.name, self.sweep_job(number)
            stores = []
            for family in sweep.families:
                is_forced = force or folder / f"{family.method.name}.zarr" in again
                stores.append(Store(family, folder, self.run.path, study.tile_seconds, is_forced))
            self.reasons |= {store.label: store.why_out_of_date() for store in stores}
            stale = {self.store_job(number, s.path): s for s in stores if self.reasons[s.label]}
            self.stores_by_sweep.append(stores)
            self.stores |= stale
            self.missing |= {job: s.missing_tiles(has_gpu, workers) for job, s in stale.items()}
            self.needs[name] = list(stale)
            self.theories[name] = next((f for f in sweep.families if not f.method.size), None)
            outputs = all_outputs[sweep.name] = Outputs.of(
                stores, sweep.questions, study.export, study.figures
            )
            if stale or is_due(outputs.analysis):
                self.analyses[name] = outputs
            if name in self.analyses or is_due(outputs.figures):
                self.figures[name] = outputs
            if outputs.has_exports and (name in self.analyses or is_due(outputs.exports)):
                self.exports[name] = outputs
        self.all_stores = [store for stores in self.stores_by_sweep for store in stores]
        self.tiles = {tile.path: tile for tiles in self.missing.values() for tile in tiles}
        self.report = Report(study, all_outputs, study.results)
        self.outputs = list(all_outputs.values())
        for stores, outputs in zip(self.stores_by_sweep, self.outputs, strict=True):
            is_forced = force or any(store.path in again for store in stores)
            keep_consistent(stores, outputs, self.report, is_forced)
        is_reported = self.report.is_current() and self.report.path not in again
        self.writes_report = bool(not is_reported or self.figures or self.exports)
        self.is_empty = not self.writes_report

    @staticmethod
    def sweep_job(number: int) -> str:
        return f"sweep{number}"

    @classmethod
    def store_job(cls, number: int, store: Path) -> str:
        return f"{cls.sweep_job(number)}-{store.stem}"

    @property
    def to_do(self) -> set[Job]:
        jobs = {(rule, name) for rule, names in self._by_rule().items() for name in names}
        return jobs | {("report", "run")} if self.writes_report else jobs

    def keep_only(self, jobs: Collection[Job]) -> None:
        """Drop the work that the run's targets do not need."""
        for rule, by_name in self._by_rule().items():
            for name in [name for name in by_name if (rule, name) not in jobs]:
                del by_name[name]
        self.tiles = {tile.path: tile for tiles in self.jobs.values() for tile in tiles}
        self.writes_report = ("report", "run") in jobs

    def analyse_only(self, number: int, methods: Collection[str]) -> None:
        """Analyse a sweep without waiting for the stores of other methods than these."""
        name, stores = self.sweep_job(number), self.stores_by_sweep[number]
        ready = [s for s in stores if s.path.stem in methods or not self.reasons[s.label]]
        if name not in self.analyses or ready == stores:
            return
        questions = _about(self.outputs[number].questions, {store.path.stem for store in ready})
        part = self.outputs[number] = replace(Outputs.of(ready, questions), whole=False)
        self.needs[name] = [job for job in self.needs[name] if self.stores[job] in ready]
        if not any(store.family is self.theories[name] for store in ready):
            self.theories[name] = None
        self.analyses[name] = part
        if not self.needs[name] and part.analysis.is_current():
            del self.analyses[name]

    def _by_rule(self) -> dict[str, dict]:
        return {
            "tile": self.jobs,
            "collect": self.stores,
            "analyse": self.analyses,
            "figures": self.figures,
            "export": self.exports,
        }

    @property
    def has_slow_analysis(self) -> bool:
        return any((theory := self.theories[name]) and theory.is_slow() for name in self.analyses)

    def leave_large_parcels(self) -> None:
        """Once the run's folder exists. A user's functions may hold whole data sets."""
        for store in self.all_stores:
            for request in store.family.members:
                if parcel := identity_of(request).parcel:
                    parcel.leave_in(self.run.path)

    def bundle(self, seconds: float, gpu: bool) -> None:
        """Share the tiles out among jobs of about `seconds`. `gpu` sets those for a GPU apart."""
        seconds = max(seconds, sum(tile.seconds for tile in self.tiles.values()) / _MAX_JOBS)
        for store, tiles in self.missing.items():
            self.needs[store], spent, kind = [], seconds, None
            for tile in tiles:
                wanted = "gpu" if gpu and tile.request.device == "gpu" else "cpu"
                if spent >= seconds or wanted != kind:
                    job, spent, kind = f"{store}-{len(self.needs[store])}-{wanted}", 0, wanted
                    self.needs[store].append(job)
                    self.jobs[job] = []
                self.jobs[job].append(tile)
                spent += tile.seconds


def _about(questions: Questions, methods: set[str]) -> Questions:
    scalings = tuple(scaling for scaling in questions.scalings if scaling.method in methods)
    return Questions(questions.optima if "theory" in methods else (), scalings)


def _check_size(study: Study) -> None:
    families = [family for sweep in study.sweeps for family in sweep.families]
    simulations = sum(family.size for family in families if family.method.size)
    points = sum(family.size for family in families if not family.method.size)
    if simulations > _MAX_SIMULATIONS or points > _MAX_POINTS:
        raise SaddlesweepError(
            f"{study.source} asks for {simulations:,} simulations and {points:,} points of theory; "
            f"a study may have {_MAX_SIMULATIONS:,} and {_MAX_POINTS:,}"
        )
