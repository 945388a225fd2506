"""The spectrum of the Hessian in v at a stationary point, from the nodes of both channels.

With e = ηψ″ at each node, and its weight times α or α̃, the bulk ends at the minimum of the convex

    z(t) = t + Σ weight·e·t/(t − e).
"""

from typing import NamedTuple

import numpy as np

from saddlesweep.numerics.arrays import Array
from saddlesweep.numerics.brackets import false_position
from saddlesweep.numerics.roots import monotone_newton

_TOL = 1e-10


class Bulk(NamedTuple):
    weight: Array
    e: Array

    def z(self, t: Array) -> Array:
        return t + t * np.vecdot(self.weight, self.e / (t[:, None] - self.e))

    def t_edge(self, lowest: Array) -> Array:
        """The root of g = Σ weight·e²/(t − e)² = 1 above `lowest`, through the concave g^−½."""

        def step(t: Array, squares: Array, e: Array) -> Array:
            inverse = 1 / (t[:, None] - e)
            terms = squares * inverse * inverse
            g = terms.sum(axis=1)
            return np.where(g > 1, g * (1 - np.sqrt(g)) / np.vecdot(terms, inverse), 0)

        squares = self.weight * self.e**2
        return monotone_newton(step, lowest, squares, self.e, tol=1e-14, rising=True)

    def t_level(self, level: Array, t_edge: Array) -> Array:
        """The root of z(t) = `level` above `t_edge`, or `t_edge` if there is none."""

        def step(t: Array, weight: Array, e: Array, level: Array, t_edge: Array) -> Array:
            ratio = e / (t[:, None] - e)
            slope = np.maximum(1 - np.vecdot(weight, ratio * ratio), 1e-15)
            return np.clip((t + t * np.vecdot(weight, ratio) - level) / slope, 0, t - t_edge)

        start = np.maximum(level - np.vecdot(self.weight, self.e), t_edge)
        return monotone_newton(step, start, *self, level, t_edge, tol=_TOL)

    def outlier(self, real: "Bulk", eta: Array, t_edge: Array) -> Array:
        """z where the real channel has αγ = t, if that is above `t_edge`."""

        def excess(log_t: Array, rows: Array) -> Array:
            t, e = np.exp(log_t), real.e[rows]
            gain = np.vecdot(real.weight[rows], e / (t[:, None] - e)) / eta[rows]
            return np.log(np.maximum(gain, 0.5))

        rows = np.flatnonzero(excess(np.log(t_edge), np.arange(eta.size)) > 0)
        beyond = t_edge + 2 * np.vecdot(real.weight, np.abs(real.e)) / eta
        ends = np.log([t_edge[rows], beyond[rows]])
        values = np.array([excess(end, rows) for end in ends])
        log_t, _ = false_position(lambda x, which: excess(x, rows[which]), ends, values, 1e-13)
        t = np.full(eta.size, np.nan)
        t[rows] = np.exp(log_t)
        return self.z(t)


class Scores(NamedTuple):
    """One channel's samples as seen along v, and along the part of the teacher across v."""

    weight: Array
    bend: Array
    slope: Array
    eta: Array
    along: Array
    across: Array  # its mean, given the node
    across_variance: Array


def plane_curvature(sides: list[Scores], t: Array, level: Array, pinned: Array) -> Array:
    """The top curvature in the plane of v and the teacher, with all other directions at their best.

    It is the Schur complement S = Σ E[aaᵀψ″R] − level − KKᵀ/(tK₀), with a the two scores,
    R = 1/(1 − ηψ″/t), K = Σ ηE[aψ″ψ′R] and K₀ = Σ ηE[ψ′²R], at z(t) = `level`. The last term is
    there because the gradient vanishes across the plane. Where v is `pinned`, to a sphere or to
    0, only the second direction counts. The result is relative to the size of the terms.
    """
    matrix, size = np.zeros((2, 2, t.size)), np.abs(level) + t
    k, k_0 = np.zeros((2, t.size)), np.full(t.size, 1e-300)
    for side in sides:
        resolved = side.weight / (1 - (side.eta / t)[:, None] * side.bend)
        scores = np.array([side.along, side.across])
        bent = scores * (resolved * side.bend)
        term = np.vecdot(bent[:, None], scores[None])
        term[1, 1] += side.across_variance * np.vecdot(resolved, side.bend)
        matrix += term
        size = size + np.abs(term[0, 0]) + np.abs(term[1, 1])
        k += side.eta * np.vecdot(bent, side.slope)
        k_0 += side.eta * np.vecdot(resolved, side.slope**2)
    matrix -= np.eye(2)[..., None] * level + k[:, None] * k[None] / (t * k_0)
    (along, mixed), (_, across) = matrix
    top = (along + across) / 2 + np.hypot((along - across) / 2, mixed)
    return np.where(pinned, across, top) / size
