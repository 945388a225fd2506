"""Grid → tiles → Zarr stores → figures → report. docs/workflow.md says how it works."""

from saddlesweep.sweep.run import Run

# Checks the config and finds what is missing. It writes nothing, so a dry run stays dry.
sweep_run = Run(workflow)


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
