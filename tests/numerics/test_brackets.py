import numpy as np

from saddlesweep.numerics.brackets import false_position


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
