"""The bilinear game at two temperatures (docs/bilinear.md)."""

import numpy as np

from saddlesweep import Model, Parameter, Phase, Simulation, Theory, Variable, deferred
from saddlesweep.models.bilinear import exact, limits, phases, theory
from saddlesweep.models.bilinear.enumeration import free_energy
from saddlesweep.numerics.arrays import Array, Points


def _coupling(meaning: str, symbol: str, default: float | None = 0) -> Parameter:
    bound = limits.MAX_COUPLING
    return Parameter(-bound, bound, default=default, meaning=meaning, symbol=symbol)


def _beta(which: str, player: str) -> Parameter:
    return Parameter(
        -limits.MAX_BETA,
        limits.MAX_BETA,
        meaning=f"inverse temperature of {player}",
        aliases=(f"β_{which}",),
        also=(np.inf, -np.inf),
    )


def _exact_cost(p: Points) -> tuple[Array, Array]:
    return 1e-4 + 3e-9 * p.d * exact.size_of_y(p.kappa, p.d), 2e-5 + 1e-8 * p.d


_VALUE = Variable("free energy per bit of x, in the order min-max")

model = Model(
    name="bilinear",
    summary="A quadratic game between two strings of bits, each at its own temperature.",
    parameters={
        "w_xx": _coupling("coupling within x", "w_{xx}"),
        "w_yy": _coupling("coupling within y", "w_{yy}"),
        "w_xy": _coupling("coupling of x and y", "w_{xy}", default=None),
        "b_x": _coupling("field on x", "b_x"),
        "b_y": _coupling("field on y", "b_y"),
        "kappa": Parameter(
            1e-4, 1e4, "log", default=1, meaning="bits of y per bit of x", aliases=("κ",)
        ),
        "beta_min": _beta("min", "x"),
        "beta_max": _beta("max", "y"),
    },
    phases=(
        Phase("saddle", "the two orders agree", "#9ecae8"),
        Phase("kink", "they differ, and y has two best replies", "#f2b279"),
        Phase("smooth", "they differ, though y has one best reply", "#e5b3d0"),
        Phase("no_theory", "a β is negative", "#bdbdbd"),
    ),
    theory=Theory(
        theory.solve,
        summary=f"The global min-max and max-min at d = ∞. Each β is at least {limits.MIN_BETA:g}.",
        variables={
            "phase": Variable("whether the order of min and max matters", flags=phases.Phase),
            "value": _VALUE,
            "max_min": "free energy per bit of x, in the order max-min",
            "gap": "value − max_min",
            "m_x": "share of ones in x at the min-max",
            "m_y": "share of ones in y's best reply; on a kink 1 − m_y ties with it",
            "m_y_mixed": "(∂value/∂b_y)/κ: m_y, or on a kink the mixture of both replies",
        },
        cost=1e-5,
        check=limits.check_theory,
    ),
    simulate={
        "exact": Simulation(
            exact.solve,
            summary="The exact free energy with d bits in x and round(κd) in y, at most "
            f"{limits.MAX_D_Y:,}. Each |β| is at least {limits.MIN_BETA:g}.",
            vectorised=True,
            random=False,
            variables={"value": _VALUE},
            cost=_exact_cost,
            size=Parameter(1, 10_000, meaning="bits of x"),
            draw=exact.INNER[1:],
            check=limits.check_exact,
        )
    },
    figures=deferred(f"{__name__}.figures", "draw"),
    functions=(free_energy,),
    example={"w_xy": 4, "w_yy": 5, "b_y": -4, "beta_min": 2, "beta_max": [0.5, 20], "d": 100},
)
