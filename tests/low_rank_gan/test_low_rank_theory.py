import csv
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from saddlesweep import InputError, analysis, linear_gan, low_rank_gan
from saddlesweep.explanation import explain_point
from saddlesweep.models.low_rank_gan import resolvent

with (Path(__file__).parents[1] / "reference/low_rank_gan.csv").open() as file:
    REFERENCE = list(csv.DictReader(file))
POINT = ("alpha", "r", "eta_fake", "lam", "lam_gen", "q_max", "rank")
THREE = {"spikes": [6, 4, 3], "bulk": [0.3, 1, 1.5], "weights": [0.5, 0.3, 0.2]}


def data_of(row):
    if row["spectrum"] == "finite_power_law":
        ranks = np.arange(1.0, int(row["d"]) + 1)
        return {"eigenvalues": ranks ** -float(row["power_law_exponent"])}
    columns = {"spikes": "spike_eigenvalues", "bulk": "bulk_eigenvalues", "weights": "bulk_weights"}
    return {key: [float(x) for x in row[name].split()] for key, name in columns.items()}


@pytest.mark.parametrize("row", REFERENCE)
def test_the_reference_values(row):
    found = low_rank_gan.theory(data=data_of(row), **{name: float(row[name]) for name in POINT})
    assert analysis.flag_names(found.phase).item() == row["phase"]
    for name in ("edge", "modes_learned", "level", "value", "norm2", "cov_gain"):
        np.testing.assert_allclose(found.get(name, np.nan), float(row[name]), rtol=1e-9, atol=1e-12)
    found["mode_norm2"] = found.mode_norm2.where(found.mode_norm2 > 0)
    names = {"outlier": "outlier", "mode_norm2": "norm2", "mode_cos2": "cos2"}
    for name, column in (names | {"mode_variance": "data_variance"}).items():
        expected = [float(row[f"{column}_{mode}"]) for mode in (1, 2, 3)]
        np.testing.assert_allclose(found[name].reindex(mode=[1, 2, 3]), expected, rtol=1e-9)


@pytest.mark.parametrize("eta", [0.3, 2])
def test_rank_one_with_one_spike_is_the_linear_gan(eta):
    rng = np.random.default_rng(1)
    grid = {
        name: np.exp(rng.uniform(-2, 3, 4)) for name in ("alpha", "r", "eta_fake", "rho", "lam")
    }
    grid |= {"lam_gen": 0.7, "q_max": [0.1, 3, np.inf]}
    ours = low_rank_gan.theory(data={"spikes": [eta + 1], "bulk": [eta]}, **grid).squeeze("mode")
    theirs = linear_gan.theory(eta=eta, **grid).transpose(..., *ours.phase.dims)
    assert np.unique(theirs.phase).size == 4
    assert (
        analysis.flag_names(ours.phase).values == analysis.flag_names(theirs.phase).values
    ).all()
    for name in ("edge", "outlier", "norm2", "value"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-9, atol=1e-11)


def z_of(theta, alpha, r, eta_fake, levels, weights):
    inverse = 1 / np.subtract.outer(theta, levels)
    a = alpha + inverse @ (weights * levels)
    return theta * a - eta_fake * r * alpha / (1 + eta_fake / a * (inverse @ weights))


def test_the_edge_is_at_the_largest_root_also_where_there_are_false_ones():
    rng, several = np.random.default_rng(0), 0
    heights = np.geomspace(1e-5, 1e6, 12_000)
    for _ in range(400):
        levels, weights = -np.sort(-np.exp(rng.uniform(-3, 2, 3))), rng.dirichlet([0.5] * 3)
        # False roots need few real samples, and many noisy fakes.
        alpha, r, eta_fake = np.exp(rng.uniform([-4, 1, 0], [0, 6, 4]))
        z = z_of(levels[0] + heights, alpha, r, eta_fake, levels, weights)
        turns = np.flatnonzero(np.diff(np.sign(np.diff(z))))
        several += turns.size > 1
        point = {"alpha": np.array([alpha]), "r": np.array([r]), "eta_fake": np.array([eta_fake])}
        edge, height = resolvent.edge(point, levels, weights)
        assert heights[turns[-1]] < height.item() < heights[turns[-1] + 2]
        assert edge.item() == pytest.approx(z[turns[-1] + 1], rel=1e-5, abs=1e-5)
    assert several >= 3


