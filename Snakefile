"""Grid → tiles → Zarr stores → analyses → figures → report. docs/workflow.md says how it works."""

from saddlesweep.sweep.cluster.hardware import collect_garbage_rarely
from saddlesweep.sweep.surroundings import shield_from_surroundings

# Before the imports that take long.
collect_garbage_rarely()
shield_from_surroundings()

from saddlesweep.sweep.run import Run, receipt

# Checks the config and finds what is missing. It writes nothing, so a dry run stays dry.
sweep_run = Run(workflow)


# Under an executor, only tiles go to the queue.
localrules:
    collect,
    analyse,
    figures,
    export,
    report,


rule all:
    input:
        lambda wildcards: sweep_run.goal,


include: "workflow/rules/compute.smk"
include: "workflow/rules/present.smk"


onstart:
    sweep_run.start()


onsuccess:
    sweep_run.finish(success=True)


onerror:
    sweep_run.finish(success=False)
