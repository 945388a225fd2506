rule tile:
    """Compute one tile of a grid on the run's Dask cluster."""
    output:
        touch(sweep_run.receipt("tile")),
    run:
        sweep_run.compute(wildcards.job)


rule collect:
    """Join a method's tiles into its Zarr store."""
    input:
        lambda wildcards: sweep_run.receipts("tile", sweep_run.plan.needs[wildcards.job]),
    output:
        touch(sweep_run.receipt("collect")),
    run:
        sweep_run.plan.stores[wildcards.job].collect()
