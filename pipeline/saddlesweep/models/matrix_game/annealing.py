"""The free energy of x at a finite β_min, by cooling chains of samples and heating them again.

Cooling too fast overestimates it on average, and heating too fast underestimates it. So the gap
between the two measures the bias, provided that the chains mix at the lowest temperature.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import logsumexp

from saddlesweep.models.matrix_game.replies import Replies
from saddlesweep.numerics.arrays import Array

_CHAINS, _ACCEPTANCE = 8, 0.75
_LONGEST_LEAP, _MOST_LEAPS = 0.3, 200


class Chains:
    """Hamiltonian Monte Carlo in ψ, with x ∝ |ψ|²: a complex normal ψ makes x uniform."""

    def __init__(self, reply: Callable[[Array], Replies], size: int, rng: np.random.Generator):
        self._reply, self._rng, self._leap = reply, rng, _LONGEST_LEAP
        self._psi = rng.standard_normal((_CHAINS, 2, size))
        self.x, self.replies, self._slope = self._at(self._psi)

    def move(self, beta: float) -> None:
        leap = self._leap * self._rng.uniform(0.5, 1.5, (_CHAINS, 1, 1))
        psi, momentum = self._psi, self._rng.standard_normal(self._psi.shape)
        before = beta * self.replies.energy + (psi**2 + momentum**2).sum(axis=(1, 2)) / 2
        force = -psi - beta * self._slope
        # About the thermal width of ψ, however short the stiffest direction makes each leap.
        width = 1 / np.sqrt(1 + beta)
        for _ in range(min(int(width / self._leap) + 1, _MOST_LEAPS)):
            momentum = momentum + leap * force / 2
            psi = psi + leap * momentum
            x, replies, slope = self._at(psi)
            force = -psi - beta * slope
            momentum = momentum + leap * force / 2
        after = beta * replies.energy + (psi**2 + momentum**2).sum(axis=(1, 2)) / 2

        taken = after - before < self._rng.standard_exponential(_CHAINS)
        held = (self._psi, self.x, self._slope, *self.replies)
        for old, new in zip(held, (psi, x, slope, *replies), strict=True):
            old[taken] = new[taken]
        factor = np.exp(0.1 * (taken.mean() - _ACCEPTANCE)) if taken.any() else 0.5
        self._leap = min(self._leap * factor, _LONGEST_LEAP)

    def _at(self, psi: Array) -> tuple[Array, Replies, Array]:
        """x, y's replies to it, and the slope of their energy in ψ."""
        weights = (psi**2).sum(axis=1)
        scale = 1 / weights.mean(axis=1, keepdims=True)
        x = scale * weights
        replies = self._reply(x)
        excess = replies.gradient - (replies.gradient * x).mean(axis=1, keepdims=True)
        return x, replies, 2 * psi * (scale * excess)[:, None]


def anneal(chains: Chains, betas: Array) -> dict[str, Any]:
    """The free energy at the last of `betas`, which rise from 0, and thermal averages there.

    Each comes with its sampling error. `expansion` is the error of y's energy, and `mixing` the
    share of the variance of x that lies within chains.
    """
    beta, size = betas[-1], chains.x.shape[1]
    cooling = _work(chains, betas)
    history, states = [], []
    for _ in range(len(betas)):
        chains.move(beta)
        x = chains.x.copy()
        states.append(x)
        others = (x.sum(axis=0) - x) / (_CHAINS - 1)
        row = [(x * x).mean(axis=1), (x * others).mean(axis=1), chains.replies.level]
        history.append(np.array(row))
    expansion = chains.replies.error.mean()
    heating = _work(chains, betas[::-1])

    # Jarzynski's equality, each way. The simplex of x has the volume e^N.
    upper, lower = -logsumexp(-cooling, b=1 / _CHAINS), logsumexp(-heating, b=1 / _CHAINS)
    noise = np.hypot(_standard_error(cooling), _standard_error(heating)) / 2
    error = np.hypot((upper - lower) / 2, noise) / beta
    total = np.var(states, axis=(0, 1)).sum()
    found = {
        "energy": (((upper + lower) / 2 - size) / beta, error),
        "expansion": expansion,
        "mixing": np.var(states, axis=0).mean(axis=0).sum() / total if size > 1 else 1.0,
    }
    early, late = (half.mean(axis=0) for half in np.array_split(np.array(history), 2))
    for name, first, second in zip(("Q_x", "q_x", "level"), early, late, strict=True):
        drift = second.mean() - first.mean()
        # Each overlap enters the means of two chains.
        noise = _standard_error(second) * (2 if name == "q_x" else 1)
        found[name] = (second.mean(), np.hypot(drift, noise))
    return found


def _work(chains: Chains, betas: Array) -> Array:
    work = np.zeros(_CHAINS)
    for old, new in pairwise(betas):
        work += (new - old) * chains.replies.energy
        chains.move(new)
    return work


def _standard_error(values: Array) -> float:
    return values.std(ddof=1) / np.sqrt(values.size)
