"""The spectrum of the discriminator's Hessian at d = ∞, and the roots that fix χ.

Everything is written in t = 1/χ − η > 0, which spares the difference 1 − ηχ. With σ = η + η̃,

    z(t) = (t + η)(1 + αη/t − α̃η̃/(t + σ)) = t + constant + αη²/t + α̃η̃²/(t + σ)

is convex. Its minimum is the edge of the bulk, and z(α) is the outlier if α lies beyond it.
"""

import numpy as np

from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.roots import monotone_newton

# The error after a Newton step is the square of the step.
_TOL = 1e-8


def coefficients(point: Table) -> Table:
    """The constants of z(t) = (t + eta)(1 + real/t − fake/(t + sigma))."""
    alpha, eta, eta_fake = point["alpha"], point["eta"], point["eta_fake"]
    real, fake = alpha * eta, point["r"] * alpha * eta_fake
    return {"eta": eta, "eta_fake": eta_fake, "real": real, "fake": fake, "sigma": eta + eta_fake}


def z(c: Table, t: Array) -> Array:
    return (t + c["eta"]) * (1 + c["real"] / t - c["fake"] / (t + c["sigma"]))


def t_edge(c: Table) -> Array:
    """The root of g(t) = αη²/t² + α̃η̃²/(t + σ)² = 1, through g^−½, which is concave."""

    def step(t: Array, real: Array, fake: Array, sigma: Array) -> Array:
        near, far = 1 / t, 1 / (t + sigma)
        real, fake = real * near * near, fake * far * far
        g = real + fake
        return g * (1 - np.sqrt(g)) / (real * near + fake * far)

    real, fake = c["real"] * c["eta"], c["fake"] * c["eta_fake"]
    start = np.maximum(np.sqrt(real), np.sqrt(real + fake) - c["sigma"])
    return monotone_newton(step, start, real, fake, c["sigma"], tol=_TOL, rising=True)


def t_noise(point: Table) -> Array:
    """The root of αησ/t² − λη̃/(t + η)² = 1, through y = 1/t², in which it is convex.

    It lies beyond `t_edge` where the edge is above λ.
    """

    def step(y: Array, gain: Array, ridge: Array, eta: Array) -> Array:
        shrink = 1 / (1 + eta * np.sqrt(y))
        loss = ridge * shrink * shrink
        return (y * (gain - loss) - 1) / (gain - loss * shrink)

    eta = point["eta"]
    gain, ridge = point["real"] * point["sigma"], point["lam"] * point["eta_fake"]
    start = np.minimum(1 / point["t_edge"] ** 2, (1 + ridge / (eta * eta)) / gain)
    return 1 / np.sqrt(monotone_newton(step, start, gain, ridge, eta, tol=_TOL))


def t_ridge(point: Table) -> Array:
    """The root of z(t) = λ beyond `t_edge`, where the edge is at most λ."""

    def step(t: Array, *constants: Array) -> Array:
        lam, eta, eta_fake, real, fake, floor = constants
        near, far = 1 / t, 1 / (t + eta + eta_fake)
        real, fake = real * near, fake * far
        slope = np.maximum(1 - real * near * eta - fake * far * eta_fake, 1e-15)
        # At λ = edge the root is double, and rounding could carry a step past it.
        return np.minimum(((t + eta) * (1 + real - fake) - lam) / slope, t - floor)

    constants = (point[name] for name in ("lam", "eta", "eta_fake", "real", "fake", "t_edge"))
    # With t + σ for t under αη², z is lower, and its root is that of a quadratic in t + σ.
    half = (point["lam"] + point["eta_fake"] - point["real"] + point["fake"]) / 2
    weight = point["real"] * point["eta"] + point["fake"] * point["eta_fake"]
    start = half + np.sqrt(np.maximum(half * half - weight, 0)) - point["sigma"]
    return monotone_newton(step, np.maximum(start, point["t_edge"]), *constants, tol=_TOL)
