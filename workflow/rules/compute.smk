rule tile:
    """Compute some tiles: on the run's Dask cluster or, under an executor, in this job."""
    output:
        touch(receipt("tile")),
    wildcard_constraints:
        job=".*-cpu",
    # A job that a queue cancels goes on where it stopped.
    retries: 2
    priority: sweep_run.urgency
    resources:
        runtime=sweep_run.minutes,
        mem_mb=sweep_run.megabytes,
    run:
        sweep_run.compute(wildcards)


# For `device: gpu` under an executor. A profile can give this rule a partition of its own.
use rule tile as gpu_tile with:
    wildcard_constraints:
        job=".*-gpu",
    resources:
        runtime=sweep_run.minutes,
        mem_mb=sweep_run.megabytes,
        gpu=1,


rule collect:
    """Join a method's tiles into its Zarr store."""
    input:
        lambda wildcards: sweep_run.receipts("tile", sweep_run.plan.needs[wildcards.job]),
    output:
        touch(receipt("collect")),
    localrule: True
    priority: sweep_run.urgency
    run:
        sweep_run.collect(wildcards.job)
