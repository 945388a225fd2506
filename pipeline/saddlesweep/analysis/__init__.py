"""Answers from Datasets: those of the Python functions, or stores opened with xarray."""

from typing import Any

from saddlesweep.analysis.agreement import compare
from saddlesweep.analysis.boundaries import phase_boundaries
from saddlesweep.analysis.export import open_sweep, to_csv, to_netcdf
from saddlesweep.analysis.optima import optimum
from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.trials import total_error

__all__ = [
    "best_ratio",
    "compare",
    "flag_names",
    "learning_exponent",
    "open_sweep",
    "optimum",
    "pca_error",
    "phase_boundaries",
    "to_csv",
    "to_netcdf",
    "total_error",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from saddlesweep.models.linear_gan import ratio

    return getattr(ratio, name)
