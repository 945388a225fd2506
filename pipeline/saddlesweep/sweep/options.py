"""What Snakemake's targets and its options to force jobs mean for the plan."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from saddlesweep.sweep.config.study import REPORT
from saddlesweep.sweep.paths import ANALYSIS, EXPORT, FIGURES, FOLDERS, STORE, SWEEP, ResultPaths
from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.storage.run_folder import RECEIPTS

# A job that goes through a queue costs about 20 s before it computes.
_QUEUED_JOB_SECONDS = 300
_MADE_BY = {
    "tile": STORE,
    "collect": STORE,
    "analyse": ANALYSIS,
    "figures": FIGURES,
    "export": EXPORT,
    "report": REPORT,
}


def plan_as_asked(plan: Plan, workflow: Any) -> Plan:
    """`plan` was made before Snakemake's options were known."""
    force, queued = workflow.dag_settings.forceall, workflow.non_local_exec
    again = _forced_results(plan, workflow.dag)
    # It may also have counted on a GPU here, which a queue's jobs do not get.
    if force or again or (queued and any(t.request.device == "auto" for t in plan.tiles.values())):
        plan = Plan(plan.study, force, queued, again)
    if not (force or again):
        _spare_other_methods(plan, workflow.dag)
    plan.bundle(_QUEUED_JOB_SECONDS if queued else 0, gpu=queued)
    return plan


def _forced_results(plan: Plan, dag: Any) -> set[Path]:
    """By `--force PATH`, `--forcerun PATH` or `--forcerun RULE`."""
    paths, forced = ResultPaths(plan.study), set()
    for result in filter(None, map(paths.parse, dag.forcefiles)):
        if result.kind == SWEEP:
            forced |= {store.path for store in plan.stores_by_sweep[result.sweep]}
        else:
            is_in_folder = result.kind in FOLDERS and not result.is_folder
            forced.add(result.path.parent if is_in_folder else result.path)
    # A user's Snakefile may have renamed our rules, but not their receipts.
    outputs = (Path(output) for rule in dag.forcerules for output in rule.output)
    for kind in {_MADE_BY.get(p.parent.name) for p in outputs if p.is_relative_to(RECEIPTS)}:
        if kind == STORE:
            forced |= {store.path for store in plan.all_stores}
        elif kind == REPORT:
            forced.add(plan.report.path)
        elif kind:
            forced |= {store.path.parent / kind for store in plan.all_stores}
    return forced


def _spare_other_methods(plan: Plan, dag: Any) -> None:
    """A sweep's boundaries need not wait for its simulations, if nothing else is asked of it.

    One job writes all of a sweep's analyses, so this has to be known before the first job is.
    """
    results = list(map(ResultPaths(plan.study).parse, dag.targetfiles))
    if dag.targetrules or not all(result and result.kind != REPORT for result in results):
        return
    from saddlesweep.analysis.derived import method_behind

    methods: dict[int, set[str | None]] = defaultdict(set)
    for result in filter(None, results):
        outputs, method = plan.outputs[result.sweep], None
        if result.kind == STORE:
            method = result.path.stem
        elif result.kind == ANALYSIS:
            method = method_behind(result.path.stem, outputs.model, outputs.questions)
        methods[result.sweep].add(method)
    for number, needed in methods.items():
        if needed <= {store.path.stem for store in plan.stores_by_sweep[number]}:
            plan.analyse_only(number, set(filter(None, needed)))
