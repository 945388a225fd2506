"""The Hopfield network with αd patterns. m is the overlap with one, and r the others' noise."""

import jax.numpy as jnp
import numpy as np

from saddlesweep import FreeEnergy, Model, Parameter
from saddlesweep.replica import gauss, log_cosh, mean_abs, sech2

LOAD = Parameter(0.001, 0.2, meaning="patterns per neuron")
PHASES = {"retrieval": "a pattern is recalled", "glass": "frozen, far from every pattern"}
VARIABLES = {"m": "overlap with the pattern", "r": "noise from the other patterns"}


def average(g, x, p):
    return gauss(g, mean=x.m / p.T, var=p.alpha * x.r / p.T**2)


def f(x, p):
    C = (1 - x.q) / p.T  # f is NaN beyond C = 1, and the solver keeps out of there
    patterns = 1 + p.T * jnp.log(1 - C) - x.q / (1 - C) + x.r * C
    return x.m**2 / 2 + p.alpha * patterns / 2 - p.T * (np.log(2) + average(log_cosh, x, p))


def replicon(x, p):
    return 1 - p.alpha * average(lambda h: sech2(h) ** 2, x, p) / (p.T - 1 + x.q) ** 2


model = Model(
    summary="The Hopfield network, in replica symmetry.",
    parameters={"alpha": LOAD, "T": Parameter(0.02, 1.5, meaning="temperature")},
    phases=PHASES | {"para": "not frozen"},
    variables=VARIABLES | {"q": "overlap of two replicas"},
    theory=FreeEnergy(
        f,
        order={"m": (0, 1), "q": (0, 1), "r": (0, np.inf)},
        extremum="min m; max q min r",  # r is conjugate to q, so the two share a level
        branches={"retrieval": {}, "glass": {"m": 0}, "para": {"m": 0, "q": 0, "r": 0}},
        stable=replicon,
    ),
    plane=("alpha", "T"),
)


def ground_energy(x, p):
    """The limit of f as T → 0, where q → 1 and C stays finite."""
    noise = jnp.sqrt(p.alpha * x.r)
    patterns = 1 - 1 / (1 - x.C) + x.r * x.C
    return x.m**2 / 2 + p.alpha * patterns / 2 - noise * mean_abs(x.m / noise)


zero_temperature = Model(
    name="hopfield_at_zero",
    summary="The Hopfield network at zero temperature, in replica symmetry.",
    parameters={"alpha": LOAD},
    phases=PHASES,
    variables=VARIABLES | {"C": "susceptibility"},
    theory=FreeEnergy(
        ground_energy,
        order={"m": (0, 1), "C": (0, 1), "r": (0, np.inf)},
        extremum="min m; max C min r",
        branches={"retrieval": {}, "glass": {"m": 0}},
    ),
)
