"""A Snakefile of one's own, which takes in saddlesweep's rules and adds one that reads a store.

Run it with: snakemake --snakefile workflow/examples/own_rules.smk
"""

from pathlib import Path

import saddlesweep

config.setdefault("saddlesweep", Path(workflow.basedir, "ridge.yaml"))


include: saddlesweep.SNAKEFILE


rule all:
    input:
        "results/least_error.csv",


rule least_error:
    """The least error over the ridge, at each number of samples."""
    input:
        "results/ridge/theory.zarr",
    output:
        "results/least_error.csv",
    run:
        import xarray as xr

        xr.open_zarr(input[0]).error.min("lam").to_series().to_csv(output[0])
