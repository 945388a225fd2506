"""Phase diagrams of min-max problems: replica theory beside simulation.

Each name is imported on demand, so that workers and the command line wait only for what they use.

Example:
    >>> from saddlesweep import Model
    >>> model = Model(parameters={"x": (0, 10)}, theory=lambda p: {"square": p.x**2})
    >>> model.theory(x=[1, 2, 3]).square.values
    array([1., 4., 9.])
"""

import pkgutil
from pathlib import Path
from typing import Any

from saddlesweep.errors import InputError, SaddlesweepError
from saddlesweep.model import loading

# For `include:` or `module` in a Snakefile of one's own.
SNAKEFILE = str(Path(__file__).parent / "bundled" / "Snakefile")

_HOMES = {
    "Model": "model.model",
    "Parameter": "model.parameter",
    "Phase": "model.variable",
    "Variable": "model.variable",
    "Theory": "model.method",
    "Simulation": "model.method",
    "FreeEnergy": "replica.free_energy",
    "Game": "game.game",
    "Loss": "losses.pair",
    "Settings": "settings",
    "StepOptions": "model.steps",
    "deferred": "model.code.deferred",
    "run": "sweep.from_python",
}
__all__ = ["InputError", "SaddlesweepError"]
__all__ += [*_HOMES, *loading.BUILT_IN, *loading.exports(__name__)]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
    if name in loading.BUILT_IN:
        return loading.find_model(name)
    return loading.exported(__name__, name)


def __dir__() -> list[str]:
    return __all__
