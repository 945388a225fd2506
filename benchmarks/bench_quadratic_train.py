"""Training in the eigenbasis against the same steps under PyTorch autograd on the data matrices."""

from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.timing import Row, on_one_core
from saddlesweep import linear_gan
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic import literal
from saddlesweep.models.linear_gan.training import loop

D, ALPHA, R, ETA, LAM, TOL = 1000, 10, 0.5, 0.5, 8.0, 1e-9


def autograd_trial(seed: int, scale: float) -> int:
    """The number of steps to `TOL`. The curvature bound `scale` is given free of charge."""
    rng = np.random.default_rng(seed)
    data = literal.draw_data(Draw(D, ALPHA * D, R * ALPHA * D, ETA, ETA, rng))
    real, latent, noise = map(torch.from_numpy, data[1:])
    a = latent @ latent / D
    y = latent @ noise / (D * a.sqrt())

    def gradients(u: torch.Tensor, p: torch.Tensor) -> tuple[torch.Tensor, ...]:
        u, p = u.detach().requires_grad_(), p.detach().requires_grad_()
        scores = (real @ p).square().sum() - (noise @ p + latent * (u @ p)).square().sum()
        return torch.autograd.grad((scores / D - LAM * p @ p + u @ u) / 2, (u, p))

    u, p = loop.START * torch.from_numpy(rng.standard_normal((2, D))) / (D * a).sqrt()
    u = u * scale**0.5
    for step in range(100_000):
        s = a.sqrt() * u + y
        rate_u = loop.GENERATOR_STEP / ((1 + a * p @ p) * (1 + step / loop.SLOWING_STEPS))
        rate_p = loop.DISCRIMINATOR_STEP / (scale + s @ s)
        grad_u, grad_p = gradients(u, p)
        if max(grad_u.norm() / u.norm(), grad_p.norm() / (scale * p.norm())) <= TOL:
            return step
        grad_u, grad_p = gradients(u - rate_u * grad_u, p + rate_p * grad_p)
        u, p = u - rate_u * grad_u, p + rate_p * grad_p
    raise RuntimeError("the baseline did not converge")


def run(seed: int) -> Iterator[Row]:
    draw = Draw(D, ALPHA * D, R * ALPHA * D, ETA, ETA, np.random.default_rng(seed))
    spectra = literal.diagonalise(literal.draw_data(draw))
    scale = np.abs(spectra.beta - LAM).max() + np.sum(spectra.y**2)
    baseline, steps = on_one_core(lambda: autograd_trial(seed, scale))

    point = {"alpha": ALPHA, "r": R, "eta": ETA, "lam": LAM, "d": D, "trials": 1, "seed": seed}
    for case, target in [("with JAX's start and compilation", None), ("compiled", 50)]:
        seconds, result = on_one_core(
            lambda: linear_gan.train(**point, tol=TOL), 3 if target else 1
        )
        assert result.n_solved == 1
        accuracy = f"{result.steps.item()} and {steps} steps to {TOL:g}"
        yield Row(f"quadratic training, d = 1000, {case}", seconds, baseline, target, accuracy)
