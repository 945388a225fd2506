"""Phase diagrams of min-max problems: replica theory beside simulation.

>>> from saddlesweep import linear_gan
>>> linear_gan.theory(alpha=[10, 100], r=1.5)
"""

from typing import Any

from saddlesweep import models
from saddlesweep.errors import InputError, SaddlesweepError

__all__ = ["FreeEnergy", "InputError", "Loss", "SaddlesweepError", *models.NAMES]


def __getattr__(name: str) -> Any:
    # On demand, so that workers and the command line do not wait for xarray.
    if name == "FreeEnergy":
        from saddlesweep.replica import FreeEnergy

        return FreeEnergy
    if name == "Loss":
        from saddlesweep.models.linear_gan.loss import Loss

        return Loss
    if name not in models.NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from saddlesweep.compute.functions import functions

    return globals().setdefault(name, functions(models.package(name)))


def __dir__() -> list[str]:
    return __all__
