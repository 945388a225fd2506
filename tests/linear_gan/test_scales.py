"""The units of v and of V are arbitrary, so no tolerance may depend on them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from saddlesweep import Loss, linear_gan
from saddlesweep.models.linear_gan.general import theory
from saddlesweep.models.linear_gan.phases import Phase
from saddlesweep.numerics.arrays import join
from support import log_uniform, names


def in_units(phi):
    return lambda u, length=1.0, height=1.0: height * phi(u / length)


def log_cosh(u):
    return jnp.logaddexp(u, -u) - np.log(2)


LOSSES = {
    "logcosh": Loss(in_units(log_cosh)),
    "shifted": Loss(in_units(lambda u: jax.nn.softplus(u - 3))),
    "square": Loss(in_units(lambda u: u * u / 2)),
    "least squares": Loss(in_units(lambda u: -((u - 1) ** 2)), in_units(lambda u: (u + 1) ** 2)),
    "linear fakes": Loss(in_units(jax.nn.log_sigmoid), in_units(lambda u: u / 2)),
    "linear": Loss(in_units(lambda u: u)),
}


def rescaled(point, length, height):
    """The same game with v → length·v and V → height·V."""
    factors = {"lam": height / length**2, "lam_gen": height, "q_max": length**2}
    factors |= {"length": length, "height": height}
    return point | {name: point.get(name, 1.0) * factor for name, factor in factors.items()}


def in_plain_units(result, length, height):
    factors = {"eps": 1, "norm2": 1, "q": length**2, "value": height}
    return {name: np.asarray(result[name]) / factor for name, factor in factors.items()}


# Each loss takes seconds to compile.
@pytest.mark.parametrize(
    "loss",
    [x if x in ("logcosh", "square") else pytest.param(x, marks=pytest.mark.slow) for x in LOSSES],
)
def test_the_theory_does_not_depend_on_units(loss):
    rng, count = np.random.default_rng(0), 24
    ranges = {"alpha": (1, 100), "r": (0.2, 3), "eta": (0.1, 1), "eta_fake": (0.1, 1)}
    ranges |= {"lam": (0.5, 30), "lam_gen": (0.03, 10), "q_max": (0.01, 10)}
    point = {name: log_uniform(rng, *ends, count) for name, ends in ranges.items()}
    point["q_max"][::2] = np.inf
    units = [(1, 1), (1e-11, 1), (3e10, 1), (1, 1e-12), (1, 1e12), (2e-5, 1e9), (4e6, 1e-9)]
    lengths, heights = np.repeat(units, count, axis=0).T
    rows = rescaled(join([point] * len(units)), lengths, heights)
    found = theory.solve(rows, LOSSES[loss])

    phases = found["phase"].reshape(-1, count)
    assert np.isin(phases[0], [Phase.learning, Phase.noise_fit, Phase.no_learning]).sum() > 10
    assert (phases == phases[0]).all()
    for name, values in in_plain_units(found, lengths, heights).items():
        values = values.reshape(-1, count)
        np.testing.assert_allclose(values, values[[0] * len(units)], 1e-8, 1e-12, err_msg=name)


POINT = {"alpha": 6, "r": 1, "eta": 0.5, "lam": 3.5, "lam_gen": 1.0, "q_max": np.inf}
RUN = {"d": 24, "trials": 1}


@pytest.mark.parametrize(
    ("loss", "changes"),
    [
        ("logcosh", {}),
        ("logcosh", {"q_max": 0.05}),
        ("logcosh", {"lam": 30}),
        pytest.param("linear fakes", {}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_training_does_not_depend_on_units(loss, changes):
    def run(length, height):
        point = rescaled(POINT | changes, length, height)
        result = linear_gan.train(**point, **RUN, loss=LOSSES[loss]).squeeze()
        assert names(result.status) == "solved"
        return in_plain_units(result, length, height), result.steps.item()

    expected, steps = run(1.0, 1.0)
    for units in [(1e-5, 1.0), (1e5, 1.0), (1.0, 1e-10), (1.0, 1e10), (3e-5, 1e-11)]:
        found, found_steps = run(*units)
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-14)
        # The width of the loss, which sets the start, is read off a fixed table of scores.
        assert found_steps == pytest.approx(steps, abs=2)


@pytest.mark.parametrize("changes", [{}, {"q_max": 0.05}, {"lam": 30}], ids=str)
def test_quadratic_training_does_not_depend_on_the_unit_of_v(changes):
    def run(length):
        point = POINT | {"lam": 5} | changes
        point |= {name: point[name] * length**2 for name in ("lam_gen", "q_max")}
        result = linear_gan.train(**point, d=100, trials=1).squeeze()
        assert names(result.status) == "solved"
        return in_plain_units(result, length, length**2) | {"steps": result.steps.item()}

    assert [run(1e-5), run(1e5)] == [pytest.approx(run(1.0), rel=1e-7)] * 2


def test_a_stiff_generator_does_not_make_the_discriminator_look_like_zero():
    """Beside √(λ̃/α̃), every v that matters is then below `tol`."""
    point = POINT | RUN | {"loss": "logcosh", "lam_gen": [1e6, 1e12], "precision": "float32"}
    q = linear_gan.train(**point).q.values.ravel()
    assert q[0] > 0.1
    assert q[1] == pytest.approx(q[0], rel=1e-3)


def test_a_run_that_falls_to_the_origin_reports_zero():
    for loss in ("quadratic", "logcosh"):
        run = linear_gan.train(**POINT | {"lam": 30}, **RUN, loss=loss)
        assert [run[name].item() for name in ("eps", "norm2", "q", "value")] == [1, 0, 0, 0]
