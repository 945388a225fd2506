import sys

import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from jax.nn import softplus

from saddlesweep import InputError, adversarial, analysis
from saddlesweep.numerics.arrays import Points
from support import REFERENCE, carry_out, command, log_uniform, names, plan_for

POINT = {"alpha": 2, "lam": 0.1, "attack": 0.2, "label_noise": 0.3}


def at_rows(rows, norm):
    """The theory at separate points, which a grid would cross."""
    settings = adversarial.settings_class.parse({"norm": norm})
    theory = adversarial.with_settings(settings).methods["theory"]
    rows = {name: np.array(rows[name], float) for name in POINT}
    return theory.function(Points(rows | {"test_attack": rows["attack"]}, dict(settings)))


def critical_attack(alpha, label_noise):
    return np.sqrt(2 / (np.pi * (1 + label_noise**2)) + 1 / alpha)


@pytest.mark.parametrize("norm", [2, np.inf])
def test_the_reference_values(norm):
    table = np.genfromtxt(REFERENCE / "adversarial.csv", delimiter=",", names=True, dtype=None)
    table = table[table["norm"] == norm]
    found = at_rows(table, norm)
    assert found["phase"].tolist() == table["phase"].tolist()
    # The reference keeps the conjugate variables that our free energy has eliminated.
    found["m_hat"] = found["m"] / found["chi"]
    found["q_hat"] = found["nonzero"] / found["chi"] - table["lam"]
    for name in ("value", "m", "q", "chi", "l1", "nonzero", "m_hat", "q_hat"):
        np.testing.assert_allclose(found[name], table[name], rtol=1e-7, err_msg=name)
    for name in ("error", "adversarial_error"):
        np.testing.assert_allclose(found[name], table[name], rtol=1e-7, err_msg=name)


def test_w_vanishes_linearly_at_the_critical_attack():
    edge = critical_attack(2, 0.3)
    theory = adversarial.theory(**POINT | {"attack": edge * np.array([0.998, 0.999, 1.001])})
    assert names(theory.phase).tolist() == ["learning", "learning", "zero"]
    far, near, beyond = theory.m.values
    assert (far / near, beyond) == pytest.approx((2, 0), abs=0.01)
    assert theory.value.values == pytest.approx(2 * np.log(2), rel=1e-5)


@pytest.mark.slow
def test_the_boundary_is_continuous_and_lies_at_the_critical_attack():
    theory = adversarial.theory(**POINT | {"alpha": [1, 3, 10], "attack": np.linspace(0, 2, 48)})
    found = analysis.phase_boundaries(theory, plane=("attack",))
    assert names(found.kind).tolist() == ["continuous"] * 3
    np.testing.assert_allclose(found.attack, critical_attack(found.alpha, 0.3), rtol=1e-6)


def test_the_norms_can_be_swept_and_agree_without_an_attack():
    theory = adversarial.theory(**POINT | {"attack": [0, 1.5]}, norm=[2, np.inf])
    assert names(theory.phase.sel(attack=1.5)).tolist() == ["zero", "learning"]
    first, second = theory.q.sel(attack=0).values
    assert first == pytest.approx(second, rel=1e-8)


def test_the_test_attack_follows_the_training_attack_and_changes_nothing_else():
    same = adversarial.theory(**POINT)
    tested = adversarial.theory(**POINT, test_attack=[0, 0.2, 0.5])
    assert tested.q.values == pytest.approx(same.q.item(), rel=1e-9)
    clean, following, stronger = tested.adversarial_error.values
    assert (clean, following) == pytest.approx((same.error.item(), same.adversarial_error.item()))
    assert stronger > following > clean


@pytest.mark.slow
@pytest.mark.parametrize("norm", [2, np.inf])
def test_every_point_of_the_declared_ranges_has_an_answer(norm):
    rng, count = np.random.default_rng(7), 500
    rows = {"alpha": log_uniform(rng, 0.01, 1000, count), "lam": log_uniform(rng, 1e-4, 100, count)}
    rows |= {name: rng.uniform(0, 2, count) for name in ("attack", "label_noise")}
    found = at_rows(rows, norm)
    is_zero = (rows["attack"] > critical_attack(rows["alpha"], rows["label_noise"])) & (norm == 2)
    assert found["phase"].tolist() == np.where(is_zero, "zero", "learning").tolist()
    assert (found["value"] <= rows["alpha"] * np.log(2) * (1 + 1e-12)).all()


@pytest.mark.slow
def test_a_loss_from_a_file_is_keyed_and_meets_its_simulation(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "import jax.numpy as jnp\n"
        "def smooth_hinge(u, width=0.5):\n"
        "    return (jnp.sqrt((1 - u) ** 2 + width**2) + 1 - u) / 2\n"
    )
    study = """sweeps:
  mine:
    model: adversarial
    loss: mine.py:smooth_hinge
    grid: {alpha: 2, lam: 0.3, attack: [0.25, 1.5], width: [0.5, 1.5]}
    simulate: {d: [50, 200], trials: 24}
"""
    carry_out(plan_for(tmp_path, study))
    runs = xr.open_zarr(tmp_path / "results/mine/simulate.zarr")
    for name in ("value", "q"):
        assert set(names(analysis.compare(runs, name).verdict).ravel()) == {"agrees"}
    assert not plan_for(tmp_path, study).tiles
    file.write_text(file.read_text().replace("/ 2", "/ 3"))
    assert plan_for(tmp_path, study).tiles


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda u: jnp.maximum(1 - u, 0), "a kink at u = 1. .*smooth it"),
        (lambda u: jnp.maximum(1 - u, 0) ** 2, "a jump in its second derivative at u = 1"),
        (lambda u: jnp.exp(-u) + jnp.maximum(0.5 - u, 0), "a kink at u = 0.5"),
        (lambda u: 1 - jnp.tanh(u), "not convex at u = -0.6.*Use a convex loss"),
        (lambda u: (1 - u) ** 2, "does not fall at u = 1.*Use a loss that falls"),
        (softplus, "does not fall at u = 0"),
        (lambda u: -jnp.log(u), "NaN or infinite at u = 0"),
        (lambda u: max(1 - u, 0), "JAX cannot differentiate"),
        (lambda u, lam=1.0: softplus(-u), "uses the name 'lam'"),
        (lambda u, width: softplus(-u / width), "give width a default"),
        ("logistik", "Did you mean 'logistic'"),
    ],
)
def test_a_flawed_loss_is_refused(loss, message):
    with pytest.raises(InputError, match=message):
        adversarial.theory(**POINT, loss=loss)


def test_a_loss_is_examined_at_every_value_of_its_parameters():
    def loss(u, dent=0.0):
        return softplus(-u) - dent * (2 - dent) * jnp.tanh(u)

    with pytest.raises(InputError, match=r"loss\(u, dent = 1\) is not convex"):
        adversarial.simulate(**POINT, loss=loss, dent=[0, 1, 2], d=10)


def test_other_norms_and_empty_samples_are_refused():
    with pytest.raises(InputError, match="expected 2 or infinity"):
        adversarial.theory(**POINT, norm=1)
    with pytest.raises(InputError, match="give 0 samples"):
        adversarial.simulate(**POINT | {"alpha": 0.01}, d=10)


def test_declaring_the_models_does_not_import_jax(tmp_path):
    code = (
        "import sys; from saddlesweep import adversarial, matrix_game; print('jax' in sys.modules)"
    )
    assert command(tmp_path, sys.executable, "-c", code).strip() == "False"
