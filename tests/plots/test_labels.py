"""What the labels say."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

from saddlesweep import Model, analysis, linear_gan, plots
from saddlesweep.plots.parts import style

ETA = xr.DataArray([0.1], name="eta", attrs={"symbol": r"\eta"})


@pytest.mark.parametrize(
    ("value", "among", "shown"),
    [
        (100000, (), "= 10^{5}"),
        (2_500_000, (), r"= 2.5\times 10^{6}"),
        (12345, (), "= 12345"),
        (1000, (), "= 1000"),
        (-1e-4, (), "= -10^{-4}"),
        (0.1 + 0.2, (), "= 0.3"),
        (18.4058, (), "= 18.4058"),
        (0.30679537, (), r"\approx 0.307"),
        (0.30679537, (0.30681,), r"\approx 0.306795"),
        (0, (), "= 0"),
        (np.inf, (), r"= \infty"),
    ],
)
def test_numbers(value, among, shown):
    assert style.value_label(ETA, value, among) == rf"$\eta {shown}$"


def test_names_and_meanings():
    labels = [style.name_label(name) for name in ("q_hat", "chi", "test_error", "m")]
    assert labels == [r"$\hat{q}$", r"$\chi$", "test error", "$m$"]
    assert (
        style.typeset("a bound q_max on w, i.e. x's")
        == r"a bound $q_{\mathrm{max}}$ on $w$, i.e. x's"
    )
    assert style.typeset("|w*|₁ x⁻¹") == "∣$w^*$∣$_{1}$ $x$$^{-1}$"
    assert style.typeset("costs $1 at x") == r"costs \$1 at x"


def test_titles_have_the_loss_and_the_options_that_were_chosen():
    grid = {"alpha": [10, 20], "r": 1.5}
    theory, exact = (
        linear_gan.theory(**grid),
        linear_gan.exact(**grid, d=20, trials=2, max_steps=99),
    )
    figure = dict(plots.default_figures({"theory": theory, "exact": exact}))["eps_curves"]
    assert figure.get_suptitle().endswith("loss: quadratic\nexact with max steps = $99$")
    ax = plots.agreement(analysis.compare(exact), ax=Figure((12, 4)).subplots(), title=True)
    assert ax.get_title().endswith("max steps = $99$")


def test_only_the_quadratic_loss_has_the_papers_curve():
    best = analysis.best_ratio(linear_gan.theory(alpha=[100, 1000], r=[0.5, 2]))
    for loss in ("quadratic", "logcosh"):
        ax = plots.best_ratio(best.assign_attrs(loss=loss), ax=Figure((12, 4)).subplots())
        labels = ax.get_legend_handles_labels()[1]
        assert any("paper" in label for label in labels) == (loss == "quadratic")


def test_a_models_only_simulation_is_called_a_simulation():
    def trial(p, d, rng):
        return {"m": p.x + rng.normal()}

    model = Model(parameters={"x": (0, 9)}, theory=lambda p: {"m": p.x}, simulate=trial)
    runs = model.simulate(x=[1, 2], d=10, trials=4)
    ax = plots.learning_curves(model.theory(x=[1, 2]), runs, ax=Figure().subplots())
    assert "simulation, $d = 10$: mean ± s.e." in ax.get_legend_handles_labels()[1]
