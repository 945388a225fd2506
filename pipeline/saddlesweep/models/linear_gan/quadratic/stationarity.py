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

    equations = (
        (q_hat, real_eta, -fake_eta),
        (
            -chi_hat,
            real_eta * real_gain * (m * m + eta * q),
            fake_eta * fake_gain * (b * b + eta_fake * q),
        ),
        (-m_hat, real * m),
        (b_hat, fake * b),
        (-q, chi * chi * (m_hat * m_hat + chi_hat)),
        (-1 / chi, b_hat * b_hat / lam_gen, q_hat, level),
        (-m, chi * m_hat),
        (lam_gen * b, q * b_hat),
    )
    worst = np.zeros_like(q)
    for first, *others in equations:
        total, scale = first, np.abs(first)
        for term in others:
            total = total + term
            np.maximum(scale, np.abs(term), out=scale)
        scale += 1e-300  # an equation 0 = 0 holds
        np.maximum(worst, np.abs(total) / scale, out=worst)
    return worst
