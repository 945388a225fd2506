"""A theory's line breaks where it jumps, and nowhere else."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from saddlesweep import Model, linear_gan, plots
from saddlesweep.plots.parts.lines import jumps, theory_line


def gaps(line):
    """The stretches of x that a line leaves out between two of its points."""
    x, y = line.get_xydata().T
    return [(x[i - 1], x[i + 1]) for i in np.flatnonzero(np.isnan(y[1:-1])) + 1]


@pytest.mark.parametrize("with_phases", [True, False])
def test_a_jump_is_a_gap(with_phases):
    model = Model(
        parameters={"a": (0, 2)},
        phases=("low", "high"),
        theory=lambda p: {"m": p.a**2 + (p.a > 1.01), "phase": np.where(p.a > 1.01, "high", "low")},
    )
    theory = model.theory(a=np.linspace(2, 0, 41))
    theory = theory if with_phases else theory.drop_vars("phase")
    (line,) = plots.learning_curves(theory, ax=Figure().subplots()).lines
    np.testing.assert_allclose(gaps(line), [(1, 1.05)])
    assert np.isfinite(line.get_ydata()).sum() == 41


def test_onsets_kinks_and_peaks_stay_whole_and_a_small_step_does_not():
    rng = np.random.default_rng(0)
    for _ in range(200):
        x, at = np.linspace(0, 2, rng.integers(12, 300)), rng.uniform(0.7, 1.3)
        past, changes = np.maximum(x - at, 0), np.diff(x > at)
        for y in (
            past**0.5,
            past ** (1 / 3),
            past - x / 2,
            1 / (0.01 + abs(x - at)),
            np.exp(9 * x),
        ):
            assert not jumps(x, y, changes).any()
        assert not jumps(x, np.tanh(5 * (x - at))).any()
        np.testing.assert_array_equal(jumps(x, x + 0.1 * (x > at), changes), changes)


def test_the_continuous_transitions_of_a_model_stay_whole():
    for count in (12, 40, 300):
        alpha = np.geomspace(0.5, 1000, count)
        theory = linear_gan.theory(alpha=alpha, r=[0.5, 1.5, 2.25], lam=10, q_max=1)
        for name in ("eps", "overlap"):
            lines = plots.learning_curves(theory, y=name, ax=Figure().subplots()).lines
            assert [len(line.get_xdata()) for line in lines] == [count] * 3


def test_dots_mark_a_coarse_grid_and_points_that_no_line_reaches():
    ax, x = Figure().subplots(), np.arange(60.0)
    assert theory_line(ax, x[:9], x[:9]).get_marker() == "."
    assert theory_line(ax, x, x).get_marker() == "None"
    lonely = theory_line(ax, x, np.where((x < 20) | (x == 40), x, np.nan))
    assert np.flatnonzero(lonely.get_markevery()).tolist() == [40]
