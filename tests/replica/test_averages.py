"""Averages, envelopes and special functions, against closed forms and mpmath."""

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import expit, lambertw, ndtr

from saddlesweep import InputError, replica
from saddlesweep.replica import gauss, log_cosh, log_gauss, log_positive_moment, moreau, prox
from support import log_uniform


@pytest.fixture(autouse=True)
def _double_precision():
    with jax.enable_x64(True):
        yield


def with_derivatives(function):
    """Of a function of one number, for an array of them."""
    slope = jax.grad(function)
    return jax.jit(jax.vmap(lambda t: jnp.stack([function(t), slope(t), jax.grad(slope)(t)])))


def log_normal_mass(t):
    return mpmath.log1p(-mpmath.ncdf(-t)) if t > 0 else mpmath.log(mpmath.ncdf(t))


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("log_Phi", log_normal_mass),
        ("H_log_H", lambda t: mpmath.ncdf(-t) * log_normal_mass(-t)),
        ("log_cosh", lambda t: mpmath.log(mpmath.cosh(t))),
        ("sech2", lambda t: mpmath.sech(t) ** 2),
        ("positive_square", lambda t: (1 + t * t) * mpmath.ncdf(t) + t * mpmath.npdf(t)),
        ("mean_abs", lambda t: t * mpmath.erf(t / mpmath.sqrt(2)) + 2 * mpmath.npdf(t)),
    ],
)
def test_special_functions_keep_two_derivatives_in_the_tails(name, exact):
    points = [-1e5, -800, -40, -6.001, -5.999, -1, 0, 1e-4, 0.3, 6.5, 40, 800]
    with mpmath.workdps(60):
        expected = [[float(mpmath.diff(exact, t, n)) for n in range(3)] for t in points]
    found = with_derivatives(getattr(replica, name))(jnp.array(points))
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-14)


def test_steep_averages_agree_with_adaptive_quadrature():
    rng = np.random.default_rng(0)
    mean, sigma = rng.normal(0, 5, 20), log_uniform(rng, 0.01, 50, 20)
    found = jax.jit(jax.vmap(lambda m, s: gauss(lambda h: jnp.tanh(h) ** 2, m, s * s)))(mean, sigma)
    for m, s, value in zip(mean, sigma, found, strict=True):

        def integrand(z, m=m, s=s):
            return np.tanh(m + s * z) ** 2 * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

        breaks = np.clip((np.array([-5, 0, 5]) - m) / s, -9, 9)
        assert value == pytest.approx(
            quad(integrand, -10, 10, points=breaks, epsabs=1e-13)[0], abs=1e-10
        )


@pytest.mark.parametrize("k", [1.0, 5.0])
def test_derivatives_by_the_variance_hold_down_to_zero(k):
    var = np.array([0, 1e-14, 1e-5, 0.01, 0.3])
    found = with_derivatives(lambda v: gauss(lambda h: jnp.cos(k * h), 0.4, v))(var)
    expected = np.cos(0.4 * k) * np.exp(-k * k * var / 2)[:, None] * (-k * k / 2) ** np.arange(3)
    np.testing.assert_allclose(found[:, :2], expected[:, :2], rtol=1e-10)
    np.testing.assert_allclose(found[:, 2], expected[:, 2], rtol=2e-7)


def test_a_half_line_has_the_derivatives_of_a_jump_and_of_a_kink():
    a = np.array([-12, -3, -0.5, 0, 1, 6, 30])
    density = np.exp(-a * a / 2) / np.sqrt(2 * np.pi)
    step = with_derivatives(lambda a: gauss(lambda h: 1.0, a, above=0))(a)
    np.testing.assert_allclose(step.T, [ndtr(a), density, -a * density], atol=1e-12)
    kink = with_derivatives(lambda a: gauss(lambda h: -h, -a, below=0))(a)
    np.testing.assert_allclose(kink.T, [a * ndtr(a) + density, ndtr(a), density], atol=1e-11)


def test_two_nested_averages():
    def outer(h):
        return log_gauss(lambda t: -t * t / 2, h, 0.7)

    expected = -(0.3**2 + 2) / (2 * 1.7) - np.log(1.7) / 2
    assert jax.jit(lambda: gauss(outer, 0.3, 2.0))() == pytest.approx(expected, abs=1e-11)


