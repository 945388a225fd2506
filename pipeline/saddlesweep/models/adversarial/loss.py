"""The setting `loss:`, a function of the margin. Only a user's own imports JAX here."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saddlesweep.errors import InputError
from saddlesweep.losses.loading import key_of, load_loss
from saddlesweep.losses.signature import Function, parameters
from saddlesweep.settings import describe

if TYPE_CHECKING:
    from saddlesweep.losses.curve import Curve


@dataclass(frozen=True)
class Loss:
    function: Function = field(compare=False, repr=False)
    name: str = field(compare=False)
    key: object  # equal keys compute the same

    @property
    def curve(self) -> "Curve":
        from saddlesweep.models.adversarial.curve import LossCurve

        return LossCurve(self)

    @property
    def defaults(self) -> dict[str, Any]:
        return parameters(self.function)

    def fingerprint(self) -> str:
        """For the results' keys. The built-in loss counts as part of the kernels."""
        return "" if self == LOGISTIC else str(self.key)


def _logistic(u: Any) -> Any:
    from jax.nn import softplus

    return softplus(-u)


LOGISTIC = Loss(_logistic, "logistic", "logistic")


def find_loss(setting: Any, folder: Path | None) -> Loss:
    if isinstance(setting, Loss):
        return setting
    if callable(setting):
        function, name = setting, f"user's {getattr(setting, '__name__', 'own')}"
    elif isinstance(setting, str) and setting == LOGISTIC.name:
        return LOGISTIC
    else:
        function, name = load_loss(setting, folder, [LOGISTIC.name]), setting
    if not callable(function):
        raise InputError(f"{name} must be a function of the margin; found {describe(function)}")
    for parameter, default in parameters(function).items():
        if default is None:
            raise InputError(f"give {parameter} a default in {name}: the search starts from there")
    return Loss(function, name, key_of([Loss(function, name, object()).curve], name))
