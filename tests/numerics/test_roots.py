import numpy as np
import pytest

from saddlesweep.numerics.roots import monotone_newton
from support import log_uniform


def square_roots(squares):
    return monotone_newton(lambda x, a: (x * x - a) / (2 * x), 1 + squares, squares, tol=1e-9)


def test_each_root_is_accurate_and_blind_to_its_batch():
    squares = log_uniform(np.random.default_rng(0), 1e-20, 1e20, 200)
    roots = square_roots(squares)
    np.testing.assert_allclose(roots, np.sqrt(squares), rtol=1e-15)
    assert np.array_equal(roots, [square_roots(a)[0] for a in squares[:, None]])


def test_an_iteration_that_never_settles_raises():
    with pytest.raises(ArithmeticError, match="did not converge"):
        monotone_newton(lambda x: x / 100, np.ones(3), tol=1e-9)
