"""A pair of losses, φ for real samples and φ̃ for fakes. Importing this does not import JAX."""

from dataclasses import dataclass, field
from typing import Any

from saddlesweep.errors import InputError
from saddlesweep.losses.signature import Function, parameters
from saddlesweep.settings import describe


@dataclass(frozen=True)
class Loss:
    """The game V = Σ phi(v·x/√d) − Σ phi_fake(v·g/√d) + ridges. `phi_fake` defaults to `phi`.

    Each is a JAX function of one score, `f(u, **params)`. Every further argument of either becomes
    a parameter of the grid, with the default that the function gives it.

    Args:
        phi: The discriminator's gain on a real sample.
        phi_fake: Its loss on a fake one.
        name: Its label in Datasets and figures; by default from the name of `phi`.

    Example:
        >>> Loss(lambda u, width=2.0: (u**2 + width**2) ** 0.5).defaults
        {'width': 2.0}
    """

    phi: Function = field(compare=False, repr=False)
    phi_fake: Function | None = field(default=None, compare=False, repr=False)
    name: str = field(default="", compare=False, repr=False, kw_only=True)
    # Equal keys compute the same: they share stored results and compiled code. A study sets it.
    key: object = field(default_factory=object, kw_only=True)

    def __post_init__(self) -> None:
        for function in (self.phi, self.function(fake=True)):
            if not callable(function):
                raise InputError(f"a Loss is made of functions; found {describe(function)}")

    @property
    def is_quadratic(self) -> bool:
        """Whether it is the built-in one, which has closed forms."""
        return self.key == "quadratic"

    def fingerprint(self) -> str:
        """For the results' keys. A built-in loss counts as part of the kernels that use it."""
        return "" if self.key in BUILT_IN else str(self.key)

    def function(self, fake: bool) -> Function:
        return self.phi_fake if fake and self.phi_fake is not None else self.phi

    @property
    def defaults(self) -> dict[str, float | None]:
        """The parameters of both functions. None stands for no default."""
        merged = parameters(self.phi)
        for name, default in parameters(self.function(fake=True)).items():
            if merged.get(name) is None:
                merged[name] = default
            elif default not in (None, merged[name]):
                raise InputError(f"phi and phi_fake give their parameter {name!r} two defaults")
        return merged


def _half_square(u: Any) -> Any:
    return u * u / 2


def _log_cosh(u: Any) -> Any:
    from saddlesweep.numerics.log_cosh import log_cosh

    return log_cosh(u)


def _log_sigmoid(u: Any) -> Any:
    from jax.nn import log_sigmoid

    return log_sigmoid(u)


def _softplus(u: Any) -> Any:
    return -_log_sigmoid(-u)


BUILT_IN = {
    name: Loss(phi, phi_fake, name=name, key=name)
    for name, phi, phi_fake in [
        ("quadratic", _half_square, None),
        ("vanilla", _log_sigmoid, _softplus),
        ("logcosh", _log_cosh, None),
    ]
}
