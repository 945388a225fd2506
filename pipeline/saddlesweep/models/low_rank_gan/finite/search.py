"""One local search for a short generator, with the level in one gap of the eigenvalues.

In the eigenbasis of B, the game asks for the shortest U with diag(β) − ℓ ≼ MMᵀ, M = UA^½ + Y.
If m of the β exceed ℓ, let F = diag √(βᵢ − ℓ) for those and H = diag √(ℓ − βᵢ) for the others. Any
K with m orthonormal columns, stacked from K₁ (k rows), K₂ (d − m rows) and a slack K₃ (m rows),
gives a feasible

    U = (N − YK₁)(K₁ᵀAK₁)⁻¹K₁ᵀA^½,        N = F stacked on HK₂,

and the best U is among these. K is the QR factor of a matrix that starts with an orthonormal frame.
Only terms of order d^−½ hold that frame, provided that K₂ turns with it. So L-BFGS moves the frame,
K₂'s departure from following it, and K₃. With a finite q_max it also moves the level, as
ℓ = floor + span·cos²(angle), in which F and H are smooth.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from saddlesweep.numerics.arrays import Array

_SLACK, _FIRST_TURN = 0.03, 0.5
_AT_FLOOR, _FIRST_ANGLE = np.pi / 2, 1.2
# The variables are scaled anew for each round of steps.
_ROUNDS, _STEPS = 100, 20
_TOL = 1e-11  # of the cost, in units of the top eigenvalue's height above the floor


class Game(NamedTuple):
    beta: Array  # the eigenvalues of B, falling
    y: Array  # a row for each
    a: Array  # the eigenvalues of A, to whose eigenbasis the generator's columns are turned


class Prices(NamedTuple):
    lam: float
    lam_gen: float
    q_max: float

    def of_level(self, level: float) -> float:
        return self.q_max * (level - self.lam) / 2 if level > self.lam else 0.0


class _Place(NamedTuple):
    rotation: Array  # k×k, with the frame as its first columns
    matrix: Array  # whose QR factor is K
    angle: float


class Search:
    def __init__(self, game: Game, prices: Prices, active: int) -> None:
        beta, m = game.beta, active
        self.active, self._rank, self._prices = m, game.a.size, prices
        self.floor = max(prices.lam, beta[m])
        self.span = beta[m - 1] - self.floor
        self._is_free = bool(np.isfinite(prices.q_max))
        self.least_value = prices.of_level(self.floor)

        # From here on, in units in which the cost and its curvature are of order 1.
        unit, mean_a = beta[0] - self.floor, game.a.mean()
        self._length = np.sqrt(unit / mean_a)
        self._y, self._a = game.y / np.sqrt(unit), (game.a / mean_a)[:, None]
        self._span, self._noise = self.span / unit, np.sqrt(np.mean(self._y[:m] ** 2))
        self._price = prices.q_max * mean_a / prices.lam_gen if self._is_free else 0.0
        self._is_above = np.arange(beta.size) < m
        self._offsets = np.where(self._is_above, beta - beta[m - 1], self.floor - beta) / unit
        self._roots_at_floor = self._roots(_AT_FLOOR)
        self._diagonal, self._is_upper = np.diag_indices(m), np.triu(np.ones((m, m), bool))

    def aligned_rotation(self) -> Array:
        """Its first m columns are the frame along which Y does most of the generator's work."""
        m = self.active
        left, _, right = np.linalg.svd(self._y[:m].T * self._roots_at_floor[0][:m])
        return np.hstack([left[:, :m] @ right, left[:, m:]])

    def run(self, rotation: Array) -> tuple[Array, float, float]:
        """U, the level and the value. The start's frame is the first m columns of `rotation`."""
        m, angle = self.active, _FIRST_ANGLE if self._is_free else _AT_FLOOR
        following = self._following(angle) * (self._y[m:] @ rotation[:, :m])
        at, cost = (
            _Place(rotation, np.vstack([rotation[:, :m], following, _SLACK * np.eye(m)]), angle),
            np.inf,
        )
        for _ in range(_ROUNDS):
            before = cost
            at, cost, has_converged = self._descend(at)
            if before - cost <= 10 * _TOL * max(cost, 1) or (has_converged and not self._is_free):
                break
        _, matrix, angle = at
        # A search only approaches the floor.
        if not self._is_free or self._cost(matrix, _AT_FLOOR)[0] <= cost + _TOL:
            angle = _AT_FLOOR
        level = self.floor if angle == _AT_FLOOR else self.floor + self.span * np.cos(angle) ** 2
        # The second pass restores the digits that nearly dependent columns lose.
        k, _ = _orthonormal(_orthonormal(matrix)[0])
        _, weighted = self._residual(k, self._roots(angle)[0])
        u = weighted @ (k[: self._rank] * np.sqrt(self._a)).T * self._length
        return u, level, self._prices.lam_gen * np.sum(u * u) / 2 + self._prices.of_level(level)

    def _descend(self, start: _Place) -> tuple[_Place, float, bool]:
        """The first k rows of the variables turn the frame, by Cayley's transform."""
        m, rank, y = self.active, self._rank, self._y[self.active :]
        (scales, angle_scale), following = self._scales(start.angle), self._following(start.angle)
        identity, origin = np.eye(rank), start.matrix.copy()
        origin[rank:-m] -= following * (y @ origin[:rank])
        origin[:rank] = 0

        def moved(x: Array) -> tuple[_Place, Array]:
            matrix = origin + scales * x[1:].reshape(scales.shape)
            lower = matrix[:rank] @ identity[:m]
            inverse = lapack.dgesv(identity - lower + lower.T, identity)[2]
            rotation = start.rotation @ (2 * inverse - identity)
            matrix[:rank] = rotation[:, :m]
            matrix[rank:-m] += following * (y @ matrix[:rank])
            return _Place(rotation, matrix, start.angle + angle_scale * x[0]), inverse

        def objective(x: Array) -> tuple[float, Array]:
            at, inverse = moved(x)
            cost, slope, by_angle = self._cost(at.matrix, at.angle)
            by_frame = slope[:rank] + y.T @ (following * slope[rank:-m])
            by_turn = (start.rotation @ inverse).T @ by_frame @ inverse.T[:m]
            slope[:rank] = 2 * (by_turn - by_turn.T)[:, :m]
            return cost, np.concatenate(([angle_scale * by_angle], (scales * slope).ravel()))

        options = {"maxiter": _STEPS, "ftol": _TOL, "gtol": 0}
        found = minimize(
            objective, np.zeros(1 + origin.size), jac=True, method="L-BFGS-B", options=options
        )
        return moved(found.x)[0], found.fun, found.nit < _STEPS

    def _following(self, angle: float) -> Array:
        """At large d, the best K₂ is this times Y₂K₁, entry by entry."""
        roots, _ = self._roots(angle)
        f, h = roots[: self.active], roots[self.active :, None]
        return h / (h * h + f * f + self._noise**2)

    def _scales(self, angle: float) -> tuple[Array, float]:
        """The inverse root of each variable's curvature."""
        m, noise, (roots, _) = self.active, self._noise, self._roots(angle)
        f2, h2 = roots[:m] ** 2 + noise**2, roots[m:, None] ** 2
        turning = np.sqrt(f2) * noise + f2 * self._a.std()
        by_turn = np.where(np.tri(self._rank, m, -1), 4 * turning, np.inf)
        curvature = np.vstack([by_turn, h2 + f2, np.tile(f2, (m, 1))])
        # L-BFGS begins with a step of length 1, which should not turn the frame far.
        unit = _FIRST_TURN * np.sqrt(turning.max())
        by_angle = self._span * (self._price + m) if self._is_free else np.inf
        return unit / np.sqrt(curvature), unit / np.sqrt(by_angle)

    def _roots(self, angle: float) -> tuple[Array, Array]:
        """The diagonals of F and H, and their derivatives. Those that can vanish change sign."""
        sin, cos = np.sqrt(self._span) * np.sin(angle), np.sqrt(self._span) * np.cos(angle)
        part, slope = np.where(self._is_above, sin, cos), np.where(self._is_above, cos, -sin)
        roots = np.where(self._offsets == 0, part, np.sqrt(self._offsets + part * part))
        return roots, slope * np.divide(part, roots, out=np.ones_like(part), where=roots != 0)

    def _residual(self, k: Array, roots: Array) -> tuple[Array, Array]:
        """N − YK₁, and that times (K₁ᵀAK₁)⁻¹."""
        m, k1 = self.active, k[: self._rank]
        residual = -(self._y @ k1)
        residual[self._diagonal] += roots[:m]
        residual[m:] += roots[m:, None] * k[self._rank : -m]
        root = _inverse_root(k1.T @ (self._a * k1))
        return residual, residual @ (root @ root.T)

    def _cost(self, matrix: Array, angle: float) -> tuple[float, Array, float]:
        """Of the K that is this matrix's QR factor, with its derivatives in both arguments."""
        m, rank = self.active, self._rank
        roots, slopes = self._roots(angle) if self._is_free else self._roots_at_floor
        k, inverse_r = _orthonormal(matrix)
        residual, weighted = self._residual(k, roots)
        cost, by_angle = float(np.vdot(residual, weighted)), 0.0

        half = np.zeros_like(k)
        half[:rank] = -(self._y.T @ weighted) - self._a * k[:rank] @ (weighted.T @ weighted)
        half[rank:-m] = roots[m:, None] * weighted[m:]
        if self._is_free:
            cost += self._price * self._span * np.cos(angle) ** 2
            by_angle = 2 * slopes[:m] @ weighted.diagonal()
            by_angle += 2 * slopes[m:] @ np.vecdot(weighted[m:], k[rank:-m])
            by_angle -= self._price * self._span * np.sin(2 * angle)
        along = k.T @ half
        by_matrix = (half - k @ np.where(self._is_upper, along, along.T)) @ (2 * inverse_r.T)
        return cost, by_matrix, by_angle


def _orthonormal(matrix: Array) -> tuple[Array, Array]:
    """The Q and the R⁻¹ of a tall matrix. Cholesky's way keeps the columns' signs."""
    inverse_r = _inverse_root(matrix.T @ matrix)
    return matrix @ inverse_r, inverse_r


def _inverse_root(gram: Array) -> Array:
    """The upper triangular X with XXᵀ = gram⁻¹. NumPy's wrappers would take longer than LAPACK."""
    factor, flaw = lapack.dpotrf(gram)
    if flaw:
        raise np.linalg.LinAlgError
    return lapack.dtrtri(factor, overwrite_c=True)[0]
