"""One panel at a time, to restyle. Each function draws on `ax`, or on a new one, and returns it.

Select the other swept axes first, with `.sel`. `default_figures` gives whole figures instead.
"""

from typing import Any

from saddlesweep.model import loading
from saddlesweep.plots.defaults import default_figures
from saddlesweep.plots.optima import optimum
from saddlesweep.plots.scaling import finite_size_scaling
from saddlesweep.plots.single import agreement, branches, learning_curves, phase_diagram
from saddlesweep.plots.styles import figure_style

__all__ = [
    "agreement",
    "branches",
    "default_figures",
    "figure_style",
    "finite_size_scaling",
    "learning_curves",
    "optimum",
    "phase_diagram",
]
__all__ += loading.exports(__name__)


def __getattr__(name: str) -> Any:
    return loading.exported(__name__, name)
