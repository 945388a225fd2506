"""Adversarial training at a finite size, by Newton's method on each smooth piece."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import ndtr, owens_t

from saddlesweep.numerics.arrays import Array, Points

# A trial is solved once its distance from the minimiser is proven below this share of ‖w‖.
TOLERANCE = 1e-7
_HALVINGS, _ROUNDING = 60, 1e-13


def simulate(p: Points, d: int, rng: np.random.Generator, max_steps: int) -> dict[str, Any]:
    teacher = rng.standard_normal(d)
    teacher *= np.sqrt(d) / np.linalg.norm(teacher)
    samples = rng.standard_normal((round(p.alpha * d), d)) / np.sqrt(d)
    scores = samples @ teacher + p.label_noise * rng.standard_normal(len(samples))
    samples *= np.sign(scores)[:, None]
    loss = partial(p.loss.curve.tabulate, params=p)
    problem = Problem(samples, loss, p.lam, p.attack, p.norm)
    w, distance, steps = problem.solve(max_steps)

    m, q = float(w @ teacher) / d, float(w @ w) / d
    return {
        "status": "solved" if distance <= TOLERANCE else "not_converged",
        "value": problem.objective(w)[0] / d,
        "m": m,
        "q": q,
        "l1": np.abs(w).mean(),
        "nonzero": np.mean(w != 0),
        "error": error_rate(m, q, p.label_noise, 0),
        "adversarial_error": error_rate(m, q, p.label_noise, p.test_attack * problem.dual_norm(w)),
        "distance": distance,
        "steps": steps,
    }


def error_rate(m: float, q: float, label_noise: float, drop: float) -> float:
    """The exact chance that a fresh sample's margin is below `drop`. w = 0 classifies nothing."""
    if q == 0:
        return np.nan
    with np.errstate(divide="ignore"):
        skew = m / np.sqrt(max(q * (1 + label_noise**2) - m * m, 0))
    return ndtr(drop / np.sqrt(q)) - 2 * owens_t(drop / np.sqrt(q), skew)


@dataclass(frozen=True)
class Problem:
    """The minimum over w of Σ loss(samples·w − attack·dual_norm(w)) + λ‖w‖²/2."""

    samples: Array  # a row y·x/√d for each
    loss: Callable[[Array], Array]  # gives the loss and its first two derivatives
    lam: float
    attack: float
    norm: float

    def dual_norm(self, w: Array) -> float:
        return np.sqrt(np.mean(w * w)) if self.norm == 2 else np.abs(w).mean()

    def objective(self, w: Array) -> tuple[float, Array]:
        """With the table of the loss."""
        table = self.loss(self.samples @ w - self.attack * self.dual_norm(w))
        return table[0].sum() + self.lam * w @ w / 2, table

    def solve(self, max_steps: int) -> tuple[Array, float, int]:
        """w, a bound on its distance from the minimiser as a share of ‖w‖, and the steps taken."""
        w = np.zeros(self.samples.shape[1])
        value, table = self.objective(w)
        for steps in range(max_steps + 1):
            gradient, normal = self._least_subgradient(w, table[1])
            # The objective is λ-convex, so any subgradient bounds the distance.
            bound, length = np.linalg.norm(gradient) / self.lam, np.linalg.norm(w)
            distance = bound / length if length else (np.inf if bound else 0.0)
            if distance <= TOLERANCE or steps == max_steps:
                break
            step = self._newton_step(w, gradient, normal, table) if length else -gradient
            for _ in range(_HALVINGS):
                ahead = w + step
                if self._has_kinks:
                    ahead[ahead * normal <= 0] = 0
                lower, new_table = self.objective(ahead)
                promised = min(float(gradient @ (ahead - w)), 0)
                if lower <= value + promised / 4 + _ROUNDING * np.abs(table[0]).sum():
                    break
                step = step / 2
            else:
                break
            w, value, table = ahead, lower, new_table
        return w, distance, steps

    @property
    def _has_kinks(self) -> bool:
        """Whether each weight has one at 0."""
        return self.norm != 2 and self.attack > 0

    def _least_subgradient(self, w: Array, slopes: Array) -> tuple[Array, Array]:
        """And the gradient of the dual norm on the piece that descent stays in, or enters."""
        smooth, pull = slopes @ self.samples + self.lam * w, -self.attack * slopes.sum()
        if self.norm == 2:
            heading = w if w.any() else -smooth
            normal = heading / (np.sqrt(w.size) * np.linalg.norm(heading))
            held = not w.any() and np.linalg.norm(smooth) * np.sqrt(w.size) <= pull
        else:
            normal = np.sign(np.where(w == 0, -smooth, w)) / w.size
            held = (w == 0) & (np.abs(smooth) * w.size <= pull)
        return np.where(held, 0, smooth + pull * normal), np.where(held, 0, normal)

    def _newton_step(self, w: Array, gradient: Array, normal: Array, table: Array) -> Array:
        _, slopes, bends = table
        free = normal != 0 if self._has_kinks else True
        # The length of w curves across w. The ℓ1 norm is flat on each piece.
        cone = -self.attack * slopes.sum() / (w.size * self.dual_norm(w)) if self.norm == 2 else 0

        def hessian_times(v: Array) -> Array:
            forces = bends * (self.samples @ v - self.attack * (normal @ v))
            of_loss = forces @ self.samples - self.attack * forces.sum() * normal
            return free * (of_loss + self.lam * v + cone * (v - w * (w @ v) / (w @ w)))

        hessian = LinearOperator((w.size, w.size), hessian_times, dtype=float)
        return cg(hessian, -gradient, rtol=1e-2)[0]
