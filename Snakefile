"""Grid → tiles → Zarr stores → analyses → figures → report. docs/workflow.md says how it works."""

from saddlesweep.sweep.cluster.hardware import collect_garbage_rarely
from saddlesweep.sweep.cluster.launch import HOST
from saddlesweep.sweep.surroundings import shield_from_surroundings

# Before the imports that take long.
collect_garbage_rarely()
shield_from_surroundings()
if workflow.is_main_process and not workflow.output_settings.dryrun:
    HOST.start_early()

from saddlesweep.sweep.run import Run, receipt

# Checks the config and finds what is missing. It writes nothing, so a dry run stays dry.
sweep_run = Run(workflow, config)

# A Snakefile that takes in this one has an `all` of its own.
if not sweep_run.is_included:

    rule all:
        input:
            lambda wildcards: sweep_run.targets.inputs_for_study(),


include: "workflow/rules/compute.smk"
include: "workflow/rules/present.smk"
include: "workflow/rules/targets.smk"