def test_powers_of_a_positive_part():
    rng = np.random.default_rng(1)
    a = np.concatenate([rng.normal(0, 5, 30), [-1e3, -50, 25, 50, 1e3]])
    power = log_uniform(rng, 0.01, 100, a.size)
    expected = [
        mpmath.log(mpmath.gamma(k + 1) * mpmath.pcfd(-k - 1, -t) / mpmath.sqrt(2 * mpmath.pi))
        - t * t / 4
        for t, k in zip(a, power, strict=True)
    ]
    found = jax.jit(log_positive_moment)(a, power)
    np.testing.assert_allclose(found, np.array(expected, dtype=float), rtol=1e-9, atol=1e-9)


def test_the_derivatives_of_a_positive_moment_and_of_a_half_gaussian():
    def moment(a, k):
        return mpmath.log(mpmath.gamma(k + 1) * mpmath.pcfd(-k - 1, -a)) - a * a / 4

    def found(point):
        return log_positive_moment(*point)

    slopes, bends = jax.jit(jax.grad(found)), jax.jit(jax.hessian(found))
    for point in [(-6.0, 0.3), (0.4, 2.0), (9.0, 0.05)]:
        at = jnp.array(point)
        ours = [*slopes(at), *bends(at)[np.triu_indices(2)]]
        orders = [(1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
        expected = [float(mpmath.diff(moment, point, order)) for order in orders]
        np.testing.assert_allclose(ours, expected, rtol=1e-7, atol=1e-10)

    a = np.array([-1e4, -7, -0.5, 0, 3, 50])
    with mpmath.workdps(50):
        expected = [
            [
                float(mpmath.diff(lambda t: mpmath.log(mpmath.ncdf(t) / mpmath.npdf(t)), t, n))
                for n in range(3)
            ]
            for t in a
        ]
    np.testing.assert_allclose(with_derivatives(replica.log_half_gaussian)(a), expected, rtol=1e-9)


def test_an_average_that_does_not_converge_is_nan():
    assert np.isnan(jax.jit(lambda: gauss(lambda h: jnp.abs(h - 0.7)))())
    # Most of this one's weight lies beyond the range of the nodes.
    assert np.isnan(jax.jit(lambda: log_gauss(lambda h: 12 * h))())


def test_the_proximal_point_of_an_exponential_loss_far_up_its_slope():
    h, chi = np.meshgrid(np.linspace(-690, 400, 200), np.geomspace(1e-4, 2e3, 10))
    found = jax.jit(lambda h, chi: prox(lambda u: jnp.exp(-u), h, chi))(h, chi)
    np.testing.assert_allclose(found, h + lambertw(chi * np.exp(-h)).real, atol=1e-9)


def test_the_envelope_and_its_derivatives():
    rng = np.random.default_rng(2)
    h, chi = (
        rng.normal(0, 1, 200) * log_uniform(rng, 0.1, 1e3, 200),
        log_uniform(rng, 1e-6, 1e5, 200),
    )
    u = np.array(
        [
            brentq(lambda u, h=a, chi=b: u - h - chi * expit(-u), a - 1, a + b + 1, xtol=1e-14)
            for a, b in zip(h, chi, strict=True)
        ]
    )
    slope, bend = -expit(-u), expit(u) * expit(-u)

    def loss(u):
        return jnp.logaddexp(0, -u)

    def everything(point):
        def envelope(point):
            return moreau(loss, *point)

        return (
            envelope(point),
            jax.grad(envelope)(point),
            jax.hessian(envelope)(point),
            prox(loss, *point),
        )

    value, gradient, hessian, minimiser = jax.jit(jax.vmap(everything))(np.stack([h, chi], 1))
    close = {"rtol": 1e-7, "atol": 1e-11}
    np.testing.assert_allclose(minimiser, u, **close)
    np.testing.assert_allclose(value, np.logaddexp(0, -u) + chi * slope**2 / 2, **close)
    np.testing.assert_allclose(gradient.T, [slope, -(slope**2) / 2], **close)
    expected = np.array([[slope**0, -slope], [-slope, slope**2]]) * bend / (1 + chi * bend)
    np.testing.assert_allclose(hessian, expected.T, **close)


def test_the_envelope_is_nan_at_a_kink():
    assert np.isnan(moreau(lambda u: jnp.maximum(1 - u, 0), 0.5, 1.0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"g": 1.0}, "takes a function"),
        ({"g": log_cosh, "mean": np.zeros(2)}, "one mean"),
        ({"g": log_cosh, "above": 0, "below": 1}, "subtract two averages"),
    ],
)
def test_bad_averages_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        gauss(**arguments)
