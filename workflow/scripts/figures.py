snakemake.params.figures.render()
