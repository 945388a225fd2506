"""The bilinear game against nested scalar optimisers, and against SciPy's logsumexp."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import xarray as xr
from scipy.optimize import minimize_scalar
from scipy.special import gammaln, logsumexp

from benchmarks.timing import Row, on_one_core
from saddlesweep import bilinear

CHECKED = 40  # points of each grid that the baseline solves
OUTER_CELLS = 4


def global_minimum(function: Callable[[float], float], cells: int) -> float:
    """Brent's method in each of `cells` equal parts of [0, 1], and the parts' ends."""
    ends = [cell / cells for cell in range(cells + 1)]
    options = {"method": "bounded", "options": {"xatol": 1e-9}}
    inside = [minimize_scalar(function, bounds=part, **options).fun for part in pairwise(ends)]
    return min(*inside, *map(function, ends))


def both_orders(w_xx, w_yy, w_xy, b_x, b_y, kappa, beta_min, beta_max) -> tuple[float, float]:
    cross = w_xy * math.sqrt(kappa)

    def entropy(m: float) -> float:
        return -m * math.log(m) - (1 - m) * math.log(1 - m) if 0 < m < 1 else 0

    def potential(x: float, y: float) -> float:
        of_x = (w_xx * x / 2 + b_x) * x - entropy(x) / beta_min
        return of_x + kappa * ((w_yy * y / 2 + b_y) * y + entropy(y) / beta_max) + cross * x * y

    def min_max(f: Callable[[float, float], float]) -> float:
        # The inner player has at most one optimum on each side of ½.
        return global_minimum(lambda x: -global_minimum(lambda y: -f(x, y), 2), OUTER_CELLS)

    return min_max(potential), -min_max(lambda y, x: -potential(x, y))


def binomial_sums(w_xx, w_yy, w_xy, b_x, b_y, beta_min, beta_max, d) -> float:
    ones = np.arange(d + 1.0)
    log_count = gammaln(d + 1) - gammaln(ones + 1) - gammaln(d - ones + 1)
    of_y = beta_max * (w_yy * ones**2 / (2 * d) + b_y * ones) + log_count
    blocks = np.array_split(ones, d * d // 2**16 + 1)
    inner = [logsumexp(of_y + beta_max * w_xy / d * x[:, None] * ones, axis=1) for x in blocks]
    energy = w_xx * ones**2 / (2 * d) + b_x * ones + np.concatenate(inner) / beta_max
    return -logsumexp(log_count - beta_min * energy) / (beta_min * d)


def beside_the_theory(point: dict, d: int) -> xr.Dataset:
    """The outputs of `bilinear.exact`, less the phase. Ours needs both orders for that."""
    theory, _ = both_orders(**point, kappa=1)
    return xr.Dataset({"value": binomial_sums(**point, d=d), "theory_value": theory}, point)


def run(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    game = {"w_xy": rng.uniform(2, 6), "b_x": rng.uniform(-3, 0), "b_y": rng.uniform(-6, -3)}
    for side in (3, 10, 25):
        grid = {name: np.sort(rng.uniform(-8, 8, side)) for name in ("w_xx", "w_yy")}
        grid |= {name: np.exp(rng.uniform(-1, 4, side)) for name in ("beta_min", "beta_max")}
        yield theory_row(game | grid | {"kappa": rng.uniform(0.5, 2)}, rng)

    point = game | {"w_xx": 1, "w_yy": 5, "beta_min": 2, "beta_max": 20}
    for d in (100, 10_000):
        ours, result = on_one_core(lambda d=d: bilinear.exact(**point, d=d), 3)
        baseline, value = on_one_core(lambda d=d: binomial_sums(**point, d=d), 3)
        accuracy = f"agree to {abs(result.value.item() - value):.0e}"
        yield Row(
            f"bilinear exact, d = {d:,}, against the sum alone", ours, baseline, None, accuracy
        )
        baseline, same = on_one_core(lambda d=d: beside_the_theory(point, d), 3)
        error = max(abs(result[name] - same[name]).item() for name in same)
        case = f"bilinear exact, d = {d:,}, against the sum, the theory and a Dataset"
        yield Row(case, ours, baseline, 1, f"agree to {error:.0e}")


def theory_row(grid: dict, rng: np.random.Generator) -> Row:
    seconds, result = on_one_core(lambda: bilinear.theory(**grid), 3)
    sample = [
        result.isel({dim: rng.integers(size) for dim, size in result.sizes.items()})
        for _ in range(CHECKED)
    ]
    points = [{name: each[name].item() for name in grid} for each in sample]
    baseline, values = on_one_core(lambda: [both_orders(**point) for point in points])
    error = np.abs(np.array(values) - [(each.value, each.max_min) for each in sample]).max()
    count = result.value.size
    case = f"bilinear theory, a point of {count:,}"
    return Row(case, seconds / count, baseline / CHECKED, 100, f"agree to {error:.0e}")
