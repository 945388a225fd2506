import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy import optimize

from saddlesweep import InputError, Loss, analysis, bilinear, linear_gan
from saddlesweep.analysis import lines
from saddlesweep.losses.pair import BUILT_IN
from saddlesweep.models.linear_gan.general import theory as general
from support import log_uniform, names


def edge(alpha, r, eta):
    def z(x):
        return 1 / x + alpha * eta / (1 - eta * x) - r * alpha * eta / (1 + eta * x)

    return optimize.minimize_scalar(z, bounds=(1e-9, 1 / eta - 1e-9), options={"xatol": 1e-13}).fun


def between(boundaries, *phases):
    pairs = zip(names(boundaries.phase_below), names(boundaries.phase_above), strict=True)
    return boundaries.isel(point=[{*pair} == {*phases} for pair in pairs])


def test_boundaries_lie_on_their_equations_and_join_up_into_curves():
    grid = {"alpha": {"log": [6, 1000], "num": 15}, "r": {"linear": [0.5, 2.5], "num": 12}}
    found = analysis.phase_boundaries(linear_gan.theory(**grid, eta=[0.8, 1], lam=2))
    upper, lower = (
        between(found, "learning", "no_learning"),
        between(found, "learning", "unbounded"),
    )
    assert upper.sizes["point"] + lower.sizes["point"] == found.sizes["point"]

    alpha, eta = upper.alpha, upper.eta
    r = ((alpha + eta) * (1 + eta) - 2) * (alpha + 2 * eta) / (alpha * eta * (alpha + eta))
    np.testing.assert_allclose(upper.r, r, atol=1e-8, rtol=0)
    for alpha, r, eta in zip(lower.alpha.values, lower.r.values, lower.eta.values, strict=True):
        assert edge(alpha, r - 1e-8, eta) > 2 > edge(alpha, r + 1e-8, eta)

    assert len(np.unique(found.curve)) == 4
    for _, curve in found.groupby("curve"):
        assert len({*np.sign(np.diff(curve.alpha))}) == 1


def test_a_phase_thinner_than_the_grid_gets_both_its_boundaries():
    at = linear_gan.theory(alpha=10, r=0.5)
    found = analysis.phase_boundaries(linear_gan.theory(alpha=10, r=0.5, lam=[0, 100]))
    np.testing.assert_allclose(found.lam, [at.edge, at.outlier], atol=1e-8, rtol=0)
    assert list(names(found.phase_above)) == ["learning", "no_learning"]


def test_one_phase_has_no_boundary():
    assert analysis.phase_boundaries(linear_gan.theory(alpha=[100, 200], r=1.5)).sizes["point"] == 0


def test_a_users_loss_must_be_given_and_must_be_the_right_one():
    loss, point = Loss(lambda u: u * u / 2), {"alpha": 10, "r": 0.5}
    theory = linear_gan.theory(**point, lam=[15, 16, 20], loss=loss)
    found = analysis.phase_boundaries(theory, loss=loss)
    assert found.lam.item() == pytest.approx(linear_gan.theory(**point).outlier.item(), abs=1e-8)
    with pytest.raises(InputError, match="give it as `loss=`"):
        analysis.phase_boundaries(theory)
    with pytest.raises(InputError, match="does not give the Dataset's numbers"):
        analysis.phase_boundaries(theory, loss=Loss(lambda u: jnp.square(u) * 0.49))


def test_the_generator_of_logcosh_shrinks_to_zero_at_its_boundary():
    point = {"alpha": 10, "r": 1, "eta": 0.5, "loss": "logcosh"}
    lam = analysis.phase_boundaries(linear_gan.theory(**point, lam=[9, 14])).lam.item()
    far, near = linear_gan.theory(**point, lam=[lam - 2e-5, lam - 1e-5]).norm2.values
    assert 1e-5 * near / (far - near) == pytest.approx(1e-5, abs=1e-8)


def test_another_models_phases():
    game = {"w_xx": 1, "w_yy": 5, "w_xy": 4, "b_x": -2, "b_y": -4, "kappa": 1, "beta_min": 2}
    beta = analysis.phase_boundaries(bilinear.theory(**game, beta_max=[0.1, 20])).beta_max[0].item()
    gap = bilinear.theory(**game, beta_max=[beta * 0.99, beta * 1.01]).gap
    assert gap[0] < 1e-12 < gap[1]


@pytest.mark.parametrize(
    ("function", "dataset", "missing"),
    [
        (analysis.phase_boundaries, lambda: linear_gan.exact(alpha=9, r=1, d=9), "needs phase"),
        (analysis.phase_boundaries, lambda: linear_gan.theory(alpha=9, r=1), "swept parameter"),
        (analysis.best_ratio, lambda: linear_gan.theory(alpha=9, r=1), "several values of r"),
        (analysis.best_ratio, lambda: linear_gan.theory(alpha=9, r=[1, 2]).eps, "not a DataArray"),
        (analysis.compare, lambda: linear_gan.theory(alpha=9, r=1), "needs status"),
        (
            analysis.learning_exponent,
            lambda: linear_gan.theory(alpha=9, r=1).eps,
            "values of alpha",
        ),
    ],
)
def test_a_dataset_that_lacks_something_is_told_what(function, dataset, missing):
    with pytest.raises(InputError, match=missing):
        function(dataset())


