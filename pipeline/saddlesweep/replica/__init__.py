"""From a free energy to its roots and phases, and the functions to write one with.

>>> from saddlesweep.replica import gauss
>>> round(float(gauss(lambda h: h**2, mean=1, var=2)), 9)
3.0
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from saddlesweep.replica.free_energy import FreeEnergy

if TYPE_CHECKING:
    from saddlesweep.replica.averages import gauss, log_gauss, log_positive_moment
    from saddlesweep.replica.envelope import moreau, prox
    from saddlesweep.replica.special import (
        H,
        H_log_H,
        Phi,
        log_cosh,
        log_H,
        log_half_gaussian,
        log_Phi,
        mean_abs,
        mean_positive,
        phi,
        positive_square,
        sech2,
    )

__all__ = [
    "FreeEnergy",
    "H",
    "H_log_H",
    "Phi",
    "gauss",
    "log_H",
    "log_Phi",
    "log_cosh",
    "log_gauss",
    "log_half_gaussian",
    "log_positive_moment",
    "mean_abs",
    "mean_positive",
    "moreau",
    "phi",
    "positive_square",
    "prox",
    "sech2",
]


def __getattr__(name: str) -> Any:
    # On demand, so that declaring a FreeEnergy does not wait for JAX.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{each}") for each in ("averages", "envelope", "special"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
