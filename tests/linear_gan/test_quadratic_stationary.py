import numpy as np
import pytest

from saddlesweep import linear_gan
from saddlesweep.models.linear_gan.data import draw_data
from saddlesweep.models.linear_gan.draws import Draw
from saddlesweep.models.linear_gan.quadratic import finite_branches, literal
from support import names, take_row


@pytest.mark.parametrize(("branch", "alpha"), [("signal", 10), ("noise", 10), ("noise", 1)])
def test_it_is_a_stationary_point_of_the_raw_game(branch, alpha):
    """Rebuild (u, p) from ν = λ̃·norm2/q, and take the gradient on the data."""
    d, lam, lam_gen = 80, 1.0, 2.0
    data = draw_data(Draw(d, alpha * d, alpha * d // 2, 1, 1, np.random.default_rng(0)))
    spectra = literal.diagonalise(data)
    found = take_row(
        finite_branches.solve(spectra, np.array([lam]), np.array([lam_gen]), branch), 0
    )

    teacher, real, latent, noise = data
    a, k, nu = latent @ latent / d, latent @ noise / d, lam_gen * found["norm2"] / found["q"]
    matrix = (real.T @ real - noise.T @ noise) / d + np.outer(k, k) / a
    u = nu / a * np.linalg.solve(matrix - (lam + nu) * np.eye(d), k)
    p = u * np.sqrt(found["q"] / found["norm2"])
    fake = np.outer(latent, u) + noise
    assert np.abs((real.T @ (real @ p) - fake.T @ (fake @ p)) / d - lam * p).max() < 1e-8
    assert np.abs(lam_gen * u - latent @ (fake @ p) * p / d).max() < 1e-8
    assert (u @ u, abs(u @ teacher)) == pytest.approx((found["norm2"], found["overlap"]))


@pytest.mark.parametrize(
    ("point", "present"),
    [
        ({"alpha": 10, "r": 0.5}, [True, True]),
        ({"alpha": 1e4, "r": 0.75, "q_max": 1}, [True, True]),
        ({"alpha": 1, "r": 0.5}, [False, True]),
        ({"alpha": 100, "r": 1.5}, [True, False]),
        ({"alpha": 100, "r": 2.5}, [False, False]),
    ],
)
def test_a_billion_dimensions_meet_the_theorys_branches(point, present):
    d, bias_constant = 10**9, 20
    result = linear_gan.exact(**point, d=d, trials=6, stationary=True).squeeze("d")
    assert result.theory_branch_eps.notnull().values.tolist() == present
    assert [{*row} for row in names(result.branch_status)] == [
        {"solved" if exists else "absent"} for exists in present
    ]
    for name in finite_branches.OBSERVABLES:
        theory, sem = result[f"theory_branch_{name}"], result[f"branch_{name}_sem"]
        slack = result.branch_truncation_error.max("trial") + bias_constant / np.sqrt(d)
        off = abs(result[f"branch_{name}_mean"] - theory) - 4 * sem - slack * theory.clip(min=1)
        assert (off <= 0).values.tolist() == present, name


def test_in_learning_the_signal_branch_is_the_solution_and_changes_none_of_it():
    point = {"alpha": 100, "r": 1.5, "d": 500, "trials": 3}
    result = linear_gan.exact(**point, stationary=True)
    np.testing.assert_allclose(result.branch_eps.sel(branch="signal"), result.eps, atol=1e-10)
    assert result.eps.equals(linear_gan.exact(**point).eps)
