"""The eight saddle-point equations, as a check on the closed forms."""

import numpy as np

from saddlesweep.numerics.arrays import Array, Table


def residual(point: Table, order: Table, level: Array) -> Array:
    """The worst of the eight equations ∂f = 0, each relative to its largest term.

    f = ½[q q̂ − χ χ̂ − 2m m̂ − 2b b̂ + λ̃(m̂² + χ̂)/(b̂² + λ̃(q̂ + ℓ))
          + α(m² + ηq)/(1 − ηχ) − α̃(b² + η̃q)/(1 + η̃χ)]

    The ridge is ℓ = `level`. The equation for χ̂ stands in for the denominator in those for the
    other three hats.
    """
    eta, eta_fake, lam_gen = point["eta"], point["eta_fake"], point["lam_gen"]
    q, chi, m, b = order["q"], order["chi"], order["m"], order["b"]
    q_hat, chi_hat, m_hat, b_hat = order["q_hat"], order["chi_hat"], order["m_hat"], order["b_hat"]
    real_gain, fake_gain = 1 / (1 - eta * chi), 1 / (1 + eta_fake * chi)
    real, fake = point["alpha"] * real_gain, point["r"] * point["alpha"] * fake_gain
    real_eta, fake_eta = real * eta, fake * eta_fake

    ridge, pull = b_hat * b_hat / lam_gen + level, 1 / chi
    real_variance, fake_variance = eta * q, eta_fake * q
    worst = np.maximum(
        np.abs(q_hat + real_eta - fake_eta) / np.maximum(real_eta, fake_eta),
        np.abs(ridge + q_hat - pull) / np.maximum(ridge, pull),
    )
    # In the other six the terms of each side share a sign, so one side is the largest term.
    equations, field = [], chi_hat
    # A plain number stands for 0 on a whole branch.
    if np.ndim(m) or np.ndim(m_hat):
        equations += [(m_hat, real * m), (m, chi * m_hat)]
        real_variance += m * m
        field = m_hat * m_hat + chi_hat
    if np.ndim(b) or np.ndim(b_hat):
        equations += [(b_hat, -fake * b), (lam_gen * b, -q * b_hat)]
        fake_variance += b * b
    noise = real_eta * real_gain * real_variance + fake_eta * fake_gain * fake_variance
    equations += [(chi_hat, noise), (q, chi * chi * field)]
    for left, right in equations:
        error = left - right
        error /= left + 1e-300  # 0 = 0 holds
        np.maximum(worst, np.abs(error, out=error), out=worst)
    return worst
