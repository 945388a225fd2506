"""The Sherrington–Kirkpatrick spin glass, with couplings of mean J0/d and variance 1/d."""

import numpy as np

from saddlesweep import FreeEnergy, Model, Parameter
from saddlesweep.replica import gauss, log_cosh, sech2

SWEEPS = 300


def average(g, x, p):
    """Over the local field, in units of T."""
    return gauss(g, mean=p.J0 * x.m / p.T, var=x.q / p.T**2)


def f(x, p):
    entropy_and_field = np.log(2) + average(log_cosh, x, p)
    return p.J0 * x.m**2 / 2 - (1 - x.q) ** 2 / (4 * p.T) - p.T * entropy_and_field


def simulate(p, d, rng):
    """Two copies of the spins under the heat bath. The first third of the sweeps is left out."""
    couplings = np.triu(rng.normal(p.J0 / d, d**-0.5, (d, d)), 1)
    couplings += couplings.T
    spins = np.ones((2, d))
    fields = spins @ couplings
    history = []
    for _ in range(SWEEPS):
        for spin, field in zip(spins, fields, strict=True):
            for i, threshold in enumerate(rng.logistic(0, p.T / 2, d).tolist()):
                if (field[i] > threshold) != (spin[i] > 0):
                    spin[i] = -spin[i]
                    field += 2 * spin[i] * couplings[i]
        overlap, energy = spins[0] @ spins[1] / d, -(spins * fields).mean() / 2
        history.append([abs(spins.mean(axis=1)).mean(), abs(overlap), energy])
    return dict(zip(["m", "q", "energy"], np.mean(history[SWEEPS // 3 :], axis=0), strict=True))


model = Model(
    summary="The Sherrington–Kirkpatrick spin glass, in replica symmetry.",
    parameters={
        "T": Parameter(0.05, 2, meaning="temperature"),
        "J0": Parameter(0.05, 2, meaning="mean coupling", symbol="J_0"),
    },
    phases={"ferro": "magnetised", "glass": "frozen, but not magnetised", "para": "not frozen"},
    variables={"m": "magnetisation", "q": "overlap of two replicas", "energy": "energy per spin"},
    theory=FreeEnergy(
        f,
        order={"m": (0, 1), "q": (0, 1)},
        extremum="min m; max q",
        branches={"ferro": {}, "glass": {"m": 0}, "para": {"m": 0, "q": 0}},
        # The condition of de Almeida and Thouless.
        stable=lambda x, p: 1 - average(lambda h: sech2(h) ** 2, x, p) / p.T**2,
        observe=lambda x, p: {"energy": -p.J0 * x.m**2 / 2 - (1 - x.q**2) / (2 * p.T)},
    ),
    simulate=simulate,
    plane=("J0", "T"),
)
