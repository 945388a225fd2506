"""The bilinear game at two temperatures (docs/bilinear.md)."""

import numpy as np

from saddlesweep.models.bilinear import limits
from saddlesweep.models.bilinear.enumeration import free_energy
from saddlesweep.models.bilinear.exact import INNER, size_of_y
from saddlesweep.models.bilinear.phases import Phase
from saddlesweep.models.spec import Method, Model, Parameter, Variable
from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.settings import Settings

FUNCTIONS = (free_energy,)


def _coupling(name: str, meaning: str, symbol: str, default: float | None = 0) -> Parameter:
    bound = limits.MAX_COUPLING
    return Parameter(name, meaning, symbol, default, low=-bound, high=bound)


def _beta(which: str, player: str) -> Parameter:
    return Parameter(
        f"beta_{which}",
        f"inverse temperature of {player}",
        rf"\beta_\mathrm{{{which}}}",
        aliases=(f"β_{which}",),
        low=-limits.MAX_BETA,
        high=limits.MAX_BETA,
        also=(np.inf, -np.inf),
    )


PARAMETERS = (
    _coupling("w_xx", "coupling within x", "w_{xx}"),
    _coupling("w_yy", "coupling within y", "w_{yy}"),
    _coupling("w_xy", "coupling of x and y", "w_{xy}", default=None),
    _coupling("b_x", "field on x", "b_x"),
    _coupling("b_y", "field on y", "b_y"),
    Parameter("kappa", "bits of y per bit of x", r"\kappa", 1, aliases=("κ",), low=1e-4, high=1e4),
    _beta("min", "x"),
    _beta("max", "y"),
)
_VALUE = Variable("value", "free energy per bit of x, in the order min-max", observable=True)
_THEORY = (
    Variable("phase", "whether the order of min and max matters", np.int8, flags=Phase),
    _VALUE,
    Variable("max_min", "free energy per bit of x, in the order max-min"),
    Variable("gap", "value − max_min"),
    Variable("m_x", "share of ones in x at the min-max"),
    Variable("m_y", "share of ones in y's best reply; on a kink 1 − m_y ties with it"),
    Variable("m_y_mixed", "(∂value/∂b_y)/κ: m_y, or on a kink the mixture of both replies"),
)


class ModelSettings(Settings):
    pass


def _exact_cost(rows: Table) -> tuple[Array, Array]:
    d = rows["d"]
    return 1e-4 + 3e-9 * d * size_of_y(rows["kappa"], d), 2e-5 + 1e-8 * d


def declare(settings: ModelSettings) -> Model:
    theory = Method(
        "theory",
        f"The global min-max and max-min at d = ∞. Each β is at least {limits.MIN_BETA:g}.",
        f"{__name__}.theory:solve",
        _THEORY,
        lambda rows: (0, 1e-5),
        check=limits.check_theory,
    )
    exact = Method(
        "exact",
        f"The exact free energy with d bits in x and round(κd) in y, at most {limits.MAX_D_Y:,}. "
        f"Each |β| is at least {limits.MIN_BETA:g}.",
        f"{__name__}.exact:solve",
        (_VALUE,),
        _exact_cost,
        shared=INNER,
        size=Parameter("d", "bits of x", "d", low=1, high=10_000, whole=True),
        check=limits.check_exact,
    )
    summary = "A quadratic game between two strings of bits, each at its own temperature."
    return Model("bilinear", summary, settings, PARAMETERS, (theory, exact))
