"""Answers from Datasets: those of the Python functions, or stores opened with xarray."""

from saddlesweep.analysis.agreement import compare
from saddlesweep.analysis.boundaries import phase_boundaries
from saddlesweep.analysis.export import open_sweep, to_csv, to_netcdf
from saddlesweep.analysis.ratio import best_ratio, learning_exponent, pca_error
from saddlesweep.datasets.flags import flag_names

__all__ = [
    "best_ratio",
    "compare",
    "flag_names",
    "learning_exponent",
    "open_sweep",
    "pca_error",
    "phase_boundaries",
    "to_csv",
    "to_netcdf",
]
