"""The conventions of our Datasets: flags, grids, planes and trials."""
