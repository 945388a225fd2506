import numpy as np
import pytest
from scipy import stats

from saddlesweep.numerics.wishart import LazyBand, Wishart, dense_sum


def symmetric(lower):
    return np.tril(lower) + np.tril(lower, -1).T


def by_definition(rng, d, terms):
    total = np.zeros((d, d))
    for dof, weight, spike in terms:
        samples = rng.standard_normal((int(dof), d))
        samples[:, 0] *= np.sqrt(spike)
        total += weight * samples.T @ samples
    return total


def invariants(matrix):
    """What no rotation of the coordinates after the first two can change."""
    powers = [np.linalg.matrix_power(matrix, k) for k in (1, 2, 3)]
    corner = [power[i, j] ** (1 + i - j) for power in powers for i, j in [(0, 0), (1, 0), (1, 1)]]
    return [*corner, *np.linalg.eigvalsh(matrix)[[0, -1]], np.trace(powers[1])]


def lazily(rng, d, terms):
    band = LazyBand(rng, d, terms)
    band.columns(2)
    band.columns(5)
    return band.columns(d)[:d]


@pytest.mark.parametrize("sampler", [dense_sum, lazily])
@pytest.mark.parametrize(("first", "second"), [(30, 20), (3, 2), (4, 0)])
def test_has_the_law_of_the_definition(sampler, first, second):
    rng, d = np.random.default_rng(0), 14
    terms = (Wishart(first, 0.7, spike=3), Wishart(second, -1.3))
    ours = np.array([invariants(symmetric(sampler(rng, d, terms))) for _ in range(2000)])
    literal = np.array([invariants(by_definition(rng, d, terms)) for _ in range(2000)])
    assert stats.ks_2samp(ours.round(8), literal.round(8)).pvalue.min() > 1e-4


def test_growing_redraws_nothing():
    band = LazyBand(np.random.default_rng(0), 10**9, (Wishart(1e10, 1), Wishart(5e9, -1)))
    shallow = band.columns(10)
    assert np.array_equal(band.columns(40)[:12, :10], shallow)
