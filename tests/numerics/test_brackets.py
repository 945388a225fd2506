import numpy as np

from saddlesweep.numerics.brackets import bisect, false_position, split


def solve(function, count):
    ends = np.array([[-3.0], [4.0]]).repeat(count, axis=1)
    values = np.array([function(end, np.arange(count)) for end in ends])
    return false_position(function, ends, values, tol=1e-13)


def test_flat_and_steep_functions():
    rng = np.random.default_rng(0)
    roots, slopes = rng.uniform(-2.9, 3.9, 200), 10 ** rng.uniform(-1, 1.5, 200)
    found, _ = solve(lambda x, i: np.expm1(slopes[i] * (x - roots[i])), 200)
    np.testing.assert_allclose(found, roots, atol=1e-11)


def test_a_jump_is_located_and_told_from_a_root():
    found, value = solve(lambda x, _: np.where(x > 1, 1e-3, -5.0), 1)
    assert abs(found[0] - 1) < 1e-12
    assert abs(value[0]) >= 1e-3


def test_bisection_on_a_linear_and_a_log_scale():
    roots, ends = np.array([1e-9, 0.3, 7.0]), (np.full(3, 1e-20), np.full(3, 10.0))
    np.testing.assert_allclose(bisect(lambda x: x < roots, *ends, 50), roots, atol=1e-14, rtol=0)
    np.testing.assert_allclose(bisect(lambda x: x < roots, *ends, 56, log=True), roots, rtol=1e-14)


def test_a_wide_bracket_is_split_on_a_log_scale():
    low, high = np.array([[1, 1, -100, 0, -1, 1, -np.inf], [2, 100, -1, 8, 3, np.inf, np.inf]])
    assert split(low, high).tolist() == [1.5, 10, -10, 4, 1, np.inf, 0]