@pytest.mark.parametrize("misleading", [lambda x: np.exp(-300 * x), lambda x: np.sin(1e4 * x) ** 2])
def test_the_margin_saves_steps_and_cannot_move_a_boundary(misleading, monkeypatch):
    grid = {"alpha": {"log": [6, 1000], "num": 50}, "r": {"linear": [0.5, 2.5], "num": 50}}
    theory, solved, margin = linear_gan.theory(**grid, lam=2), [], lines._margin

    def counting(solver, rows, result):
        solved.append(rows["r"].size)
        return margin(solver, rows, result)

    monkeypatch.setattr(lines, "_margin", counting)
    found = analysis.phase_boundaries(theory)
    # The first call reads the stored grid. Bisection takes 25 steps or more.
    assert sum(solved[1:]) < 5 * found.sizes["point"]
    monkeypatch.setattr(lines, "_margin", lambda solver, rows, result: misleading(rows["r"]))
    xr.testing.assert_allclose(analysis.phase_boundaries(theory), found, atol=2e-9, rtol=0)


def test_a_costly_phase_is_entered_about_once_for_each_boundary_point(monkeypatch):
    point = {"alpha": {"log": [20, 500], "num": 6}, "lam": 5, "loss": "logcosh"}
    theory, signs = linear_gan.theory(**point, r={"linear": [0.8, 2.2], "num": 50}), []
    margin = lines._margin

    def counting(solver, rows, result):
        signs.append(np.sign(found := margin(solver, rows, result)))
        return found

    monkeypatch.setattr(lines, "_margin", counting)
    found = analysis.phase_boundaries(theory, plane=("r",))
    probes = np.concatenate(signs[1:])
    assert found.sizes["point"] == 12
    assert probes.size < 6 * 12
    assert (probes > 0).sum() < 2 * 12
    for side, factor in [("below", 1 - 2e-9), ("above", 1 + 2e-9)]:
        rows = {p.name: found[p.name].values for p in linear_gan.parameters}
        beside = general.solve(rows | {"r": rows["r"] * factor}, BUILT_IN["logcosh"])
        np.testing.assert_array_equal(beside["phase"], found[f"phase_{side}"])


@pytest.mark.parametrize("scale", [1e-5, 1, 1e4])
@pytest.mark.parametrize("lam", [[0, 1e12], [1e-12, 1e-3, 1e12]])
def test_a_boundary_is_as_precise_at_any_scale(scale, lam):
    point = {"alpha": 10 * max(scale, 1), "r": 0.5, "eta": scale if scale < 1 else scale**0.5}
    at = linear_gan.theory(**point)
    found = analysis.phase_boundaries(linear_gan.theory(**point, lam=lam))
    np.testing.assert_allclose(found.lam, [at.edge, at.outlier], rtol=1e-9)


@pytest.mark.parametrize("lam_gen", [1e-8, 1, 1e10])
@pytest.mark.parametrize("q_max", [[1e-12, 1e12], [1e-12, np.inf]])
def test_a_bound_is_located_at_any_scale_and_on_the_way_to_infinity(lam_gen, q_max):
    point = {"alpha": 10, "r": 0.5, "lam": 15, "lam_gen": lam_gen}
    found = analysis.phase_boundaries(linear_gan.theory(**point, q_max=q_max))
    assert found.q_max.item() == pytest.approx(linear_gan.theory(**point).q.item(), 1e-9, abs=0)


def test_a_change_at_infinity_itself_is_no_boundary():
    theory = linear_gan.theory(alpha=10, r=0.5, lam=1, q_max=[1, np.inf])
    assert list(names(theory.phase)) == ["marginal", "unbounded"]
    assert analysis.phase_boundaries(theory).sizes["point"] == 0


@pytest.mark.parametrize("count", [2, 7, 60])
@pytest.mark.parametrize("depth", [1e-1, 1e-7])
def test_a_phase_between_two_points_of_one_other_phase_is_found(count, depth):
    # For r > 1 the edge of the bulk rises with α, and falls again.
    peak = optimize.minimize_scalar(lambda alpha: -edge(alpha, 3, 1), bounds=(0.1, 100))
    lam = -peak.fun - depth
    theory = linear_gan.theory(alpha={"log": [0.01, 1000], "num": count}, r=3, lam=lam)
    found = analysis.phase_boundaries(theory)
    ends = found.alpha[
        (names(found.phase_below) == "unbounded") | (names(found.phase_above) == "unbounded")
    ]
    assert ends.size == 2
    assert ends[0] < peak.x < ends[1]
    np.testing.assert_allclose([edge(alpha, 3, 1) for alpha in ends.values], lam, rtol=1e-9)


def test_a_coarse_grid_gives_every_change_that_a_fine_scan_sees():
    rng = np.random.default_rng(0)
    for along, ends in [("alpha", [0.01, 1e4]), ("r", [0.01, 100]), ("eta", [0.01, 100])] * 3:
        grid = {name: log_uniform(rng, 0.1, 30, 2) for name in ("alpha", "r", "eta", "lam")}
        grid["q_max"] = [rng.uniform(0.1, 2), np.inf]
        coarse = linear_gan.theory(**grid | {along: ends})
        fine = linear_gan.theory(**grid | {along: {"log": ends, "num": 1500}}).phase
        found = analysis.phase_boundaries(coarse, plane=(along,))
        changes = (fine.diff(along) != 0).to_series()
        for point in changes[changes].index:
            at = dict(zip(changes.index.names, point, strict=True))
            near = [np.isclose(found[n], at[n], rtol=0.01 * (n == along), atol=0) for n in at]
            assert np.all(near, axis=0).any(), at


def test_an_axis_may_run_backwards():
    grid = {"alpha": {"log": [6, 1000], "num": 15}, "r": {"linear": [0.5, 2.5], "num": 12}}
    theory = linear_gan.theory(**grid, lam=2)
    found, backwards = map(
        analysis.phase_boundaries, (theory, theory.isel(r=slice(None, None, -1)))
    )
    np.testing.assert_allclose(np.sort(backwards.r), np.sort(found.r), rtol=2e-9)
    assert backwards.curve.max() == found.curve.max() == 1
