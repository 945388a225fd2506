"""The baseline of training: our steps under PyTorch autograd, on the data matrices."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from saddlesweep.models.linear_gan.training import rules
from saddlesweep.numerics.steps import HALVING_STEPS

ALPHA, ETA, TOL = 10, 0.5, 1e-9


class Data(NamedTuple):
    real: Tensor
    latent: Tensor
    noise: Tensor


def draw(d: int, r: float, device: str) -> Data:
    """With the quickest generator of each device."""
    rng = np.random.default_rng(torch.randint(2**31, ()).item())

    def normal(*shape: int) -> Tensor:
        if device == "cpu":
            return torch.from_numpy(rng.standard_normal(shape))
        return torch.randn(shape, dtype=torch.float64, device=device)

    n, n_fake = ALPHA * d, round(r * ALPHA * d)
    real = normal(n, d).mul_(ETA**0.5).add_(normal(n, 1) / d**0.5)
    return Data(real, normal(n_fake), normal(n_fake, d).mul_(ETA**0.5))


def descend(
    data: Data,
    phi: Callable[[Tensor], Tensor],
    lams: np.ndarray,
    curvature: Callable[[Tensor, Tensor], Tensor],
) -> np.ndarray:
    """Steps to `TOL` for each λ. They share each product, and leave as they converge.

    `curvature(u, lam)` bounds the Hessian in p.
    """
    real, latent, noise = data
    d, lam = real.shape[1], real.new_tensor(lams)
    a = len(latent) / d

    def gradients(u: Tensor, p: Tensor) -> tuple[Tensor, ...]:
        u, p = u.detach().requires_grad_(), p.detach().requires_grad_()
        fakes = p @ noise.T + (u * p).sum(1, keepdim=True) * latent
        scores = phi(p @ real.T).sum() - phi(fakes).sum()
        ridges = u.square().sum() - lam @ p.square().sum(1)
        return torch.autograd.grad(scores / d + ridges / 2, (u, p))

    u, p = rules.START * real.new_empty(2, 1, d).normal_() / (d * a) ** 0.5
    scale = curvature(0 * u, lam)
    u, p = u * scale[:, None] ** 0.5, p.repeat(lams.size, 1)
    steps = []
    for step in range(10_000):
        grad_u, grad_p = gradients(u, p)
        size_p = grad_p.norm(dim=1) / (scale * p.norm(dim=1))
        going = torch.maximum(grad_u.norm(dim=1) / u.norm(dim=1), size_p) > TOL
        if ended := int((~going).sum()):
            steps += [step] * ended
            if len(steps) == lams.size:
                return np.array(steps)
            u, p, lam, scale, grad_u, grad_p = (
                each[going] for each in (u, p, lam, scale, grad_u, grad_p)
            )
        slowing = 1 + step / HALVING_STEPS
        rate_u = rules.GENERATOR_STEP / ((1 + a * p.square().sum(1, keepdim=True)) * slowing)
        rate_p = rules.DISCRIMINATOR_STEP / curvature(u, lam)[:, None]
        grad_u, grad_p = gradients(u - rate_u * grad_u, p + rate_p * grad_p)
        u, p = u - rate_u * grad_u, p + rate_p * grad_p
    raise RuntimeError("the baseline did not converge")


def logcosh_trial(d: int, lams: np.ndarray, device: str = "cpu") -> np.ndarray:
    """At r = 1."""

    def curvature(u: Tensor, lam: Tensor) -> Tensor:
        rise = ((ALPHA * (1 + ETA)) ** 0.5 + ETA**0.5) ** 2 - lam
        fall = ((ALPHA * (ETA + u.square().sum(1))) ** 0.5 + ETA**0.5) ** 2 + lam
        return torch.maximum(rise, fall)

    return descend(draw(d, 1, device), lambda score: score.cosh().log(), lams, curvature)
