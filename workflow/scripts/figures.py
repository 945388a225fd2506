from saddlesweep.errors import exit_on_error

with exit_on_error():
    snakemake.params.outputs.draw()
