# Snakemake finds this through the `profiles` link beside the Snakefile.
cores: all
# Jobs are threads that share the run's Dask client: 10 ms each, against seconds for a process.
force-use-threads: true
scheduler: greedy
keep-going: true
# The plan decides what is out of date, and the run itself keeps others off the results.
drop-metadata: true
nolock: true
# The run prints its own plan and progress. `--quiet host` shows every job.
quiet: [rules, progress, host]
# All but `source-cache`: Snakemake keeps that one in the home, which may be read-only.
shared-fs-usage:
  [persistence, input-output, software-deployment, software-deployment-cache, sources, storage-local-copies]
