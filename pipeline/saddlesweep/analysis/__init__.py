"""Answers from Datasets: those of the Python functions, or stores opened with xarray."""

from typing import Any

from saddlesweep.analysis.agreement import compare
from saddlesweep.analysis.boundaries import phase_boundaries
from saddlesweep.analysis.export import open_sweep, to_csv, to_netcdf, to_table
from saddlesweep.analysis.optima import optimum
from saddlesweep.analysis.scaling.dataset import finite_size_scaling
from saddlesweep.datasets.flags import flag_names
from saddlesweep.datasets.trials import total_error
from saddlesweep.model import loading

__all__ = [
    "compare",
    "finite_size_scaling",
    "flag_names",
    "open_sweep",
    "optimum",
    "phase_boundaries",
    "to_csv",
    "to_netcdf",
    "to_table",
    "total_error",
]
__all__ += loading.exports(__name__)


def __getattr__(name: str) -> Any:
    return loading.exported(__name__, name)
