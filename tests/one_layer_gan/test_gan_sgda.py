import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import kstest

from saddlesweep.models.one_layer_gan import recipe, sgda
from saddlesweep.models.one_layer_gan.distances import gaussian_samples
from saddlesweep.numerics.quick_normals import levels, quick_normals

# φ and φ⁻¹
ACTIVATIONS = {
    "identity": (lambda u: u, lambda x: x),
    "sigmoid": (jax.nn.sigmoid, jax.scipy.special.logit),
    "leaky_relu": (jax.nn.leaky_relu, lambda x: jnp.where(x > 0, x, 100 * x)),
    "relu": (jax.nn.relu, lambda x: x),
}


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_step_follows_the_gradients_of_the_literal_network(activation):
    phi, inverse = ACTIVATIONS[activation]
    relu, rng, rates = activation == "relu", np.random.default_rng(0), np.array([0.2, 0.05])

    @jax.jit
    @jax.grad
    def gradients(players, real, z):
        w, a, b = players

        def discriminator(x):
            u = inverse(x)
            verdict = jax.nn.sigmoid(jnp.einsum("is,ij,js->s", u, a, u) + b)
            return jnp.where((x > 0).all(axis=0), verdict, 0.5) if relu else verdict

        return jnp.mean(jnp.log(discriminator(phi(real))) + jnp.log(1 - discriminator(phi(w @ z))))

    real, z = (rng.standard_normal((count, 3, recipe.BATCH)) for count in (2, 3))
    w, a = np.eye(3) + rng.normal(0, 0.1, (3, 3)), np.diag([0.2, -0.1, 0.1]) + 0.05
    start, b = sgda.Players(w[None], a[None], np.array([0.3])), 0.3
    step = jax.jit(sgda.outer_step, static_argnums=4)
    found = step(start, real[:, None], z[:, None], rates[None], relu)

    for inner in range(2):
        _, by_a, by_b = gradients((w, a, b), real[inner], z[inner])
        a, b = a + rates[0] * by_a, b + rates[0] * by_b
    w = w - rates[1] * gradients((w, a, b), real[0], z[2])[0]
    for ours, literal in zip(found, (w, a, b), strict=True):
        np.testing.assert_allclose(ours[0], literal, atol=1e-12)


@pytest.mark.parametrize("relu", [False, True])
def test_the_discriminator_approaches_the_best_one_at_fixed_w(relu):
    rng, count = np.random.default_rng(1), 4
    target, w = np.array([[1.4, 0.3], [0.3, 0.8]]), np.array([[0.9, -0.2], [0.1, 1.2]])
    best_a = (np.linalg.inv(w @ w.T) - np.linalg.inv(target)) / 2
    best_b = np.log(np.linalg.det(w @ w.T) / np.linalg.det(target)) / 2

    samples = [gaussian_samples(target, 10**6, rng) for _ in range(count)]
    keys = rng.integers(2**32, size=(count, 2), dtype=np.uint32)
    rates = np.tile([recipe.first_rates(2, 0.3, relu)[0], 0], (count, 1))
    players = sgda.Players(np.tile(w, (count, 1, 1)), np.zeros((count, 2, 2)), np.zeros(count))
    history = []
    for first in range(0, 2000, recipe.CHUNK):
        real = sgda.real_batches(samples, first, 5)
        players, _ = sgda.advance(players, real, keys, rates, first, relu)
        history.append(players)
    assert (players.w == w).all()
    # About 2·10⁶ usable samples on each side leave an error of a few 10⁻³; A is of order 0.3.
    late = history[20:]
    np.testing.assert_allclose(np.mean([p.a for p in late], axis=(0, 1)), best_a, atol=0.01)
    assert np.mean([p.b for p in late]) == pytest.approx(best_b, abs=0.01)


def test_the_discriminator_stays_in_its_set():
    z = np.random.default_rng(2).standard_normal((2, 1, 2, recipe.BATCH))
    start = sgda.Players(np.eye(2)[None], np.zeros((1, 2, 2)), np.zeros(1))
    # All real samples are outside the orthant, so both A and b are pushed down.
    _, a, b = sgda.outer_step(start, -np.abs(z[:1]), z, np.array([[1e4, 0]]), relu=True)
    assert (np.linalg.norm(a), b[0]) == pytest.approx((3, -3))


def test_the_generators_projection_is_the_nearest_point_of_its_set():
    rng = np.random.default_rng(3)
    w = np.eye(3) + rng.standard_normal((12, 3, 3)) * np.geomspace(0.1, 2, 12)[:, None, None]
    projected = np.asarray(jax.jit(sgda.project_generator)(w))

    def slack(flat):
        matrix = flat.reshape(3, 3)
        values = np.linalg.eigvalsh((matrix + matrix.T) / 2)
        return np.r_[values - 0.3, 2 - values, 1.5 - np.linalg.norm(matrix - np.eye(3))]

    def nearest(point):
        def squares(flat):
            return np.sum((flat - point) ** 2)

        constraint = {"type": "ineq", "fun": slack}
        return minimize(squares, np.eye(3).ravel(), constraints=constraint, tol=1e-12).x

    assert (projected[0] == w[0]).all()
    assert sum(slack(each).min() < 0 for each in w) >= 6
    for point, ours in zip(w, projected, strict=True):
        assert slack(ours).min() > -1e-12
        np.testing.assert_allclose(ours.ravel(), nearest(point.ravel()), atol=1e-5)


def test_the_latents_are_independent_standard_normals():
    moments = [np.mean(np.abs(levels()) ** power) for power in (1, 2, 4)]
    assert moments == pytest.approx([np.sqrt(2 / np.pi), 1, 3], rel=3e-4)
    z = np.asarray(quick_normals(jax.random.key(0), (20_000, 2, 8))).reshape(-1, 16)
    assert kstest(z.ravel(), "norm").pvalue > 1e-3
    for power in (z, z**2):
        assert np.abs(np.corrcoef(power.T) - np.eye(16)).max() < 5 / np.sqrt(len(z))
