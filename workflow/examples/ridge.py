"""Ridge regression on a noisy linear teacher, with n = αd Gaussian samples."""

import numpy as np

from saddlesweep import Model, Parameter, Variable


def theory(p):
    # The ridge that the samples feel solves kappa = lam + kappa / (alpha (1 + kappa)).
    b = p.lam - 1 + 1 / p.alpha
    kappa = (b + np.sqrt(b**2 + 4 * p.lam)) / 2
    fitted = 1 / (p.alpha * (1 + kappa) ** 2)
    error = ((kappa / (1 + kappa)) ** 2 + p.noise * fitted) / (1 - fitted)
    return {"error": error, "phase": np.where(error < 1, "learning", "overfitting")}


def simulate(p, d, rng):
    n = round(p.alpha * d)
    teacher = rng.choice([-1, 1], d) / np.sqrt(d)
    x = rng.standard_normal((n, d))
    y = x @ teacher + np.sqrt(p.noise) * rng.standard_normal(n)
    w = np.linalg.solve(x.T @ x / n + p.lam * np.eye(d), x.T @ y / n)
    return {"error": np.sum((w - teacher) ** 2)}


model = Model(
    parameters={
        "alpha": Parameter(0.05, 100, "log", meaning="samples per dimension"),
        "lam": Parameter(1e-6, 100, "log", meaning="ridge"),
        "noise": Parameter(0, 10, default=0.5, meaning="variance of the labels' noise"),
    },
    phases={"learning": "better than w = 0", "overfitting": "worse than w = 0"},
    variables={"error": Variable("squared distance from the teacher", low=0, bias=1)},
    theory=theory,
    simulate=simulate,
)
