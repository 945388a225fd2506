# Snakemake finds this through the `profiles` link beside the Snakefile, unless the user has a
# profile of this name. So what a run cannot do without is set in saddlesweep/sweep/engine.py.
scheduler: greedy  # the default starts a solver for each choice of jobs
# All but `source-cache`: Snakemake keeps that one in the home, which may be read-only.
shared-fs-usage:
  [persistence, input-output, software-deployment, software-deployment-cache, sources, storage-local-copies]
