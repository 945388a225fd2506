"""The global solution of one finite game, from the spectrum of one matrix.

With u = w/√d and p = v/√d, in the eigenbasis of C + kkᵀ/a (docs/linear-gan.md),

    V/d = ½ Σ (βᵢ − λ) pᵢ² − ½ ((√a u + y)·p)² + ½ λ̃‖u‖².

Let G(μ) = Σ yᵢ²/(βᵢ − μ). Each μ between β₂ and β₁ with G < 1 gives the shortest u that holds the
Hessian in p at or below a level ℓ = μ − ν:

    ν = (1 − G)/G′        uᵢ = ν yᵢ/(√a (βᵢ − μ))        q = λ̃(1 − G)/a

ℓ rises with μ and q falls, so the cost λ̃‖u‖²/2 + q_max(ℓ − λ)/2 is convex in ℓ. The solution is the
least μ with ℓ ≥ max(λ, β₂) and q ≤ q_max. Roots are found in δ = β₁ − μ, which can be 10⁻¹²β₁.
"""

from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array, Table
from saddlesweep.numerics.roots import monotone_newton

# Steps are this short only beside a root, even when Newton starts beside a pole.
_TOL = 1e-14
PARAMETERS = ("lam", "lam_gen", "q_max", "rho")  # that `solve` takes


class Spectra(NamedTuple):
    """Games, one a row, each in its eigenbasis with the eigenvalues falling."""

    beta: Array
    y: Array
    teacher: Array  # w*/√d
    a: Array

    @classmethod
    def of_one(cls, beta: Array, y: Array, teacher: Array, a: float) -> "Spectra":
        """From eigenvalues in LAPACK's rising order."""
        # With fewer samples than dimensions 0 is an eigenvalue, and rounding must not lift it
        # above λ = 0.
        beta = np.where(np.abs(beta) < 1e-14 * np.abs(beta).max(), 0, beta)
        return cls(beta[None, ::-1], y[None, ::-1], teacher[None, ::-1], np.array([a]))

    def take(self, rows: Array) -> "Spectra":
        return Spectra(*(field[rows] for field in self))


def solve(
    games: Spectra, lam: Array, lam_gen: Array, q_max: Array, rho: Array | float = 1.0
) -> Table:
    """The observables of each game, NaN where it is unbounded.

    Also the two eigenvalues that set the phase as they pass λ: `top`, that of C, and `beta_2`.
    """
    beta, y = games.beta, games.y
    bounded = np.isfinite(q_max)
    unbounded = ~bounded & (beta[:, 1] > lam)
    result = {name: np.where(unbounded, np.nan, 0.0) for name in ("norm2", "overlap", "q", "value")}

    # The generator stays at zero if C − λ has no positive eigenvalue.
    result["top"], result["beta_2"] = top_eigenvalue(beta, y), beta[:, 1]
    rows = np.flatnonzero(~unbounded & (result["top"] > lam))
    beta, y, teacher, a = games.take(rows)
    lam, lam_gen, q_max, bounded = lam[rows], lam_gen[rows], q_max[rows], bounded[rows]
    floor, gaps = np.maximum(lam, beta[:, 1]), beta[:, :1] - beta

    delta = _delta_at_level(beta, y, floor)
    at_bound = np.full(rows.size, np.inf)
    at_bound[bounded] = _delta_at_sum(beta[bounded], y[bounded], 1 - (a * q_max / lam_gen)[bounded])
    lifted = at_bound < delta
    delta = np.minimum(delta, at_bound)

    direction = y / (delta[:, None] - gaps)
    slack = np.where(lifted, a * q_max / lam_gen, 1 - np.vecdot(y, direction))
    slope = np.vecdot(direction, direction)
    nu = slack / slope
    level = np.where(lifted, np.maximum(beta[:, 0] - delta - nu, floor), floor)
    on_sphere = lifted | (level > lam)
    norm2 = nu * nu * slope / a

    result["norm2"][rows] = norm2
    result["overlap"][rows] = np.abs(nu * np.vecdot(teacher, direction)) / np.sqrt(a)
    result["q"][rows] = np.where(on_sphere, q_max, lam_gen * slack / a)
    result["value"][rows] = (lam_gen * norm2 + np.where(on_sphere, q_max, 0) * (level - lam)) / 2
    result["eps"] = np.where(unbounded, np.nan, rho)
    u = (nu / np.sqrt(a))[:, None] * direction
    result["eps"][rows] = distance_to_teacher(
        u, teacher, np.broadcast_to(rho, unbounded.shape)[rows]
    )
    return result


def distance_to_teacher(u: Array, teacher: Array, rho: Array | float) -> Array:
    """eps, row by row. From norm2 and overlap, a small one would lose its digits."""
    difference = u - np.copysign(np.sqrt(rho), np.vecdot(u, teacher))[:, None] * teacher
    return np.vecdot(difference, difference)


def top_eigenvalue(beta: Array, s: Array) -> Array:
    """The largest eigenvalue of diag(β) − ssᵀ, row by row."""
    return beta[:, 0] - _delta_at_sum(beta, s, np.ones(len(beta)))


def _delta_at_level(beta: Array, y: Array, level: Array) -> Array:
    """Solve Σ (βᵢ − ℓ)yᵢ²/(βᵢ − μ)² = 1, as δ·√(1 + the other terms) = √(β₁ − ℓ)·|y₁|.

    That form is convex and rises with δ. If ℓ = β₂ there may be no root; δ then stays at that end.
    """

    def step(delta: Array, target: Array, weights: Array, gaps: Array) -> Array:
        inverse = 1 / (gaps - delta[:, None])
        terms = weights * inverse * inverse
        root = np.sqrt(1 + terms.sum(axis=1))
        excess = np.maximum(delta * root - target, 0)
        return excess / (root + delta * np.vecdot(terms, inverse) / root)

    room = beta[:, 0] - level
    target = np.sqrt(room) * np.abs(y[:, 0])
    weights = (level[:, None] - beta[:, 1:]) * y[:, 1:] ** 2
    start = np.minimum(target, room * (1 - 1e-13))
    return monotone_newton(step, start, target, weights, beta[:, :1] - beta[:, 1:], tol=_TOL)


def _delta_at_sum(beta: Array, y: Array, total: Array) -> Array:
    """Solve G(μ) = total between β₂ and β₁, as δ·(total + the other terms) = y₁², a convex form."""

    def step(delta: Array, first: Array, total: Array, weights: Array, gaps: Array) -> Array:
        inverse = 1 / (gaps - delta[:, None])
        terms = weights * inverse
        rest = total + terms.sum(axis=1)
        excess = np.maximum(delta * rest - first, 0)
        return excess / np.maximum(rest + delta * np.vecdot(terms, inverse), 1e-300)

    first, weights, gaps = y[:, 0] ** 2, y[:, 1:] ** 2, beta[:, :1] - beta[:, 1:]
    # Upper bounds: from the pole at β₂ alone, and from leaving out all the other terms.
    gap = gaps[:, 0]
    clearance = weights[:, 0] / (np.abs(total) + 2 * first / gap)
    start = gap - np.clip(clearance, 1e-13 * gap, gap / 2)
    start = np.minimum(start, np.divide(first, total, out=start.copy(), where=total > 0))
    return monotone_newton(step, start, first, total, weights, gaps, tol=_TOL)
