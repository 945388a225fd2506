import inspect

import numpy as np
import pytest
import xarray as xr

from saddlesweep import InputError, Model, Parameter, linear_gan
from support import names


def test_lists_are_dimensions_and_numbers_are_scalar_coordinates():
    result = linear_gan.exact(alpha=[100], r=1.5, eta=[0.5, 1], d=50, trials=3)
    assert result.eps.dims == ("alpha", "eta", "d", "trial")
    assert result.eps_mean.dims == ("alpha", "eta", "d")
    assert result.theory_eps.dims == ("alpha", "eta")
    assert result.r.shape == ()
    assert np.array_equal(result.eta_fake, result.eta)
    assert all(variable.attrs["long_name"] for variable in result.variables.values())
    assert result.status.flag_meanings.startswith("not_computed solved")


@pytest.mark.parametrize(
    "alpha",
    [
        [100, 1, 10.0, 10],
        (1, 10, 100),
        np.array([1, 10, 100]),
        xr.DataArray([1.0, 10, 100]),
        {"log": [1, 100], "num": 3},
        {"log": [100, 1], "num": 3},
    ],
)
def test_ways_to_write_one_axis(alpha):
    assert linear_gan.theory(α=alpha, r=1.5).identical(linear_gan.theory(alpha=[1, 10, 100], r=1.5))


def test_a_range_holds_the_numbers_that_users_type():
    r = linear_gan.theory(alpha=10, r={"linear": [0.1, 2], "num": 20}).r
    assert r.values.tolist() == [float(f"{tenths / 10:.1f}") for tenths in range(1, 21)]


def test_means_are_over_solved_trials_only():
    result = linear_gan.exact(alpha=3, r=1, eta_fake=0.6, lam=5.5, d=60, trials=40).squeeze("d")
    solved = result.eps.values[names(result.status) == "solved"]
    assert 1 < result.n_solved == solved.size < 40
    assert result.eps_mean.item() == pytest.approx(solved.mean())
    assert result.eps_sem.item() == pytest.approx(solved.std(ddof=1) / np.sqrt(solved.size))


def test_one_trial_has_no_standard_error():
    assert linear_gan.exact(alpha=100, r=1.5, d=50, trials=1).eps_sem.isnull().all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"alpha": -1}, "alpha must be from"),
        ({"alpha": [1, np.nan]}, r"alpha\[1\].*NaN"),
        ({"alpha": []}, "empty"),
        ({"alpha": [[1, 2]]}, "found a list"),
        ({"alpha": True}, "expected a number"),
        ({"alpha": None}, "'alpha' is missing"),
        ({"α": 1}, "given twice"),
        ({"trails": 3}, "Did you mean 'trials'"),
        ({"trials": 2.5}, "integer"),
        ({"d": 10.5}, "whole number"),
        ({"d": 1e13}, r"to 1e\+12"),
        ({"alpha": 0.001}, "0 real and 0 fake"),
        ({"seed": -1}, "seed"),
        ({"loss": "cubic"}, "quadratic"),
        ({"lam": {"log": [0, 1], "num": 3}}, "positive"),
        ({"lam": {"linear": [1, 2], "num": 1}}, "both ends"),
        ({"lam": range(1, 10**4), "trials": 10**4}, "limit"),
    ],
)
def test_bad_input_names_its_cause(keywords, message):
    with pytest.raises(InputError, match=message):
        linear_gan.exact(**{"alpha": 10, "r": 1, "d": 100} | keywords)


def test_help_shows_the_keywords():
    assert {"alpha", "q_max", "d", "trials", "seed", "tol"} < {
        *inspect.signature(linear_gan.exact).parameters
    }
    assert "real samples per dimension" in linear_gan.theory.__doc__


def test_the_example_in_the_help_runs_without_further_imports():
    example = {"x": [np.float64(1), np.inf], "y": {"linear": (0, 1), "num": 2}}
    parameters = {"x": Parameter(0, 1, also=(np.inf,)), "y": (0, 1)}
    model = Model(name="own", parameters=parameters, theory=lambda p: {"z": p.x}, example=example)
    call = model.theory.__doc__.rpartition("result = ")[2]
    xr.testing.assert_identical(eval(call, {"own": model}), model.theory(**example))


def test_a_call_sees_a_new_default_in_a_loss_file(tmp_path):
    """The traced program stays the same, and so the two losses count as equal."""
    for width in (2.0, 3.25):
        (tmp_path / "own.py").write_text(f"def phi(u, width={width}):\n    return width * u * u\n")
        settings = linear_gan.settings_class.parse({"loss": "own.py:phi"}, tmp_path)
        assert linear_gan.with_settings(settings).parameters[-1].default == width


def test_a_users_adapt_is_called_for_each_call():
    gain = [1]
    model = Model(
        parameters={"x": (0, 1)},
        theory=lambda p: {"z": p.x},
        adapt=lambda settings: {"theory": lambda p, gain=gain[0]: {"z": gain * p.x}},
    )
    for gain[0] in (2, 3):
        assert model.theory(x=1).z == gain[0]
