import numpy as np
import pytest
from scipy import stats

from saddlesweep.numerics import wishart
from saddlesweep.numerics.band_reduction import top_ritz_pairs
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


@pytest.mark.parametrize("width", [2, 4])
@pytest.mark.parametrize(("d", "first", "second"), [(10**6, 3e6, 2e6), (150, 400, 50), (97, 99, 0)])
def test_panels_give_the_band_that_single_columns_give(monkeypatch, width, d, first, second):
    def drawn():
        terms = Wishart(first, 0.7 / d, spike=3), Wishart(second, -1.3 / d)
        band = LazyBand(np.random.default_rng(0), d, terms, width)
        return [band.band(min(depth, d)) for depth in (10, 25, 128)][-1]

    singly = drawn()
    monkeypatch.setattr(wishart, "_SHALLOW", 12)
    np.testing.assert_allclose(drawn(), singly, atol=1e-9)


@pytest.mark.parametrize(("first", "second"), [(3e6, 2e6), (1e11, 1e11), (40, 30), (1, 200)])
def test_a_few_ritz_pairs_keep_the_resolvent_above_the_second_eigenvalue(first, second):
    """With few degrees of freedom most eigenvalues are 0, and the second may be among them."""
    terms = Wishart(first, 1e-6, spike=3), Wishart(second, -1e-6)
    band = LazyBand(np.random.default_rng(0), 10**6, terms)
    whole, few = np.linalg.eigh(band.columns(300)[:300]), top_ritz_pairs(band.band(300))
    spread = np.ptp(whole[0])
    assert few[0].size < 80
    np.testing.assert_allclose(few[0][-2:], whole[0][-2:], rtol=0, atol=1e-14 * spread)
    for mu in whole[0][-2] + spread * np.geomspace(1e-6, 100, 30):
        ours, expected = (v[:2] / (values - mu) @ v[:2].T for values, v in (few, whole))
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9 * np.abs(expected).max())
