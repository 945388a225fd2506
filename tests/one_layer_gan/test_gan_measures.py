import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from scipy.stats import multivariate_normal, norm

from saddlesweep.models.one_layer_gan.distances import cov_error, gaussian_samples, total_variation
from saddlesweep.models.one_layer_gan.estimators import from_relu_moments, truncated_mle
from saddlesweep.numerics.fits import power_law
from saddlesweep.numerics.orthants import log_mass_below, orthant_mass, orthant_moments


def random_cov(rng, d):
    root = np.eye(d) + rng.normal(0, 0.4 / np.sqrt(d), (d, d))
    return root @ root.T


def quadrature_tv(first, second, relu):
    """½∫|p − q| by the midpoint rule, face by face, with the hidden coordinates integrated out."""
    d, step = len(first), 0.02
    line = np.arange(-10 + step / 2, 10, step)
    points = np.stack(np.meshgrid(*[line] * d, indexing="ij"), axis=-1)
    p, q = (multivariate_normal(cov=cov).pdf(points) * step**d for cov in (first, second))
    difference = p - q
    if relu:
        for axis in range(d):
            # Merge the cells that relu maps to zero.
            starts = [0, *np.flatnonzero(line > 0)]
            difference = np.add.reduceat(difference, starts, axis=axis)
    return np.abs(difference).sum() / 2


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("mix", [1, 0.02])
def test_tv_matches_quadrature(d, relu, mix):
    rng = np.random.default_rng(d)
    target = random_cov(rng, d)
    cov = mix * random_cov(rng, d) + (1 - mix) * target
    tv, error = total_variation(cov, target, relu, rng, count=100_000)
    assert abs(tv - quadrature_tv(cov, target, relu)) < 4 * error < 0.02 * tv


def test_the_error_of_tv_is_its_scatter():
    rng = np.random.default_rng(3)
    laws = random_cov(rng, 3), random_cov(rng, 3)
    tv, error = np.array([total_variation(*laws, True, rng, count=100) for _ in range(200)]).T
    assert tv.std() / error.mean() == pytest.approx(1, abs=4 / np.sqrt(2 * 200))


def test_tv_with_many_hidden_coordinates():
    """Coordinates that are independent of the rest and alike in both laws change nothing."""
    rng = np.random.default_rng(4)
    small, padding = [random_cov(rng, 2), random_cov(rng, 2)], random_cov(rng, 4)
    order = np.ix_(*[[2, 0, 3, 4, 1, 5]] * 2)
    large = [np.block([[c, np.zeros((2, 4))], [np.zeros((4, 2)), padding]])[order] for c in small]
    tv, error = total_variation(*large, True, rng, count=10_000)
    assert abs(tv - quadrature_tv(*small, True)) < 4 * error


@pytest.mark.parametrize("d", [2, 3, 4, 5, 6])
def test_orthants(d):
    rng = np.random.default_rng(d)
    assert orthant_mass((np.eye(d) + 1) / 2) == pytest.approx(1 / (d + 1), abs=1e-12)
    z = np.linspace(-9, 9, 20_001)
    shared = np.trapezoid(norm.pdf(z) * norm.cdf(z * np.sqrt(0.95 / 0.05)) ** d, z)
    assert orthant_mass(0.05 * np.eye(d) + 0.95) == pytest.approx(shared, abs=1e-9)

    cov = random_cov(rng, d)
    u = gaussian_samples(cov, 10**6, rng)
    inside = u[(u > 0).all(axis=1)]
    products = inside[:, :, None] * inside[:, None]
    mass, moments = orthant_moments(cov)
    assert abs(len(inside) - mass * len(u)) < 4 * np.sqrt(mass * len(u))
    assert (abs(products.mean(0) - moments) < 4 * products.std(0) / np.sqrt(len(inside))).all()

    limits = rng.normal(0.5, 0.5, d)
    estimates = np.exp(log_mass_below(np.tile(limits, (500, 1)), cov, rng.random((500, d))))
    expected = multivariate_normal.cdf(limits, cov=cov, abseps=1e-6, rng=rng)
    assert abs(estimates.mean() - expected) < 4 * estimates.std() / np.sqrt(500) + 1e-5


@pytest.mark.parametrize("d", [2, 3])
def test_the_truncated_estimate_maximises_the_likelihood(d):
    rng = np.random.default_rng(d)
    u = gaussian_samples(random_cov(rng, d), 20_000, rng)
    inside = u[(u > 0).all(axis=1)]

    def likelihood(cov):
        return multivariate_normal.logpdf(inside, cov=cov).mean() - np.log(orthant_mass(cov))

    best = truncated_mle(inside)
    for nudge in rng.normal(0, 1e-3, (30, d, d)):
        assert likelihood(best + nudge + nudge.T) < likelihood(best)


def test_a_likelihood_without_a_maximum_gives_no_estimate():
    rng = np.random.default_rng(5)
    assert truncated_mle(rng.random((2, 2))) is None
    # Samples that hug the axes: no Gaussian in the quadrant has so small an E u₁u₂.
    hugging = rng.exponential(size=(500, 2)) * np.where(
        rng.random((500, 1)) < 0.5, [1, 0.01], [0.01, 1]
    )
    assert truncated_mle(hugging) is None


def test_the_moments_of_relu_give_back_the_covariance():
    rng = np.random.default_rng(6)
    cov = np.array([[1.5, -0.6, 0.2], [-0.6, 0.7, 0.3], [0.2, 0.3, 1]])
    estimate = from_relu_moments(np.maximum(gaussian_samples(cov, 10**6, rng), 0))
    np.testing.assert_allclose(estimate, cov, atol=4 * 1.5 * np.sqrt(5 / 10**6))


def test_cov_error_is_its_definition():
    rng = np.random.default_rng(7)
    cov, target = random_cov(rng, 5), random_cov(rng, 5)
    white = fractional_matrix_power(target, -0.5)
    assert cov_error(cov, target) == pytest.approx(np.linalg.norm(white @ cov @ white - np.eye(5)))


def test_the_error_of_a_slope_is_its_scatter():
    rng, n = np.random.default_rng(8), np.geomspace(10, 1e4, 5)
    truth = 3 * n**-0.5
    sem = truth * [0.01, 0.05, 0.02, 0.01, 0.04]
    slope, error, prefactor = np.array(
        [power_law(n, rng.normal(truth, sem), sem) for _ in range(2000)]
    ).T
    assert slope.mean() == pytest.approx(-0.5, abs=4 * slope.std() / np.sqrt(2000))
    assert slope.std() / error.mean() == pytest.approx(1, abs=4 / np.sqrt(2 * 2000))
    assert prefactor.mean() == pytest.approx(3, rel=0.01)
