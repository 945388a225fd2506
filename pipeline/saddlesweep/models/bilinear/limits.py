"""What the kernels can take, beyond the range of each parameter."""

from collections.abc import Mapping

import numpy as np

from saddlesweep.errors import InputError
from saddlesweep.models.bilinear.exact import size_of_y
from saddlesweep.numerics.arrays import Array

MAX_COUPLING = 1e6
MIN_BETA, MAX_BETA = 1e-6, 1e12
MAX_D_Y = 10**5
_BETAS = ("beta_min", "beta_max")


def check_beta(name: str, values: Array) -> None:
    size = np.abs(values)
    bad = values[(size < MIN_BETA) | ((size > MAX_BETA) & np.isfinite(size))]
    if bad.size:
        raise InputError(
            f"|{name}| must be from {MIN_BETA:g} to {MAX_BETA:g}, or inf; found {bad[0]:g}"
        )


def check_theory(axes: Mapping[str, Array]) -> None:
    for name in _BETAS:
        check_beta(name, axes[name])
        if axes[name].min() < 0:
            raise InputError(
                f"the theory needs {name} > 0; found {axes[name].min():g}. "
                "Only `exact` takes a negative one."
            )


def check_exact(axes: Mapping[str, Array]) -> None:
    for name in _BETAS:
        check_beta(name, axes[name])
    for end in (np.min, np.max):
        kappa, d = end(axes["kappa"]), end(axes["d"])
        if not 1 <= (d_y := size_of_y(kappa, d)) <= MAX_D_Y:
            raise InputError(
                f"kappa = {kappa:g} and d = {d} give y {d_y:,.0f} bits; "
                f"the exact sum needs from 1 to {MAX_D_Y:,}",
                "d",
            )
