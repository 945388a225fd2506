"""Monte Carlo: each game is drawn whole, or in a Krylov space that grows until it has settled."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from saddlesweep.models.low_rank_gan.data.covariance import Finite, Spiked
from saddlesweep.models.low_rank_gan.finite import solver, whole
from saddlesweep.models.low_rank_gan.finite.draws import Draw, Projection, draws
from saddlesweep.models.low_rank_gan.finite.lazy import LazyGame
from saddlesweep.models.low_rank_gan.finite.observe import observe
from saddlesweep.models.low_rank_gan.finite.sampling import MAX_DEPTH, deepest, is_lazy
from saddlesweep.models.low_rank_gan.finite.search import Prices
from saddlesweep.models.low_rank_gan.flags import Status
from saddlesweep.numerics.arrays import Array, Points, Table
from saddlesweep.numerics.streams import stream
from saddlesweep.numerics.threads import one_blas_thread

# Blocks of Lanczos vectors. Each depth is compared with its half: the error of the bulk's edge
# falls as 1/depth², so the change overstates what is left about threefold.
_LADDER = (12, 16, 24, 32, 48, 64, 96, 128, 192, MAX_DEPTH)
_RESIDUAL_MARGIN = 8
_SETTLING = ("level", "value", "norm2")

Result = dict[str, Any]


def on_gaussians(p: Points) -> Table:
    return _table(p, _results(p, "gaussians", whole.gaussian_game))


def on_rows(p: Points) -> Table:
    return _table(p, _results(p, "rows", whole.game_on_rows))


def _results(p: Points, method: str, whole_game: Callable[..., Projection]) -> Iterator[Any]:
    for draw, members in draws(p, p.seed, method):
        rng = stream(p.seed, "low-rank starts", draw.rank, p.trial[members[0]])
        rotations = np.linalg.qr(rng.standard_normal((p.starts // 2, draw.rank, draw.rank)))[0]
        player = _Player(draw, p.data, rotations, p.starts)
        lazily = is_lazy(p.data, draw.d)
        game: Any = cache(LazyGame(draw, p.data).project) if lazily else whole_game(draw, p.data)
        for row in members:
            prices = Prices(p.lam[row], p.lam_gen[row], p.q_max[row])
            yield row, player.settle(game, prices, p.tol) if lazily else player.play(game, prices)


class _Player:
    def __init__(self, draw: Draw, data: Spiked | Finite, rotations: Array, starts: int) -> None:
        self._draw, self._data, self._rotations, self._starts = draw, data, rotations, starts

    def play(self, part: Projection, prices: Prices, starts: int = 0) -> Result:
        found = solver.solve(part.game, prices, self._rotations, starts or self._starts)
        outlier = part.game.beta[: self._data.modes]
        if found is None:
            return {"status": Status.unbounded, "outlier": outlier}
        return observe(part.in_coordinates(found.u), part.sigma, self._draw, self._data) | {
            "status": Status.solved,
            "outlier": outlier,
            "level": found.level,
            "value": found.value,
            "spread": found.spread,
        }

    def settle(self, project: Callable[[int], Projection], prices: Prices, tol: float) -> Result:
        rough = cache(lambda depth: self.play(project(depth), prices, starts=1))
        errors: Result = {"truncation_error": np.inf}
        for depth in (each for each in _LADDER if each <= deepest(self._data, self._draw.rank)):
            part, half = project(depth), project(depth // 2)
            # A projection's eigenvalues lie below the true ones, so `unbounded` is certain.
            if np.isinf(prices.q_max) and part.game.beta[self._draw.rank] > prices.lam:
                return rough(depth) | {"depth": depth}
            if _may_pass(prices.lam, part, half) and (
                np.isinf(prices.q_max) or rough(depth)["level"] == prices.lam
            ):
                continue
            errors = _truncation_errors(rough(depth), rough(depth // 2), part.sigma[0])
            if errors["truncation_error"] <= tol:
                return self.play(part, prices) | errors | {"depth": depth}
        error = errors["truncation_error"]
        return {"status": Status.not_converged, "truncation_error": error, "depth": depth}


def _may_pass(lam: float, part: Projection, half: Projection) -> bool:
    """Whether the top eigenvalue below λ may yet rise above it."""
    first = np.sum(part.game.beta > lam)
    if first >= half.game.beta.size:
        return False
    beta = part.game.beta[first]
    # An eigenvalue can rest for a while before it finds a higher one; its residual stays large.
    return lam < beta + max(beta - half.game.beta[first], _RESIDUAL_MARGIN * part.residuals[first])


def _truncation_errors(now: Result, half: Result, top_variance: float) -> Result:
    changes = {name: abs(now[name] - half[name]) for name in (*_SETTLING, "cov_gain")}
    sizes = {name: abs(now[name]) for name in _SETTLING}
    if not now["modes_learned"]:
        # U only levels the top of the spectrum, and vanishes as d grows. The data set its scale.
        sizes["norm2"] = max(sizes["norm2"], top_variance)
    with np.errstate(divide="ignore"):
        error = max(changes[name] and changes[name] / sizes[name] for name in _SETTLING)
    own = {f"{name}_truncation_error": change for name, change in changes.items()}
    return own | {"truncation_error": error}


def _table(p: Points, results: Iterator[tuple[int, Result]]) -> Table:
    count, modes = p.d.size, p.data.modes
    numbers = (*_SETTLING, "cov_gain", "modes_learned", "spread")
    table = {name: np.full(count, np.nan) for name in numbers}
    for name in ("mode_norm2", "mode_cos2", "mode_variance", "outlier"):
        table[name] = np.full((modes, count), np.nan)
    table["status"] = np.zeros(count, np.int8)
    if isinstance(p.data, Spiked):
        errors = [f"{name}_truncation_error" for name in (*_SETTLING, "cov_gain", "modes_learned")]
        table |= {name: np.zeros(count) for name in ("truncation_error", *errors)}
        table["depth"] = np.zeros(count, np.int32)
    if p.vectors:
        own = p.data.sample.vectors[:, :modes].T[..., None].astype(np.float32)
        table["data_vector"] = np.broadcast_to(own, (*own.shape[:2], count))
        table["mode_vector"] = np.full(table["data_vector"].shape, np.nan, np.float32)
    with one_blas_thread():
        for row, result in results:
            directions = result.pop("directions", None)
            if p.vectors and directions is not None:
                result["mode_vector"] = directions @ p.data.sample.vectors.T
            for name, value in result.items():
                table[name][..., row] = value
    return table
