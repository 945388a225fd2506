"""The closed form, with all branches, against a warm-started root finder on one branch."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize

from benchmarks.timing import Row, on_one_core
from saddlesweep import linear_gan
from saddlesweep.models.linear_gan.phases import ORDER_PARAMETERS


def equations(x: np.ndarray, alpha: float, r: float, eta: float, lam: float) -> list[float]:
    q, chi, m, b, q_hat, chi_hat, m_hat, b_hat = x.tolist()
    real, fake = alpha / (1 - eta * chi), r * alpha / (1 + eta * chi)
    denominator = b_hat * b_hat + q_hat + lam
    field = (m_hat * m_hat + chi_hat) / denominator**2
    noise = real * (m * m + eta * q) / (1 - eta * chi) + fake * (b * b + eta * q) / (1 + eta * chi)
    return [
        q - field,
        chi - 1 / denominator,
        m - m_hat / denominator,
        b + b_hat * field,
        q_hat - eta * (fake - real),
        chi_hat - eta * noise,
        m_hat - real * m,
        b_hat + fake * b,
    ]


def run(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    r, eta, lam = rng.uniform([0.3, 0.4, 0.5], [1.5, 1, 2]).tolist()
    line = linear_gan.theory(alpha={"log": [10, 1000], "num": 2000}, r=r, eta=eta, lam=lam)
    signal = np.array([line[f"branch_{name}"].sel(branch="signal") for name in ORDER_PARAMETERS]).T

    def root_loop() -> np.ndarray:
        found = [signal[0]]
        for alpha in line.alpha.values.tolist():
            found.append(optimize.root(equations, found[-1], args=(alpha, r, eta, lam)).x)
        return np.array(found[1:])

    seconds, found = on_one_core(root_loop, repeats=3)
    accuracy = f"agree to {np.abs(found[:, :4] / signal[:, :4] - 1).max():.0e}"
    for side, q_max, target in [
        (50, np.inf, 100),
        (250, np.inf, 100),
        (250, 1.0, 100),
        (1000, np.inf, 100),
    ]:
        grid = {
            "alpha": {"log": [0.5, 1000], "num": side},
            "r": {"linear": [0.05, 2.5], "num": side},
        }
        grid |= {"eta": [eta, 2 * eta], "lam": [lam, 10 * lam], "q_max": q_max}
        ours, _ = on_one_core(lambda grid=grid: linear_gan.theory(**grid).eps.size, repeats=3)
        points = 4 * side**2
        case = f"quadratic theory, a point of {points:,}, q_max = {q_max:g}"
        yield Row(case, ours / points, seconds / len(found), target, accuracy)
