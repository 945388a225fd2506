"""Nested SGDA against the same steps under PyTorch autograd, trial by trial and batched."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn.functional import logsigmoid

from benchmarks.timing import Row, on_one_core
from saddlesweep import one_layer_gan
from saddlesweep.models.one_layer_gan import recipe, train
from saddlesweep.models.one_layer_gan.distances import cov_error
from saddlesweep.numerics.streams import stream

N, INNER_STEPS = 10_000, 5
LOOPED = 3  # trials that the trial-by-trial baseline runs


def autograd_fit(real: torch.Tensor) -> np.ndarray:
    """The averaged WWᵀ. `real` has the shape (n, d), or (trial, n, d) to train in one batch."""
    *trials, n, d = real.shape
    identity = torch.eye(d, dtype=torch.float64)
    w = identity.repeat(*trials, 1, 1).requires_grad_()
    a = torch.zeros_like(w, requires_grad=True)
    b = torch.zeros(*trials, 1, dtype=torch.float64, requires_grad=True)
    steps = int(recipe.outer_steps(n, INNER_STEPS, relu=False))
    burn_in, total = round(recipe.BURN_IN * steps), torch.zeros_like(w)
    rows = torch.arange(recipe.BATCH)

    def score(u: torch.Tensor) -> torch.Tensor:
        return (u @ a * u).sum(-1) + b

    def latents() -> torch.Tensor:
        return torch.randn(*trials, recipe.BATCH, d, dtype=torch.float64)

    def norm(matrix: torch.Tensor) -> torch.Tensor:
        return torch.linalg.matrix_norm(matrix, keepdim=True)

    for t in range(steps):
        decay = recipe.BATCH * (1 + t / recipe.DECAY_STEPS) ** 0.5
        rate_d, rate_g = (rate / decay for rate in recipe.first_rates(d, 1, relu=False))
        for _ in range(INNER_STEPS):
            gain = logsigmoid(score(real[..., rows, :]))
            gain = gain + logsigmoid(-score(latents() @ w.detach().mT))
            by_a, by_b = torch.autograd.grad(gain.sum(), (a, b))
            rows = (rows + recipe.BATCH) % n
            with torch.no_grad():
                a.add_(by_a, alpha=rate_d)
                a.mul_((recipe.DISCRIMINATOR_RADIUS / norm(a)).clamp(max=1))
                b.add_(by_b, alpha=rate_d)
                b.clamp_(-recipe.DISCRIMINATOR_RADIUS, recipe.DISCRIMINATOR_RADIUS)
        (by_w,) = torch.autograd.grad(logsigmoid(-score(latents() @ w.mT)).sum(), w)
        # W's projection is left out, in the baseline's favour: these runs stay inside its set.
        with torch.no_grad():
            w.sub_(by_w, alpha=rate_g)
            if t >= burn_in:
                total += w @ w.mT
    return (total / (steps - burn_in)).numpy()


def run(seed: int) -> Iterator[Row]:
    torch.manual_seed(seed)
    for d, count, target in [(4, 32, 10), (32, 4, None)]:
        yield from rows_at(seed, d, count, target)


def rows_at(seed: int, d: int, count: int, target: float | None) -> Iterator[Row]:
    trials = [train.draw(d, N, 0.75, False, stream(seed, "train", d, N, i)) for i in range(count)]
    real = torch.from_numpy(np.array([trial.samples for trial in trials]))
    looped = on_one_core(lambda: [autograd_fit(one) for one in real[:LOOPED]])
    batched = on_one_core(lambda: autograd_fit(real))

    def ours() -> np.ndarray:
        return one_layer_gan.train(
            d=d, n=N, trials=count, seed=seed, device="cpu"
        ).cov_error.values.ravel()

    cold, _ = on_one_core(ours)
    warm, errors = on_one_core(ours, 2)
    for case, seconds, (baseline, fits), goal in [
        ("with compilation", cold, looped, target),
        ("compiled", warm, looped, target),
        ("compiled, against batched PyTorch", warm, batched, None),
    ]:
        theirs = [cov_error(fit, trial.target) for fit, trial in zip(fits, trials, strict=False)]
        accuracy = f"cov_error {errors[: len(fits)].mean():.4f} and {np.mean(theirs):.4f}"
        name = f"one-layer GAN, d = {d}, a trial of {count}, {case}"
        yield Row(name, seconds / count, baseline / len(fits), goal, accuracy)