def test_the_value_has_the_derivatives_that_the_game_asks_for():
    """∂value/∂λ̃ is norm2/2, and ∂value/∂q_max is the lift of the level, halved."""
    grid = {"alpha": [0.7, 4, 30], "r": [0.4, 1.5], "lam": [0.5, 9], "rank": [1, 2, 4]}

    def solved(lam_gen=1.0, q_max=0.71):
        return low_rank_gan.theory(data=THREE, lam_gen=lam_gen, q_max=q_max, **grid)

    here, step = solved(), 1e-6
    assert np.unique(here.phase).size == 4
    by_ridge = (solved(lam_gen=1 + step).value - solved(lam_gen=1 - step).value) / (2 * step)
    by_bound = (solved(q_max=0.71 + step).value - solved(q_max=0.71 - step).value) / (2 * step)
    np.testing.assert_allclose(by_ridge, here.norm2 / 2, atol=1e-6)
    np.testing.assert_allclose(by_bound, (here.level - here.lam) / 2, atol=1e-6)


def test_rho_scales_the_spikes_above_the_bulk():
    grid = {"alpha": [2, 10], "r": 1, "lam": 3, "q_max": 2, "rank": 2}
    swept = low_rank_gan.theory(data=THREE, rho=[0.5, 2], **grid).sel(rho=2, drop=True)
    given = low_rank_gan.theory(data=THREE | {"spikes": [10.5, 6.5, 4.5]}, **grid)
    xr.testing.assert_allclose(swept, given.drop_vars("rho"))


def test_tied_modes_with_one_column_between_them_are_not_learned():
    found = low_rank_gan.theory(
        data={"spikes": [3, 3], "bulk": [1]}, alpha=5, r=2, lam=4, q_max=9, rank=[1, 2]
    )
    assert analysis.flag_names(found.phase).values.tolist() == ["no_learning", "learning"]
    assert found.modes_learned.values.tolist() == [0, 2]


def test_boundaries_lie_where_an_outlier_meets_the_ridge():
    lam = {"linear": [1, 30], "num": 12}
    theory = low_rank_gan.theory(data=THREE, alpha=4, r=1, lam=lam, q_max=5, rank=2)
    outliers = theory.outlier.isel(lam=0).values
    np.testing.assert_allclose(np.sort(analysis.phase_boundaries(theory).lam), outliers[[2, 0]])


def test_data_sets_are_an_axis_and_share_the_longest_list_of_modes():
    one = {"spikes": [5], "bulk": [1]}
    found = low_rank_gan.theory(data=[THREE, one], alpha=10, r=1, eta_fake=1, lam=12, rank=3)
    assert found.modes_learned.values.tolist() == [3, 1]
    assert np.isnan(found.eigenvalue.values[1:, 1]).all()


def test_solve_says_why_a_mode_is_dropped():
    point = {"data": THREE, "alpha": 4, "r": 1, "lam": 2, "eta_fake": 0.8}
    assert "no column left" in explain_point(low_rank_gan, point | {"q_max": 9, "rank": 1})
    assert "too little of q_max" in explain_point(low_rank_gan, point | {"q_max": 0.7, "rank": 4})
    assert "bulk is above λ" in explain_point(low_rank_gan, point)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"spikes": [1], "bulk": [1]}, "spikes: 1 is not above the bulk"),
        ({"spikes": [3]}, "'bulk' is missing"),
        ({"spikes": [3], "bulk": [1, 2], "weights": [1]}, "each of the bulk's 2 levels"),
        ({"spikes": [3], "bulk": [1, 2], "weights": [1, 1]}, "must sum to 1"),
        ({"spikes": [3], "bulk": [-1]}, "found -1"),
        ({"spikes": [3], "bulk": [0]}, "mean variance is 0"),
        ({"spike": [3], "bulk": [1]}, "Did you mean 'spikes'"),
        ({"spikes": ["a"], "bulk": [1]}, "expected a number"),
        ({"eigenvalues": [1]}, "two or more"),
        (3, "expected a file's name"),
        ("array of 9 × 3, 01234567", "give them as `data=`"),
    ],
)
def test_a_faulty_spectrum_is_named(data, cause):
    with pytest.raises(InputError, match=cause):
        low_rank_gan.theory(data=data, alpha=1, r=1)
