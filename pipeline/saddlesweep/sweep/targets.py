"""Results that are asked for by path, as targets or by a user's rules, and the jobs behind them.

Snakemake calls the `inputs_for…` methods while it builds its graph of jobs.
"""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from snakemake.io import ancient, report
from snakemake.logging import logger
from snakemake.sourcecache import LocalSourceFile

from saddlesweep.datasets.stores import attributes
from saddlesweep.errors import SaddlesweepError, exit_on_error
from saddlesweep.settings import unknown
from saddlesweep.sweep.config.invocation import BUNDLED
from saddlesweep.sweep.config.study import REPORT
from saddlesweep.sweep.paths import ANALYSIS, EXPORT, FIGURES, STORE, SWEEP, Result, ResultPaths
from saddlesweep.sweep.plan import Job, Plan
from saddlesweep.sweep.storage.store import Store, is_ours
from saddlesweep.sweep.summary import summary

# Snakemake would run a rule with no input at all, so it gets a file that is already there.
_PRESENT = ancient(__file__)
_CAPTION = BUNDLED / "workflow" / "report" / "figure.rst"


class Targets:
    def __init__(
        self, workflow: Any, plan: Plan, receipt: Callable[[Job], str], only_looks: bool
    ) -> None:
        """With `only_looks`, Snakemake runs no job: it may be drawing its graph, or a report."""
        self._workflow, self._plan, self._receipt = workflow, plan, receipt
        self._only_looks, self._paths = only_looks, ResultPaths(plan.study)
        self._to_do = plan.to_do  # of the whole study: the plan keeps only what is asked for
        self._deliveries: list[Result] = []
        self._announced: set[Path] = set()

    def inputs_for_study(self) -> list[str]:
        logger.info(summary(self._plan))
        self._announced |= {store.path for store in self._plan.all_stores}
        return self._inputs(Result(self._plan.report.path, REPORT))

    def inputs_for(self, path: str) -> list[str]:
        result = self._paths.parse(path)
        assert result, "the rule's wildcard has the same pattern"
        if sum(rule.is_producer(path) for rule in self._workflow.rules) > 1:
            # An input that cannot be had leaves the path to the user's rule.
            return [self._receipt(("made by another rule", "none"))]
        with exit_on_error():
            if jobs := self._jobs(result):
                self._announce(result, path, jobs)
            else:
                self.require(result)
        return self._inputs(result)

    def inputs_for_delivery(self, job: str) -> list[str]:
        return self._forced(self._jobs(self.delivery(job)))

    def delivery(self, job: str) -> Result:
        return self._deliveries[int(job)]

    def stores_behind(self, result: Result) -> list[Store]:
        if result.kind == REPORT:
            return self._plan.all_stores
        stores = self._plan.stores_by_sweep[result.sweep]
        if result.kind == STORE:
            return [store for store in stores if store.path == result.path]
        outputs = self._plan.outputs[result.sweep]
        return [store for store in stores if store.path in outputs.stores]

    def require(self, result: Result) -> None:
        """For a result that is up to date. Its name may still be one that no run writes."""
        if result.kind == STORE and not self.stores_behind(result):
            attrs = attributes(result.path)
            if is_ours(attrs) and attrs.get("method") == result.path.stem:
                raise SaddlesweepError(f"{result.path} is left over: its method has left the study")
        if result.path.exists():
            return
        folder, names = result.path.parent, []
        if result.kind == STORE:
            names = [store.path.name for store in self._plan.stores_by_sweep[result.sweep]]
        elif not result.is_folder:
            names = sorted(path.name for path in folder.glob("[!.]*"))
        if names:
            raise SaddlesweepError(f"{folder}: {unknown('file', result.path.name, names)}")
        cure = ": set `export` in the config" if result.kind == EXPORT else ""
        raise SaddlesweepError(f"this study does not write {result.path}{cure}")

    def caption(self, path: str) -> str:
        """As reStructuredText, for Snakemake's report."""
        result = self._paths.parse(path)
        if not (self._only_looks and result and result.kind == FIGURES and not result.is_folder):
            return ""
        from saddlesweep.sweep.report.captions import caption

        text = caption(self._plan.outputs[result.sweep].model, result.path)
        return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))

    def _jobs(self, result: Result) -> list[Job]:
        """The last of those that have to run before the result is up to date."""
        name = self._plan.sweep_job(result.sweep)
        jobs = {
            REPORT: [("report", "run")],
            SWEEP: [("figures", name), ("export", name)],
            STORE: [("collect", self._plan.store_job(result.sweep, result.path))],
            ANALYSIS: [("analyse", name)],
            FIGURES: [("figures", name)],
            EXPORT: [("export", name)],
        }
        return [job for job in jobs[result.kind] if job in self._to_do]

    def _inputs(self, result: Result) -> list[str]:
        jobs = [] if self._workflow.touch else self._jobs(result)
        if jobs and result.kind != REPORT:
            if result not in self._deliveries:
                self._deliveries.append(result)
            jobs = [("deliver", str(self._deliveries.index(result)))]
        shown = self._shown(result) if self._only_looks else []
        return [*self._forced(jobs), *shown] or [_PRESENT]

    def _forced(self, jobs: Iterable[Job]) -> list[str]:
        """Or Snakemake would take a result that exists for one that is up to date."""
        receipts = list(map(self._receipt, jobs))
        self._workflow.dag.forcefiles.update(receipts)
        return receipts

    def _announce(self, result: Result, path: str, jobs: list[Job]) -> None:
        has_begun = self._workflow.scheduler and not self._only_looks
        if has_begun and not {*jobs} <= self._plan.to_do:
            raise SaddlesweepError(
                f"{path} is asked for only after a checkpoint, when the run has begun: "
                "make it an input of the checkpoint, too"
            )
        stores = [s for s in self.stores_behind(result) if s.path not in self._announced]
        self._announced |= {store.path for store in stores}
        if stores:
            logger.info(summary(self._plan, stores, goal=path))

    def _shown(self, result: Result) -> list[str]:
        """Inputs that put the result's figures into Snakemake's report."""
        if result.kind not in (REPORT, SWEEP, FIGURES):
            return []
        numbers = range(len(self._plan.outputs)) if result.kind == REPORT else [result.sweep]
        if any(("figures", self._plan.sweep_job(n)) in self._to_do for n in numbers):
            # Snakemake asks for the category only if it does write a report.
            return [report(__file__, category=_refuse_stale_figures)]
        if result.kind == FIGURES and not result.is_folder:
            folder, figure = result.path.parent, result.path.stem
            flagged = partial(report, category=folder.parent.name, labels={"figure": figure})
            # Spelt so that it does not lead back to the rule that has it as an input.
            path = f"{os.path.relpath(folder.parent)}/./{FIGURES}/{result.path.name}"
            return [flagged(path, caption=LocalSourceFile(str(_CAPTION)))]
        files = (path for n in numbers for path in self._plan.outputs[n].figures.files())
        return [os.path.relpath(path) for path in files if path.suffix == ".png"]


def _refuse_stale_figures(wildcards: Any) -> NoReturn:
    with exit_on_error():
        raise SaddlesweepError(
            "the figures are missing or out of date: run the study, or add --report-after-run"
        )
