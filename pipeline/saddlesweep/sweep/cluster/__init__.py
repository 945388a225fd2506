"""A run's Dask cluster: on this machine, in a batch queue, or one that is already running."""
