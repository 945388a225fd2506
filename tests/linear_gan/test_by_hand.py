"""The built-in losses in NumPy are the functions that JAX differentiates."""

import sys

import numpy as np
import pytest

from saddlesweep.losses.channel import channels
from saddlesweep.losses.curve import Curve
from saddlesweep.losses.pair import BUILT_IN
from support import command


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_tables_are_those_of_automatic_differentiation(name):
    sizes = np.geomspace(1e-12, 1e6, 500)
    u = np.array([-sizes, sizes])
    for channel in channels(BUILT_IN[name]):
        found, expected = channel.tabulate(u, {}), Curve.tabulate(channel, u, {})
        # A value is rounded as u is, and JAX's derivatives as 1 is. Its log1p keeps 13 digits.
        scales = np.abs(expected) + np.abs([u, np.ones_like(u), np.ones_like(u)])
        assert (np.abs(found - expected) < 1e-13 * scales).all()
        np.testing.assert_array_equal(channel.tabulate_slopes(u, {}), found[1:])


def test_their_theory_needs_no_jax(tmp_path):
    script = "import sys, saddlesweep.cli as cli; cli.main(); assert 'jax' not in sys.modules"
    point = ["alpha=10", "r=1", "eta=0.5", "lam=5", "loss=logcosh"]
    assert "phase: learning" in command(tmp_path, sys.executable, "-c", script, "solve", *point)
