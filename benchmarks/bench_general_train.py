"""Training with `logcosh` against the same steps under PyTorch autograd."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from benchmarks.timing import Row, on_one_core
from saddlesweep import linear_gan
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic import literal
from saddlesweep.models.linear_gan.training import loop

D, ALPHA, R, ETA, TOL = 1000, 10, 1, 0.5, 1e-9
LAMS = np.linspace(4.5, 7.5, 16)


def autograd_trial(seed: int, lams: np.ndarray) -> np.ndarray:
    """Steps to `TOL` for each λ. They share each product, and leave as they converge."""
    rng = np.random.default_rng(seed)
    data = literal.draw_data(Draw(D, ALPHA * D, R * ALPHA * D, ETA, ETA, rng))
    real, latent, noise = map(torch.from_numpy, data[1:])
    lam, a = torch.from_numpy(lams), R * ALPHA

    def gradients(u: torch.Tensor, p: torch.Tensor) -> tuple[torch.Tensor, ...]:
        u, p = u.detach().requires_grad_(), p.detach().requires_grad_()
        fakes = p @ noise.T + (u * p).sum(1, keepdim=True) * latent
        scores = (p @ real.T).cosh().log().sum() - fakes.cosh().log().sum()
        ridges = u.square().sum() - lam @ p.square().sum(1)
        return torch.autograd.grad(scores / D + ridges / 2, (u, p))

    def curvature(norm2: torch.Tensor) -> torch.Tensor:
        rise = ((ALPHA * (1 + ETA)) ** 0.5 + ETA**0.5) ** 2 - lam
        return torch.maximum(rise, ((a * (ETA + norm2)) ** 0.5 + ETA**0.5) ** 2 + lam)

    u, p = loop.START * torch.from_numpy(rng.standard_normal((2, 1, D))) / (D * a) ** 0.5
    u, p = u * curvature(torch.zeros(1))[:, None] ** 0.5, p.repeat(lams.size, 1)
    steps = []
    for step in range(10_000):
        grad_u, grad_p = gradients(u, p)
        size_p = grad_p.norm(dim=1) / (curvature(torch.zeros(1)) * p.norm(dim=1))
        going = torch.maximum(grad_u.norm(dim=1) / u.norm(dim=1), size_p) > TOL
        steps += [step] * int((~going).sum())
        if not going.any():
            return np.array(steps)
        u, p, lam, grad_u, grad_p = (each[going] for each in (u, p, lam, grad_u, grad_p))
        slowing = 1 + step / loop.SLOWING_STEPS
        rate_u = loop.GENERATOR_STEP / ((1 + a * p.square().sum(1, keepdim=True)) * slowing)
        rate_p = loop.DISCRIMINATOR_STEP / curvature(u.square().sum(1))[:, None]
        grad_u, grad_p = gradients(u - rate_u * grad_u, p + rate_p * grad_p)
        u, p = u - rate_u * grad_u, p + rate_p * grad_p
    raise RuntimeError("the baseline did not converge")


def run(seed: int) -> Iterator[Row]:
    point = {"alpha": ALPHA, "r": R, "eta": ETA, "d": D, "trials": 1, "seed": seed, "tol": TOL}
    train = partial(linear_gan.train, **point, loss="logcosh", device="cpu")

    def row(case: str, lams: np.ndarray, ours: tuple, theirs: tuple, target: int | None) -> Row:
        assert (ours[1].n_solved == 1).all()
        accuracy = f"{ours[1].steps.mean().item():.0f} and {theirs[1].mean():.0f} steps to {TOL:g}"
        times = ours[0] / lams.size, theirs[0] / theirs[1].size
        return Row(f"`logcosh` training, d = {D}, {case}", *times, target, accuracy)

    one = LAMS[8:9]
    alone = on_one_core(partial(autograd_trial, seed, one))
    for case, target in [("with JAX's start and compilation", None), ("compiled", 1)]:
        yield row(f"one point, {case}", one, on_one_core(partial(train, lam=one)), alone, target)
    sweep = on_one_core(partial(train, lam=LAMS), repeats=2)
    yield row("a point of 16 values of λ, against one at a time", LAMS, sweep, alone, 4)
    batched = on_one_core(partial(autograd_trial, seed, LAMS))
    yield row("a point of 16 values of λ, against a batch of 16", LAMS, sweep, batched, None)
