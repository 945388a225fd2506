"""A second look at each stationary point, on finer nodes: its residual, value and stability."""

import numpy as np

from saddlesweep.models.linear_gan.general import quadrature
from saddlesweep.models.linear_gan.general.curves import FINE, Points
from saddlesweep.models.linear_gan.general.hessian import Bulk, Scores, plane_curvature
from saddlesweep.models.linear_gan.general.quadrature import Nodes
from saddlesweep.numerics.arrays import Array, Table, put, slices, take

# A test is passed up to this share of its terms, so that rounding leaves no gap between two phases.
SLACK = 1e-10
_MAX_NODES = 2**15
_BLOCK_ELEMENTS = 2**15
# The edge's error on half the nodes. On all of them it is about the square of that.
_HALF_ERROR = 1e-6
_NUMBERS = ("t", "value", "value_size", "teacher_gain", "edge", "outlier", "residual", "edge_error")
_HATS = ("q_hat", "chi_hat", "m_hat", "b_hat")


def examine(points: Points, roots: Table) -> Table:
    """Rows with q = 0 stand for v = 0, whose t is found here: NaN if the bulk passes λ."""
    count = roots["row"].size
    roots = _with_ranges(points, roots)
    result = {name: np.full(count, np.nan) for name in (*_NUMBERS, *_HATS)}
    result["stable"] = np.zeros(count, dtype=bool)
    waiting = np.arange(count)
    while waiting.size:
        nodes = roots["nodes"][waiting].min()
        now = waiting[roots["nodes"][waiting] == nodes]
        for block in slices(now.size, max(1, _BLOCK_ELEMENTS // nodes)):
            put(result, now[block], _examine(points, take(roots, now[block]), nodes))
        again = now[(result["edge_error"][now] > _HALF_ERROR) & (nodes < _MAX_NODES)]
        roots["nodes"][again] *= 2
        waiting = waiting[roots["nodes"][waiting] > nodes]
    # Where the nodes ran out, that error stands.
    coarse = np.where(result["edge_error"] > _HALF_ERROR, result["edge_error"], 0)
    result["residual"] = np.maximum(result["residual"], coarse)
    return result


def scores_at(points: Points, roots: Table, count: int) -> list[Scores]:
    """Each channel's samples at stationary points with v ≠ 0, on `count` nodes."""
    etas = [side.eta[roots["row"]] for side in points.sides]
    return _scores(_nodes(points, _with_ranges(points, roots), count), etas, roots)


def _with_ranges(points: Points, roots: Table) -> Table:
    """Add each channel's variance and range of nodes, and the number of `nodes` that both need."""
    count = roots["row"].size
    roots = roots | {"nodes": np.full(count, 2)}
    moving = np.flatnonzero(roots["q"] > 0)
    for side, name, overlap2 in zip(points.sides, ("real", "fake"), ("cos2", "norm2"), strict=True):
        variance = roots["q"] * (roots[overlap2] + side.eta[roots["row"]])
        found = side.averages(roots["row"][moving], variance[moving], roots["t"][moving], FINE)
        roots |= {f"{name}_variance": variance, f"{name}_ends": np.zeros((count, 2))}
        roots[f"{name}_ends"][moving] = np.transpose([found.low, found.high])
        finer = 2 ** np.ceil(np.log2(1.5 * quadrature.PASS * found.passes))
        roots["nodes"][moving] = np.maximum(roots["nodes"][moving], finer)
    return roots


def _nodes(points: Points, root: Table, count: int) -> list[Nodes]:
    """The weights include α or α̃."""
    row, sides = root["row"], []
    for side, name in zip(points.sides, ("real", "fake"), strict=True):
        place = root[f"{name}_variance"], side.eta[row] / root["t"], root[f"{name}_ends"].T
        nodes = quadrature.nodes(side.channel, side.shape_at(row), *place, count)
        sides.append(nodes._replace(weight=nodes.weight * side.samples[row, None]))
    return sides


def _examine(points: Points, root: Table, count: int) -> Table:
    row, q, cos2, norm2, level = (root[name] for name in ("row", "q", "cos2", "norm2", "level"))
    etas = eta, eta_fake = [side.eta[row] for side in points.sides]
    sides = _nodes(points, root, count)

    parts = [Bulk(n.weight, e[:, None] * n.bend) for n, e in zip(sides, etas, strict=True)]
    bulk = Bulk(*map(np.hstack, zip(*parts, strict=True)))
    t_edge = bulk.t_edge(points.pole[row] * (1 + 1e-9) + 1e-15 * points.scale[row])
    edge = bulk.z(t_edge)
    edge_size = t_edge + np.vecdot(bulk.weight, np.abs(bulk.e))
    half = Bulk(2 * bulk.weight[:, ::2], bulk.e[:, ::2])
    t_level = bulk.t_level(level, t_edge)
    t = np.where(q > 0, root["t"], np.where(edge <= level, t_level, np.nan))

    # Each of these sums carries its α or α̃.
    gammas, gs, envelopes = np.zeros((3, 2, row.size))
    for index, (nodes, kappa) in enumerate(zip(sides, np.array(etas) / t, strict=True)):
        gammas[index] = np.vecdot(nodes.weight, nodes.bend / (1 - kappa[:, None] * nodes.bend))
        gs[index] = np.where(q > 0, np.vecdot(nodes.weight, nodes.slope**2), 0)
        envelopes[index] = np.vecdot(nodes.weight, nodes.gain) - kappa * gs[index] / 2
    chi_hat, lam_gen = eta * gs[0] + eta_fake * gs[1], points.lam_gen[row]
    push = np.where(q > 0, lam_gen * norm2 / q, 0)
    ridge_terms = np.array([t, -level, eta * gammas[0], eta_fake * gammas[1], -push])
    teacher_gain, generator_gain = gammas[0] / t - 1, -gammas[1] * q / lam_gen - 1
    residuals = [
        ridge_terms.sum(axis=0) / np.abs(ridge_terms).max(axis=0),
        np.where(q > 0, cos2 + chi_hat / (t * t * q) - 1, 0),
        np.where(norm2 > 0, generator_gain, 0),
        np.where(cos2 > 0, teacher_gain, 0),
    ]
    value_terms = np.array([chi_hat / t, -points.lam[row] * q, lam_gen * norm2, *2 * envelopes]) / 2

    pinned = root["on_sphere"] | (q == 0)
    scores = _scores(sides, etas, root)
    plane = plane_curvature(scores, np.where(norm2 > 0, t_level, t), level, pinned)
    # The quadratic loss is flat along v, and there the error of the root decides the sign.
    slack = SLACK + 10 * np.abs(residuals).max(axis=0)
    stable = (edge - level <= slack * edge_size) & (t >= t_edge * (1 - slack)) & (plane <= slack)
    fits_only_noise = (q > 0) & (cos2 == 0) & (norm2 == 0)
    # A quadratic form then has maxima in so many directions that no w helps. Any other even loss
    # fails the test of the edge, by Poincaré's inequality, though at small q within the slack.
    degenerate = fits_only_noise & points.quadratic_form[row]
    stable &= ~(fits_only_noise & points.even[row]) | degenerate
    stable &= (teacher_gain <= slack) & ((generator_gain <= slack) | degenerate)
    return {
        "t": t,
        "stable": stable,
        "value": value_terms.sum(axis=0),
        "value_size": np.abs(value_terms).sum(axis=0),
        "teacher_gain": teacher_gain,
        "edge": edge,
        "outlier": bulk.outlier(parts[0], eta, t_edge),
        "residual": np.abs(residuals).max(axis=0),
        "edge_error": np.abs(half.z(t_edge) - edge) / edge_size,
        "q_hat": -eta * gammas[0] - eta_fake * gammas[1],
        "chi_hat": chi_hat,
        "m_hat": gammas[0] * np.sqrt(q * cos2),
        "b_hat": gammas[1] * np.sqrt(q * norm2),
    }


def _scores(sides: list[Nodes], etas: list[Array], root: Table) -> list[Scores]:
    """A sample's score on the teacher is Gaussian jointly with h. Its score on v is u, not h."""
    cos2, sin2 = root["cos2"], np.exp(root["log_sin2"])
    length = np.where(root["q"] > 0, np.sqrt(root["q"]), np.inf)[:, None]
    cos, sin, eta = np.sqrt(cos2)[:, None], np.sqrt(sin2)[:, None], etas[0]
    # The regression of the teacher's score on h/√q, less cos, and the variance that it leaves.
    leads = [cos * (sin2 / (cos2 + eta))[:, None], 0]
    variances = [eta * (1 + eta) / (cos2 + eta), etas[1]]
    scores = []
    for nodes, noise, lead, variance in zip(sides, etas, leads, variances, strict=True):
        across = (lead * nodes.h - cos * (nodes.u - nodes.h)) / (sin * length)
        along = nodes.u / length
        scores.append(Scores(nodes.weight, nodes.bend, nodes.slope, noise, along, across, variance))
    return scores
