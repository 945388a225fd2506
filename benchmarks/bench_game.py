"""A Game of one's own against the same steps in PyTorch, with all trials in one batch."""

from collections.abc import Iterator
from functools import partial

import jax.numpy as jnp
import numpy as np
import torch
from torch import Tensor

from benchmarks.timing import Row, on_one_core
from saddlesweep import Game, Model
from saddlesweep.game.loop import STEP
from saddlesweep.numerics.steps import HALVING_STEPS

D, TRIALS = 200, 32
ALPHA, ETA, LAM, TOL = 10, 0.5, 6.0, 1e-9


def data(p, d, rng):
    real, noise = ETA**0.5 * rng.standard_normal((2, ALPHA * d, d))
    real += rng.standard_normal((ALPHA * d, 1)) / d**0.5
    return real, rng.standard_normal(ALPHA * d), noise


def value(w, v, data, p):
    """The linear GAN with the loss √(1 + s²)."""
    real, latent, noise = data
    scores = jnp.sqrt(1 + (real @ v) ** 2) - jnp.sqrt(1 + (noise @ v + (w @ v) * latent) ** 2)
    return scores.sum() / p.d + (w @ w - p.lam * v @ v) / 2


def start(data, p, d, rng):
    return 0.1 * rng.standard_normal((2, d)) / d**0.5


MODEL = Model(
    parameters={"lam": (0, 100)},
    simulate=Game(value, data=data, start=start, observe={"q": lambda w, v, data, p: v @ v}),
)


def in_pytorch(seed: int, d: int, trials: int, device: str = "cpu") -> tuple[np.ndarray, ...]:
    """Each trial's steps to `TOL`, and its |v|². Trials leave the batch as they converge.

    It neither measures nor tests the curvature: its steps come from formulas for the solution's.
    """
    rng = np.random.default_rng(seed)
    draws = [(*data(None, d, rng), *start(None, None, d, rng)) for _ in range(trials)]
    real, latent, noise, w, v = (
        torch.from_numpy(np.stack(each)).to(device) for each in zip(*draws, strict=True)
    )
    del draws

    def gradients(w: Tensor, v: Tensor) -> tuple[Tensor, ...]:
        w, v = w.detach().requires_grad_(), v.detach().requires_grad_()
        fakes = (v[:, None] @ noise.mT)[:, 0] + (w * v).sum(1, keepdim=True) * latent
        scores = (1 + (v[:, None] @ real.mT) ** 2).sqrt().sum() - (1 + fakes**2).sqrt().sum()
        return torch.autograd.grad(scores / d + (w * w - LAM * v * v).sum() / 2, (w, v))

    stiff_v = LAM + 4 * ETA * (ALPHA / 2) ** 0.5 + 1
    steps, norms = [], []
    is_done = torch.zeros(trials, dtype=torch.bool, device=device)
    for step in range(10_000):
        grad_w, grad_v = gradients(w, v)
        q = v.square().sum(1, keepdim=True)
        stiff_w = 1 + ALPHA * q
        moves = (grad_w / stiff_w).norm(dim=1) / w.norm(dim=1)
        moves = torch.maximum(moves, (grad_v / stiff_v).norm(dim=1) / v.norm(dim=1))
        ended = (moves <= TOL) & ~is_done
        steps += [step] * int(ended.sum())
        norms += q[ended, 0].tolist()
        is_done |= ended
        if is_done.all():
            return np.array(steps), np.array(norms)
        rate_w, rate_v = STEP / stiff_w / (1 + step / HALVING_STEPS), STEP / stiff_v
        grad_w, grad_v = gradients(w - rate_w * grad_w, v + rate_v * grad_v)
        w, v = w - rate_w * grad_w, v + rate_v * grad_v
        # A smaller batch is a copy, which pays once a quarter of the trials have ended.
        if is_done.float().mean() >= 0.25:
            real, latent, noise, w, v, is_done = (
                each[~is_done] for each in (real, latent, noise, w, v, is_done)
            )
    raise RuntimeError("the baseline did not converge")


def against_pytorch(seed: int, timer, device: str, d: int = D, trials: int = TRIALS) -> Row:
    train = partial(MODEL.simulate, lam=LAM, d=d, seed=seed, device=device)
    first, _ = timer(partial(train, trials=1 if device == "cpu" else trials))
    ours, result = timer(partial(train, trials=trials))
    card = "cpu" if device == "cpu" else "cuda"
    theirs, (steps, norms) = timer(partial(in_pytorch, seed, d, trials, card))
    notes = (
        f"{result.n_solved.item()} solved; {result.steps.mean().item():.0f} and {steps.mean():.0f} "
        f"steps; mean q {result.q_mean.item():.4f} and {norms.mean():.4f}; first call {first:.1f} s"
    )
    return Row(f"a `Game`, {trials} trials at d = {d}, against PyTorch", ours, theirs, 2, notes)


def run(seed: int) -> Iterator[Row]:
    yield against_pytorch(seed, on_one_core, "cpu")
