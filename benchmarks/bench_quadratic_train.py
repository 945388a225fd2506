"""Training with the quadratic loss against the same steps under PyTorch autograd on the data."""

from collections.abc import Iterator

import numpy as np
import torch

from benchmarks import autograd
from benchmarks.autograd import ALPHA, ETA, TOL
from benchmarks.timing import Limit, Row, on_one_core
from saddlesweep import linear_gan
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic.samplers import whole_game

D, R, LAM = 1000, 0.5, 8.0


def autograd_trial(scale: float) -> int:
    """The number of steps to `TOL`. The curvature bound `scale` is given free of charge."""
    data = autograd.draw(D, R, "cpu")
    root_a = data.latent.norm() / D**0.5
    y = data.latent @ data.noise / (D * root_a)

    def curvature(u: torch.Tensor, lam: torch.Tensor) -> torch.Tensor:
        return scale + (root_a * u + y).square().sum(1)

    return autograd.descend(data, lambda u: u.square() / 2, np.array([LAM]), curvature).item()


def run(seed: int) -> Iterator[Row | Limit]:
    torch.manual_seed(seed)
    game = whole_game(Draw(D, ALPHA * D, R * ALPHA * D, ETA, ETA, np.random.default_rng(seed)))
    scale = np.abs(game.beta - LAM).max() + np.sum(game.y**2)
    baseline, steps = on_one_core(lambda: autograd_trial(scale))

    def ours(d: int, repeats: int) -> tuple[float, int]:
        point = {"alpha": ALPHA, "r": R, "eta": ETA, "lam": LAM, "d": d, "trials": 1, "seed": seed}
        seconds, run = on_one_core(lambda: linear_gan.train(**point, tol=TOL), repeats)
        assert run.n_solved == 1
        return seconds, run.steps.item()

    for case, repeats, target in [
        ("with JAX's start and compilation", 1, None),
        ("compiled", 5, 200),
    ]:
        seconds, our_steps = ours(D, repeats)
        accuracy = f"{our_steps} and {steps} steps to {TOL:g}"
        yield Row(f"quadratic training, d = 1000, {case}", seconds, baseline, target, accuracy)
    yield Limit(
        "quadratic training, d = 10⁹ against d = 1000", ours(10**9, 5)[0] / seconds, 1.2, "×"
    )
