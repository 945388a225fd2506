"""The theory at any strength ρ of the spike, from the theory at ρ = 1.

Divide the samples and w by √ρ, and multiply v by √ρ. No score changes, so with ridges and a bound
to match this is the same game, on data whose spike has the strength 1.
"""

from collections.abc import Callable

import numpy as np

from saddlesweep.numerics.arrays import Table

# Each quantity is ρ to this power times its value in the game of strength 1.
_PARAMETERS = {"eta": 1, "eta_fake": 1, "lam": 1, "lam_gen": -1, "q_max": -1}
_RESULTS = {
    **dict.fromkeys(("eps", "eps_norm", "norm2", "edge", "outlier", "level"), 1),
    **dict.fromkeys(("q_hat", "chi_hat"), 1),
    **dict.fromkeys(("overlap", "m_hat"), 0.5),
    "m": -0.5,
    **dict.fromkeys(("q", "chi"), -1),
}
# Results that often equal a parameter, and must still do so after rounding.
_PINNED_TO = {"q": "q_max", "level": "lam"}


def at_any_strength(solve: Callable[[Table], Table], rows: Table) -> Table:
    """What `solve`, which knows only ρ = 1, gives at the `rho` of each row."""
    rho = np.asarray(rows.get("rho", 1.0))
    if (rho == 1).all():
        return solve(rows)
    factors = {power: rho**power for power in (1, 0.5, -0.5, -1)}
    unit = {name: rows[name] / factors[power] for name, power in _PARAMETERS.items()}
    result = solve(rows | unit)
    for name, column in result.items():
        quantity = name.removeprefix("branch_")
        if parameter := _PINNED_TO.get(quantity):
            is_pinned = column == unit[parameter]
        if quantity in _RESULTS:
            column *= factors[_RESULTS[quantity]]
        if parameter:
            np.copyto(column, rows[parameter], where=is_pinned)
    return result
