"""The two kinds of covariance that the real data may have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from saddlesweep.numerics.arrays import Array

MAX_MODES, USUAL_MODES = 64, 10


class Rows(Protocol):
    def blocks(self) -> Sequence[Array]:
        """The samples in consecutive parts. Convert one at a time: floats may take 8× the room."""


class Sample(NamedTuple):
    """What a table of samples has besides its eigenvalues."""

    rows: Rows
    size: int  # of the table, in rows
    mean: Array
    to_modes: Array  # a centred row times this is the sample in the eigenbasis
    vectors: Array  # the eigenvectors, as columns
    largest_norm2: float  # of a centred row
    kurtosis: Array  # along the leading eigenvectors
    image: tuple[int, ...]  # the shape of a row as a picture; or empty


@dataclass(frozen=True)
class Covariance:
    label: str  # what a Dataset holds
    key: str  # a hash of the numbers, unless the label has them all

    def fingerprint(self) -> str:
        return self.key


@dataclass(frozen=True)
class Spiked(Covariance):
    """A few spikes above a bulk, at any d. Spikes and levels are in falling order."""

    spikes: tuple[float, ...]
    levels: tuple[float, ...]
    weights: tuple[float, ...]  # they sum to 1
    sample = None

    @property
    def modes(self) -> int:
        return len(self.spikes)

    @property
    def mean_variance(self) -> float:
        return float(np.dot(self.levels, self.weights))

    def heights(self, rho: Array | float) -> Array:
        """Of the spikes above the top of the bulk, along the first axis."""
        return np.multiply.outer(np.subtract(self.spikes, self.levels[0]), rho)

    def multiplicities(self, d: int) -> Array:
        """Of the levels, which share the dimensions that the spikes leave."""
        ends = np.rint(np.cumsum(self.weights) * (d - self.modes))
        return np.diff(ends, prepend=0).astype(np.int64)

    def eigenvalues_at(self, d: int, rho: float) -> Array:
        bulk = np.repeat(self.levels, self.multiplicities(d))
        return np.concatenate([self.levels[0] + self.heights(rho), bulk])


@dataclass(frozen=True)
class Finite(Covariance):
    """d eigenvalues in falling order, of which the first `modes` are reported."""

    modes: int
    eigenvalues: Array = field(compare=False, repr=False)
    sample: Sample | None = field(compare=False, repr=False)

    @property
    def mean_variance(self) -> float:
        return float(self.eigenvalues.mean())

    def eigenvalues_at(self, d: int, rho: float) -> Array:
        return self.eigenvalues


def rows_in_eigenbasis(sample: Sample, n: int, rng: np.random.Generator) -> Array:
    """n rows, drawn with replacement."""
    parts = [np.repeat(rows, counts, axis=0) for rows, counts in _drawn(sample, n, rng)]
    return np.concatenate(parts) @ sample.to_modes


def scatter_in_eigenbasis(sample: Sample, n: int, rng: np.random.Generator) -> Array:
    """XᵀX of the same rows, at a cost that stops growing once n exceeds the table."""
    scatter = np.zeros((sample.mean.size,) * 2)
    for rows, counts in _drawn(sample, n, rng):
        rows *= np.sqrt(counts)[:, None]
        scatter += rows.T @ rows
    return sample.to_modes.T @ scatter @ sample.to_modes


def _drawn(sample: Sample, n: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Block by block: the centred rows that are drawn, and how often."""
    counts = rng.multinomial(n, np.full(sample.size, 1 / sample.size))
    for block in sample.rows.blocks():
        times, counts = counts[: len(block)], counts[len(block) :]
        yield block[times > 0] - sample.mean, times[times > 0]
